"""The Budget page's charts of one month."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import streamlit as st

from costcore.base import display
from costcore.base.example_data import INVENTED
from flopsheet.ledger.balances import Allocation, Balance
from flopsheet.ledger.breakdown import breakdown
from flopsheet.ledger.entries import scope_name
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.month import MonthReport, Standing
from flopsheet.state.budget_view import BudgetView
from pages.budget import charts
from pages.ui import layout, screen, session

_ROWS_SHOWN = 25


@dataclass(frozen=True)
class View:
    ledger: Ledger
    report: MonthReport
    standing: Standing
    project: str | None
    is_example: bool
    balances: Sequence[Balance] = ()  # of every allocation that holds in the month, or later
    balance: Balance | None = None  # the one in view, in place of the month

    @classmethod
    def of(
        cls,
        ledger: Ledger,
        report: MonthReport,
        balances: list[Balance],
        chosen: BudgetView,
        is_example: bool,
    ) -> Self:
        others = {each.allocation.key: each for each in _others(balances)}
        balance = others.get(chosen.allocation or "")
        if chosen.allocation is None and chosen.project is None and others and len(others) == len(balances):
            # With no ceiling in dollars the month has no answer, so the page opens on what does.
            balance = max(others.values(), key=lambda each: each.is_at_risk)
        wanted = balance.allocation.project if balance else chosen.project
        project = wanted if wanted in report.projects else None
        standing = report.projects[project] if project else report.overall
        return cls(ledger, report, standing, project, is_example, balances, balance)

    @property
    def mark(self) -> str:
        return INVENTED if self.is_example else ""

    @property
    def others(self) -> list[Balance]:
        return _others(self.balances)


def _others(balances: Sequence[Balance]) -> list[Balance]:
    """Those that a month's dollars do not show."""
    return [each for each in balances if each.allocation.name or each.allocation.unit is not FundUnit.USD]


def burn_up(view: View) -> None:
    if view.balance:
        layout.chart(charts.drawdown(view.balance).marked(view.mark))
    elif not view.report.projects:
        layout.text(
            "Nothing is recorded for this month. Set an allocation, import a file or add an entry, in the tabs above."
        )
    else:
        # Over all projects, the one that the answer names is the one to look at.
        is_named = (
            view.report.over
            and not view.project
            and not (view.report.lab_ceiling_usd and view.standing.breaks_on)
        )
        layout.chart(charts.burn_up(view.report.over[0] if is_named else view.standing).marked(view.mark))
    if view.balance or view.project is None:
        _overview(view)


def _overview(view: View) -> None:
    """Every allocation, and the projects that have spend and no ceiling. Those at risk come first."""
    rows = [
        (
            *(scope_name(each.allocation.project), _amount_of(each.allocation)),
            *map(each.allocation.unit.bare, (each.spent, each.reserved, each.approved, each.free)),
            each.outlook,
        )
        for each in sorted(view.balances, key=lambda each: not each.is_at_risk)
    ]
    rows += [
        (
            *(each.name, f"No ceiling in {each.month.name}"),
            *map(display.usd_exact, (each.spent_usd, each.reserved_usd, each.planned_usd)),
            *("", "" if each.has_ended else f"heading for {display.usd(each.forecast_usd)}"),
        )
        for each in sorted(view.report.projects.values(), key=lambda each: -each.spent_usd)
        if each.ceiling_usd is None
    ]
    if rows:
        header: tuple[str, ...] = ("For", "Allocation", "Spent", "Reserved", "Approved", "Free", "Outlook")
        if screen.is_phone():
            header = ("Allocation", "Free", "Outlook")
            rows = [(f"{whose}: {what}", free, outlook) for whose, what, *_, free, outlook in rows]
        layout.text_table(header, rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        layout.caption(f"The other {len(rows) - _ROWS_SHOWN:,} are in the list above.")


def _amount_of(allocation: Allocation) -> str:
    amount = allocation.unit.show(allocation.amount)
    return f"{allocation.name}: {amount}" if allocation.name else f"{amount} a month"


def shares(view: View) -> None:
    by = st.segmented_control(
        "Spend by",
        ["project", "user", "outcome"],
        default="outcome",
        required=True,
        format_func=str.capitalize,
        key="budget.by",
    )
    run = session.app_state().run
    found = breakdown(view.ledger, by, view.report.month, view.project, run.grid, run.pue)
    if not found:
        layout.text("Nothing is spent in this month.")
        return
    for waste in breakdown(view.ledger, "waste", view.report.month, view.project, run.grid, run.pue):
        layout.text(
            f"Jobs that failed, were cancelled or timed out cost {display.usd_exact(float(waste.cost_usd))}: "
            f"{display.gpu_hours(waste.gpu_hours)}; carbon {waste.carbon}."
        )
    layout.chart(charts.shares(found, by).marked(view.mark))
    rows = [
        (each.name, display.usd_exact(float(each.cost_usd)), display.count(each.gpu_hours), each.carbon)
        for each in found[:_ROWS_SHOWN]
    ]
    layout.text_table((by.capitalize(), "Cost", "GPU-hours", "Carbon"), rows)
    layout.caption(
        "Carbon is GPU-hours × the card's rated watts × PUE × grid intensity, with the region and PUE of Estimate's "
        "Carbon tab. Hours on an unknown GPU type are left out of it."
    )
