"""Lengths of time as Slurm and trackers write them. A ValueError's text is the reason for a refusal."""

import math
import re
from typing import TYPE_CHECKING

from costcore.base import units
from costcore.base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from flopsheet.files.table import Table

SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "milliseconds": 0.001}
# Hours come first, as in `Hours (per day)`.
_UNIT_WORDS = {
    "hours": {"h", "hh", "hr", "hrs", "hour", "hours"},
    "minutes": {"mm", "min", "mins", "minute", "minutes"},
    "seconds": {"s", "sec", "secs", "second", "seconds"},
    "days": {"day", "days"},
    "milliseconds": {"ms", "millisecond", "milliseconds"},
}
_CLOCK = re.compile(r"(?:(\d{1,6})(?:-| days?,? ))?(?:(\d{1,7}):)?(\d{1,4}):(\d\d(?:\.\d+)?)", re.ASCII)
_LIMIT = re.compile(r"(?:(\d{1,6})-)?(\d{1,9})(?::(\d{1,6}))?(?::(\d{1,6}))?", re.ASCII)


def elapsed_seconds(text: str) -> float:
    """[D-]HH:MM:SS, MM:SS, or a number with a unit such as 3.5min. A blank is NaN."""
    if text in ("", "-"):
        return math.nan
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = clock.groups("0")
        return (int(days) * 24 + int(hours)) * 3600 + int(minutes) * 60 + float(seconds)
    try:
        if (
            text[-1].isalpha()
            and 0 <= (length := units.parse(re.sub(r"(?<=\d),(?=\d\d?\D)", ".", text), "hours")) < 1e9
        ):
            return 3600 * length
    except InputError:
        pass
    raise ValueError("is not a length of time, such as 1-02:30:00 or 3.5min")


def time_limit_minutes(text: str) -> int | None:
    """Slurm's --time: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up. None is no limit."""
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return None
    match = _LIMIT.fullmatch(text)
    if match is None:
        raise ValueError("is not a Slurm time, such as 90, 48:00:00 or 1-12")
    days, first, second, third = (int(part) for part in match.groups("0"))
    hours, minutes, seconds = (first, second, third) if match[1] or match[4] else (0, first, second)
    return (days * 24 + hours) * 60 + minutes + math.ceil(seconds / 60) or None


def seconds_in(table: "Table", column: str) -> "pd.Series[float]":
    """A column of clock times, of numbers with units, or of bare numbers whose unit the header or the user gives."""
    cells, unit = table.frame[column], table.conventions.duration_unit or _unit_of(table, column)
    if not is_spelled_out(cells):
        lengths = table.numbers(column)
        table.refuse(lengths < 0, column, "cannot be negative")
        if unit is None:
            table.refuse(lengths.notna(), column, "has no unit", "duration_unit")
        return lengths * SECONDS_IN[unit or "seconds"]
    seconds, short = table.parsed(column, elapsed_seconds).astype(float), cells.str.fullmatch(r"\d+:\d\d")
    # Beside 1:02:30, it is clear that 2:30 has dropped its hours.
    if not short.any() or cells.str.contains(r":\d+[:.]").any():
        return seconds
    if unit is None:
        reason = "is either hours and minutes, or minutes and seconds"
        table.refuse(short & (seconds > 0), column, reason, "duration_unit", ("hours", "minutes"))
    return seconds.mask(short, 60 * seconds) if unit == "hours" else seconds


def is_spelled_out(cells: "pd.Series[str]") -> bool:
    return bool(cells.str.contains(r"\d:\d|\d ?[a-zA-Z]+$").any())


def unit_in(column: str) -> str | None:
    """The unit of time that a heading names."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))
    return next((unit for unit, names in _UNIT_WORDS.items() if words & names), None)


def _unit_of(table: "Table", column: str) -> str | None:
    # W&B's Runtime is in seconds. Anyone else's may be in anything.
    is_wandb = column.lower() == "runtime" and table.find("Name", "Created", "State")
    return "seconds" if is_wandb else unit_in(column)
