"""A table of methods: any CSV or xlsx, a W&B runs table or an MLflow export."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.compare import column_units
from flopsheet.compare.column_names import is_measured
from flopsheet.compare.readers.columns import as_figures, figures_in, has_numbers, is_duration
from flopsheet.compare.readers.names import method_names, name_column, with_lines
from flopsheet.compare.readers.seeds import seed_columns
from flopsheet.compare.study import MAX_COLUMNS, MAX_METHODS, Study
from flopsheet.files.conventions import Conventions
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table

MAX_METHODS_BYTES = 100_000_000


class Methods(NamedTuple):
    names: list[str]
    columns: dict[str, list[float | None]]
    notes: list[str]


def read_methods(
    content: bytes | str, name: str, conventions: Conventions | None = None, wanted: Sequence[str] = ()
) -> Methods:
    """As released. `read_study` also keeps the columns' units, and joins a method's seeds."""
    study = read_study(content, name, conventions, wanted, joins_seeds=False)
    columns = {column: list(values) for column, values in study.columns.items()}
    return Methods(list(study.methods), columns, list(study.notes))


def read_study(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    wanted: Sequence[str] = (),
    joins_seeds: bool = True,
) -> Study:
    """The `wanted` columns, in which a bad cell is an error; or without any, all that are numeric."""
    whole = read_table(content, name, conventions, expected=wanted, max_rows=MAX_METHODS)
    table, notes = whole.without_totals(), list(whole.notes)
    if totals := len(whole.frame) - len(table.frame):
        notes.append(f"Left out: {display.plural(totals, 'total row')}.")
    chosen = {each: table.need(each) for each in wanted}
    named_by = name_column(table, list(chosen.values()))
    for column in table.columns:
        if column != named_by and not is_duration(table, column):
            table = as_figures(table, column)
    columns: dict[str, pd.Series[float]] = {}
    units: dict[str, str] = {}
    numeric = (each for each in table.columns if each != named_by and has_numbers(table, each))
    for title, column in (chosen or {each: each for each in numeric}).items():
        try:
            values, unit = figures_in(table, column)
        except InputError as error:
            if wanted or error.field:
                raise
            notes.append(f"A column was left out. {error}")
            continue
        label = f"{title} (hours)" if is_duration(table, column) and not wanted else title
        columns[label := " ".join(label.split())[:300]] = values
        units |= {label: unit} if unit else {}
    if len(columns) > MAX_COLUMNS or not columns:
        raise InputError(f"{name} needs 1 to {MAX_COLUMNS} columns of numbers; it has {len(columns):,}.")
    frame = pd.DataFrame(columns).set_axis(method_names(table, named_by, list(chosen.values())))
    if joins_seeds and (seeds := seed_columns(table)) and frame.index.has_duplicates:
        if other := _what_else_differs(table, frame.index, seeds):
            notes.insert(0, f"A method's rows are not averaged as seeds, since {other}.")
        else:
            unasked = [seed for seed in seeds if seed not in chosen.values()]
            frame, note = _mean_of_seeds(frame.drop(columns=unasked, errors="ignore"))
            notes.insert(0, note)
    if frame.index.has_duplicates:
        frame = frame.set_axis(with_lines(table, frame.index))
    return Study.build(
        methods=frame.index.tolist(),
        columns={
            label: frame[label].astype(object).where(frame[label].notna(), None).tolist() for label in frame
        },
        units={label: unit for label, unit in units.items() if label in frame},
        source=PurePath(name).name[:300],
        notes=[note[:1000] for note in notes[:5]],
    )


def _what_else_differs(table: Table, names: "pd.Index[str]", seeds: list[str]) -> str | None:
    """Only what is plainly measured may differ between seeds."""
    if table.frame[seeds].assign(**{"": names.to_numpy()}).duplicated().any():
        return "a seed is repeated"
    held = [column for column in table.columns if column not in seeds and not is_measured(column)]
    differs = (table.frame.groupby(names.to_numpy())[held].nunique() > 1).any()
    return f"{quoted(str(differs.idxmax()))} differs too" if differs.any() else None


def _mean_of_seeds(frame: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A figure that one seed lacks has no mean."""
    groups = frame.groupby(level=0, sort=False)
    widest = (groups.max() - groups.min()).max().dropna()
    spans = [f"{display.number(span)} in {column}" for column, span in widest.items() if span]
    apart = f" They differ by up to {display.listing(spans, 4)}." if spans else ""
    means = groups.mean(skipna=False).map(column_units.tidy)
    return means, f"Each figure is the mean of a method's seeds.{apart}"
