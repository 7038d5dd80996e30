"""Putting a run or sweeps into the ledger as planned spend."""

from collections.abc import Sequence
from datetime import date

import streamlit as st

from costcore.base import display
from flopsheet.budget.entries import UNASSIGNED, Entry
from pages.widgets import books, state
from pages.widgets.inputs import Form, bound, button


def project_choice() -> None:
    project = state.sheet().project
    names = list(dict.fromkeys([*books.ledger().projects(), *filter(None, [project])]))
    binding = bound("project", project, Form().setter("project"))
    st.selectbox("Project", names, None, placeholder="None: type the budget", width=300, **binding)
    state.show_problem("project")


def add_plans(project: str, items: Sequence[tuple[str, float, float]]) -> None:
    """Each item is a name, its GPU-hours and its cost. Planning a name again replaces its plan."""
    names = [name for name, _, _ in items]
    entries = [
        Entry.build(
            project=project,
            day=date.today(),
            name=f"{name} ({place + 1})" if name in names[:place] else name,
            gpu_hours=hours,
            cost_usd=round(cost, 2),
        )
        for place, (name, hours, cost) in enumerate(items)
    ]
    for entry in entries:
        books.ledger().plan(entry)
    books.saved(
        f"{display.usd(sum(entry.cost_usd for entry in entries))} is planned for {project} this month. See Budget.",
        date.today(),
    )


def plan_button(items: Sequence[tuple[str, float, float]]) -> None:
    project = state.sheet().project or UNASSIGNED
    help_ = "Add it to this month's planned spend, in the project chosen on the Sweep page."
    button("Add to plan", "plan", lambda: add_plans(project, items), icon=":material/event:", help=help_)
