"""What was put into a form and is not saved yet. Unlike an `st.form`, it outlives a change of page, and a reload."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from pages.ui import draft_storage, inputs, session


class Draft:
    def __init__(self, key: str, *, lasting: bool = True, **opening: Any) -> None:
        """Each field shows its `opening` value until it is changed. One that is not `lasting` ends with the visit."""
        self.key, self.opening = key, opening
        self.changes: dict[str, Any] = (
            draft_storage.fields(key) if lasting else st.session_state.setdefault(f"{key}.draft", {})
        )

    def __getitem__(self, field: str) -> Any:
        return self.changes.get(field, self.opening[field])

    def _bound(self, field: str) -> tuple[str, Any, Any]:
        return f"{self.key}.{field}", self[field], partial(self.changes.__setitem__, field)

    def box(self, field: str, label: str, **look: Any) -> None:
        inputs.box(label, *self._bound(field), **look)

    def select(self, field: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
        if self[field] not in names:
            self.changes.pop(field, None)  # That choice has gone since it was made.
        key, value, keep = self._bound(field)
        inputs.select(label, key, names, value, keep, **options)

    def day(self, field: str, label: str, first: date, last: date, **options: Any) -> None:
        bound = inputs.binding(*self._bound(field))
        st.date_input(label, self[field], first, last, format="YYYY-MM-DD", **options, **bound)

    def save_button(self, label: str, save: Callable[[], object], key: str = "save", **options: Any) -> None:
        """Empties the form once it is saved, so the second click of a double click has nothing to save."""

        def save_once() -> None:
            if self.changes or f"{self.key}.saved" not in st.session_state:
                save()
                self.changes.clear()
                st.session_state[f"{self.key}.saved"] = True
            else:
                session.notify("It is saved, and nothing has changed since.")

        inputs.button(label, f"{self.key}.{key}", save_once, **options)
