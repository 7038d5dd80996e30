"""A table of methods: any CSV or xlsx, a W&B runs table or an MLflow export."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.compare.study import MAX_COLUMNS, MAX_METHODS
from flopsheet.tables.conventions import Conventions, WithRates
from flopsheet.tables.durations import is_spelled_out, seconds_in
from flopsheet.tables.headings import currencies_in, heading
from flopsheet.tables.numbers import mostly_numeric
from flopsheet.tables.questions import Question
from flopsheet.tables.reading import read_table
from flopsheet.tables.table import Table

MAX_METHODS_BYTES = 100_000_000

_INFINITE = r"'?[-+]?(?i:inf|infinity|∞)"


class Methods(NamedTuple):
    names: list[str]
    columns: dict[str, list[float | None]]
    notes: list[str]


def read_methods(
    content: bytes | str, name: str, conventions: Conventions | None = None, wanted: Sequence[str] = ()
) -> Methods:
    """The `wanted` columns, in which a bad cell is an error; or without any, all that are numeric."""
    whole = read_table(content, name, conventions, expected=wanted, max_rows=MAX_METHODS)
    table, notes = whole.without_totals(), list(whole.notes)
    if totals := len(whole.frame) - len(table.frame):
        notes.append(f"Left out: {display.plural(totals, 'total row')}.")
    chosen = {each: table.need(each) for each in wanted}
    named_by = _name_column(table, list(chosen.values()))
    for column in table.columns:
        if column != named_by and not _is_duration(table, column):
            table = _as_figures(table, column)
    columns = {}
    for title, column in (
        chosen or {each: each for each in table.columns if _has_numbers(table, each)}
    ).items():
        timed = _is_duration(table, column)
        try:
            values = seconds_in(table, column) / 3600 if timed else _in_one_currency(table, column)
        except InputError as error:
            if wanted or error.field:
                raise
            notes.append(f"A column was left out. {error}")
            continue
        label = f"{title} (hours)" if timed and not wanted else title
        columns[" ".join(label.split())[:300]] = values.astype(object).where(values.notna(), None).tolist()
    if len(columns) > MAX_COLUMNS or not columns:
        raise InputError(f"{name} needs 1 to {MAX_COLUMNS} columns of numbers; it has {len(columns):,}.")
    return Methods(_names(table, named_by), columns, notes[:5])


def _as_figures(table: Table, column: str) -> Table:
    """As papers and trackers write them: `**91.2**`, `91.2 ± 0.3`, `$1.2k`, `7B` and `Infinity`."""
    cells = table.frame[column]
    if not cells.str.contains(rf"\*$|±|\+/-|\d[kKMBT]$|^{_INFINITE}$").any():
        return table
    # A run that diverged has no figure.
    cells = cells.mask(cells.str.fullmatch(_INFINITE), "")
    cells = cells.str.strip("*").str.replace(r" ?(±|\+/-) ?[\d.,]+", "", regex=True)
    for suffix, power in (("[kK]", 3), ("M", 6), ("B", 9), ("T", 12)):
        cells = cells.str.replace(rf"^(\W?[\d.]+){suffix}$", rf"\1e{power}", regex=True)
    return table.with_column(column, cells)


def _is_duration(table: Table, column: str) -> bool:
    """MLflow writes 3.5min or 1.2h."""
    cells = table.frame[column].head(5000)
    named = heading(column).words & {"duration", "time", "runtime", "elapsed"}
    is_moment = cells.str.contains(r"\d[-/.]\d+[-/.]\d|\d{4} ")
    return bool(named) and is_spelled_out(cells) and not is_moment.any()


def _in_one_currency(table: Table, column: str) -> "pd.Series[float]":
    """A column in one currency is compared as it is. One that mixes them is turned into dollars."""
    values = table.numbers(column)
    if (percent := table.frame[column].str.endswith("%")).any():
        table.refuse(~percent & (values.abs() > 1), column, "has no % sign, and others in its column have")
    currency = currencies_in(table.frame[column], column)[values.notna()]
    found = set(currency.unique()) - {""}
    if len(found) < 2:
        return values
    table.refuse(currency == "", column, "has no currency, in a column of several")
    told = table.conventions.rates if isinstance(table.conventions, WithRates) else {}
    rates = {code.upper(): rate for code, rate in told.items()} | {"USD": 1.0}
    if unknown := min(found - set(rates), default=None):
        mixed = f"{table.name}, column {quoted(column)} mixes {display.listing(sorted(found), 5)}"
        raise Question(
            f"{mixed}. How many dollars is one {unknown}?", "rates", about=unknown, example="DOLLARS"
        )
    # In floats, 200 × 1.1 is a little over 220, and would lose a tie.
    return (values * currency.map(rates)).map("{:.14g}".format).astype(float)


def _has_numbers(table: Table, column: str) -> bool:
    return _is_duration(table, column) or mostly_numeric(table.frame[column].head(5000))


def _name_column(table: Table, axes: list[str]) -> str | None:
    """The first column of text. An MLflow export starts with times and ids, and has its names further on."""

    def is_text(column: str) -> bool:
        cells = table.frame[column].head(5000)
        return (
            column not in axes
            and bool(cells.ne("").any())
            and not _has_numbers(table, column)
            and not cells.str.match(r"\d{4}-\d\d-\d\d").all()
        )

    column = table.find("Run ID") and table.find("Name", "Run Name", "tags.mlflow.runName")
    return column or next(filter(is_text, table.columns), None)


def _names(table: Table, column: str | None) -> list[str]:
    names = table.text(column).str.slice(0, 300).to_numpy().tolist()
    return [name or table.place(line) for name, line in zip(names, table.frame.index.tolist(), strict=True)]
