"""An editable table, bound to rows that are kept elsewhere."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from costcore import InputError
from costcore.base import units
from pages.ui import actions, refusals, session

Rows = list[dict[str, Any]]


@dataclass
class _Edition:
    """The grid holds edits as changes to its first data, so that data must outlive them."""

    number: int
    first_rows: Rows
    last_rows: Rows
    edits: object = None  # as last taken


@dataclass(frozen=True)
class Column:
    dtype: str
    config: Any
    # Numbers are typed as text, so that a cell reads `25k` or `$4,600` as a box does.
    number: tuple[str, units.Kind] | None = None

    def shown(self, value: Any) -> Any:
        return units.typed(value, self.number[1]) if self.number and value is not None else value

    def read(self, typed: Any) -> Any:
        if not self.number or typed is None:
            return typed
        label, kind = self.number
        if kind == "fraction" and typed.strip()[-1:].isdigit():
            typed += "%"  # as its column is shown
        try:
            return units.parse(typed, "usd" if "$" in typed else kind) if typed.strip() else None
        except InputError as error:
            raise InputError(f"{label}: {error}") from None


def text_column(label: str, **options: Any) -> Column:
    return Column("str", st.column_config.TextColumn(label, **options))


def quantity_column(label: str, kind: units.Kind = "number", **options: Any) -> Column:
    return Column("str", st.column_config.TextColumn(label, alignment="right", **options), (label, kind))


def check_column(label: str, **options: Any) -> Column:
    return Column("boolean", st.column_config.CheckboxColumn(label, default=False, **options))


def _edited(rows: Rows, edits: dict[str, Any], columns: dict[str, Column]) -> tuple[Rows, list[InputError]]:
    """The rows after the grid's edits. A cell that cannot be read keeps its old value, and holds no other back."""
    refused = []

    def with_cells(row: dict[str, Any], cells: dict[str, Any]) -> dict[str, Any]:
        row = dict(row)
        for name in filter(columns.__contains__, cells):
            try:
                row[name] = columns[name].read(cells[name])
            except InputError as error:
                refused.append(error)
        typed = [name in cells for name, column in columns.items() if column.number]
        if row.get("invented") and any(typed):
            row["invented"] = False if all(typed) else "partly"
        return row

    kept = [
        with_cells(row, edits["edited_rows"].get(place, {}))
        for place, row in enumerate(rows)
        if place not in edits["deleted_rows"]
    ]
    return kept + [with_cells(dict.fromkeys(columns), row) for row in edits["added_rows"]], refused


def table_editor(
    key: str,
    read: Callable[[], Rows],
    write: Callable[[Rows], object],
    columns: dict[str, Column],
    **options: Any,
) -> None:
    """A half-typed or refused edit stays on screen until mended; a change from elsewhere replaces it.

    A row may hold more than its columns. If it says `invented`, that holds until each of its figures is typed.
    """
    rows = read()
    edition: _Edition = st.session_state.get(f"{key}.edition", _Edition(0, [], []))
    if rows != edition.last_rows or f"{key}.{edition.number}" not in st.session_state:
        edition = st.session_state[f"{key}.edition"] = _Edition(edition.number + 1, rows, rows)
    widget = f"{key}.{edition.number}"
    refusals.text_in(key, widget)

    def commit() -> None:
        edits = st.session_state.get(widget)
        if edits is None or edits == edition.edits:
            return
        changed, refused = _edited(edition.first_rows, edits, columns)
        write(changed)
        edition.last_rows = read()
        if refused:
            raise refused[0]
        edition.edits = deepcopy(edits)

    shown = [[column.shown(row[name]) for name, column in columns.items()] for row in edition.first_rows]
    frame = pd.DataFrame(shown, columns=list(columns))
    st.data_editor(
        frame.astype({name: column.dtype for name, column in columns.items()}),
        column_config={name: column.config for name, column in columns.items()},
        hide_index=True,
        key=widget,
        on_change=actions.later(key, commit, typed=""),  # The grid itself keeps refused text.
        **{"num_rows": "dynamic", "placeholder": "", **options},
    )
    session.show_problem(key)
