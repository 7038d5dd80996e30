"""The answer and the headline figures as HTML. The page and a held slider's frames use the same."""

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

_FIGURE = re.compile(
    r"(\([^()]*\))|(−?\$\d(?:[\d,.]*\d)?[kMBT]?(?! ×)|\d[\d,.]*k? (?:min|hours?|days?|years?)\b|\bday \d+)"
)


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    help: str = ""


def answer(sentence: str) -> str:
    """With its dollars and times in bold, except in brackets."""
    bold = _FIGURE.sub(lambda found: found[1] or f"<strong>{found[2]}</strong>", escape(sentence))
    return f'<p class="answer">{bold}</p>'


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
