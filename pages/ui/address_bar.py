"""Keep the app state in the address bar, so that links share it, and Back and Forward undo and redo."""

from collections.abc import Callable

import streamlit as st

from flopsheet.state import link_size, links
from pages.ui import browser, input_errors, session
from pages.ui.streamlit_internals import is_history_navigation

_ERROR_KEY = "link"
_FORMAT_KEY = "link.format"
_MAX_SNAPSHOTS = 64


def load(on_new_visit: Callable[[], object]) -> None:
    """Open the state in the address, or call `on_new_visit` if the visit begins without one."""
    token, snapshots = st.query_params.get(links.PARAMETER), _snapshots()
    # A quick second edit arrives with the address from before the first, which must not be restored.
    if token and (is_history_navigation() or token not in snapshots):
        input_errors.clear_all()
        if token in snapshots:
            session.restore(snapshots[token])
        else:
            input_errors.attempt(_ERROR_KEY, lambda: session.use(links.from_token(token)))
            st.session_state[_FORMAT_KEY] = token.partition(".")[0]
        _remember(token)
    elif not token and "initial_state" not in st.session_state:
        on_new_visit()
    session.initial_state()


def save() -> None:
    """Write the state to the address, and say what did not fit."""
    if input_errors.show(_ERROR_KEY):
        return  # A damaged address stays, for the visitor to correct or report.
    app_state = session.app_state()
    token, left_out = session.cached("token", app_state, lambda: links.to_limited_token(app_state))
    _remember(token)
    if st.query_params.keys() == {links.REQUEST_PARAMETER} and app_state is session.initial_state():
        return  # The link to a request stays short.
    # Until js/history.js is running, writing would add an entry to the browser's history.
    if st.query_params.get(links.PARAMETER) != token and not browser.is_before_first_paint():
        st.query_params[links.PARAMETER] = token
    if left_out:
        st.caption(f"Too large for a link: {', '.join(left_out)}. Save it as a file instead.")
    missing = link_size.missing_parts(app_state)
    if missing:
        st.caption(f"This link had no room for {' or '.join(missing)}. Open the file again.")


def has_just_opened(*formats: str) -> bool:
    """Return whether a link in one of these formats was opened since this was last asked."""
    return st.session_state.pop(_FORMAT_KEY, None) in formats


def _snapshots() -> dict[str, session.Snapshot]:
    """Return recent snapshots by token, oldest first. They include what was too large for the link."""
    return session.stored("snapshots", {})


def _remember(token: str) -> None:
    snapshots = _snapshots()
    snapshots.pop(token, None)
    snapshots[token] = session.snapshot()
    if len(snapshots) > _MAX_SNAPSHOTS:
        del snapshots[next(iter(snapshots))]
