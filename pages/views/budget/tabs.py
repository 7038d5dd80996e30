"""The Budget page's charts of one month."""

from dataclasses import dataclass

import streamlit as st

from costcore.base import display
from flopsheet.budget.breakdown import breakdown
from flopsheet.budget.ledger import Ledger
from flopsheet.budget.month import MonthReport, Standing
from pages.charts import budget as charts
from pages.widgets import layout, state

_ROWS_SHOWN = 25


@dataclass(frozen=True)
class View:
    ledger: Ledger
    report: MonthReport
    standing: Standing
    project: str | None
    is_example: bool


def burn_up(view: View) -> None:
    if not view.report.projects:
        layout.say(
            "Nothing is recorded for this month. Set a ceiling, import a file or add an entry, in the tabs above."
        )
        return
    # Over all projects, the one that the answer names is the one to look at.
    layout.chart(
        charts.burn_up(view.report.over[0] if view.report.over and not view.project else view.standing)
    )
    if view.project is None:
        ranked = sorted(
            view.report.projects.values(), key=lambda each: (each.breaks_on is None, -each.spent_usd)
        )
        rows = [
            (
                each.name,
                *map(display.usd_exact, (each.spent_usd, each.planned_usd)),
                "" if each.remaining_usd is None else display.usd_exact(each.remaining_usd),
                display.usd(each.forecast_usd),
                each.verdict,
            )
            for each in ranked[:_ROWS_SHOWN]
        ]
        layout.text_table(("Project", "Spent", "Planned", "Remaining", "Forecast", "Outlook"), rows)
        if len(ranked) > _ROWS_SHOWN:
            layout.note(f"The other {len(ranked) - _ROWS_SHOWN:,} projects are in the Project list above.")


def shares(view: View) -> None:
    by = st.segmented_control(
        "Spend by",
        ["project", "user", "outcome"],
        default="outcome",
        required=True,
        format_func=str.capitalize,
        key="budget.by",
    )
    run = state.sheet().run
    found = breakdown(view.ledger, by, view.report.month, view.project, run.grid, run.pue)
    if not found:
        layout.say("Nothing is spent in this month.")
        return
    layout.chart(charts.shares(found, by))
    rows = [
        (each.name, display.usd_exact(float(each.cost_usd)), display.count(each.gpu_hours), each.carbon)
        for each in found[:_ROWS_SHOWN]
    ]
    layout.text_table((by.capitalize(), "Cost", "GPU-hours", "Carbon"), rows)
    layout.note(
        "Carbon is GPU-hours × the card's rated watts × PUE × grid intensity, with the region and PUE of Estimate's "
        "Carbon tab. Hours on an unknown GPU type are left out of it."
    )
