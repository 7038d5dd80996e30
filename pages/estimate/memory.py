"""The expected peak, and the changes that make a run fit."""

from functools import partial

import streamlit as st

from costcore import Estimate
from flopsheet.advice.breakdown import fewest_sentence, memory_sentence, state_sentence
from flopsheet.advice.remedies import Remedy, needs_remedy, notes_on, remedies_for
from flopsheet.files.export import markdown_text
from pages.estimate import charts
from pages.ui import layout, session
from pages.ui.inputs import button

WAYS_TO_FIT = "What would make it fit"


def under_warning(result: Estimate) -> None:
    if needs_remedy(result):
        layout.expander(WAYS_TO_FIT, lambda: _remedies(result, "warning"), icon=":material/build:")


def draw(result: Estimate) -> None:
    layout.text(f"{memory_sentence(result)} {fewest_sentence(result)} {state_sentence(result)}")
    layout.chart(charts.memory(result))
    if needs_remedy(result):
        layout.heading(WAYS_TO_FIT)
        _remedies(result, "memory")


def _remedies(result: Estimate, place: str) -> None:
    remedies = session.cached("remedies", result.run, lambda: remedies_for(result))
    if remedies:
        layout.caption("Any one of these is enough. The cheapest is first.")
    for remedy in remedies:
        _remedy(remedy, f"remedy.{place}.{remedy.id}")
    for note in notes_on(remedies):
        layout.caption(note)
    if remedies:
        with st.expander("Show the working of these changes", icon=":material/function:"):
            layout.steps([remedy.step for remedy in remedies], f"remedies-{place}")


def _remedy(remedy: Remedy, key: str) -> None:
    stale = " The estimate still uses your old speed: measure it again." if remedy.outdates_speed else ""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        button(
            "Apply",
            key,
            partial(session.change, run=remedy.after.run),
            replaces=f"Applied: {remedy.words}.{stale}",
        )
        caveat = f" :gray[({markdown_text(remedy.caveat)})]" if remedy.caveat else ""
        effect = f"Peak {remedy.peak} · {remedy.bill} · {remedy.time}"
        st.markdown(f"**{markdown_text(remedy.name)}**{caveat}  \n{markdown_text(effect)}", width="stretch")
