"""Each row's times, GPU-hours, cost and outcome, read from the columns that a mapping names."""

import math

import pandas as pd

from flopsheet.files.durations import SECONDS_IN, is_spelled_out, seconds_in, unit_in
from flopsheet.files.headings import heading
from flopsheet.files.table import Table
from flopsheet.ledger.readers import costs as amounts
from flopsheet.ledger.readers import roles
from flopsheet.ledger.readers.roles import Columns
from flopsheet.ledger.readers.usage import outcome_of


def read(table: Table, columns: Columns, costs: list[str], sign: str) -> pd.DataFrame:
    """Return each row's times, hours, cost and outcome. Values that the table lacks are missing."""
    start, finish = table.dates(columns["date"]), table.dates(columns["end"])
    if columns["end"]:
        table.refuse(finish < start, columns["end"], "is before the start")
    seconds = (finish - start).dt.total_seconds()
    if columns["duration"]:
        seconds = seconds_in(table, columns["duration"]).fillna(seconds)
    gpu_hours = seconds * _gpus(table, columns["gpus"]) / 3600
    if columns["gpu_hours"]:
        gpu_hours = _gpu_hours(table, columns["gpu_hours"]).fillna(gpu_hours.where(seconds > 0))
        # A row that starts and ends on one date says nothing of its hours.
        seconds = seconds.where((seconds > 0) | gpu_hours.notna())

    cost = amounts.amounts(table, costs, sign)
    currency = amounts.currency_of(table, costs, columns["currency"])
    if columns["price"]:
        column, *shared_by = roles.parts(table, "price", columns["price"])
        unpriced = table.where(cost == "")
        price = _numbers(unpriced, column) / (_gpus(unpriced, shared_by[0]) if shared_by else 1)
        by_price = (gpu_hours * price).dropna()
        cost = cost.mask(cost.index.isin(by_price.index), by_price.map("{:.14g}".format))
        currency = currency.mask(currency == "", amounts.currency_of(table, [column], columns["currency"]))
    if costs:
        # Where nothing else prices the row, a dash is an accountant's zero.
        dashed = table.frame[costs[0]].isin(("-", "–", "—"))
        cost = cost.mask(dashed & (cost == "") & gpu_hours.isna() & seconds.isna(), "0")
    state = columns["outcome"]
    outcome = table.parsed(state, outcome_of).astype("str") if state else table.text(None, "not stated")
    return pd.DataFrame(
        {
            "start": start,
            "finish": finish,
            "seconds": seconds,
            "gpu_hours": gpu_hours,
            "cost": cost,
            "currency": currency,
            "outcome": outcome,
        },
        copy=False,
    )


def _numbers(table: Table, column: str) -> "pd.Series[float]":
    values = table.numbers(column)
    table.refuse(values < 0, column, "cannot be negative")
    return values * 10.0 ** heading(column).power


def _gpus(table: Table, chosen: str | None) -> "pd.Series[float] | float":
    if chosen is None:
        return math.nan
    column, *times = roles.parts(table, "gpus", chosen)
    if "node" in heading(column).words and not times and (nodes := roles.nodes_column(table)):
        times = [nodes]
    # `8x H100` is eight.
    counts = table.frame[column].str.replace(r"^(\d+) ?[x×] ?[A-Za-z][\w -]*$", r"\1", regex=True)
    gpus = _numbers(table.with_column(column, counts), column)
    return gpus * _numbers(table, times[0]) if times else gpus


def _gpu_hours(table: Table, column: str) -> "pd.Series[float]":
    unit = unit_in(column)
    if is_spelled_out(table.frame[column]) or (unit is None and "time" in column.lower()):
        return seconds_in(table, column) / 3600
    return _numbers(table, column) * (SECONDS_IN[unit or "hours"] / 3600)
