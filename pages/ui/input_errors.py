"""Errors from the visitor's edits and clicks, each shown under the widget that caused it.

Rejected text stays in its box until it is corrected, discarded with Escape, or replaced from elsewhere.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

import streamlit as st

from costcore import InputError
from flopsheet.files.export import escape_markdown
from flopsheet.state.fields import StalePathError

# Messages may name a field after its label, for users of flags and files. Under a box, the label is enough.
_FIELD_NAME = re.compile(r" \([a-z]+(_[a-z]+)+\)")
# Inside `shown_after`, the keys whose errors are shown at its end.
_POSTPONED: ContextVar[list[str] | None] = ContextVar("postponed errors", default=None)


class _Error(NamedTuple):
    message: str
    text: str | None  # what was typed, or None after a click


@dataclass
class _State:
    errors: dict[str, _Error] = field(default_factory=dict)
    values: dict[str, object] = field(default_factory=dict)  # what each box showed when last drawn
    drawn: set[str] = field(default_factory=set)  # the boxes drawn since the last complete page
    visible: set[str] = field(default_factory=set)  # the boxes on the last complete page


def _state() -> _State:
    state: _State = st.session_state.setdefault("input_errors", _State())
    return state


def attempt(key: str, action: Callable[[], object], text: str | None = None) -> bool:
    """Run an action, store its InputError under this key, and return whether it succeeded.

    Any success clears the errors of clicks. The error for a typed `text` stays, since the text is still in its box.
    """
    state = _state()
    try:
        # Back can remove a list item while someone is typing in one of its boxes.
        with suppress(StalePathError):
            action()
    except InputError as error:
        state.errors[key] = _Error(str(error) if text is None else _FIELD_NAME.sub("", str(error)), text)
        return False
    state.errors = {other: error for other, error in state.errors.items() if error.text is not None}
    clear(key)
    return True


def show(key: str) -> bool:
    """Show the error for this key, and return whether there is one."""
    error, postponed = _state().errors.get(key), _POSTPONED.get()
    if postponed is not None:
        postponed.append(key)
    elif error:
        st.error(escape_markdown(error.message), icon=":material/error:")
    return bool(error)


@contextmanager
def shown_after() -> Iterator[None]:
    """Show the errors of the block's widgets after the block, instead of under each widget."""
    keys: list[str] = []
    token = _POSTPONED.set(keys)
    try:
        yield
    finally:
        _POSTPONED.reset(token)
    for key in keys:
        show(key)


def clear(key: str) -> None:
    """Remove the error for this key, if any."""
    _state().errors.pop(key, None)


def clear_all() -> None:
    """Remove every error, once the inputs have been replaced."""
    _state().errors.clear()


def register_box(key: str, value: object) -> str | None:
    """Record that a box or table is drawn with this value, and return the rejected text to keep in it."""
    state = _state()
    if state.values.get(key, value) != value:
        clear(key)
    state.values[key] = value
    state.drawn.add(key)
    error = state.errors.get(key)
    return error and error.text


def register_edit(key: str) -> None:
    """Record that a box was typed in, so that only a later change of its value replaces rejected text."""
    _state().values.pop(key, None)


def finish_page() -> None:
    """Record that the page is complete, so the boxes that were drawn are now the visible ones."""
    state = _state()
    state.visible, state.drawn = state.drawn, set()


def visible() -> dict[str, _Error]:
    """Return the errors of the boxes that are on the page, by key."""
    return {key: error for key, error in _state().errors.items() if key in _state().visible}


def require_none() -> None:
    """Raise an InputError if a visible box has rejected text. Call this before saving the page's values."""
    for error in visible().values():
        raise InputError(f"Nothing was saved. Correct this input first: {error.message}")
