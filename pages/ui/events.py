"""Apply the visitor's edits and clicks: in order, once each, before the page is drawn.

Boxes and sliders send numbered edits through one hidden component (js/edit_queue.js), and resend them until they are
acknowledged. Streamlit's own widgets queue a callback. Edits go first, since clicking a button also commits the box
that had the focus.
"""

import secrets
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

import streamlit as st
from pydantic import BaseModel, ValidationError

from costcore.catalog import prices
from flopsheet.state.app_state import AppState
from pages.ui import browser, draft_storage, input_errors, session
from pages.ui.streamlit_internals import session_worker

Action = Callable[[], object]


class _Edit(BaseModel):
    number: int
    key: str  # An empty key only asks for a receipt.
    text: str | None  # None discards the box's rejected text.


class _EditBatch(BaseModel):
    visit: str
    edits: list[_Edit]


class _Button(NamedTuple):
    drawn_for: AppState
    action: Action


@dataclass
class _Queue:
    visit: str  # Edits are addressed to a visit, so a restarted server does not replay old ones.
    last_edit: int = 0
    reruns: int = 0
    handlers: dict[str, Callable[[str], object]] = field(default_factory=dict)  # by the key of a box
    callbacks: deque[Action] = field(default_factory=deque)
    buttons: dict[str, _Button] = field(default_factory=dict)  # by widget key
    clicks: deque[str] = field(default_factory=deque)

    def is_current(self, button: str) -> bool:
        """Return whether the button was drawn for the current state."""
        return button in self.buttons and self.buttons[button].drawn_for is session.app_state()


def _queue() -> _Queue:
    if "events" not in st.session_state:
        st.session_state["events"] = _Queue(secrets.token_hex(8))
    queue: _Queue = st.session_state["events"]
    return queue


def on_edit(key: str, apply: Callable[[str], object]) -> None:
    """Register the function that takes the text typed in a box."""
    _queue().handlers[key] = apply


def callback(key: str, action: Action, text: str | None = None) -> Callable[[], None]:
    """Return a widget callback that queues the action. `key` and `text` are for `input_errors.attempt`."""
    return partial(_queue().callbacks.append, partial(input_errors.attempt, key, action, text))


def button_options(key: str, action: Action, description: str) -> dict[str, Any]:
    """Return the keyword arguments for a Streamlit button.

    The action holds values from the page, so a click that arrives with an edit waits until the page is drawn again.
    If the button's `description` has changed by then, the click is dropped.
    """
    queue, widget = _queue(), f"{key}@{crc32(description.encode()):x}"
    queue.buttons[widget] = _Button(session.app_state(), partial(input_errors.attempt, key, action))
    return {"key": widget, "on_click": partial(queue.clicks.append, widget)}


def apply_pending() -> None:
    """Apply everything that the visitor has done since the last rerun."""
    queue = _queue()
    queue.reruns += 1
    on_edit("drafts", draft_storage.restore)
    edits = []
    with suppress(ValidationError):
        batch = _EditBatch.model_validate(browser.connect(queue.visit))
        edits = [edit for edit in batch.edits if batch.visit == queue.visit and edit.number > queue.last_edit]
    if edits or queue.callbacks or queue.clicks:
        with session_worker() as worker:
            prices.use(worker.submit(_apply, edits, queue).result())


def acknowledge(page_path: str) -> None:
    """Send the browser a receipt for its edits. Call this last, since it says that the page is up to date."""
    queue = _queue()
    input_errors.finish_page()
    queue.buttons = {widget: button for widget, button in queue.buttons.items() if queue.is_current(widget)}
    for widget in list(queue.clicks):
        if widget not in queue.buttons:
            queue.clicks.remove(widget)
            session.notify("The page changed before your click, so nothing was done. Look again.")
    if queue.clicks:
        st.rerun()
    # The rerun count makes every receipt differ from the last, so that Streamlit delivers it.
    receipt = {"visit": queue.visit, "last_edit": queue.last_edit, "rerun": queue.reruns, "path": page_path}
    with st.container(key="hidden-receipt"):
        browser.element("flop-receipt", "receipt", {**receipt, "drafts": draft_storage.serialize()})


def _apply(edits: list[_Edit], queue: _Queue) -> prices.PriceBook:
    """Apply edits, then callbacks, then clicks. Return the prices in use, which an action may have changed."""

    def apply_text(key: str, text: str | None) -> bool:
        """Give the text to its box's handler, and return whether it was accepted."""
        if text is None or key not in queue.handlers:
            return False
        return input_errors.attempt(key, partial(queue.handlers[key], text.strip()), text)

    for edit in edits:
        queue.last_edit = edit.number
        input_errors.register_edit(edit.key)
        if edit.text is None:
            input_errors.clear(edit.key)
        if apply_text(edit.key, edit.text):
            # An edit can make rejected text valid, as a higher cap does for a long response.
            for key, error in input_errors.visible().items():
                apply_text(key, error.text)
    while queue.callbacks:
        queue.callbacks.popleft()()
    while queue.clicks and queue.is_current(queue.clicks[0]):
        queue.buttons[queue.clicks.popleft()].action()
    return prices.in_use()
