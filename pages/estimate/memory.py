"""The Memory tab, and the changes that make a run fit."""

from functools import partial

import streamlit as st

from costcore import Estimate, InputError
from flopsheet.advice.breakdown import describe_peak_memory
from flopsheet.advice.remedies import Remedy, find_remedies, needs_remedy, remedy_notes
from flopsheet.files.export import escape_markdown
from pages.shared.memory_chart import memory_chart
from pages.ui import layout, session
from pages.ui.inputs import button

WAYS_TO_FIT = "What would make it fit"


def show_memory(result: Estimate) -> None:
    """Show the expected peak by part, and the remedies if it does not fit."""
    if not result.expected_memory:
        raise InputError("Memory needs the model's size.")
    layout.text(describe_peak_memory(result))
    layout.chart(memory_chart(result))
    if needs_remedy(result):
        layout.heading(WAYS_TO_FIT)
        show_remedies(result, "memory")


def show_remedies(result: Estimate, key: str) -> None:
    """Show each remedy with a button that applies it. `key` distinguishes two lists on one page."""
    remedies = session.cached("remedies", result.run, lambda: find_remedies(result))
    if remedies:
        layout.caption("Any one of these is enough. The cheapest is first.")
        for remedy in remedies:
            _show_remedy(remedy, f"remedy.{key}.{remedy.id}")
        with st.expander("Show calculation for these changes", icon=":material/function:"):
            layout.steps([remedy.step for remedy in remedies], f"remedies-{key}")
    for note in remedy_notes(remedies):
        layout.caption(note)


def _show_remedy(remedy: Remedy, key: str) -> None:
    confirmation, title = f"Applied: {remedy.name}.", f"**{escape_markdown(remedy.name)}**"
    if remedy.caveat:
        title += f" :gray[({escape_markdown(remedy.caveat)})]"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        button("Apply", key, partial(session.change, run=remedy.after.run), undo_message=confirmation)
        st.markdown(f"{title}  \nPeak {escape_markdown(' · '.join(remedy.effects))}", width="stretch")
