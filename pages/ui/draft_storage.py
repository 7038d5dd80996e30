"""What belongs in no link and must outlive a reload. The browser's tab keeps it (js/keeper.js)."""

from datetime import date
from typing import Any, Literal

import streamlit as st
from pydantic import TypeAdapter, ValidationError

KEY = "kept"
_OWNER = "kept for"

# A day is wrapped, so that it does not come back as text.
_KEPT: TypeAdapter[dict[str, dict[str, Any]]] = TypeAdapter(
    dict[str, dict[str, str | list[str] | dict[Literal["day"], date] | None]]
)


def _all() -> dict[str, dict[str, Any]]:
    kept: dict[str, dict[str, Any]] = st.session_state.setdefault(KEY, {})
    return kept


def fields(name: str) -> dict[str, Any]:
    """To be changed in place. It holds texts, lists of them, days and None."""
    return _all().setdefault(name, {})


def set_owner(person: str) -> None:
    """Tie what is kept to the person who is signed in, so that the next one in this tab does not get it."""
    st.session_state[_OWNER] = {"person": person}


def packed() -> str:
    kept = {
        name: {field: {"day": value} if isinstance(value, date) else value for field, value in each.items()}
        for name, each in _all().items()
        if each
    }
    if not kept:
        return ""
    kept[_OWNER] = st.session_state.get(_OWNER, {})
    return _KEPT.dump_json(kept, warnings="error").decode()


def take_back(text: str) -> None:
    """What was typed since the reload comes first. What a browser has damaged is dropped."""
    try:
        kept = _KEPT.validate_json(text)
    except ValidationError:
        return
    if kept.pop(_OWNER, {}) != st.session_state.get(_OWNER, {}):
        return
    for name, each in kept.items():
        for field, value in each.items():
            fields(name).setdefault(field, value["day"] if isinstance(value, dict) else value)
