"""Formats numbers for people to read: about three significant digits, with a unit."""

import math
from collections.abc import Callable, Sequence
from datetime import date

GIB = 2.0**30
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SUFFIXES = (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e3))


def rounded(value: float, digits: int = 3) -> float:
    """Return the value rounded to this many significant digits."""
    return float(f"{value:.{digits}g}")


def cents(value: float) -> float:
    """Return dollars rounded as `usd` shows them."""
    if _shows_cents(value):
        return round(value, 2)
    return rounded(value)


def _shows_cents(value: float) -> bool:
    size = abs(rounded(value))
    return 0.1 <= size < 100 and size % 1 != 0


def scientific(value: float, digits: int = 3) -> str:
    """Format a number with a power of ten: 6 × 10²¹."""
    if value == 0:
        return "0"
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g} × 10{str(int(power)).translate(_SUPERSCRIPTS)}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """Format a number such as 1,390 or 0.43. Very large and very small values get a power of ten."""
    value = rounded(value, digits)
    if value == 0 or not 1e-5 <= abs(value) < 1e9:
        return scientific(value, digits)
    places = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{places}f}".replace("-", "−")
    if places:
        return text.rstrip("0").rstrip(".")
    return text


def precise(value: float) -> str:
    """Format a number with enough digits to check on a calculator: 11,111.11 or 6e21."""
    if value and not 1e-5 <= abs(rounded(value, 7)) < 1e9:
        mantissa, power = f"{value:.3e}".split("e")
        return f"{float(mantissa):g}e{int(power)}"
    return number(value, 7 if abs(value) >= 1e3 else 5)


def count(value: float) -> str:
    """Format a count with a suffix: 175B, 11.1k, 2,880. Each suffix is a factor of 1,000, not 1,024."""
    value = rounded(value, 3)
    if 1e4 <= abs(value) < 1e16:
        return next(number(value / size) + suffix for suffix, size in SUFFIXES if abs(value) >= size)
    return number(value)


def usd(value: float) -> str:
    """Format estimated dollars to about three significant digits: $22.2k, $5,040, $3.69."""
    if value < 0:
        return f"−{usd(-value)}"
    if _shows_cents(value):
        return f"${value:.2f}"
    return f"${count(value)}"


def usd_exact(value: float) -> str:
    """Format dollars to the cent, for ledgers and calculations: $22,222.22."""
    if value < 0:
        return f"−{usd_exact(-value)}"
    if not 0.1 <= value < 1e12:
        return usd(value)
    return f"${value:,.2f}".removesuffix(".00")


def rate(usd_per_hour: float, unit: str = "GPU-hour") -> str:
    """Format an hourly price."""
    return f"{usd(usd_per_hour)}/{unit}"


def percent(fraction: float) -> str:
    """Format a fraction as a percentage: 0.4 is 40%."""
    return f"{number(100 * fraction)}%"


def chance(probability: float) -> str:
    """Format a probability as a whole percentage that never claims certainty."""
    if probability < 0.01:
        return "under 1%"
    if probability > 0.99:
        return "over 99%"
    return f"{probability:.0%}"


def times(factor: float) -> str:
    """Format a ratio: 2.5×."""
    return f"{count(factor)}×"


def signed(text: str) -> str:
    """Return a formatted number with a plus sign, unless it is negative."""
    return text if text.startswith("−") else f"+{text}"


def duration(hours: float) -> str:
    """Format hours in a unit that suits their size: 15 min, 36 hours, 463 days."""
    size = abs(rounded(hours))
    if size < 1 / 60:
        return f"{number(hours * 3600)} s"
    if size < 1:
        return f"{number(hours * 60)} min"
    if size < 48:
        return _with_noun(count(hours), "hour")
    if size < 24_000:
        return _with_noun(count(hours / 24), "day")
    return _with_noun(count(hours / 8760), "year")


def day(value: date) -> str:
    """Format a date: 3 April 2026."""
    return f"{value.day} {value:%B %Y}"


def _with_noun(amount: str, noun: str) -> str:
    if amount == "1":
        return f"1 {noun}"
    return f"{amount} {noun}s"


def gpu_hours(value: float) -> str:
    """Format GPU-hours with their unit: 11.1k GPU-hours."""
    return _with_noun(count(value), "GPU-hour")


def billed_hours(on_gpus: float, on_cpus: float | None, show: Callable[[float], str] = gpu_hours) -> str:
    """Return text such as "40 GPU-hours and 20 machine-hours". `show` formats the GPU-hours."""
    if not on_cpus:
        return show(on_gpus)
    machine_hours = "1 machine-hour" if count(on_cpus) == "1" else f"{count(on_cpus)} machine-hours"
    return f"{show(on_gpus)} and {machine_hours}" if on_gpus else machine_hours


def flops(value: float) -> str:
    """Format a number of floating-point operations."""
    return f"{scientific(value)} FLOPs"


def gib(size_bytes: float) -> str:
    """Format bytes as GiB."""
    return f"{count(size_bytes / GIB)} GiB"


def energy(kwh: float) -> str:
    """Format energy in kWh, MWh or GWh."""
    if kwh >= 1e6:
        return f"{count(kwh / 1e6)} GWh"
    if kwh >= 1e3:
        return f"{count(kwh / 1e3)} MWh"
    return f"{count(kwh)} kWh"


def carbon(kg: float) -> str:
    """Format emissions in kilograms or metric tons of CO₂ equivalent."""
    if kg >= 1e3:
        return f"{count(kg / 1e3)} t CO₂e"
    return f"{number(kg)} kg CO₂e"


def plural(amount: float, noun: str) -> str:
    """Format an exact count with its noun: 1 run, 14,580 runs."""
    if abs(amount) >= 1e15:
        return _with_noun(scientific(amount), noun)
    return _with_noun(f"{amount:,.0f}", noun)


def listing(names: Sequence[str], limit: int = 8, last: str = "and") -> str:
    """Join names as "A, B and C". Names past `limit` are counted instead of listed."""
    if len(names) > limit:
        return f"{', '.join(names[:limit])} {last} {len(names) - limit:,} more"
    if len(names) > 1:
        return f"{', '.join(names[:-1])} {last} {names[-1]}"
    return "".join(names)
