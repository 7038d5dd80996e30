"""The Budget page's answer, its metrics, and its tabs on the burn-up and on where the money went."""

import streamlit as st

from costcore.base import display
from flopsheet.ledger.balances import DEFINITIONS, TABLE_HEADER, Allocation
from flopsheet.ledger.breakdown import breakdown
from flopsheet.ledger.money import FundUnit
from pages.budget import charts
from pages.budget.view import View
from pages.ui import browser, layout, session
from pages.ui.inputs import select
from pages.ui.layout import Metric

_MAX_ROWS = 25


def show_selector(view: View) -> None:
    """Show the list of projects and other allocations."""
    names: dict[str | Allocation | None, str] = {None: "All projects"}
    names |= {name: name for name in view.projects}
    names |= {balance.allocation: balance.allocation.heading for balance in view.others.values()}

    def choose(choice: str | Allocation | None) -> None:
        """Store the selection. An empty key means "no allocation", where the page would open on one."""
        if isinstance(choice, Allocation):
            session.change("budget_view", project=None, allocation=choice.key)
        else:
            session.change("budget_view", project=choice, allocation="" if view.others else None)

    selected = view.balance.allocation if view.shows_other else view.project
    select("Project or allocation", "budget.project", names, selected, choose, width=300)


def show_headline(view: View) -> None:
    """Show the answer, and what is spent, reserved, approved and free."""
    layout.answer(view.example_mark + _answer(view))
    balance, unit = view.balance, view.balance.allocation.unit
    suffix = "" if unit is FundUnit.USD else ", GPU-hours"
    amounts = {
        "Spent": (balance.spent, f"Since {balance.allocation.first}"),
        "Reserved": (balance.reserved, "Launched, and not yet spent"),
        "Approved": (balance.approved, f"Total forecast: {unit.about(balance.forecast)}"),
    }
    metrics = [
        Metric(name + suffix, unit.bare(amount), detail, f"{DEFINITIONS[name].capitalize()}.")
        for name, (amount, detail) in amounts.items()
    ]
    capped = [project.free for project in view.projects.values() if project.limit is not None]
    if balance.limit is not None:
        free, detail = balance.free, f"Of {unit.show(balance.limit)}"
    elif capped and not view.project:
        free, detail = sum(capped), "In projects with a ceiling"
    else:
        layout.metrics(*metrics, Metric("Free", "no ceiling", "Set one under Allocations"))
        return
    label = "Over by" if free < 0 else "Free"
    formula = "The allocation − spent − reserved − approved."
    layout.metrics(*metrics, Metric(label + suffix, unit.bare(abs(free)), detail, formula))


def _answer(view: View) -> str:
    """Describe the selected balance, unless another allocation of the selection is at risk."""
    balance, at_risk = view.balance, view.first_at_risk
    if view.shows_other or (view.project and not at_risk):
        return balance.sentence
    spent = f"{display.usd_exact(balance.spent)} was spent in {view.month.name}."
    if at_risk:
        return f"{spent} {at_risk.allocation.heading} {at_risk.outlook}."
    if view.allocations:
        return f"{spent} No allocation is exceeded, or forecast to be."
    return f"{spent} No allocation is set."


def show_burn_up(view: View) -> None:
    """Show the chart of the balance that the answer is about, and a table of all balances."""
    if view.shows_other or view.projects:
        charted = view.balance
        if not view.shows_other:
            charted = view.first_at_risk or charted
        layout.chart(charts.burn_up(charted).with_example_label(view.example_mark))
    else:
        layout.text(
            "Nothing is recorded for this month. Use the tabs above to import a file or add an entry."
        )
    if view.project and not view.shows_other:
        return
    balances = sorted(view.allocations, key=lambda balance: not balance.is_at_risk)
    uncapped = [balance for balance in view.projects.values() if balance.limit is None]
    balances += sorted(uncapped, key=lambda balance: -balance.spent)
    table = [TABLE_HEADER, *(balance.table_row for balance in balances[:_MAX_ROWS])]
    if browser.is_phone():
        table = [(f"{scope}: {amount}", free, outlook) for scope, amount, *_, free, outlook in table]
    if balances:
        layout.text_table(table[0], table[1:])
    if len(balances) > _MAX_ROWS:
        layout.caption(f"To see the other {len(balances) - _MAX_ROWS:,}, choose them in the list above.")


def show_breakdown(view: View) -> None:
    """Show the month's spend and carbon by project, user or outcome."""
    by = st.segmented_control(
        "Spend by",
        ["project", "user", "outcome"],
        default="outcome",
        required=True,
        format_func=str.capitalize,
        key="budget.by",
    )
    run = session.app_state().run
    scope = (view.month, view.project, run.grid, run.pue)
    groups = breakdown(view.ledger, by, *scope)
    if not groups:
        layout.text("Nothing was spent in this month.")
        return
    for waste in breakdown(view.ledger, "waste", *scope):
        layout.text(
            f"Jobs that failed, were canceled or timed out cost {display.usd_exact(float(waste.cost_usd))} "
            f"({display.gpu_hours(waste.gpu_hours)}; carbon: {waste.carbon})."
        )
    layout.chart(charts.spend_bars(groups, by).with_example_label(view.example_mark))
    rows = [
        (group.name, display.usd_exact(float(group.cost_usd)), display.count(group.gpu_hours), group.carbon)
        for group in groups[:_MAX_ROWS]
    ]
    layout.text_table((by.capitalize(), "Cost", "GPU-hours", "Carbon"), rows)
    layout.caption(
        "Carbon is GPU-hours × the GPU's rated watts × PUE × grid intensity, with the region and PUE from the "
        "Carbon tab of the Estimate page. It leaves out hours on GPUs of unknown type."
    )
