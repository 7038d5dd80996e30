"""The visitor's AppState, which every widget reads and writes, with undo, notifications and a cache."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from costcore import Estimate, estimate
from costcore.catalog import prices
from flopsheet.files.export import escape_markdown
from flopsheet.state.app_state import AppState
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.state.fields import edit_at, get_at
from pages.ui import input_errors

T = TypeVar("T")


class Snapshot(NamedTuple):
    """Everything that Undo and Back restore."""

    app_state: AppState
    files: Mapping[str, Any]  # the contents of uploads that are too large for a link, by name


class UndoOffer(NamedTuple):
    """A change that the visitor can still undo."""

    message: str
    undo: Callable[[], object]
    state_after: AppState
    is_example: bool


def stored(key: str, default: T) -> T:
    """Return the session's value for this key, storing the default if it has none."""
    value: T = st.session_state.setdefault(key, default)
    return value


def app_state() -> AppState:
    """Return the visitor's current inputs."""
    return stored("app_state", DEFAULT_STATE)


def initial_state() -> AppState:
    """Return the state that the visit began with. `address_bar.load` makes the first call, which records it."""
    return stored("initial_state", app_state())


def use(new_state: AppState) -> None:
    """Replace the state. An equal state is not an edit, so an offer to undo stays."""
    if new_state != app_state():
        st.session_state["app_state"] = new_state


def part(*path: str | int) -> Any:
    """Return a part of the state, such as `part("sweeps", 0)`."""
    return get_at(app_state(), path)


def change(*path: str | int, **changes: Any) -> None:
    """Edit one part of the state. If this raises InputError, nothing has changed."""
    use(edit_at(app_state(), path, changes))


def snapshot() -> Snapshot:
    """Return the current state and uploads."""
    return Snapshot(app_state(), stored("files", {}))


def restore(snapshot: Snapshot) -> None:
    """Go back to an earlier state and its uploads."""
    st.session_state.update(snapshot._asdict())
    dismiss_undo()


def store_upload(name: str, contents: object) -> None:
    """Store the parsed contents of an upload that is too large for a link."""
    st.session_state["files"] = {**snapshot().files, name: contents}


def notify(message: str) -> None:
    """Show a toast once the page is drawn."""
    st.session_state["notification"] = message


def show_notification() -> None:
    """Show the pending toast, if any."""
    message = st.session_state.pop("notification", None)
    if message:
        st.toast(escape_markdown(message), icon=":material/check:")


@contextmanager
def undoable(message: str, is_example: bool = False) -> Iterator[None]:
    """Offer to undo whatever changes inside the block. A notification or offer made inside replaces `message`.

    Examples that are loaded one after another are undone together, back to the visitor's own inputs.
    """
    before, earlier_offer = snapshot(), undo_offer()
    yield
    if snapshot() == before or undo_offer() not in (None, earlier_offer):
        return
    undo: Callable[[], object] = partial(restore, before)
    if is_example and earlier_offer and earlier_offer.is_example:
        undo = earlier_offer.undo
    offer_undo(st.session_state.pop("notification", message), undo, is_example)
    input_errors.clear_all()


def offer_undo(message: str, undo: Callable[[], object], is_example: bool = False) -> None:
    """Show a message with an Undo button, until the state is edited again."""
    st.session_state["undo_offer"] = UndoOffer(message, undo, app_state(), is_example)


def undo_offer() -> UndoOffer | None:
    """Return the latest offer to undo, unless the state has been edited since."""
    offer: UndoOffer | None = st.session_state.get("undo_offer")
    if offer and offer.state_after is app_state():
        return offer
    return None


def dismiss_undo() -> None:
    """Withdraw the offer to undo."""
    st.session_state.pop("undo_offer", None)


def cached(name: str, depends_on: object, compute: Callable[[], T]) -> T:
    """Return this visitor's last result of this name, computing it again if its inputs or the prices changed."""
    inputs = (depends_on, prices.edition())
    entry: tuple[object, T] | None = st.session_state.get(f"cache.{name}")
    if entry is None or entry[0] != inputs:
        entry = st.session_state[f"cache.{name}"] = (inputs, compute())
    return entry[1]


def forget(*names: str) -> None:
    """Remove these results from the cache."""
    for name in names:
        st.session_state.pop(f"cache.{name}", None)


def result() -> Estimate:
    """Return the estimate of the visitor's run."""
    run = app_state().run
    return cached("estimate", run, lambda: estimate(run))
