"""Projects and their monthly ceilings, always in the visitor's own ledger."""

import streamlit as st

from costcore.base import display
from costcore.estimator.quantities import BUDGET
from flopsheet.budget.calendar import Month
from flopsheet.budget.ledger import Ledger
from flopsheet.budget.month import ceiling_sentence
from pages.widgets import books, layout
from pages.widgets.drafts import Draft


def draw(month: Month) -> None:
    ledger = books.ledger()
    projects: dict[str | None, str] = {name: name for name in ledger.projects()}
    projects[None] = "A new project…"
    draft = Draft("ceiling", project=None, name="", usd="")
    if draft["project"] not in projects:
        del draft.changes["project"]
    usual = draft.opening["start"] = ledger.ceiling_starts(draft["project"] or draft["name"])
    # Once a project has had a ceiling, one for every month would rewrite its past.
    starts = ({} if usual else {None: "in every month"}) | _months(ledger, month)
    if draft["start"] not in starts:
        del draft.changes["start"]

    def save() -> None:
        project = draft["project"] or draft["name"]
        start = draft.changes.get("start") or ledger.ceiling_starts(project)
        ledger.set_ceiling(project, BUDGET.read(draft["usd"]) if draft["usd"] else None, start)
        books.saved(ceiling_sentence(ledger, project, start))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.select("project", "Project to cap", projects, width=220)
        if draft["project"] is None:
            draft.box("name", "Its name", width=200)
        draft.box("usd", "Monthly ceiling", placeholder="$5,000; empty lifts it", width=200)
        draft.select("start", "It holds", starts, width=230)
        draft.save_button("Set the ceiling", save)
    if rows := [
        (
            each.project,
            f"from {Month.parse(each.from_month).name}" if each.from_month else "from the start",
            "none" if each.cents is None else display.usd_exact(each.cents / 100),
        )
        for each in sorted(ledger.all_ceilings(), key=lambda each: each.project.casefold())
    ]:
        layout.text_table(("Project", "Holds", "Monthly ceiling"), rows)
    layout.note("This is your own ledger, never the example. A ceiling holds until the project's next one.")


def _months(ledger: Ledger, shown: Month) -> dict[Month | None, str]:
    now = Month.of(ledger.today())
    months = sorted({now, now.next, shown, *ledger.months()}, reverse=True)
    return {each: f"from {each.name}" for each in months}
