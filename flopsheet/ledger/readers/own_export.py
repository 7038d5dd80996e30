"""Reads the ledger's own CSV export. It includes keys, so importing it into the same ledger adds nothing."""

import re

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.export import unescape_cell
from flopsheet.files.table import Table
from flopsheet.files.totals import drop_total_rows
from flopsheet.ledger.entries import EDITABLE_COLUMNS, Ceiling, LumpSum, RecordType
from flopsheet.ledger.export import CEILING, LUMP_SUM, ORIGIN_COLUMNS, TEXT_COLUMNS
from flopsheet.ledger.money import MAX_USD, FundUnit
from flopsheet.ledger.readers import keys
from flopsheet.ledger.readers.usage import Usage, parse_outcome


def read(table: Table) -> Usage | None:
    """Return the exported entries and allocations, or None if the table is in another format."""
    key_column = table.find("ledger_key")
    if key_column is None:
        return None
    table = drop_total_rows(table)
    kinds = table.text(table.require("kind")).str.lower()
    is_entry = kinds.isin(("actual", "planned"))
    is_valid = is_entry | kinds.isin((CEILING, LUMP_SUM))
    table.reject_rows(~is_valid, table.require("kind"), "must be actual, planned, ceiling or lump sum")
    ceilings, lump_sums = _read_allocations(table.where(~is_entry))

    table = table.where(is_entry)
    frame = pd.DataFrame({name: _read_text(table, name) for name in TEXT_COLUMNS}).assign(
        kind=kinds[is_entry],
        outcome=table.parse_cells(table.require("outcome"), parse_outcome),
        key=keys.make_unique(table.parse_cells(key_column, _parse_key).astype("int64")),
        progress=table.parse_cells(key_column, lambda cell: int(cell.partition("-")[2])).astype("int64"),
        start=table.dates(table.require("start")),
        finish=table.dates(table.require("end")),
        gpu_hours=table.numbers(table.require("gpu_hours")),
        cost=table.decimals(table.require("cost_usd")),
        actual_usd=table.numbers(table.require("matched_usd")),
        request=table.text(table.find("request")).str.lower(),
    )
    table.reject_rows(
        frame["gpu_hours"].isna(), table.require("gpu_hours"), "is not a number. Write 0 for no GPU-hours"
    )

    # Older exports lack the remaining columns.
    for name, column in ORIGIN_COLUMNS.items():
        if table.find(column):
            frame[name] = _read_text(table, column)
    if "fixed" in frame:
        frame["fixed"] = (
            frame["fixed"].str.findall(rf"\b(?:{'|'.join(EDITABLE_COLUMNS)})\b").map(" ".join).astype("str")
        )
    if table.find("line_key"):
        frame["line"] = table.parse_cells(
            table.require("line_key"), lambda cell: _parse_key(cell) if cell else 0
        )
    if table.find("seconds_left"):
        frame["seconds_left"] = (
            table.numbers(table.require("seconds_left")).fillna(0).clip(0, 1e9).astype("int64")
        )
    return Usage(
        table.name, "Flopsheet export", RecordType.EXPORT, frame, ceilings=ceilings, lump_sums=lump_sums
    )


def _read_allocations(table: Table) -> tuple[tuple[Ceiling, ...], tuple[LumpSum, ...]]:
    """Return the monthly ceilings and the lump sums. Older exports have only projects' ceilings, in dollars."""
    if table.frame.empty:
        return (), ()
    projects, units = _read_text(table, "project"), table.text(table.find("allocation_unit")).str.lower()
    table.reject_rows(
        (projects == "") & (units == ""), table.require("project"), "must name the ceiling's project"
    )
    units = units.replace("", FundUnit.USD.value)
    amounts = table.numbers(table.require("ceiling_usd"))
    if table.find("allocation_unit"):
        table.reject_rows(
            ~units.isin(list(FundUnit)), table.require("allocation_unit"), "must be usd or gpu_hours"
        )
        amounts = amounts.where(
            units == FundUnit.USD.value, table.numbers(table.require("ceiling_gpu_hours"))
        )
    table.reject_rows(
        (amounts < 0) | (amounts > 100 * MAX_USD), table.require("kind"), "has an amount that is out of range"
    )
    first, last = (
        table.dates(table.require(name)).dt.strftime("%Y-%m-%d").fillna("") for name in ("start", "end")
    )
    names, is_ceiling = _read_text(table, "name"), table.text(table.require("kind")).str.lower() == CEILING

    ceilings, lump_sums = [], []
    for line in table.frame.index:
        project, unit, amount = projects[line], FundUnit(units[line]), amounts[line]
        if is_ceiling[line]:
            cents = None if pd.isna(amount) else round(amount * 100)
            ceilings.append(Ceiling(project, first[line][:7], cents, unit))
            continue
        try:
            lump_sums.append(
                LumpSum.build(
                    name=names[line],
                    project=project,
                    unit=unit,
                    amount=amount,
                    first=first[line],
                    last=last[line],
                )
            )
        except InputError as error:
            raise InputError(f"{table.name}, {table.location(line)}: {error}") from None
    return tuple(ceilings), tuple(lump_sums)


def _read_text(table: Table, name: str) -> "pd.Series[str]":
    """Return a column without the escaping that protects spreadsheets from formulas."""
    return table.parse_cells(table.require(name), unescape_cell).astype("str")


def _parse_key(cell: str) -> int:
    """Return the signed 64-bit key in a cell like `k00000000000000ff-0`. The rank follows the dash."""
    match = re.fullmatch(r"k([0-9a-f]{16})-\d{1,18}", cell.lower(), re.ASCII)
    if match is None:
        raise ValueError("is not a ledger key. To import rows added by hand, delete this column")
    return int.from_bytes(bytes.fromhex(match[1]), signed=True)
