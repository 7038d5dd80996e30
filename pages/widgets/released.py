"""Streamlit's own boxes, as a release bound them. No page uses these; a script written against it may."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from costcore.base.inputs import Input
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.export import markdown_text
from flopsheet.workspace import sliders
from pages.widgets import actions
from pages.widgets.editor import Column


def bound(key: str, value: Any, apply: Callable[[Any], object]) -> dict[str, Any]:
    """Keyword arguments for a widget that shows `value` and hands each edit to `apply`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": actions.later(key, lambda: apply(st.session_state[key]))}


def text_box(key: str, text: str, apply: Callable[[str], object], **options: Any) -> None:
    options = {
        name: each for name, each in options.items() if name not in ("assumed", "inline", "hide_label")
    }
    options["help"] = markdown_text(options.get("help") or "") or None
    st.text_input(**options, autocomplete="off", **bound(key, text, lambda typed: apply(typed.strip())))


def stepped_slider(
    declared: Input, steps: Sequence[float], value: float, apply: Callable[[Any], object], key: str
) -> None:
    nearest = min(steps, key=lambda step: abs(math.log(step / value)))
    binding = bound(key, nearest, apply)
    st.select_slider(
        declared.label, steps, format_func=declared.show, label_visibility="collapsed", **binding
    )


def log_steps(low: float, high: float, per_decade: Sequence[float] = (1, 1.5, 2, 3, 5, 7)) -> list[float]:
    return sliders.log_steps(low, high, per_decade)


def number_column(label: str, **options: Any) -> Column:
    return Column("float64", st.column_config.NumberColumn(label, **options))


def conventions(key: str, *fields: str, on_change: Callable[[], None] | None = None) -> None:
    """Asks how to read what a file leaves ambiguous."""
    with st.container(horizontal=True):
        for field in fields:
            declared: Any = Conventions.declared(field)
            st.selectbox(
                declared.label,
                declared.options,
                None,
                key=f"{key}.{field}",
                help=declared.help,
                placeholder="From the file",
                width=185,
                on_change=on_change,
                persist_state="session",
            )


def chosen_conventions(key: str) -> Conventions:
    return Conventions.build(
        **{field: st.session_state.get(f"{key}.{field}") for field in Conventions.model_fields}
    )
