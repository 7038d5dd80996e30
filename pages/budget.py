"""Budget: will each project stay under its ceiling?"""

from datetime import date

import streamlit as st

from costcore.base import display
from flopsheet.budget.breakdown import breakdown
from flopsheet.budget.calendar import Month
from flopsheet.budget.example import example_ledger, example_today
from flopsheet.budget.month import month_report
from pages.views.budget import ceilings, entries, importing, tabs
from pages.widgets import books, layout, state
from pages.widgets.inputs import bound, remembered_choice
from pages.widgets.layout import Figure

layout.title("Will each project stay under its ceiling?")
ledger, today = books.ledger(), date.today()
is_example = st.session_state.get("showing_example", not ledger.projects())
if is_example:
    ledger, today = example_ledger(Month.of(today)), example_today(Month.of(today))

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    used = ledger.months()
    months = sorted({Month.of(today), *used}, reverse=True)
    latest = next((each for each in months if each in used and each <= Month.of(today)), Month.of(today))
    month = remembered_choice(
        "Month", "budget.month", {each: each.name for each in months}, latest, width=190
    )
    report = month_report(ledger, month, today)
    names = {"": "All projects"} | {name: name for name in report.projects}
    project = remembered_choice("Project", "budget.project", names, "", width=240) or None
    st.toggle(
        "Show the invented example",
        **bound("budget.example", is_example, lambda on: st.session_state.update(showing_example=on)),
    )

standing = report.projects[project] if project else report.overall
run = state.sheet().run
waste = next(iter(breakdown(ledger, "waste", month, project, run.grid, run.pue)), None)
left = standing.remaining_usd if project else report.remaining_usd
with top:
    layout.answer(
        ("Invented example: " if is_example else "") + (standing.sentence if project else report.sentence)
    )
    layout.figures(
        Figure("Spent", display.usd(standing.spent_usd), display.gpu_hours(standing.gpu_hours)),
        Figure(
            "Planned",
            display.usd(standing.planned_usd),
            f"Forecast: {display.usd(standing.forecast_usd)}",
            "Runs and sweeps that are still to come. The forecast adds them to the daily average.",
        ),
        Figure(
            "Remaining",
            "no ceiling" if left is None else display.usd(left),
            f"Of {display.usd(standing.ceiling_usd)}"
            if standing.ceiling_usd
            else "In projects with a ceiling"
            if report.remaining_by_project
            else "Set one under Ceilings",
            "Ceiling − spent − planned.",
        ),
        Figure(
            "Failed or cancelled",
            display.usd(float(waste.cost_usd) if waste else 0),
            f"{display.gpu_hours(waste.gpu_hours)}; carbon {waste.carbon}" if waste else "None recorded",
            "Every job that did not complete: failed, cancelled, timed out, preempted or requeued.",
        ),
    )
view = tabs.View(ledger, report, standing, project, is_example)
layout.tabs(
    "budget",
    {
        "Burn-up": lambda: tabs.burn_up(view),
        "Where it went": lambda: tabs.shares(view),
        "Plans": lambda: entries.plans(view),
        "Entries": lambda: entries.listing(view),
        "Ceilings": lambda: ceilings.draw(month),
        "Import": importing.draw,
    },
)
layout.working(standing.working)
