"""Dollar figures that are shown together, and so must add up."""

import math
from collections.abc import Sequence

from costcore.base.display import SUFFIXES, cents, number, rounded, usd, usd_exact


def usd_split(total: float, *parts: float, exact: Sequence[int] = (), most_digits: int = 7) -> list[str]:
    """The total, the parts, and the rest of the total, with as many digits as it takes for them to add up.

    Those at the places in `exact` are real money, such as a budget or what was spent, and are never rounded.
    """
    largest = max(map(abs, (total, *parts)))
    amounts = [each if abs(each) > 1e-9 * largest else 0.0 for each in (total, *parts, total - sum(parts))]
    usual = list(map(cents, amounts))
    real = {place: round(amounts[place], 2) for place in exact}
    adds_up = math.isclose(usual[0], sum(usual[1:]), abs_tol=1e-9 * largest)
    if not 0.1 <= largest < 1e15 or (adds_up and all(usual[place] == real[place] for place in exact)):
        return list(map(usd, amounts))
    smallest = min(abs(each) for each in amounts if each)
    power = max(_magnitude(smallest) - 2, _magnitude(largest) - most_digits + 1, -2)
    while any(round(each, -power) != each for each in real.values()):
        power -= 1
    kept = [round(each, -power) for each in amounts[:-1]]
    kept.append(round(kept[0] - sum(kept[1:]), -power))
    # A part too small to show in the sum is still not nothing.
    return [_usd_in_full(each) if each else usd(amount) for each, amount in zip(kept, amounts, strict=True)]


def _magnitude(value: float) -> int:
    return math.floor(math.log10(rounded(value, 12)))


def _usd_in_full(value: float) -> str:
    """$11.4k, $287.7k, $11,411"""
    if rounded(value, 4) != value or abs(value) < 1e4:
        return usd_exact(value)
    suffix, size = next(pair for pair in SUFFIXES if abs(value) >= pair[1])
    return f"{'−' if value < 0 else ''}${number(abs(value) / size, 4)}{suffix}"
