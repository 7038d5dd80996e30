"""What belongs in no link and must outlive a reload. The browser's tab keeps it (js/keeper.js)."""

from datetime import date
from typing import Annotated, Any

import streamlit as st
from pydantic import Field, TypeAdapter, ValidationError

KEY = "kept"

_Text = Annotated[str, Field(max_length=5000)]
# A day is wrapped, so that it does not come back as text.
_KEPT: TypeAdapter[dict[str, dict[str, Any]]] = TypeAdapter(dict[_Text, dict[_Text, _Text | tuple[date]]])


def _all() -> dict[str, dict[str, Any]]:
    kept: dict[str, dict[str, Any]] = st.session_state.setdefault(KEY, {})
    return kept


def fields(name: str) -> dict[str, Any]:
    """To be changed in place. Texts and days are kept; anything else lasts only for the visit."""
    return _all().setdefault(name, {})


def packed() -> str:
    kept = {
        name: {
            field: (value,) if isinstance(value, date) else value
            for field, value in each.items()
            if isinstance(value, str | date)
        }
        for name, each in _all().items()
        if each
    }
    return _KEPT.dump_json(kept).decode() if kept else ""


def take_back(text: str) -> None:
    """What was typed since the reload comes first. What a browser has damaged is dropped."""
    try:
        kept = _KEPT.validate_json(text)
    except ValidationError:
        return
    for name, each in kept.items():
        for field, value in each.items():
            fields(name).setdefault(field, value[0] if isinstance(value, tuple) else value)
