"""The address bar holds the sheet, so links share it, and Back and Forward undo and redo."""

from collections.abc import Callable

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from flopsheet.state import bulky_parts, links
from pages.ui import screen, session

LINK = "link"
_STEPS_KEPT = 64


def went_back() -> bool:
    """Whether Back or Forward started this run. A browser test pins this undocumented flag."""
    return bool(getattr(get_script_run_ctx(), "is_history_navigation", False))


def _written() -> dict[str, session.Work]:
    """Recent work by token, oldest first. It also holds what was too large for a link."""
    written: dict[str, session.Work] = st.session_state.setdefault("written", {})
    return written


def _keep(token: str) -> None:
    written = _written()
    written.pop(token, None)
    written[token] = session.work()
    if len(written) > _STEPS_KEPT:
        del written[next(iter(written))]


def open_link(without_one: Callable[[], object] = lambda: None) -> None:
    """A visit that begins `without_one` does that first."""
    token = st.query_params.get(links.PARAMETER)
    # A quick second edit arrives with the address from before the first, and must not bring that back.
    if token and (went_back() or token not in _written()):
        session.problems().clear()
        if earlier := _written().get(token):
            session.restore(earlier)
        else:
            session.attempt(LINK, lambda: session.use(links.from_token(token)))
        _keep(token)
    elif not token and "arrived_with" not in st.session_state:
        without_one()
    st.session_state.setdefault("arrived_with", session.app_state())


def write_link() -> None:
    if session.has_problem(LINK):
        session.show_problem(LINK)
        return  # The damaged address stays, for the visitor to mend or report.
    token, left_out = session.cached(
        "token", session.app_state(), lambda: links.fitting_token(session.app_state())
    )
    _keep(token)
    if st.query_params.keys() == {links.REQUEST_PARAMETER} and session.app_state() is session.arrived_with():
        return  # A request's link stays short.
    # Until js/history.js runs, writing would add a step for Back.
    if st.query_params.get(links.PARAMETER) != token and not screen.awaits_first_paint():
        st.query_params[links.PARAMETER] = token
    if left_out:
        st.caption(
            f"Too large for a link, so not in the address bar: {', '.join(left_out)}. Save it as a file instead."
        )
    if lacking := bulky_parts.lacking(session.app_state()):
        st.caption(f"This link had no room for {' or '.join(lacking)}. Open the file again.")
