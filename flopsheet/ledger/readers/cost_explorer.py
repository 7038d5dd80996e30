"""Reads AWS Cost Explorer's CSV: a row for each day or month, and a column of dollars for each service."""

import re
from dataclasses import replace
from decimal import Decimal

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files.headings import parse_heading, read_currencies
from flopsheet.files.table import Table
from flopsheet.files.totals import ask_about_rows, split_totals
from flopsheet.ledger.entries import RecordType
from flopsheet.ledger.readers import keys, roles, tags
from flopsheet.ledger.readers.usage import Usage

KNOWN_NAMES = ("Total costs($)", "Service", "Usage type")

# The name of the part of a total that no column accounts for. Stored keys include it, so its spelling stays.
_REMAINDER = "Not itemised"


def read(table: Table, chosen: roles.Columns) -> Usage | None:
    """Return the charges, or None if the table is in another format. A chosen cost selects the services."""
    header = table.columns
    measures = [column for column in header if re.search(r"\([^()]+\)$", column)]
    total = next((column for column in measures if re.match(r"(?i)total[ _]?costs?[ _]*\(", column)), None)
    if (
        total is None
        or table.find("date")
        or not parse_heading(_unit(total)).currency
        or parse_heading(total).power
    ):
        return None
    # The column of dates is named after the grouping, and also has a label such as `Service total`.
    groupings = [column for column in header if column not in measures]
    if len(groupings) > 1:
        groupings = [
            column for column in groupings if table.frame[column].str.contains(r"(?i)total\W*$").any()
        ]
    date_column = chosen.get("date") or next(iter(groupings), None)
    if date_column is None or roles.cost_sign(table, chosen.get("cost")) < 0:
        return None
    services = [column for column in measures if column != total and _unit(column) == _unit(total)]
    notes = [*table.notes, "A bill has no GPU-hours, so only dollars are counted."]
    # Beside the costs, the file may give usage, as in `p5.48xlarge(Hrs)`.
    quantities = [column for column in measures if _unit(column) != _unit(total)]
    if quantities:
        notes.append(f"Columns of usage, which are not counted: {display.listing(quantities, 6)}.")

    # A forecast, or a row of account numbers, has values but no total.
    is_dated = table.frame[date_column].str.contains(r"\d")
    is_ignored = (table.frame[total] == "") & (table.frame[services] != "").any(axis=1)
    reason = "has amounts but no total, like a forecast"
    is_ignored &= ~is_dated | ask_about_rows(table, is_ignored & is_dated, date_column, reason)
    # A row labeled as a total is never a charge here, even if rows were deleted and it no longer adds up.
    with_totals = replace(
        table.where(~is_ignored), conventions=table.conventions.edit(total_rows="leave-out")
    )
    table = split_totals(with_totals, total, date_column, exported=True).table
    stated_totals = with_totals.decimals(total).drop(table.frame.index).tolist()
    # Asterisks mark a period that is still being billed.
    days = table.with_column(date_column, table.frame[date_column].str.rstrip("* ")).dates(date_column)
    table.reject_rows(days.isna(), date_column, "is not a date")

    selected = roles.split(table, "cost", chosen.get("cost"))
    remainder = table.numbers(total) - sum(table.numbers(column).fillna(0) for column in services)
    # Each column may be rounded by half a cent.
    has_remainder = remainder.abs() > 0.005 * (len(services) + 1)
    if services and not selected and has_remainder.any():
        services.append(f"{_REMAINDER}({_unit(total)}")
        table = table.with_column(services[-1], remainder.where(has_remainder, 0).map("{:.2f}".format))
        notes.append(
            f"The columns do not add up to the total. The difference counts as {quoted(_REMAINDER)}."
        )

    rows = pd.DataFrame(
        {"start": days, **{role: table.text(chosen.get(role)) for role in ("project", "user")}}
    )
    charges = pd.concat(
        [_read_charges(table, column, rows) for column in selected or services or [total]], ignore_index=True
    )
    charges["key"] = keys.make_unique(keys.hash_rows("cost explorer", charges["start"], charges["name"]))
    charges["line"] = keys.hash_rows(charges["start"], charges["name"])
    if tags.is_request_column(date_column):
        # Grouped by Flopsheet's tag, the file has a column for each request id, and one like `No tag key`.
        charges["request"] = (
            charges["name"].map(tags.parse_request_id).mask(charges["name"].str.contains(" "), "")
        )

    period = None
    if len(days):
        row_length = pd.offsets.MonthBegin() if days.dt.is_month_start.all() else pd.offsets.Day()
        period = int(days.min().timestamp()), int((days.max() + row_length).timestamp())
    return Usage(
        table.name,
        "AWS Cost Explorer",
        RecordType.BILL,
        charges,
        keyed_by="project",
        ignored={"total rows": len(stated_totals), "rows with no total": int(is_ignored.sum())},
        notes=notes,
        columns=chosen,
        header=header,
        stated_total=Decimal(stated_totals[0]) if len(stated_totals) == 1 and stated_totals[0] else None,
        period=period,
    )


def _read_charges(table: Table, column: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Return those of the rows in which one service has a charge, with its name and amount."""
    size = table.numbers(column).fillna(0).abs()
    charges = rows.assign(
        name=column.rpartition("(")[0].strip(),
        cost=table.decimals(column),
        currency=read_currencies(table.frame[column], _unit(column)),
        gpu_hours=0.0,
        # A later export of a day that was still being billed shows more.
        progress=(size.clip(upper=1e11) * 1e6).round().astype("int64"),
    )
    return charges[size > 0]


def _unit(column: str) -> str:
    """Return `$)` for `EC2($)`."""
    return column.rpartition("(")[2]
