"""The ledger as CSV. `readers/own_export.py` reads it back."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from flopsheet.budget import money
from flopsheet.budget.ledger import Ledger
from flopsheet.tables.export import csv_lines

TEXTS = ("project", "user", "name", "outcome", "gpu", "kind")
HEADER = ("start", "end", *TEXTS, "gpu_hours", "cost_usd", "matched_usd", "ledger_key")


def export_lines(ledger: Ledger) -> Iterable[str]:
    return csv_lines(HEADER, map(_row, ledger.all_records()))


def _row(record: dict[str, Any]) -> list[object]:
    return [
        *(
            f"{datetime.fromtimestamp(record[moment], UTC):%Y-%m-%dT%H:%M:%S}"
            for moment in ("start", "finish")
        ),
        *(record[name] for name in TEXTS),
        record["gpu_ms"] / money.MS_PER_HOUR,
        money.ExactNumber(money.joined(record["cents"], record["pico"])),
        record["actual_usd"],
        # It starts with a letter, so that a spreadsheet does not round it as a number.
        f"k{record['key'] % 2**64:016x}-{record['progress']}",
    ]
