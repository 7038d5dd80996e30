"""The ledger as CSV. `readers/own_export.py` reads it back."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from flopsheet.files.export import csv_lines
from flopsheet.ledger import money
from flopsheet.ledger.entries import Ceiling, LumpSum
from flopsheet.ledger.ledger import Ledger

TEXTS = ("project", "user", "name", "outcome", "gpu", "kind")
# What lets another ledger know the same files again.
ORIGIN = {"source": "source", "account": "account", "job": "job_id", "fixed": "corrected"}
HEADER = (
    *("start", "end", *TEXTS, "gpu_hours", "cost_usd", "matched_usd", "ledger_key"),
    *("ceiling_usd", *ORIGIN.values(), "line_key"),
    *("ceiling_gpu_hours", "allocation_unit", "request", "seconds_left"),
)
CEILING, LUMP_SUM = "ceiling", "lump sum"  # the kinds of row that are no spend


def export_lines(ledger: Ledger) -> Iterable[str]:
    rows = chain(
        map(_entry, ledger.all_records()),
        map(_ceiling, ledger.all_ceilings()),
        map(_lump_sum, ledger.lump_sums().values()),
    )
    return csv_lines(HEADER, ([row.get(name) for name in HEADER] for row in rows))


def _entry(record: dict[str, Any]) -> dict[str, object]:
    return {
        **{name: record[name] for name in TEXTS},
        **{column: record[name] for name, column in ORIGIN.items()},
        "start": _moment(record["start"]),
        "end": _moment(record["finish"]),
        "gpu_hours": record["gpu_ms"] / money.MS_PER_HOUR,
        "cost_usd": money.ExactNumber(money.joined(record["cents"], record["pico"])),
        "matched_usd": record["actual_usd"],
        "ledger_key": _key(record["key"], record["progress"]),
        "line_key": _key(record["line"], 0) if record["line"] else None,
        "request": record["request"],
        "seconds_left": record["seconds_left"] or None,
    }


def _ceiling(ceiling: Ceiling) -> dict[str, object]:
    """With no start it holds for every month, and with no amount it is lifted."""
    return {
        "start": f"{ceiling.from_month}-01T00:00:00" if ceiling.from_month else None,
        "project": ceiling.project,
        "kind": CEILING,
        "gpu_hours": 0,
        "cost_usd": 0,
        "allocation_unit": ceiling.unit.value,
        f"ceiling_{ceiling.unit}": None
        if ceiling.cents is None
        else money.ExactNumber(money.joined(ceiling.cents, 0)),
    }


def _lump_sum(lump: LumpSum) -> dict[str, object]:
    return {
        "start": f"{lump.first}T00:00:00",
        "end": f"{lump.last}T00:00:00",
        "project": lump.project,
        "name": lump.name,
        "kind": LUMP_SUM,
        "gpu_hours": 0,
        "cost_usd": 0,
        "allocation_unit": lump.unit.value,
        f"ceiling_{lump.unit}": lump.amount,
    }


def _moment(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def _key(number: int, rank: int) -> str:
    """It starts with a letter, so that a spreadsheet does not round it as a number."""
    return f"k{number % 2**64:016x}-{rank}"
