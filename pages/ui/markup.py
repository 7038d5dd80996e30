"""The answer and the headline figures as HTML. The page and a held slider's frames use the same."""

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from costcore.base.example_data import INVENTED

_FIGURE = re.compile(
    r"(\([^()]*\))|(−?\$\d(?:[\d,.]*\d)?[kMBT]?(?! ×)|\d[\d,.]*k? (?:min|hours?|days?|years?)\b|\bday \d+)"
)
# The colon is hidden on screen, but stays in the text for screen readers and for copying.
_EXAMPLE_BADGE = '<span class="badge">Example data<span>: </span></span>'


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    help: str = ""


def answer(sentence: str) -> str:
    """Return a page's answer as HTML, with costs and durations in bold, except in parentheses.

    The prefix "Example data: " becomes a badge.
    """
    html = _FIGURE.sub(lambda match: match[1] or f"<strong>{match[2]}</strong>", escape(sentence))
    if html.startswith(INVENTED):
        html = _EXAMPLE_BADGE + html.removeprefix(INVENTED)
    return f'<p class="answer">{html}</p>'


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def row(title: str, facts: str, amount: str, state: str, is_alarming: bool = False) -> str:
    """One request in a list."""
    what = f"<p><strong>{escape(title)}</strong><small>{escape(facts)}</small></p>"
    alarm = ' class="alarm"' if is_alarming else ""
    return f'<div class="row">{what}<p class="amount">{escape(amount)}</p><p{alarm}>{escape(state)}</p></div>'


def figures(shown: Iterable[Figure]) -> str:
    return f'<dl class="figures">{"".join(map(_figure, shown))}</dl>'


def slot(name: str, content: str, **marks: str) -> str:
    """A part of the page that a frame may replace."""
    attributes = "".join(f' data-{mark}="{escape(value)}"' for mark, value in {"slot": name, **marks}.items())
    return f"<div{attributes}>{content}</div>"


def _figure(figure: Figure) -> str:
    label, value, detail, help_ = map(escape, figure)
    tip = f'<span class="help" tabindex="0" role="note" aria-label="{help_}"></span>' if help_ else ""
    return f'<div><dt>{label}{tip}</dt><dd data-figure="{label}">{value}</dd><dd class="detail">{detail}</dd></div>'
