"""A bar that splits a whole into parts. It is HTML, so that it can be replaced whole while a slider is dragged."""

from collections.abc import Sequence
from typing import NamedTuple

from costcore.base import display
from flopsheet.advice.breakdown import round_parts


class Part(NamedTuple):
    """One part of the bar."""

    name: str
    amount: float
    color: str
    help: str


def share_bar_html(title: str, unit: str, parts: Sequence[Part]) -> str:
    """Return the bar and its labels. The labels are in the bar's order, so they do not rely on color."""
    amounts = [part.amount for part in parts]
    shares = [amount / sum(amounts) for amount in amounts]
    segments = labels = ""
    for part, share, amount in zip(
        parts, round_parts(shares), map(display.count, round_parts(amounts)), strict=True
    ):
        if share:
            segments += f'<span style="flex-grow:{1000 * share:.1f};background:{part.color}"></span>'
        labels += (
            f'<li style="border-color:{part.color}">{part.name.capitalize()} <strong>{display.percent(share)}</strong>'
            f'<span class="help" tabindex="0" role="note" aria-label="{part.help}"></span>'
            f"<small>{amount} {unit.removesuffix('s') if amount == '1' else unit}</small></li>"
        )
    return (
        f'<figure class="phases"><figcaption>{title}</figcaption>'
        f'<div aria-hidden="true">{segments}</div><ul>{labels}</ul></figure>'
    )
