"""Our JavaScript: one script for the page, which defines the custom elements that the controls are made of."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

_FOLDER = Path(__file__).parent / "js"
# A component is a single module, so the files are joined, each after those that it imports.
_FILES = (
    "edits",
    "history",
    "clicks",
    "frames",
    "traces",
    "stage",
    "thumb",
    "control",
    "handle",
    "keeper",
    "page",
)
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


def _read(name: str) -> str:
    return (_FOLDER / f"{name}.js").read_text(encoding="utf-8")


_PAGE = "".join(_IMPORT.sub("", _read(name)) for name in _FILES)
_ELEMENT = _read("element")


def mount(key: str, data: dict[str, Any]) -> Mapping[str, object]:
    """Runs the page's script, and returns what it has reported."""
    # Registered on each use: the registry belongs to the runtime, which outlives no test.
    page = st.components.v2.component("page", js=_PAGE, isolate_styles=False)
    return page(key=key, data=data, on_sent_change=lambda: None, on_screen_change=lambda: None)


def element(tag: str, key: str, data: dict[str, Any], width: int | None = None) -> None:
    draw = st.components.v2.component("element", js=_ELEMENT, isolate_styles=False)
    draw(key=key, data={"tag": tag, **data}, width=width or "stretch")


def reveal() -> None:
    with st.container(key="unseen-reveal"):
        st.components.v2.component("reveal", js=_read("reveal"), isolate_styles=False)(key="reveal", data={})


def keep_address() -> None:
    st.components.v2.component("door", js=_read("door"))(data={})
