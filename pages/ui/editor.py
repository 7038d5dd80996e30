"""An editable table, for rows that are stored elsewhere."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from costcore import InputError
from costcore.base import units
from pages.ui import events, input_errors, session

Rows = list[dict[str, Any]]


class Column(NamedTuple):
    """A column of a table editor. `config` comes from `st.column_config`."""

    dtype: str
    config: Any
    # The unit of a numeric column. Its cells are text, so they accept `25k` or `$4,600` as a box does.
    kind: units.Kind | None = None

    def format(self, value: Any) -> Any:
        """Return a value as its cell shows it."""
        if self.kind is None or value is None:
            return value
        return units.typed(value, self.kind)

    def parse(self, text: Any) -> Any:
        """Return the value for what was typed in a cell, or raise an InputError that names the column."""
        if self.kind is None or text is None:
            return text
        if not text.strip():
            return None
        if self.kind == "fraction" and text.strip()[-1].isdigit():
            text += "%"  # The column shows percentages.
        try:
            return units.parse(text, "usd" if "$" in text else self.kind)
        except InputError as error:
            raise InputError(f"{self.config['label']}: {error}") from None


@dataclass
class _Grid:
    """The state of one `st.data_editor`, which reports its edits as changes to the rows that it started with."""

    number: int
    initial_rows: Rows
    latest_rows: Rows
    applied_edits: object = None


def text_column(label: str, **options: Any) -> Column:
    """Return a column of text."""
    return Column("str", st.column_config.TextColumn(label, **options))


def quantity_column(label: str, kind: units.Kind = "number", **options: Any) -> Column:
    """Return a column of numbers in this kind of unit."""
    return Column("str", st.column_config.TextColumn(label, alignment="right", **options), kind)


def check_column(label: str, **options: Any) -> Column:
    """Return a column of checkboxes."""
    return Column("boolean", st.column_config.CheckboxColumn(label, default=False, **options))


def table_editor(
    key: str,
    read: Callable[[], Rows],
    write: Callable[[Rows], object],
    columns: dict[str, Column],
    **options: Any,
) -> None:
    """Draw a table of the rows from `read`, and pass the edited rows to `write`.

    An incomplete or rejected edit stays on screen until it is corrected, or until the rows change elsewhere.
    Rows may have keys that are not columns. A row's `invented` flag is cleared once all its numbers are typed.
    """
    rows = read()
    grid = session.stored(f"{key}.grid", _Grid(0, [], []))
    if rows != grid.latest_rows or f"{key}.{grid.number}" not in st.session_state:
        grid = st.session_state[f"{key}.grid"] = _Grid(grid.number + 1, rows, rows)
    if options.get("num_rows") == "fixed":
        # Such a grid keeps its edits when its values change, so it can show what follows from them.
        grid.initial_rows = rows
    widget = f"{key}.{grid.number}"
    input_errors.register_box(key, widget)

    def on_change() -> None:
        """Write every valid cell, and then raise the first cell's error, if any."""
        edits = st.session_state.get(widget)
        if edits is None or edits == grid.applied_edits:
            return
        edited_rows, errors = _apply_edits(grid.initial_rows, edits, columns)
        write(edited_rows)
        grid.latest_rows = read()
        if errors:
            raise errors[0]
        grid.applied_edits = deepcopy(edits)

    cells = [[column.format(row[name]) for name, column in columns.items()] for row in grid.initial_rows]
    st.data_editor(
        pd.DataFrame(cells, columns=list(columns)).astype({name: columns[name].dtype for name in columns}),
        column_config={name: columns[name].config for name in columns},
        hide_index=True,
        key=widget,
        on_change=events.callback(key, on_change, text=""),  # The grid itself keeps rejected text.
        **{"num_rows": "dynamic", "placeholder": "", **options},
    )
    input_errors.show(key)


def _apply_edits(
    rows: Rows, edits: dict[str, Any], columns: dict[str, Column]
) -> tuple[Rows, list[InputError]]:
    """Return the rows after the grid's edits, and the errors. An invalid cell keeps its old value."""
    changes = [
        (dict(row), edits["edited_rows"].get(index, {}))
        for index, row in enumerate(rows)
        if index not in edits["deleted_rows"]
    ]
    changes += [(dict.fromkeys(columns), cells) for cells in edits["added_rows"]]
    errors = []
    for row, cells in changes:
        for name in filter(columns.__contains__, cells):
            try:
                row[name] = columns[name].parse(cells[name])
            except InputError as error:
                errors.append(error)
        numbers_typed = [name in cells for name, column in columns.items() if column.kind]
        if row.get("invented") and any(numbers_typed):
            row["invented"] = False if all(numbers_typed) else "partly"
    return [row for row, _ in changes], errors
