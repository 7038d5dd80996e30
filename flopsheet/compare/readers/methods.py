"""Reads a table of methods: any CSV or xlsx file, a W&B runs table or an MLflow export."""

from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.compare.column_names import is_measurement
from flopsheet.compare.column_units import drop_float_error
from flopsheet.compare.readers.columns import holds_numbers, is_duration, read_column, without_decoration
from flopsheet.compare.readers.names import find_name_column, method_names, seed_columns, with_line_numbers
from flopsheet.compare.study import MAX_COLUMNS, MAX_METHODS, Study
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table
from flopsheet.files.totals import drop_total_rows

MAX_METHODS_BYTES = 100_000_000


def read_study(
    content: bytes | str,
    name: str,
    conventions: ResultConventions | None = None,
    required: Sequence[str] = (),
) -> Study:
    """Read a table of methods into a study with no axes or limits.

    With `required`, only those columns are read, and a bad cell is an error. Otherwise every numeric column is
    read, and one with a bad cell is skipped with a note.
    """
    conventions = conventions or ResultConventions()
    all_rows = read_table(content, name, conventions, expected=required, max_rows=MAX_METHODS)
    table = original = drop_total_rows(all_rows)
    notes = list(all_rows.notes)
    total_rows = len(all_rows.frame) - len(table.frame)
    if total_rows:
        notes.append(f"Skipped {display.plural(total_rows, 'total row')}.")

    columns_by_label = {label: table.require(label) for label in required}
    axes = list(columns_by_label.values())
    name_column = find_name_column(table, axes)
    for column in table.columns:
        if column == name_column:
            continue
        table = without_decoration(table, column)
        if not required and holds_numbers(table, column):
            columns_by_label[f"{column} (hours)" if is_duration(table, column) else column] = column

    values, units = {}, {}
    for full_label, column in columns_by_label.items():
        label = " ".join(full_label.split())[:300]
        try:
            values[label], units[label] = read_column(table, column, conventions.rates)
        except InputError as error:
            if required or error.field:
                raise
            notes.append(f"A column was skipped. {error}")
    if not 0 < len(values) <= MAX_COLUMNS:
        raise InputError(f"{name} needs 1 to {MAX_COLUMNS} columns of numbers; it has {len(values):,}.")

    frame = pd.DataFrame(values).set_axis(method_names(table, original, name_column, axes))
    if seed_columns(table) and frame.index.has_duplicates:
        frame, note = _average_seeds(frame, table, axes)
        notes.insert(0, note)
    if frame.index.has_duplicates:
        frame = frame.set_axis(with_line_numbers(table, frame.index))
    cells = frame.astype(object).where(frame.notna(), None)
    return Study.build(
        methods=frame.index.tolist(),
        columns={label: cells[label].tolist() for label in cells},
        units={label: unit for label, unit in units.items() if unit and label in frame},
        source=PurePath(name).name[:300],
        notes=[note[:1000] for note in notes[:5]],
    )


def _average_seeds(frame: pd.DataFrame, table: Table, axes: list[str]) -> tuple[pd.DataFrame, str]:
    """Return one row per method and a note, if a method's rows differ only in their seed and their measurements.

    Otherwise return the rows unchanged, with the reason. A value that one seed lacks has no mean.
    """
    seeds, names = seed_columns(table), frame.index.to_numpy()
    if table.frame[seeds].assign(**{"": names}).duplicated().any():
        return frame, "Seeds are not averaged, because a method has the same seed twice."
    settings = [column for column in table.columns if column not in seeds and not is_measurement(column)]
    differs = (table.frame.groupby(names)[settings].nunique() > 1).any()
    if differs.any():
        return frame, f"Seeds are not averaged, because {quoted(differs.idxmax())} also differs between them."

    unused = [seed for seed in seeds if seed not in axes]
    groups = frame.drop(columns=unused, errors="ignore").groupby(level=0, sort=False)
    widest = (groups.max() - groups.min()).max()
    spans = [f"{display.number(span)} in {column}" for column, span in widest.items() if span > 0]
    note = "Each value is the mean of a method's seeds."
    if spans:
        note += f" They differ by up to {display.listing(spans, 4)}."
    return groups.mean(skipna=False).map(drop_float_error), note
