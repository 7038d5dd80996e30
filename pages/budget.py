"""Budget: will each project stay under its ceiling?"""

import streamlit as st

from costcore.base import display
from flopsheet.budget.breakdown import breakdown
from flopsheet.budget.calendar import Month
from flopsheet.budget.example import example_ledger, example_today
from flopsheet.budget.month import month_report, opening_month
from pages.views.budget import ceilings, entries, importing, tabs
from pages.widgets import books, layout, state
from pages.widgets.inputs import Form, select
from pages.widgets.layout import Figure

layout.title("Will each project stay under its ceiling?")
ledger = books.ledger()
today = ledger.today()
VIEW, chosen = Form("budget_view"), state.sheet().budget_view
is_example = not ledger.projects() if chosen.example is None else chosen.example
if is_example:
    ledger, today = example_ledger(Month.of(today)), example_today(Month.of(today))

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    months = sorted({Month.of(today), *ledger.months()}, reverse=True)
    month = next((each for each in months if str(each) == chosen.month), opening_month(ledger, today))
    month_names = {str(each): each.name for each in months}
    select("Month", "budget.month", month_names, str(month), VIEW.setter("month"), width=190)
    report = month_report(ledger, month, today)
    project = chosen.project if chosen.project in report.projects else None
    names: dict[str | None, str] = {None: "All projects", **{name: name for name in report.projects}}
    select("Project", "budget.project", names, project, VIEW.setter("project"), width=240)
    VIEW.toggle("example", "Show the invented example", is_example)

standing = report.projects[project] if project else report.overall
run = state.sheet().run
waste = next(iter(breakdown(ledger, "waste", month, project, run.grid, run.pue)), None)
left = standing.remaining_usd if project else report.remaining_usd
with top:
    layout.answer(
        ("Invented example: " if is_example else "") + (standing.sentence if project else report.sentence)
    )
    layout.figures(
        Figure("Spent", display.usd_exact(standing.spent_usd), display.gpu_hours(standing.gpu_hours)),
        Figure(
            "Planned",
            display.usd_exact(standing.planned_usd),
            f"Forecast: {display.usd(standing.forecast_usd)}",
            "Runs and sweeps that are still to come. The forecast adds them to the daily average.",
        ),
        Figure(
            "Remaining",
            "no ceiling" if left is None else display.usd_exact(left),
            f"Of {display.usd_exact(standing.ceiling_usd)}"
            if standing.ceiling_usd
            else "In projects with a ceiling"
            if report.remaining_by_project
            else "Set one under Ceilings",
            "Ceiling − spent − planned.",
        ),
        Figure(
            "Failed or cancelled",
            display.usd_exact(float(waste.cost_usd) if waste else 0),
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
