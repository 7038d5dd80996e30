"""The address bar holds the sheet, so links share it, and Back and Forward undo and redo."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from flopsheet.workspace import links
from flopsheet.workspace.sheet import Sheet
from pages.widgets import actions, state

LINK = "link"
_SHEETS_KEPT = 64


def went_back() -> bool:
    """Whether Back or Forward started this run. A browser test pins this undocumented flag."""
    return bool(getattr(get_script_run_ctx(), "is_history_navigation", False))


def _written() -> dict[str, Sheet]:
    """Recent sheets by token, oldest first. They also hold what was too large for a link."""
    sheets: dict[str, Sheet] = st.session_state.setdefault("written", {})
    return sheets


def _keep(token: str) -> None:
    sheets = _written()
    sheets.pop(token, None)
    sheets[token] = state.sheet()
    if len(sheets) > _SHEETS_KEPT:
        del sheets[next(iter(sheets))]


def open_link() -> None:
    token = st.query_params.get(links.PARAMETER)
    # A quick second edit arrives with the address from before the first, and must not bring that back.
    if token and (went_back() or token not in _written()):
        state.clear_problem()
        state.attempt(LINK, lambda: state.use(_written().get(token) or links.from_token(token)))
        _keep(token)


def write_link() -> None:
    if state.has_problem(LINK):
        state.show_problem(LINK)
        return  # The damaged address stays, for the visitor to mend or report.
    token, left_out = state.remembered("token", state.sheet(), lambda: links.fitting_token(state.sheet()))
    _keep(token)
    # Until js/history.js runs, writing would add a step for Back.
    if st.query_params.get(links.PARAMETER) != token and not actions.awaits_first_paint():
        st.query_params[links.PARAMETER] = token
    if left_out:
        st.caption(
            f"Too large for a link, so not in the address bar: {', '.join(left_out)}. Save it as a file instead."
        )
