"""Reads each row's times, GPU-hours, cost and outcome from the columns that have those roles."""

import math

import pandas as pd

from costcore.base.units import SECONDS_PER_UNIT
from flopsheet.files.durations import has_time_units, read_seconds, time_unit_in_header
from flopsheet.files.headings import parse_heading
from flopsheet.files.table import Table
from flopsheet.ledger.readers import costs, roles
from flopsheet.ledger.readers.usage import parse_outcome


def read(table: Table, columns: roles.Columns) -> pd.DataFrame:
    """Return each row's times, hours, cost, outcome and labels. Values that the table lacks are NaN or blank."""
    rows = pd.DataFrame({role: table.text(columns[role]) for role in roles.LABELS})
    rows["start"], rows["finish"] = table.dates(columns["date"]), table.dates(columns["end"])
    seconds = (rows["finish"] - rows["start"]).dt.total_seconds()
    if columns["end"]:
        table.reject_rows(seconds < 0, columns["end"], "is before the start")
    if columns["duration"]:
        seconds = read_seconds(table, columns["duration"]).fillna(seconds)
    gpu_hours = seconds * _read_gpu_counts(table, columns["gpus"]) / 3600
    if columns["gpu_hours"]:
        gpu_hours = _read_gpu_hours(table, columns["gpu_hours"]).fillna(gpu_hours.where(seconds > 0))
        # A row that starts and ends on the same date says nothing about its hours.
        seconds = seconds.where((seconds > 0) | gpu_hours.notna())

    cost_columns = roles.split(table, "cost", columns["cost"])
    cost = costs.read_costs(table, columns["cost"])
    currency = costs.read_row_currencies(table, cost_columns, columns["currency"])
    if columns["price"]:
        column, *divisor = roles.split(table, "price", columns["price"])
        unpriced = table.where(cost == "")
        price = _read_numbers(unpriced, column)
        if divisor:
            price /= _read_gpu_counts(unpriced, divisor[0])
        computed = (gpu_hours * price).dropna()
        cost.loc[computed.index] = computed.map("{:.14g}".format).astype("str")
        currency = currency.mask(
            currency == "", costs.read_row_currencies(table, [column], columns["currency"])
        )
    if cost_columns:
        # Where nothing else prices the row, a dash is an accountant's zero.
        is_dash = table.frame[cost_columns[0]].isin(("-", "–", "—"))
        cost = cost.mask(is_dash & (cost == "") & gpu_hours.isna() & seconds.isna(), "0")

    rows["outcome"] = "not stated"
    if columns["outcome"]:
        rows["outcome"] = table.parse_cells(columns["outcome"], parse_outcome)
    return rows.assign(seconds=seconds, gpu_hours=gpu_hours, cost=cost, currency=currency)


def _read_numbers(table: Table, column: str) -> "pd.Series[float]":
    """Return a column that cannot be negative, scaled as its heading says."""
    values = table.numbers(column)
    table.reject_rows(values < 0, column, "cannot be negative")
    return values * 10.0 ** parse_heading(column).power


def _read_gpu_counts(table: Table, expression: str | None) -> "pd.Series[float] | float":
    """Return each row's total GPU count, from a column or from `GPUs * Nodes`."""
    if expression is None:
        return math.nan
    column, *factors = roles.split(table, "gpus", expression)
    nodes = roles.nodes_column(table)
    if nodes and not factors and "node" in parse_heading(column).words:
        factors = [nodes]
    # `8x H100` is eight.
    counts = table.frame[column].str.replace(r"^(\d+) ?[x×] ?[A-Za-z][\w -]*$", r"\1", regex=True)
    gpus = _read_numbers(table.with_column(column, counts), column)
    for factor in factors:
        gpus *= _read_numbers(table, factor)
    return gpus


def _read_gpu_hours(table: Table, column: str) -> "pd.Series[float]":
    unit = time_unit_in_header(column)
    if has_time_units(table.frame[column]) or (unit is None and "time" in column.lower()):
        return read_seconds(table, column) / 3600
    return _read_numbers(table, column) * float(SECONDS_PER_UNIT[unit or "hours"] / 3600)
