"""The visitor's screen, which the browser reports once it has painted the first figures (js/page.js)."""

import streamlit as st


def note(reported: object) -> None:
    # `st.switch_page` makes Streamlit forget the report, and the browser does not repeat it.
    st.session_state["screen"] = reported or st.session_state.get("screen")


def is_phone() -> bool:
    return bool(st.session_state.get("screen") == "phone")


def awaits_first_paint() -> bool:
    """A client with no address is no browser, and reports nothing."""
    return st.session_state.get("screen", "unasked") is None and st.context.url is not None
