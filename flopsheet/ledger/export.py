"""Exports the ledger as CSV, which `readers/own_export.py` reads back."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from flopsheet.files.export import csv_lines
from flopsheet.ledger import money
from flopsheet.ledger.entries import Ceiling, LumpSum
from flopsheet.ledger.ledger import Ledger

TEXT_COLUMNS = ("project", "user", "name", "outcome", "gpu", "kind")
# The stored columns by which another ledger recognizes the same files, with their names in the CSV.
ORIGIN_COLUMNS = {"source": "source", "account": "account", "job": "job_id", "fixed": "corrected"}
HEADER = (
    *("start", "end", *TEXT_COLUMNS, "gpu_hours", "cost_usd", "matched_usd", "ledger_key"),
    *("ceiling_usd", *ORIGIN_COLUMNS.values(), "line_key"),
    *("ceiling_gpu_hours", "allocation_unit", "request", "seconds_left"),
)
CEILING, LUMP_SUM = "ceiling", "lump sum"  # the kinds of row that are allocations, not spend


def export_lines(ledger: Ledger) -> Iterable[str]:
    """Return the CSV's lines: every entry, then the ceilings and the lump sums."""
    rows = chain(
        map(_entry_row, ledger.all_records()),
        map(_ceiling_row, ledger.all_ceilings()),
        map(_lump_sum_row, ledger.lump_sums().values()),
    )
    return csv_lines(HEADER, ([row.get(name) for name in HEADER] for row in rows))


def _entry_row(record: dict[str, Any]) -> dict[str, object]:
    return {
        **{name: record[name] for name in TEXT_COLUMNS},
        **{column: record[name] for name, column in ORIGIN_COLUMNS.items()},
        "start": _format_time(record["start"]),
        "end": _format_time(record["finish"]),
        "gpu_hours": record["gpu_ms"] / money.MS_PER_HOUR,
        "cost_usd": money.ExactNumber(money.joined(record["cents"], record["pico"])),
        "matched_usd": record["actual_usd"],
        "ledger_key": _format_key(record["key"], record["progress"]),
        "line_key": _format_key(record["line"], 0) if record["line"] else None,
        "request": record["request"],
        "seconds_left": record["seconds_left"] or None,
    }


def _ceiling_row(ceiling: Ceiling) -> dict[str, object]:
    """Return a ceiling's row. With no start it applies to every month, and with no amount it lifts the ceiling."""
    row = _allocation_row(CEILING, ceiling)
    if ceiling.from_month:
        row["start"] = f"{ceiling.from_month}-01T00:00:00"
    if ceiling.cents is not None:
        row[f"ceiling_{ceiling.unit}"] = money.ExactNumber(money.joined(ceiling.cents, 0))
    return row


def _lump_sum_row(lump_sum: LumpSum) -> dict[str, object]:
    return _allocation_row(LUMP_SUM, lump_sum) | {
        "start": f"{lump_sum.first}T00:00:00",
        "end": f"{lump_sum.last}T00:00:00",
        "name": lump_sum.name,
        f"ceiling_{lump_sum.unit}": lump_sum.amount,
    }


def _allocation_row(kind: str, allocation: Ceiling | LumpSum) -> dict[str, object]:
    return {
        "kind": kind,
        "project": allocation.project,
        "allocation_unit": allocation.unit.value,
        "gpu_hours": 0,
        "cost_usd": 0,
    }


def _format_time(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def _format_key(number: int, rank: int) -> str:
    """Return a key and its rank as text. The leading letter stops a spreadsheet from rounding it."""
    return f"k{number % 2**64:016x}-{rank}"
