"""Converts a method's values and limits, such as `120 ms`, `1.5 GB` or `80%`, to their column's unit."""

import re
from collections.abc import Sequence

from costcore.base import display, units
from costcore.base.errors import InputError, quoted
from flopsheet.compare.column_names import split_words

PERCENT = "%"  # The unit of a column whose cells were percentages. Its values are stored as fractions.
# A number and its unit. A multiplier, such as the B of 7B, is not a unit, nor is the D of 3D.
NUMBER_WITH_UNIT = r"^([-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s?(?![kKMBTD]$)([^\W\d_][^\d]{0,15}|×)$"

# In a table of results, M is a million, W is watts and y is a variable.
_SECONDS = {unit: float(size) for unit, size in units.SECONDS_PER_UNIT.items() if unit not in ("m", "w", "y")}
_BYTES = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_SCALES = (_SECONDS, _BYTES, {"wh": 1.0, "kwh": 1e3})


def is_convertible(unit: str) -> bool:
    """Return whether this is a unit of time, memory or energy."""
    return any(unit.lower() in scale for scale in _SCALES)


def conversion_factor(source: str, target: str) -> float | None:
    """Return the factor that converts one unit to another, or None if they measure different things."""
    source, target = source.lower(), target.lower()
    if source == target:
        return 1.0
    for scale in _SCALES:
        if source in scale and target in scale:
            return scale[source] / scale[target]
    return None


def unit_in_name(column: str) -> str:
    """Return the unit in a name such as `p95_ms` or `Final run (GPU-h)`, or "". The s of `tokens/s` is not one."""
    words = split_words(re.sub(r"(?i)(/|per[ _]) ?[^\W\d_]+\W*$", "", column))
    # The first of several words is not a unit (`MS MARCO`), and next to another unit `min` means minimum.
    candidates = filter(is_convertible, reversed(words[1:] or words))
    return min(candidates, key=lambda unit: unit == "min", default="")


def parse_limit_value(text: str, column: str, cell_unit: str, values: Sequence[float | None]) -> float:
    """Return a typed limit on the scale of its column. `cell_unit` is the unit in the column's cells, or ""."""
    unit = cell_unit or unit_in_name(column)
    magnitudes = [abs(value) for value in values if value is not None]
    if text.endswith("%"):
        return _scale_percentage(units.parse(text, "fraction"), column, unit, max(magnitudes, default=0))

    # Spell out the units that would otherwise be read as multipliers: 90m, 2G.
    if unit.lower() in _SECONDS:
        text = re.sub(r"(?i)(?<=\d) ?m$", "min", re.sub(r"(?i)gpu[- ]?(?=h)", "", text))
    if unit.lower() in _BYTES:
        text = re.sub(r"(?i)(?<=\d) ?([kmgt])$", r"\1B", text)
    try:
        value = units.parse(text, "usd")
    except InputError:
        match = re.match(NUMBER_WITH_UNIT, re.sub(r"(?<=\d)[kK](?= \S)", "e3", text))
        if not match:
            raise
        return _convert(units.parse(match[1], "number"), match[2], column, unit)

    # Against cells such as 91%, both 90 and 0.9 mean 90%. Against cells such as 2%, 0.9 is ambiguous.
    if unit == PERCENT and abs(value) > 1:
        return value / 100
    if unit == PERCENT and value and min(magnitudes, default=1) < 0.1:
        raise _limit_error(column, f"is in percent. Write the limit as {value:g}% or {100 * value:g}%.")
    return value


def _convert(value: float, limit_unit: str, column: str, column_unit: str) -> float:
    if not column_unit:
        raise _limit_error(column, f"has no unit. If it is in {limit_unit}, write the limit without a unit.")
    factor = conversion_factor(limit_unit, column_unit)
    if factor is None:
        raise _limit_error(column, f"is in {column_unit}, but the limit is in {limit_unit}.")
    return drop_float_error(value * factor)


def _scale_percentage(fraction: float, column: str, unit: str, largest: float) -> float:
    """Return a percentage as 0.8 or as 80, whichever way its column is written."""
    is_named_percent = re.search(r"(?i)%|percent|pct", column)
    if unit == PERCENT or (largest <= 1 and not is_named_percent):
        return fraction
    if is_named_percent or (largest <= 100 and not unit):
        return drop_float_error(100 * fraction)
    raise _limit_error(column, "is not a percentage. Write the limit without %.")


def _limit_error(column: str, problem: str) -> InputError:
    return InputError(f"The column {quoted(column)} {problem}", "limits")


def drop_float_error(value: float) -> float:
    """Round to 14 digits, so that 0.07 × 1,000 meets a limit of 70 and 0.1 + 0.2 ties with 0.3."""
    return display.rounded(value, 14)
