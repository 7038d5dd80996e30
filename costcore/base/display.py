"""Figures as people read them: about three significant digits, with a unit."""

import math
from collections.abc import Sequence

GIB = 2.0**30
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SUFFIXES = (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e3))


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def cents(value: float) -> float:
    """Dollars as `usd` shows them."""
    return round(value, 2) if _shows_cents(value) else rounded(value)


def _shows_cents(value: float) -> bool:
    size = abs(rounded(value))
    return 0.1 <= size < 100 and size % 1 != 0


def scientific(value: float, digits: int = 3) -> str:
    """6 × 10²¹"""
    if value == 0:
        return "0"
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g} × 10{str(int(power)).translate(_RAISED)}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """1,390 or 0.43; very large and very small values in powers of ten."""
    value = rounded(value, digits)
    if value == 0 or not 1e-5 <= abs(value) < 1e9:
        return scientific(value, digits)
    places = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{places}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if places else text


def precise(value: float) -> str:
    """Enough digits to follow a calculation, in a form that a calculator takes: 11,111.11 or 6e21."""
    if value and not 1e-5 <= abs(rounded(value, 7)) < 1e9:
        mantissa, power = f"{value:.3e}".split("e")
        return f"{float(mantissa):g}e{int(power)}"
    return number(value, 7 if abs(value) >= 1e3 else 5)


def count(value: float) -> str:
    """175B, 11.1k, 2,880. Steps of 1,000, never 1,024."""
    value = rounded(value, 3)
    if 1e4 <= abs(value) < 1e16:
        return next(number(value / size) + suffix for suffix, size in SUFFIXES if abs(value) >= size)
    return number(value)


def usd(value: float) -> str:
    """$22.2k, $5,040, $3.69"""
    text = f"{abs(value):.2f}" if _shows_cents(value) else count(abs(value))
    return f"{'−' if value < 0 else ''}${text}"


def usd_exact(value: float) -> str:
    """$22,222.22, for the working and for ledgers."""
    if not 0.1 <= abs(value) < 1e12:
        return usd(value)
    return f"{'−' if value < 0 else ''}${abs(value):,.2f}".removesuffix(".00")


def rate(usd_per_hour: float) -> str:
    return f"{usd(usd_per_hour)}/GPU-hour"


def percent(fraction: float) -> str:
    return f"{number(100 * fraction)}%"


def chance(probability: float) -> str:
    """A whole percentage that never claims certainty."""
    if not 0.01 <= probability <= 0.99:
        return "under 1%" if probability < 0.5 else "over 99%"
    return f"{probability:.0%}"


def times(factor: float) -> str:
    return f"{count(factor)}×"


def signed(text: str) -> str:
    return text if text.startswith("−") else f"+{text}"


def duration(hours: float) -> str:
    """15 min, 36 hours, 463 days"""
    size = abs(rounded(hours, 3))
    if size < 1:
        return f"{number(hours * 3600)} s" if size < 1 / 60 else f"{number(hours * 60)} min"
    unit, length = ("hour", 1) if size < 48 else ("day", 24) if size < 24_000 else ("year", 8760)
    text = count(hours / length)
    return f"{text} {unit}{'' if text == '1' else 's'}"


def gpu_hours(value: float) -> str:
    text = count(value)
    return f"{text} GPU-hour{'' if text == '1' else 's'}"


def flops(value: float) -> str:
    return f"{scientific(value)} FLOPs"


def gib(size_bytes: float) -> str:
    return f"{count(size_bytes / GIB)} GiB"


def energy(kwh: float) -> str:
    unit, size = ("GWh", 1e6) if kwh >= 1e6 else ("MWh", 1e3) if kwh >= 1e3 else ("kWh", 1)
    return f"{count(kwh / size)} {unit}"


def carbon(kg: float) -> str:
    return f"{count(kg / 1e3)} t CO₂e" if kg >= 1e3 else f"{number(kg)} kg CO₂e"


def plural(amount: float, noun: str) -> str:
    """1 run, 14,580 runs: whole things are counted exactly."""
    text = f"{amount:,.0f}" if abs(amount) < 1e15 else scientific(amount)
    return f"{text} {noun}{'' if amount == 1 else 's'}"


def listing(names: Sequence[str], limit: int = 8, last: str = "and") -> str:
    """A, B and C; a long list is cut short and says so."""
    if len(names) > limit:
        return f"{', '.join(names[:limit])} {last} {len(names) - limit:,} more"
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)
