"""The ledger's own CSV export. Its keys come back too, so importing it where it came from adds nothing."""

import re

import pandas as pd

from flopsheet.budget.entries import FIXABLE, Ceiling, Nature
from flopsheet.budget.export import CEILING, ORIGIN, TEXTS
from flopsheet.budget.money import MAX_USD
from flopsheet.budget.readers.found import Usage, frame_of, numbered, outcome_of
from flopsheet.tables.export import unguard_cell
from flopsheet.tables.table import Table


def read(table: Table) -> Usage | None:
    column = table.find("ledger_key")
    if column is None:
        return None
    table = table.without_totals()
    kind = table.text(table.need("kind")).str.lower()
    table.refuse(
        ~kind.isin(("actual", "planned", CEILING)), table.need("kind"), "must be actual, planned or ceiling"
    )
    ceilings, table = _ceilings(table.where(kind == CEILING)), table.where(kind != CEILING)
    texts = {name: _text(table, table.need(name)) for name in TEXTS}
    texts["outcome"], texts["kind"] = (
        texts["outcome"].map(outcome_of).astype("str"),
        texts["kind"].str.lower(),
    )
    # An export of format 1 has none of these.
    texts |= {name: _text(table, header) for name, header in ORIGIN.items() if table.find(header)}
    if "fixed" in texts:
        texts["fixed"] = texts["fixed"].map(_fixed).astype("str")
    lines = table.find("line_key")
    frame = frame_of(
        numbered(_numbers(table, column, 0)),
        progress=_numbers(table, column, 1),
        line=_numbers(table.where(table.text(lines) != ""), lines, 0).reindex(table.frame.index, fill_value=0)
        if lines
        else 0,
        start=table.dates(table.need("start")),
        finish=table.dates(table.need("end")),
        gpu_hours=table.numbers(table.need("gpu_hours")).fillna(0),
        cost=table.decimals(table.need("cost_usd")),
        actual_usd=table.numbers(table.need("matched_usd")),
        **texts,
    )
    return Usage(table.name, "Flopsheet export", frame, nature=Nature.EXPORT, ceilings=ceilings)


def _text(table: Table, column: str) -> "pd.Series[str]":
    return table.parsed(table.need(column), unguard_cell).astype("str")


def _fixed(cell: str) -> str:
    return " ".join(name for name in cell.split() if name in FIXABLE)


def _ceilings(table: Table) -> tuple[Ceiling, ...]:
    if table.frame.empty:
        return ()
    column, projects = table.need("ceiling_usd"), _text(table, "project")
    amounts, months = table.numbers(column), table.dates(table.need("start")).dt.strftime("%Y-%m").fillna("")
    table.refuse(~amounts.fillna(0).between(0, 100 * MAX_USD), column, "is not a ceiling in dollars")
    table.refuse(projects == "", table.need("project"), "must name the ceiling's project")
    return tuple(
        Ceiling(project, month, None if pd.isna(usd) else round(usd * 100))
        for project, month, usd in zip(projects, months, amounts, strict=True)
    )


def _numbers(table: Table, column: str, place: int) -> "pd.Series[int]":
    return table.parsed(column, lambda cell: _key_and_progress(cell)[place]).astype("int64")


def _key_and_progress(cell: str) -> tuple[int, int]:
    match = re.fullmatch(r"k([0-9a-f]{16})-(\d{1,18})", cell.lower(), re.ASCII)
    if match is None:
        raise ValueError("is not a ledger key. To import rows added by hand, delete this column")
    return int.from_bytes(bytes.fromhex(match[1]), signed=True), int(match[2])
