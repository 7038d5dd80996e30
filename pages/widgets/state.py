"""The visitor's Sheet: the one source of truth for every widget, kept in step with the address bar."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from costcore import Estimate, InputError, estimate
from flopsheet.tables.export import markdown_text
from flopsheet.workspace import links
from flopsheet.workspace.examples import OPENING
from flopsheet.workspace.sheet import Sheet

T = TypeVar("T")
Path = tuple[str | int, ...]

LINK = "link"


def sheet() -> Sheet:
    current: Sheet = st.session_state.get("sheet", OPENING)
    return current


def part(*path: str | int, of: Any = None) -> Any:
    """A part of the sheet, such as `part("sweeps", 0)`."""
    node: Any = of or sheet()
    for step in path:
        node = node[step] if isinstance(step, int) else getattr(node, step)
    return node


def edited(node: Any, path: Path, changes: dict[str, Any]) -> Any:
    if not path:
        return node.edit(**changes)
    step, deeper = path[0], path[1:]
    if isinstance(step, int):
        return (*node[:step], edited(node[step], deeper, changes), *node[step + 1 :])
    return node.edit(**{step: edited(getattr(node, step), deeper, changes)})


def change(*path: str | int, **changes: Any) -> None:
    """Edit one part of the sheet. If that raises InputError, nothing has changed."""
    st.session_state["sheet"] = edited(sheet(), path, changes)


def attempt(key: str, action: Callable[[], object]) -> None:
    """Run a callback's action. A refusal is shown where `show_problem(key)` stands, until the next success."""
    try:
        action()
    except InputError as error:
        st.session_state["problem"] = (key, str(error))
    else:
        st.session_state.pop("problem", None)


def has_problem(key: str) -> bool:
    return bool(st.session_state.get("problem", ("",))[0] == key)


def show_problem(key: str) -> None:
    if has_problem(key):
        st.error(markdown_text(st.session_state["problem"][1]), icon=":material/error:")


def tell(message: str) -> None:
    st.session_state["news"] = message


def show_news() -> None:
    if message := st.session_state.pop("news", None):
        st.toast(markdown_text(message), icon=":material/check:")


def remembered(name: str, depends_on: object, compute: Callable[[], T]) -> T:
    """The visitor's last result of this name, for as long as its inputs stay equal."""
    inputs, value = st.session_state.get(f"remembered.{name}", (object(), None))
    if inputs is not depends_on and inputs != depends_on:
        value = compute()
        st.session_state[f"remembered.{name}"] = (depends_on, value)
    result: T = value
    return result


def forget(*names: str) -> None:
    for name in names:
        st.session_state.pop(f"remembered.{name}", None)


def result() -> Estimate:
    """The estimate of the visitor's run."""
    run = sheet().run
    return remembered("estimate", run, lambda: estimate(run))


def _tokens_seen() -> "deque[str]":
    seen: deque[str] = st.session_state.setdefault("tokens_seen", deque(maxlen=64))
    return seen


def open_link() -> None:
    # A quick second key press arrives with the address of the first, so our own tokens are not read back.
    token = st.query_params.get(links.PARAMETER)
    if token and token not in _tokens_seen():
        _tokens_seen().append(token)
        attempt(LINK, lambda: st.session_state.update(sheet=links.from_token(token)))


def write_link() -> None:
    if has_problem(LINK):
        return  # The damaged address stays, for the visitor to mend or report.
    token, left_out = remembered("token", sheet(), lambda: links.fitting_token(sheet()))
    if left_out:
        st.caption(
            f"Too large for a link, so not in the address bar: {', '.join(left_out)}. Save it as a file instead."
        )
    if st.query_params.get(links.PARAMETER) != token:
        _tokens_seen().append(token)
        st.query_params[links.PARAMETER] = token
