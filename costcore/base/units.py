"""Parses quantities as people type them: 7B, 1.4T, $5,000, 40%, 14d."""

import re
from decimal import Decimal
from typing import Literal

from costcore.base.errors import InputError, quoted

Kind = Literal["count", "whole", "usd", "fraction", "hours", "number"]

EXAMPLES: dict[Kind, str] = {
    "count": "7B, 1.4T or 7e9",
    "whole": "8 or 4,096",
    "usd": "$5,000 or 2.50",
    "fraction": "40% or 0.4",
    "hours": "14d, 36h or 15min",
    "number": "150 or 1.5",
}

_POWERS = {
    **dict.fromkeys(("k", "thousand"), 3),
    **dict.fromkeys(("m", "million"), 6),
    **dict.fromkeys(("b", "bn", "g", "billion"), 9),
    **dict.fromkeys(("t", "trillion"), 12),
}
SECONDS_PER_HOUR = 3600
# Each spelling of a unit of time, in lowercase, and its length in seconds. A month is 730 hours.
SECONDS_PER_UNIT = {
    **dict.fromkeys(("us", "µs", "μs", "microsecond", "microseconds"), Decimal("0.000001")),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), Decimal("0.001")),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), Decimal(1)),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), Decimal(60)),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), Decimal(3600)),
    **dict.fromkeys(("d", "day", "days"), Decimal(86_400)),
    **dict.fromkeys(("w", "wk", "week", "weeks"), Decimal(7 * 86_400)),
    **dict.fromkeys(("mo", "month", "months"), Decimal(730 * 3600)),
    **dict.fromkeys(("y", "yr", "year", "years"), Decimal(365 * 86_400)),
}
_NUMBER = r"(?:(?:[1-9]\d{0,2}(?:[,_ ]\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,4})?"
_TERM = re.compile(rf"({_NUMBER})\s*(%|[a-z]*)\s*", re.ASCII)
_TIMES_TEN = re.compile(r"\s*[x×*·]\s*10\s*(?:\^|\*\*)\s*")
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SUPERSCRIPT_TO_DIGIT = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_MAX_CHARS = 80


def parse(text: str, kind: Kind) -> float:
    """Return the number in typed text. Durations are returned in hours, and percentages as fractions."""
    sign, terms = _split(text, kind)
    if kind == "hours" and terms and all(unit in SECONDS_PER_UNIT for _, unit in terms):
        seconds = sum(number * SECONDS_PER_UNIT[unit] for number, unit in terms)
        return sign * float(seconds / SECONDS_PER_HOUR)
    if len(terms) == 1:
        number, unit = terms[0]
        if not unit:
            return sign * float(number)
        if kind in ("fraction", "number") and unit == "%":
            return sign * float(number / 100)
        if kind not in ("fraction", "hours") and unit in _POWERS:
            return sign * float(number.scaleb(_POWERS[unit]))
    hint = " Use a point for decimals." if re.search(r"\d,\d", text[:_MAX_CHARS]) else ""
    raise InputError(f"{quoted(text)} is not understood: write it like {EXAMPLES[kind]}.{hint}")


def _split(text: str, kind: Kind) -> tuple[int, list[tuple[Decimal, str]]]:
    """Return the sign and the (number, unit) terms of the text. There are no terms if part of it is unreadable."""
    if len(text) > _MAX_CHARS:
        return 1, []
    rest = " ".join(text.lower().replace("−", "-").split())
    if kind == "usd":
        rest = re.sub(r"us\$|\$|usd|dollars?", "", rest).strip()
    rest = _SUPERSCRIPT.sub(lambda power: "^" + power[0].translate(_SUPERSCRIPT_TO_DIGIT), rest)
    rest = re.sub(r"^10\^", "1e", _TIMES_TEN.sub("e", rest))
    if kind == "number":
        rest = re.sub(r" ?[x×]$", "", rest)  # a multiple: 10x
    sign = -1 if rest.startswith("-") else 1
    rest = re.sub(r"^[-+]", "", rest)
    terms = []
    while match := _TERM.match(rest):
        terms.append((Decimal(re.sub("[,_ ]", "", match[1])), match[2]))
        rest = rest[match.end() :]
    if rest:
        return sign, []
    return sign, terms


def typed(value: float, kind: Kind) -> str:
    """Return short text that `parse` reads back as exactly `value`, to fill a text box."""
    exact = Decimal(repr(float(value)))
    if kind == "fraction":
        return f"{_plain(exact * 100)}%"
    if kind == "hours":
        short = _short_duration(value)
        if short and parse(short, kind) == value:
            return short
        return f"{_plain(exact)}h"
    if kind == "count" and abs(value) < 1e16:
        for suffix, power in (("T", 12), ("B", 9), ("M", 6)):
            if abs(value) >= 10**power and len(exact.normalize().as_tuple().digits) <= 5:
                return _plain(exact.scaleb(-power)) + suffix
    if kind == "usd":
        return "$" + re.sub(r"(\.\d)$", r"\g<1>0", _plain(exact))
    return _plain(exact)


def _short_duration(hours: float) -> str | None:
    """Return the duration in days, minutes or seconds, or None if hours are the natural unit."""
    if hours >= 48 and hours % 12 == 0:
        return f"{hours / 24:.6g}d"
    if hours < 1 / 60:
        return f"{hours * SECONDS_PER_HOUR:.6g}s"
    if hours < 1:
        return f"{hours * 60:.6g}min"
    return None


def _plain(number: Decimal) -> str:
    number = number.normalize()
    if -7 < number.adjusted() < 16:
        return f"{number:,f}"
    return f"{number:e}".replace("e+", "e")
