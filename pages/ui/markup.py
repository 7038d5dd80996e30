"""A page's answer and metrics as HTML. Pages and drag frames share it. All text is escaped."""

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from costcore.base.example_data import EXAMPLE_PREFIX

# The first group skips text in parentheses.
_COST_OR_DURATION = re.compile(
    r"(\([^()]*\))|(−?\$\d(?:[\d,.]*\d)?[kMBT]?(?! ×)|\d[\d,.]*k? (?:min|hours?|days?|years?)\b|\bday \d+)"
)
# The colon is hidden on screen, but stays in the text for screen readers and for copying.
_EXAMPLE_BADGE = '<span class="badge">Example data<span>: </span></span>'


class Metric(NamedTuple):
    """A headline number, with an optional line of detail and a tooltip."""

    label: str
    value: str
    detail: str = ""
    help: str = ""


def answer(sentence: str) -> str:
    """Return a page's answer as HTML, with costs and durations in bold, except in parentheses.

    The prefix "Example data: " becomes a badge.
    """
    html = _COST_OR_DURATION.sub(lambda match: match[1] or f"<strong>{match[2]}</strong>", escape(sentence))
    if html.startswith(EXAMPLE_PREFIX):
        html = _EXAMPLE_BADGE + html.removeprefix(EXAMPLE_PREFIX)
    return f'<p class="answer">{html}</p>'


def note(text: str) -> str:
    """Return a line of small print as HTML."""
    return f'<p class="note">{escape(text)}</p>'


def row(title: str, facts: str, amount: str, state: str, is_alarming: bool = False) -> str:
    """Return one request in a list as HTML. An alarming state is shown in red."""
    heading = f"<p><strong>{escape(title)}</strong><small>{escape(facts)}</small></p>"
    alarm = ' class="alarm"' if is_alarming else ""
    return (
        f'<div class="row">{heading}<p class="amount">{escape(amount)}</p><p{alarm}>{escape(state)}</p></div>'
    )


def metrics(metrics: Iterable[Metric]) -> str:
    """Return a row of metrics as HTML."""
    return f'<dl class="figures">{"".join(map(_metric, metrics))}</dl>'


def slot(name: str, content: str, **data: str) -> str:
    """Wrap HTML as a named part of the page that a frame can replace. Keywords become data attributes."""
    attributes = "".join(
        f' data-{attribute}="{escape(value)}"' for attribute, value in {"slot": name, **data}.items()
    )
    return f"<div{attributes}>{content}</div>"


def _metric(metric: Metric) -> str:
    label, value, detail, help_ = map(escape, metric)
    tip = f'<span class="help" tabindex="0" role="note" aria-label="{help_}"></span>' if help_ else ""
    return f'<div><dt>{label}{tip}</dt><dd data-figure="{label}">{value}</dd><dd class="detail">{detail}</dd></div>'
