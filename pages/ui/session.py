"""The visitor's Sheet: the one source of truth for every widget."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from costcore import Estimate, InputError, estimate
from costcore.catalog import prices
from flopsheet.files.export import markdown_text
from flopsheet.state import edits
from flopsheet.state.app_state import AppState
from flopsheet.state.examples import OPENING

T = TypeVar("T")

# A message may follow a label with its field, for those who wrote a flag or a file. A box has only the label.
_FIELD_NAME = re.compile(r" \([a-z]+(_[a-z]+)+\)")


class Problem(NamedTuple):
    message: str
    typed: str | None  # what a box refused, which stays in it to be mended


class Work(NamedTuple):
    """All that Undo and Back bring back."""

    app_state: AppState
    files: Mapping[str, Any]  # what was read from files that no link could hold, by name


class Replacement(NamedTuple):
    message: str
    undo: Callable[[], object]
    after: AppState
    is_example: bool = False


def app_state() -> AppState:
    current: AppState = st.session_state.get("app_state", OPENING)
    return current


def arrived_with() -> AppState:
    """The sheet in the visit's first address."""
    first: AppState = st.session_state.get("arrived_with", OPENING)
    return first


def use(new: AppState) -> None:
    """An equal sheet is no edit, so an offer to undo stands."""
    if new != app_state():
        st.session_state["app_state"] = new


def work() -> Work:
    return Work(app_state(), st.session_state.get("files", {}))


def restore(earlier: Work) -> None:
    st.session_state.update(app_state=earlier.app_state, files=earlier.files)
    accept_replacement()


def keep_file(name: str, read: object) -> None:
    st.session_state["files"] = {**work().files, name: read}


def part(*path: str | int, of: Any = None) -> Any:
    """A part of the sheet, such as `part("sweeps", 0)`."""
    return edits.part(of or app_state(), path)


def change(*path: str | int, **changes: Any) -> None:
    """Edit one part of the sheet. If that raises InputError, nothing has changed."""
    use(edits.edited(app_state(), path, changes))


def attempt(key: str, action: Callable[[], object], typed: str | None = None) -> None:
    """Run an action. A refusal is shown where `show_problem(key)` stands, until the next success.

    The refusal of something `typed` outlasts other successes, since the text is still there to be mended.
    """
    try:
        # A box can outlive its part of the sheet, when Back takes that away during typing.
        with suppress(edits.GoneError):
            action()
    except InputError as error:
        problems()[key] = Problem(str(error) if typed is None else _FIELD_NAME.sub("", str(error)), typed)
    else:
        for passed in [key, *(other for other, problem in problems().items() if problem.typed is None)]:
            drop_problem(passed)


def problems() -> dict[str, Problem]:
    standing: dict[str, Problem] = st.session_state.setdefault("problems", {})
    return standing


def has_problem(key: str) -> bool:
    return key in problems()


def drop_problem(key: str) -> None:
    problems().pop(key, None)


def show_problem(key: str) -> None:
    if standing := problems().get(key):
        st.error(markdown_text(standing.message), icon=":material/error:")


def notify(message: str) -> None:
    st.session_state["news"] = message


def show_notifications() -> None:
    if message := st.session_state.pop("news", None):
        st.toast(markdown_text(message), icon=":material/check:")


@contextmanager
def undoable(message: str, is_example: bool = False) -> Iterator[None]:
    """Whatever is replaced inside can be undone. What is told or offered inside outranks the message.

    Examples that are tried one after another are undone together, back to the visitor's own work.
    """
    before, offered = work(), replacement()
    yield
    if work() != before and replacement() in (None, offered):
        undo = offered.undo if is_example and offered and offered.is_example else partial(restore, before)
        offer_undo(st.session_state.pop("news", message), undo, is_example)
        problems().clear()


def offer_undo(message: str, undo: Callable[[], object], is_example: bool = False) -> None:
    st.session_state["replacement"] = Replacement(message, undo, app_state(), is_example)


def replacement() -> Replacement | None:
    """The last replacement, until the sheet is edited again."""
    last: Replacement | None = st.session_state.get("replacement")
    return last if last and last.after is app_state() else None


def accept_replacement() -> None:
    st.session_state.pop("replacement", None)


def cached(name: str, depends_on: object, compute: Callable[[], T]) -> T:
    """The visitor's last result of this name, for as long as its inputs and the prices stay equal."""
    depends_on = (depends_on, prices.edition())
    inputs, value = st.session_state.get(f"remembered.{name}", (object(), None))
    if inputs != depends_on:
        value = compute()
        st.session_state[f"remembered.{name}"] = (depends_on, value)
    result: T = value
    return result


def forget(*names: str) -> None:
    for name in names:
        st.session_state.pop(f"remembered.{name}", None)


def result() -> Estimate:
    """The estimate of the visitor's run."""
    run = app_state().run
    return cached("estimate", run, lambda: estimate(run))
