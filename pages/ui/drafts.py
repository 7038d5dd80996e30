"""Forms with a Save button. Unlike an `st.form`, they keep their input across pages and reloads."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from pages.ui import draft_storage, inputs, session


class Draft:
    """A form's unsaved fields. Each shows its `initial` value until it is changed."""

    def __init__(self, key: str, *, lasting: bool = True, **initial: Any) -> None:
        """Open the draft with this key. Unless it is `lasting`, a reload discards it."""
        self.key, self.initial = key, initial
        self.changes = draft_storage.fields(key) if lasting else session.stored(f"{key}.draft", {})

    def __getitem__(self, field: str) -> Any:
        return self.changes.get(field, self.initial[field])

    def box(self, field: str, label: str, **options: Any) -> None:
        """Draw a field's text box."""
        inputs.box(label, *self._bind(field), **options)

    def select(self, field: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
        """Draw a field's select box. A choice that is no longer offered is dropped."""
        if self[field] not in names:
            self.changes.pop(field, None)
        key, value, apply = self._bind(field)
        inputs.select(label, key, names, value, apply, **options)

    def day(self, field: str, label: str, first: date, last: date, **options: Any) -> None:
        """Draw a field's date picker."""
        bound = inputs.binding(*self._bind(field))
        st.date_input(label, self[field], first, last, format="YYYY-MM-DD", **options, **bound)

    def save_button(self, label: str, save: Callable[[], object], key: str = "save", **options: Any) -> None:
        """Draw a button that saves and then clears the form, so that a double click saves once."""

        def save_once() -> None:
            """Save, unless nothing has changed since the last save."""
            if self.changes or f"{self.key}.saved" not in st.session_state:
                save()
                self.changes.clear()
                st.session_state[f"{self.key}.saved"] = True
            else:
                session.notify("Already saved. Nothing has changed since.")

        inputs.button(label, f"{self.key}.{key}", save_once, **options)

    def _bind(self, field: str) -> tuple[str, Any, inputs.Apply]:
        """Return the key, the value and the setter for a field's widget."""
        return f"{self.key}.{field}", self[field], partial(self.changes.__setitem__, field)
