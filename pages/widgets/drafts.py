"""What was put into a form and is not saved yet. Unlike an `st.form`, it outlives a change of tab or page."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from pages.widgets import inputs


class Draft:
    def __init__(self, key: str, **opening: Any) -> None:
        """Each field shows its `opening` value until it is changed."""
        self.key, self.opening = key, opening
        self.changes: dict[str, Any] = st.session_state.setdefault(f"{key}.draft", {})

    def __getitem__(self, field: str) -> Any:
        return self.changes.get(field, self.opening[field])

    def _bound(self, field: str) -> tuple[str, Any, Any]:
        return f"{self.key}.{field}", self[field], partial(self.changes.__setitem__, field)

    def box(self, field: str, label: str, **look: Any) -> None:
        inputs.box(label, *self._bound(field), **look)

    def select(self, field: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
        key, value, keep = self._bound(field)
        inputs.select(label, key, names, value, keep, **options)

    def day(self, field: str, label: str, first: date, last: date, **options: Any) -> None:
        bound = inputs.binding(*self._bound(field))
        st.date_input(label, self[field], first, last, format="YYYY-MM-DD", **options, **bound)
