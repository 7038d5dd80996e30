"""A text that the browser's tab keeps across a reload (js/keeper.js)."""

from collections.abc import Callable

import streamlit as st

from pages.widgets import actions, script


def keep(key: str, text: str, take_back: Callable[[str], object]) -> None:
    """A new visit is handed what the last one kept, once, through `take_back`."""

    def take(kept: str) -> None:
        take_back(kept)
        st.session_state[f"{key}.handed back"] = True

    actions.listen(key, take)
    data = {
        "key": key,
        "visit": actions.visit(),
        "text": text,
        "has": f"{key}.handed back" in st.session_state,
    }
    with st.container(key=f"unseen-{key}"):
        script.element("flop-keeper", key, data)
