"""Load our JavaScript, which defines the controls' custom elements, and read what it reports."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any

import streamlit as st

_SOURCES = {path.stem: path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("js/*.js")}
# A Streamlit component is a single module, so the files are joined, each after those that it imports.
_PAGE_FILES = (
    *("edit_queue", "history", "clicks", "frames", "plotly_traces", "preview"),
    *("slider", "control", "chart_slider", "drafts", "page"),
)
_SOURCES["page"] = re.sub(r"(?m)^import .*\n", "", "".join(_SOURCES[name] for name in _PAGE_FILES))


def _component(name: str) -> Any:
    # Registered on each use, because the registry belongs to the runtime, and each test has a new one.
    return st.components.v2.component(name, js=_SOURCES[name], isolate_styles=False)


def connect(visit: str) -> object:
    """Run the page's script, and return the edits that it has sent, unvalidated."""
    with st.container(key="hidden-channel"):
        reported = _component("page")(
            key="edits", data={"visit": visit}, on_sent_change=_do_nothing, on_screen_change=_do_nothing
        )
        # A timer on the page makes Streamlit rerun when it reconnects. Without that, a restarted server
        # would have no widgets registered, and would drop the next click.
        st.fragment(_do_nothing, run_every=timedelta(days=1))()
    # `st.switch_page` makes Streamlit forget the screen size, and the browser does not send it again.
    st.session_state["screen"] = reported.get("screen") or st.session_state.get("screen")
    return reported.get("sent")


def element(tag: str, key: str, data: dict[str, Any], width: int | None = None) -> None:
    """Draw one of our custom elements. The width is in pixels."""
    _component("element")(key=key, data={"tag": tag, **data}, width=width or "stretch")


def run_script(name: str) -> None:
    """Run the standalone script js/NAME.js at this place on the page."""
    with st.container(key=f"hidden-{name}"):
        _component(name)(key=name, data={})


def is_phone() -> bool:
    """Return whether the screen is narrow enough that Streamlit collapses the sidebar."""
    return bool(st.session_state.get("screen") == "phone")


def is_before_first_paint() -> bool:
    """Return whether the browser has yet to show the first metrics. A client without a URL is not a browser."""
    return st.session_state.get("screen", "not asked") is None and st.context.url is not None


def _do_nothing() -> None:
    pass
