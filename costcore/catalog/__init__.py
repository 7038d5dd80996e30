"""Accelerators, prices, grids, models and published runs. Every row names its source."""

import csv
from pathlib import Path

DATA = Path(__file__).parent / "data"


def rows(table: str) -> list[dict[str, str]]:
    """Return the rows of one of the catalog's CSV tables."""
    with (DATA / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def optional(cell: str) -> float | None:
    """Return a cell as a number, or None if it is blank. A blank means unknown, not zero."""
    return float(cell) if cell else None
