"""What the visitor did since the last run: applied in order, once each, before the page is drawn.

Boxes and sliders send numbered edits through one unseen component (js/edits.js). Streamlit's own widgets
queue an action. Typing comes first, since a click on a button commits the box that it leaves.
"""

import secrets
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any
from zlib import crc32

import streamlit as st
from pydantic import BaseModel, ValidationError
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from costcore.catalog import prices
from flopsheet.state.app_state import AppState
from pages.ui import draft_storage, refusals, screen, script, session

Action = Callable[[], object]

KEY = "edits"


class _Edit(BaseModel):
    number: int
    key: str
    text: str | None  # None gives up what the box refused. With no key, it only asks for a receipt.


class _Sent(BaseModel):
    visit: str
    edits: list[_Edit]


@dataclass
class _Inbox:
    # Edits are addressed to a visit, so a restarted server does not replay old ones.
    visit: str = field(default_factory=partial(secrets.token_hex, 8))
    answered: int = 0
    runs: int = 0
    boxes: dict[str, Callable[[str], object]] = field(default_factory=dict)
    waiting: deque[Action] = field(default_factory=deque)
    buttons: dict[str, tuple[AppState, Action]] = field(default_factory=dict)  # by widget, as last drawn
    clicked: deque[str] = field(default_factory=deque)

    def is_current(self, button: str) -> bool:
        return button in self.buttons and self.buttons[button][0] is session.app_state()


def _inbox() -> _Inbox:
    if "inbox" not in st.session_state:
        st.session_state["inbox"] = _Inbox()
    inbox: _Inbox = st.session_state["inbox"]
    return inbox


def later(key: str, action: Action, typed: str | None = None) -> Callable[[], None]:
    """A widget's callback, which goes through `state.attempt`."""
    attempt = partial(session.attempt, key, action, typed)
    return partial(_inbox().waiting.append, attempt)


def clickable(key: str, action: Action, promise: str) -> dict[str, Any]:
    """Keyword arguments for a button.

    Its action holds figures from the page, so after an edit a click waits for it to be drawn again.
    If its `promise` has changed by then, it is another button.
    """
    inbox, widget = _inbox(), f"{key}@{crc32(promise.encode()):x}"
    inbox.buttons[widget] = (session.app_state(), partial(session.attempt, key, action))
    return {"key": widget, "on_click": partial(inbox.clicked.append, widget)}


def listen(key: str, apply: Callable[[str], object]) -> None:
    _inbox().boxes[key] = apply


def take() -> None:
    inbox = _inbox()
    inbox.runs += 1
    listen(draft_storage.KEY, draft_storage.take_back)
    with st.container(key="unseen-inbox"):
        reported = script.mount(KEY, {"visit": inbox.visit})
        # With a timer on the page, Streamlit reruns when it reconnects. Without that, a restarted server
        # would know no widget, and would drop the next click.
        st.fragment(_idle, run_every=timedelta(days=1))()
    screen.note(reported.get("screen"))
    edits = _new_edits(reported.get("sent"), inbox)
    if edits or inbox.waiting or inbox.clicked:
        with uninterrupted() as worker:
            worker.submit(_apply, edits, inbox).result()
            prices.use(worker.submit(prices.in_use).result())  # An action may have changed them.


def uninterrupted() -> ThreadPoolExecutor:
    """The next click may interrupt the script's own thread anywhere, which would leave an action half done."""
    script_run, book = get_script_run_ctx(), prices.in_use()

    def act_for_visitor() -> None:
        add_script_run_ctx(None, script_run)
        prices.use(book)

    return ThreadPoolExecutor(1, initializer=act_for_visitor)


def confirm(path: str) -> None:
    """Last on the page, so that the browser knows that all above it answers its edits."""
    inbox = _inbox()
    refusals.page_is_drawn()
    inbox.buttons = {widget: each for widget, each in inbox.buttons.items() if inbox.is_current(widget)}
    for gone in [widget for widget in inbox.clicked if widget not in inbox.buttons]:
        inbox.clicked.remove(gone)
        session.notify("The page changed before your click, so it did nothing. Look again.")
    if inbox.clicked:
        st.rerun()
    receipt = {"visit": inbox.visit, "answered": inbox.answered, "run": inbox.runs, "path": path}
    with st.container(key="unseen-receipt"):
        script.element("flop-receipt", "receipt", {**receipt, "kept": draft_storage.packed()})


def _idle() -> None:
    pass


def _new_edits(sent: object, inbox: _Inbox) -> list[_Edit]:
    try:
        batch = _Sent.model_validate(sent)
    except ValidationError:
        return []
    return [edit for edit in batch.edits if batch.visit == inbox.visit and edit.number > inbox.answered]


def _try_again(inbox: _Inbox) -> None:
    """An edit may make refused text right, as a higher cap does a long response. Their order must not matter."""
    for key, typed in refusals.in_view().items():
        if apply := inbox.boxes.get(key):
            session.attempt(key, partial(apply, typed.strip()), typed)


def _apply(edits: list[_Edit], inbox: _Inbox) -> None:
    for edit in edits:
        inbox.answered = edit.number
        refusals.typed_in(edit.key)
        if edit.text is None:
            session.drop_problem(edit.key)
        elif apply := inbox.boxes.get(edit.key):
            session.attempt(edit.key, partial(apply, edit.text.strip()), edit.text)
            if not session.has_problem(edit.key):
                _try_again(inbox)
    while inbox.waiting:
        inbox.waiting.popleft()()
    while inbox.clicked and inbox.is_current(inbox.clicked[0]):
        _, act = inbox.buttons[inbox.clicked.popleft()]
        act()
