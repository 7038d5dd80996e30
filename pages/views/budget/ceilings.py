"""Projects and their monthly ceilings, always in the visitor's own ledger."""

import streamlit as st

from costcore.base import display
from costcore.estimator.quantities import BUDGET
from flopsheet.budget.calendar import Month
from pages.widgets import books, layout, state
from pages.widgets.inputs import submit


def draw(month: Month) -> None:
    ledger = books.ledger()
    current = ledger.ceilings(month)

    def save() -> None:
        project, typed = st.session_state["ceiling.project"] or "", st.session_state["ceiling.usd"].strip()
        usd = BUDGET.read(typed) if typed else None
        # A first ceiling holds for every month; a change leaves earlier months as they were.
        ledger.set_ceiling(project, usd, month if project in current else None)
        books.saved(f"{project} has {f'a ceiling of {display.usd_exact(usd)}' if usd else 'no ceiling'}.")

    with st.form("ceiling", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Project to cap",
            ledger.projects(),
            None,
            key="ceiling.project",
            accept_new_options=True,
            placeholder="Choose one, or type a new name",
            width=300,
        )
        st.text_input("Monthly ceiling", key="ceiling.usd", placeholder="$5,000; empty lifts it", width=200)
        submit("Set the ceiling", "ceiling.save", save)
    state.show_problem("ceiling.save")
    if current:
        layout.text_table(
            ("Project", f"Ceiling in {month.name}"),
            [(name, display.usd_exact(usd)) for name, usd in sorted(current.items())],
        )
    layout.note(f"This is your own ledger, never the example. A changed ceiling holds from {month.name} on.")
