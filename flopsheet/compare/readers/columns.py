"""Reads one column of a table of methods, as papers and experiment trackers write it."""

from collections.abc import Mapping

import pandas as pd

from costcore.base import display, units
from costcore.base.errors import quoted
from flopsheet.compare.column_units import (
    NUMBER_WITH_UNIT,
    PERCENT,
    conversion_factor,
    drop_float_error,
    is_convertible,
    unit_in_name,
)
from flopsheet.files.durations import has_time_units, read_seconds
from flopsheet.files.headings import parse_heading, read_currencies
from flopsheet.files.numbers import BLANKS, are_numeric, mostly_numeric
from flopsheet.files.questions import Question
from flopsheet.files.table import Table

_SAMPLE_ROWS = 5000
# Bold marks, a spread such as `± 0.3`, and the infinite value of a run that diverged.
_DECORATION = r"^\*+|\*+$|^'?[-+]?(?i:inf|infinity|∞)$| ?(?:±|\+/-) ?[\d.,]+"


def without_decoration(table: Table, column: str) -> Table:
    """Return the table with cells such as `**91.2**`, `91.2 ± 0.3`, `$1.2k` and `7B` as plain numbers."""
    cells = table.frame[column]
    if is_duration(table, column) or not cells.str.contains(rf"{_DECORATION}|\d[kKMGBT](?: |$)").any():
        return table
    # In `40 ms ± 3 ms`, the second unit goes with the spread.
    cells = cells.str.replace(r"([^\d\s.]) ?(?:±|\+/-) ?[\d.,]+\D*$", r"\1", regex=True)
    cells = cells.str.replace(_DECORATION, "", regex=True).str.replace(
        r"^(\W?)([0-9]{0,20}\.?[0-9]{1,20}[kKMGBT])(?= |$)",
        lambda match: f"{match[1]}{units.parse(match[2], 'number'):.15g}",
        regex=True,
    )
    return table.with_column(column, cells)


def is_duration(table: Table, column: str) -> bool:
    """Return whether the column holds run times such as MLflow's `3.5min`, which are read as hours."""
    cells, words = table.frame[column].head(_SAMPLE_ROWS), parse_heading(column).words
    if not words & {"duration", "time", "runtime", "elapsed"}:
        return False
    is_timestamp = cells.str.contains(r"\d[-/.]\d+[-/.]\d|\d{4} ").any()
    # A latency keeps its own unit, because in hours it would round to zero.
    is_latency = (
        words & {"inference", "latency", "response", "serving"}
        or cells.str.contains(r"\d ?[mµμu]s$").mean() > 0.5
    )
    return has_time_units(cells) and not is_timestamp and not is_latency


def holds_numbers(table: Table, column: str) -> bool:
    """Return whether most cells are numbers, with or without a unit."""
    cells = table.frame[column].head(_SAMPLE_ROWS)
    return is_duration(table, column) or mostly_numeric(cells) or bool(_common_unit(cells))


def holds_names(table: Table, column: str) -> bool:
    """Return whether the cells are names. `7B-chat` is a name, and `120 ms` and dates are not."""
    cells = table.frame[column].head(_SAMPLE_ROWS)
    if is_duration(table, column) or mostly_numeric(cells) or cells.str.match(r"\d{4}-\d\d-\d\d").all():
        return False
    unit = _common_unit(cells)
    return bool(cells.ne("").any()) and not is_convertible(unit) and "/" not in unit


def _cell_units(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.astype(object).str.extract(NUMBER_WITH_UNIT)[1]


def _common_unit(cells: "pd.Series[str]") -> str:
    """Return the most common unit if most cells have one, or else "". A currency is not a unit."""
    if not cells.str.contains(r"[^\d.,%eE+-]").any():
        return ""
    filled = cells[~cells.str.lower().isin(BLANKS)]
    cell_units = _cell_units(filled).mask(are_numeric(filled))
    return str(cell_units.mode()[0]) if cell_units.notna().mean() > 0.5 else ""


def read_column(table: Table, column: str, usd_rates: Mapping[str, float]) -> tuple["pd.Series[float]", str]:
    """Return a column's values and their unit, which is "" if the cells have none.

    `usd_rates` gives dollars per unit of other currencies, and is used only if the column mixes currencies.
    """
    cells = table.frame[column]
    if is_duration(table, column):
        return read_seconds(table, column) / units.SECONDS_PER_HOUR, "hours"
    unit = _common_unit(cells.head(_SAMPLE_ROWS))
    if unit:
        if conversion_factor(unit, unit_in_name(column)):
            unit = unit_in_name(column)
        return _read_in_unit(table, column, unit), unit
    values, is_percent = table.numbers(column), cells.str.endswith("%")
    if is_percent.any():
        table.reject_rows(
            ~is_percent & (values.abs() > 1), column, "has no % sign, but other cells in its column do"
        )
        return values, PERCENT
    return _in_one_currency(table, column, values, usd_rates), ""


def _read_in_unit(table: Table, column: str, unit: str) -> "pd.Series[float]":
    cells = table.frame[column]
    cell_units = _cell_units(cells)
    lacks_unit = cell_units.isna() & ~cells.str.lower().isin(BLANKS)
    table.reject_rows(lacks_unit, column, "has no unit, but other cells in its column do")
    factors = cell_units.map(lambda source: conversion_factor(source, unit), na_action="ignore").astype(float)
    table.reject_rows(cell_units.notna() & factors.isna(), column, f"cannot be converted to {unit}")
    numbers = cells.astype(object).str.replace(NUMBER_WITH_UNIT, r"\1", regex=True).astype("str")
    return (table.with_column(column, numbers).numbers(column) * factors).map(drop_float_error)


def _in_one_currency(
    table: Table, column: str, values: "pd.Series[float]", usd_rates: Mapping[str, float]
) -> "pd.Series[float]":
    """Return the values unchanged if they share a currency, or else converted to dollars."""
    currency = read_currencies(table.frame[column], column)[values.notna()]
    codes = sorted(set(currency.unique()) - {""})
    if len(codes) < 2:
        return values
    table.reject_rows(currency == "", column, "has no currency, and its column mixes several")
    rates = {code.upper(): rate for code, rate in usd_rates.items()} | {"USD": 1.0}
    for code in codes:
        if code not in rates:
            problem = f"{table.name}, column {quoted(column)} mixes {display.listing(codes, 5)}."
            raise Question(
                f"{problem} How many dollars is one {code}?", "rates", about=code, example="DOLLARS"
            )
    return (values * currency.map(rates)).map(drop_float_error)
