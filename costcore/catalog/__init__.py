"""Accelerators, prices, grids, models and published runs. Every row names its source."""

import csv
from pathlib import Path

DATA = Path(__file__).parent / "data"


def rows(table: str) -> list[dict[str, str]]:
    with (DATA / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def optional(cell: str) -> float | None:
    """A blank cell is unknown, never zero."""
    return float(cell) if cell else None
