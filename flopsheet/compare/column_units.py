"""The units that a method's figures and limits are written in: `120 ms`, `1.5 GB`, `80%`."""

import re
from collections.abc import Sequence

from costcore.base import display, units
from costcore.base.errors import InputError, quoted

PERCENT = "%"  # Such a column holds fractions.

# Each unit that converts: what it measures, its size, and its other spellings.
_UNITS = {
    "µs": ("time", 1e-6, "us μs microseconds"),
    "ms": ("time", 1e-3, "msec millisecond milliseconds"),
    "s": ("time", 1.0, "sec secs second seconds"),
    "min": ("time", 60.0, "mins minute minutes"),
    "hours": ("time", 3600.0, "h hr hrs hour"),
    "days": ("time", 86_400.0, "d day"),
    **{name: ("bytes", 1e3**power, "") for power, name in enumerate(("kB", "MB", "GB", "TB"), start=1)},
    **{
        name: ("bytes", 1024.0**power, "") for power, name in enumerate(("KiB", "MiB", "GiB", "TiB"), start=1)
    },
    **{name: ("energy", 1e3**power, "") for power, name in enumerate(("Wh", "kWh"))},
}
_SPELLED = {word.lower(): name for name, (*_, words) in _UNITS.items() for word in (name, *words.split())}
# A number, and then a unit that is no multiple such as the B of 7B.
WITH_UNIT = r"^([-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s?(?![kKMBT]$)([^\W\d_][^\d]{0,15}|×)$"


def spelled(unit: str) -> str:
    return _SPELLED.get(unit.lower(), unit)


def is_known(unit: str) -> bool:
    return unit.lower() in _SPELLED or "/" in unit


def factor(given: str, wanted: str) -> float | None:
    """What turns a figure in one unit into the other, if they measure the same thing."""
    if given.lower() == wanted.lower():
        return 1.0
    if given in _UNITS and wanted in _UNITS and _UNITS[given][0] == _UNITS[wanted][0]:
        return _UNITS[given][1] / _UNITS[wanted][1]
    return None


def unit_in_name(column: str) -> str | None:
    """The last word of `p95_ms` or `Final run (GPU-h)`. That of `tokens/s` is no unit of the figure."""
    if re.search(r"(?i)(/|per[ _]) ?[^\W\d_]+\W*$", column):
        column = re.split(r"(?i)/|per[ _]", column)[0]
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", column))
    # A unit never opens a longer name, and beside another unit `min` is a minimum.
    found = [_SPELLED[word.lower()] for word in words[:0:-1] or words if word.lower() in _SPELLED]
    return min(found, key=lambda unit: unit == "min", default=None)


def limit_value(text: str, column: str, unit: str | None, values: Sequence[float | None]) -> float:
    """A limit's figure on its column's own scale. `unit` is the one that the column's cells were written in."""
    text = text.strip()
    if text.endswith("%"):
        return _share(units.parse(text, "fraction"), column, unit, values)
    unit = unit or unit_in_name(column)
    if unit in _UNITS and _UNITS[unit][0] == "time":
        text = re.sub(r"(?i)(?<=\d) ?m$", "min", re.sub(r"(?i)gpu[- ]?(?=h)", "", text))
    if unit in _UNITS and _UNITS[unit][0] == "bytes":
        text = re.sub(r"(?i)(?<=\d) ?([kmgt])$", r"\1B", text)
    text = re.sub(r"(?<=\d)[kK](?= \S)", "e3", text)
    try:
        value = units.parse(text, "usd")
    except InputError:
        if not (written := re.match(WITH_UNIT, text)):
            raise
        return _converted(units.parse(written[1], "number"), spelled(written[2]), column, unit)
    return _bare_share(value, column, values) if unit == PERCENT else value


def _bare_share(value: float, column: str, values: Sequence[float | None]) -> float:
    """Against cells such as 91%, both 90 and 0.9 are 90%. Against cells such as 2%, 0.9 could be either."""
    if abs(value) > 1:
        return value / 100
    if value and any(each is not None and abs(each) < 0.1 for each in values):
        either = f"{units.typed(value, 'number')}% or {units.typed(value, 'fraction')}"
        raise InputError(f"The column {quoted(column)} is in percent. Write the limit as {either}.", "limits")
    return value


def _converted(value: float, given: str, column: str, unit: str | None) -> float:
    if unit is None:
        raise InputError(
            f"The column {quoted(column)} does not say its unit. If it is {given}, write the limit without one.",
            "limits",
        )
    if (times := factor(given, unit)) is None:
        raise InputError(f"The column {quoted(column)} is in {unit}, and the limit in {given}.", "limits")
    return tidy(value * times)


def _share(fraction: float, column: str, unit: str | None, values: Sequence[float | None]) -> float:
    largest = max((abs(value) for value in values if value is not None), default=0.0)
    says_percent = re.search(r"(?i)%|percent|pct", column)
    if unit == PERCENT or (largest <= 1 and not says_percent):
        return fraction
    if says_percent or (largest <= 100 and not (unit or unit_in_name(column))):
        return tidy(100 * fraction)
    raise InputError(f"The column {quoted(column)} is not a percentage. Write the limit without %.", "limits")


def tidy(value: float) -> float:
    """In floats, 0.07 × 1,000 is a little over 70, and would fail a limit that it meets."""
    return display.rounded(value, 14)
