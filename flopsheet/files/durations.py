"""Parse durations as Slurm, spreadsheets and experiment trackers write them."""

import math
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from pytimeparse import parse as parse_clock

from costcore.base import units
from costcore.base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from flopsheet.files.table import Table

# How a column header names each unit. Hours come first, so that `Hours (per day)` is in hours.
_UNIT_IN_HEADER = {
    "hours": "hh?|hrs?|hours?",
    "minutes": "mm|mins?|minutes?",
    "seconds": "s|secs?|seconds?",
    "days": "days?",
    "milliseconds": "ms|milliseconds?",
}
_TWO_PART_CLOCK = r"\d+:\d\d"
_MAX_SECONDS = 1e12
# M, M:S, H:M:S, D-H, D-H:M or D-H:M:S
_SLURM_TIME = re.compile(r"(?:(\d{1,6})-)?(\d{1,9})(?::(\d{1,6}))?(?::(\d{1,6}))?", re.ASCII)


def parse_duration_seconds(text: str) -> float:
    """Return the seconds in `[D-]HH:MM:SS`, `MM:SS` or `3.5min`, or NaN for a blank. Raises ValueError."""
    if text in ("", "-"):
        return math.nan
    seconds: float | None = None
    if re.fullmatch(r"[\d-]+(:\d\d)+", text):
        # pytimeparse does not know Slurm's days, or more than 99 minutes.
        seconds = _parse_slurm_seconds(text)
    elif text[-1].isalpha():
        # Read like a typed duration. pytimeparse has no milliseconds, and would round 3.51min down.
        with suppress(InputError):
            seconds = 3600 * units.parse(re.sub(r"(?<=\d),(?=\d\d?\D)", ".", text), "hours")
    elif len(text) < 40:
        seconds = parse_clock(text)
    if seconds is None or not 0 <= seconds < _MAX_SECONDS:
        raise ValueError("is not a duration, such as 1-02:30:00 or 3.5min")
    return float(seconds)


def parse_time_limit_minutes(text: str) -> int | None:
    """Return Slurm's `--time` in minutes, rounded up, or None for no limit. Raises ValueError."""
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return None
    seconds = _parse_slurm_seconds(text)
    if seconds is None:
        raise ValueError("is not a Slurm time, such as 90, 48:00:00 or 1-12")
    return math.ceil(seconds / 60) or None


def _parse_slurm_seconds(text: str) -> int | None:
    match = _SLURM_TIME.fullmatch(text)
    if match is None:
        return None
    days, hours, minutes, seconds = map(int, match.groups("0"))
    if not (match[1] or match[4]):  # M or M:S
        hours, minutes, seconds = 0, hours, minutes
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def read_seconds(table: "Table", column: str) -> "pd.Series[float]":
    """Return a column of durations in seconds. Bare numbers and `2:30` need a unit from the header or the user."""
    cells = table.frame[column]
    unit = table.conventions.duration_unit or time_unit_in_header(column)
    # W&B exports its Runtime in seconds.
    if unit is None and column.lower() == "runtime" and table.find("Name", "Created", "State"):
        unit = "seconds"
    if not has_time_units(cells):
        amounts = table.numbers(column)
        table.reject_rows(amounts < 0, column, "cannot be negative")
        if unit is None:
            table.reject_rows(amounts.notna(), column, "has no unit", "duration_unit")
        return amounts * float(units.SECONDS_PER_UNIT[unit or "seconds"])
    seconds = table.parse_cells(column, parse_duration_seconds).astype(float)
    # In a column that also has 1:02:30, the value 2:30 is minutes and seconds.
    if cells.str.contains(r":\d+[:.]").any():
        return seconds
    is_ambiguous = cells.str.fullmatch(_TWO_PART_CLOCK) & (seconds > 0)
    if unit is None:
        reason = "is either hours and minutes, or minutes and seconds"
        table.reject_rows(is_ambiguous, column, reason, "duration_unit", ("hours", "minutes"))
    return seconds.mask(is_ambiguous & (unit == "hours"), 60 * seconds)


def has_time_units(cells: "pd.Series[str]") -> bool:
    """Return whether a column has clock times or numbers with units, and not only bare numbers."""
    return bool(cells.str.contains(r"\d:\d|\d ?[a-zA-Z]+$").any())


def time_unit_in_header(column: str) -> str | None:
    """Return the unit of time that a column header names, as a key of `SECONDS_PER_UNIT`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z]", " ", column).lower()
    return next(
        (unit for unit, names in _UNIT_IN_HEADER.items() if re.search(rf"\b({names})\b", words)), None
    )
