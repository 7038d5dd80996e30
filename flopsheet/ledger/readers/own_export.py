"""The ledger's own CSV export. Its keys come back too, so importing it where it came from adds nothing."""

import re

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.export import unguard_cell
from flopsheet.files.table import Table
from flopsheet.ledger.entries import FIXABLE, Ceiling, LumpSum, Nature
from flopsheet.ledger.export import CEILING, LUMP_SUM, ORIGIN, TEXTS
from flopsheet.ledger.money import MAX_USD, FundUnit
from flopsheet.ledger.readers.usage import Usage, frame_of, numbered, outcome_of


def read(table: Table) -> Usage | None:
    column = table.find("ledger_key")
    if column is None:
        return None
    table = table.without_totals()
    kind = table.text(table.need("kind")).str.lower()
    table.refuse(
        ~kind.isin(("actual", "planned", CEILING, LUMP_SUM)),
        table.need("kind"),
        "must be actual, planned, ceiling or lump sum",
    )
    ceilings, lump_sums = _ceilings(table.where(kind == CEILING)), _lump_sums(table.where(kind == LUMP_SUM))
    table = table.where(~kind.isin((CEILING, LUMP_SUM)))
    texts = {name: _text(table, table.need(name)) for name in TEXTS}
    texts["outcome"], texts["kind"] = (
        texts["outcome"].map(outcome_of).astype("str"),
        texts["kind"].str.lower(),
    )
    # An export of format 1 has none of these.
    texts |= {name: _text(table, header) for name, header in ORIGIN.items() if table.find(header)}
    if "fixed" in texts:
        texts["fixed"] = texts["fixed"].map(_fixed).astype("str")
    hours_column = table.need("gpu_hours")
    gpu_hours = table.numbers(hours_column)
    table.refuse(gpu_hours.isna(), hours_column, "is not a number of GPU-hours. Write 0 for none")
    lines, left = table.find("line_key"), table.find("seconds_left")
    frame = frame_of(
        numbered(_numbers(table, column, 0)),
        progress=_numbers(table, column, 1),
        line=_numbers(table.where(table.text(lines) != ""), lines, 0).reindex(table.frame.index, fill_value=0)
        if lines
        else 0,
        start=table.dates(table.need("start")),
        finish=table.dates(table.need("end")),
        gpu_hours=gpu_hours,
        cost=table.decimals(table.need("cost_usd")),
        actual_usd=table.numbers(table.need("matched_usd")),
        request=table.text(table.find("request")).str.lower(),
        seconds_left=table.numbers(left).fillna(0).clip(0, 1e9).astype("int64") if left else 0,
        **texts,
    )
    return Usage(
        table.name, "Flopsheet export", frame, nature=Nature.EXPORT, ceilings=ceilings, lump_sums=lump_sums
    )


def _text(table: Table, column: str) -> "pd.Series[str]":
    return table.parsed(table.need(column), unguard_cell).astype("str")


def _fixed(cell: str) -> str:
    return " ".join(name for name in cell.split() if name in FIXABLE)


def _allocated(table: Table) -> tuple["pd.Series[str]", "pd.Series[str]", "pd.Series[float]"]:
    """Each allocation's project, unit and amount. Earlier exports had only projects' ceilings in dollars."""
    projects, column = _text(table, "project"), table.find("allocation_unit")
    units, amounts = table.text(column).str.lower(), table.numbers(table.need("ceiling_usd"))
    table.refuse((projects == "") & (units == ""), table.need("project"), "must name the ceiling's project")
    units = units.mask(units == "", FundUnit.USD.value)
    if column:
        table.refuse(~units.isin(list(FundUnit)), column, "must be usd or gpu_hours")
        amounts = amounts.where(units == FundUnit.USD.value, table.numbers(table.need("ceiling_gpu_hours")))
    table.refuse(
        ~amounts.fillna(0).between(0, 100 * MAX_USD),
        table.need("kind"),
        "has an amount that is no allocation",
    )
    return projects, units, amounts


def _ceilings(table: Table) -> tuple[Ceiling, ...]:
    if table.frame.empty:
        return ()
    months = table.dates(table.need("start")).dt.strftime("%Y-%m").fillna("")
    return tuple(
        Ceiling(project, month, None if pd.isna(amount) else round(amount * 100), FundUnit(unit))
        for project, unit, amount, month in zip(*_allocated(table), months, strict=True)
    )


def _lump_sums(table: Table) -> tuple[LumpSum, ...]:
    if table.frame.empty:
        return ()
    days = (table.dates(table.need(end)).dt.strftime("%Y-%m-%d").fillna("") for end in ("start", "end"))
    fields = ("project", "unit", "amount", "name", "first", "last")
    found = []
    for line, *values in zip(table.frame.index, *_allocated(table), _text(table, "name"), *days, strict=True):
        try:
            found.append(LumpSum.build(**dict(zip(fields, values, strict=True))))
        except InputError as error:
            raise InputError(f"{table.name}, {table.row_noun} {line}: {error}") from None
    return tuple(found)


def _numbers(table: Table, column: str, place: int) -> "pd.Series[int]":
    return table.parsed(column, lambda cell: _key_and_progress(cell)[place]).astype("int64")


def _key_and_progress(cell: str) -> tuple[int, int]:
    match = re.fullmatch(r"k([0-9a-f]{16})-(\d{1,18})", cell.lower(), re.ASCII)
    if match is None:
        raise ValueError("is not a ledger key. To import rows added by hand, delete this column")
    return int.from_bytes(bytes.fromhex(match[1]), signed=True), int(match[2])
