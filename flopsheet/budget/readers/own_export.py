"""The ledger's own CSV export. Its keys come back too, so importing it where it came from adds nothing."""

import re

from flopsheet.budget.export import TEXTS
from flopsheet.budget.readers.found import Usage, numbered, outcome_of, records
from flopsheet.tables.export import unguard_cell
from flopsheet.tables.table import Table


def read(table: Table) -> Usage | None:
    column = table.find("ledger_key")
    if column is None:
        return None
    table = table.without_totals()
    parts = table.parsed(column, _key_and_progress)
    texts = {name: table.parsed(table.need(name), unguard_cell).astype("str") for name in TEXTS}
    texts["outcome"], texts["kind"] = texts["outcome"].map(outcome_of), texts["kind"].str.lower()
    table.refuse(~texts["kind"].isin(("actual", "planned")), table.need("kind"), "must be actual or planned")
    frame = records(
        table,
        numbered(parts.map(lambda pair: pair[0]).astype("int64")),
        progress=parts.map(lambda pair: pair[1]).astype("int64"),
        start=table.dates(table.need("start")),
        finish=table.dates(table.need("end")),
        gpu_hours=table.numbers(table.need("gpu_hours")).fillna(0),
        cost=table.decimals(table.need("cost_usd")),
        actual_usd=table.numbers(table.need("matched_usd")),
        **texts,
    )
    return Usage(table.name, "Flopsheet export", frame)


def _key_and_progress(cell: str) -> tuple[int, int]:
    match = re.fullmatch(r"k([0-9a-f]{16})-(\d{1,18})", cell.lower(), re.ASCII)
    if match is None:
        raise ValueError("is not a ledger key. To import rows added by hand, delete this column")
    return int.from_bytes(bytes.fromhex(match[1]), signed=True), int(match[2])
