"""Formats dollar amounts that are shown together, so that the rounded figures still add up."""

import math
from collections.abc import Sequence

from costcore.base.display import SUFFIXES, cents, number, rounded, usd, usd_exact


def usd_split(total: float, *parts: float, exact: Sequence[int] = (), most_digits: int = 7) -> list[str]:
    """Format the total, each part and the remainder, with enough digits that they add up.

    `exact` holds the indexes of amounts that are real money, such as a budget. These are shown to the cent.
    """
    largest = max(map(abs, (total, *parts)))
    noise = 1e-9 * largest
    amounts = [amount if abs(amount) > noise else 0.0 for amount in (total, *parts, total - sum(parts))]
    shown = list(map(cents, amounts))
    exact_amounts = {index: round(amounts[index], 2) for index in exact}
    adds_up = math.isclose(shown[0], sum(shown[1:]), abs_tol=noise)
    is_exact = all(shown[index] == amount for index, amount in exact_amounts.items())
    if not 0.1 <= largest < 1e15 or (adds_up and is_exact):
        return list(map(usd, amounts))

    smallest = min(abs(amount) for amount in amounts if amount)
    decimals = min(2 - _magnitude(smallest), most_digits - 1 - _magnitude(largest), 2)
    while any(round(amount, decimals) != amount for amount in exact_amounts.values()):
        decimals += 1
    shown = [round(amount, decimals) for amount in amounts[:-1]]
    shown.append(round(shown[0] - sum(shown[1:]), decimals))
    # A part that rounds to zero is shown with its own digits.
    return [
        _usd_in_full(value) if value else usd(amount) for value, amount in zip(shown, amounts, strict=True)
    ]


def _magnitude(value: float) -> int:
    return math.floor(math.log10(rounded(value, 12)))


def _usd_in_full(value: float) -> str:
    """Format dollars without dropping a digit: $11.4k, $287.7k, $11,411."""
    if rounded(value, 4) != value or abs(value) < 1e4:
        return usd_exact(value)
    suffix, size = next(pair for pair in SUFFIXES if abs(value) >= pair[1])
    return f"{'−' if value < 0 else ''}${number(abs(value) / size, 4)}{suffix}"


def column_with_total(amounts: Sequence[float], prefix: str = "") -> list[str]:
    """Format amounts and then their total to the same decimal place, so that they add up. Zero is left blank.

    A total under 1,000 keeps two decimals.
    """
    decimals = 2 if sum(amounts) < 1000 else 0
    shown = [round(float(amount), decimals) for amount in amounts]
    # The largest amount takes up what rounding loses.
    shown[amounts.index(max(amounts))] += round(sum(amounts), decimals) - sum(shown)
    if all(round(value, 2).is_integer() for value in shown):
        decimals = 0
    texts = [f"{prefix}{value:,.{decimals}f}" for value in (*shown, sum(shown))]
    return [text if amount else "" for text, amount in zip(texts, (*amounts, 1), strict=True)]
