"""An editable table, bound to rows that are kept elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets import state

Rows = list[dict[str, Any]]


@dataclass
class _Edition:
    """The grid holds edits as changes to its first data, so that data must outlive them."""

    number: int
    first_rows: Rows
    last_rows: Rows


@dataclass(frozen=True)
class Column:
    dtype: str
    config: Any


def text_column(label: str, **options: Any) -> Column:
    return Column("str", st.column_config.TextColumn(label, **options))


def number_column(label: str, **options: Any) -> Column:
    return Column("float64", st.column_config.NumberColumn(label, **options))


def check_column(label: str, **options: Any) -> Column:
    return Column("boolean", st.column_config.CheckboxColumn(label, default=False, **options))


def table_editor(
    key: str,
    read: Callable[[], Rows],
    write: Callable[[Rows], object],
    columns: dict[str, Column],
    **options: Any,
) -> None:
    """A half-typed or refused edit stays on screen until mended; a change from elsewhere replaces it."""
    rows = read()
    edition: _Edition = st.session_state.get(f"{key}.edition", _Edition(0, [], []))
    if rows != edition.last_rows or f"{key}.{edition.number}" not in st.session_state:
        edition = st.session_state[f"{key}.edition"] = _Edition(edition.number + 1, rows, rows)
    widget = f"{key}.{edition.number}"

    def commit() -> None:
        edits = st.session_state[widget]
        changed = [
            {**row, **edits["edited_rows"].get(place, {})} for place, row in enumerate(edition.first_rows)
        ]
        kept = [row for place, row in enumerate(changed) if place not in edits["deleted_rows"]]
        write(kept + [{name: row.get(name) for name in columns} for row in edits["added_rows"]])
        edition.last_rows = read()

    frame = pd.DataFrame(edition.first_rows, columns=list(columns))
    st.data_editor(
        frame.astype({name: column.dtype for name, column in columns.items()}),
        column_config={name: column.config for name, column in columns.items()},
        hide_index=True,
        key=widget,
        on_change=state.attempt,
        args=(key, commit),
        **{"num_rows": "dynamic", "placeholder": "", **options},
    )
    state.show_problem(key)
