"""Projects and their monthly ceilings, always in the visitor's own ledger."""

import streamlit as st

from costcore.base import display
from costcore.estimator.quantities import BUDGET
from flopsheet.budget.calendar import Month
from pages.widgets import books, layout
from pages.widgets.drafts import Draft
from pages.widgets.inputs import button


def draw(month: Month) -> None:
    ledger = books.ledger()
    current = ledger.ceilings(month)
    projects: dict[str | None, str] = {name: name for name in ledger.projects()}
    projects[None] = "A new project…"
    draft = Draft("ceiling", project=None, name="", usd="")
    if draft["project"] not in projects:
        del draft.changes["project"]

    def save() -> None:
        project = draft["project"] or draft["name"]
        usd = BUDGET.read(draft["usd"]) if draft["usd"] else None
        # A first ceiling holds for every month; a change leaves earlier months as they were.
        ledger.set_ceiling(project, usd, month if project in current else None)
        draft.changes.clear()
        books.saved(f"{project} has {f'a ceiling of {display.usd_exact(usd)}' if usd else 'no ceiling'}.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.select("project", "Project to cap", projects, width=220)
        if draft["project"] is None:
            draft.box("name", "Its name", width=200)
        draft.box("usd", "Monthly ceiling", placeholder="$5,000; empty lifts it", width=200)
        button("Set the ceiling", "ceiling.save", save)
    if current:
        layout.text_table(
            ("Project", f"Ceiling in {month.name}"),
            [(name, display.usd_exact(usd)) for name, usd in sorted(current.items())],
        )
    layout.note(f"This is your own ledger, never the example. A changed ceiling holds from {month.name} on.")
