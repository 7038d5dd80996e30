"""Refused text stays in its box or table until it is mended, given up, or replaced from elsewhere."""

from dataclasses import dataclass, field

import streamlit as st

from costcore import InputError
from pages.ui import session


@dataclass
class _Boxes:
    shown: dict[str, object] = field(default_factory=dict)  # by each, when it was last drawn
    drawn: set[str] = field(default_factory=set)  # since the last whole page
    in_view: set[str] = field(default_factory=set)


def _boxes() -> _Boxes:
    boxes: _Boxes = st.session_state.setdefault("refusals", _Boxes())
    return boxes


def text_in(key: str, shown: object) -> str | None:
    """Each box and table says here what it shows, and learns what it has refused."""
    boxes = _boxes()
    if boxes.shown.get(key, shown) != shown:
        session.drop_problem(key)
    boxes.shown[key] = shown
    boxes.drawn.add(key)
    return problem.typed if (problem := session.problems().get(key)) else None


def typed_in(key: str) -> None:
    """Only a change after this may replace what it leaves refused."""
    _boxes().shown.pop(key, None)


def page_is_drawn() -> None:
    boxes = _boxes()
    boxes.in_view, boxes.drawn = boxes.drawn, set()


def in_view() -> dict[str, str]:
    """The refused text that the visitor sees, by its box."""
    standing = session.problems().items()
    return {key: each.typed for key, each in standing if each.typed is not None and key in _boxes().in_view}


def require_none() -> None:
    """For a click that would store the page's figures."""
    for key, problem in session.problems().items():
        if key in _boxes().in_view:
            raise InputError(f"Nothing was saved: the figures leave out what was refused. {problem.message}")
