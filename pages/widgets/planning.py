"""Putting a run or sweeps into the ledger as planned spend."""

from collections.abc import Sequence
from datetime import date

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.budget.calendar import Month
from flopsheet.budget.entries import UNASSIGNED, Entry
from pages.widgets import books, refusals, state
from pages.widgets.inputs import Form, button


def project_choice() -> None:
    project = state.sheet().project
    names = list(dict.fromkeys([*books.ledger().projects(), *filter(None, [project])]))
    choices: dict[str | None, str] = {None: "None", **{name: name for name in names}}
    form, help_ = Form(), "Its ceiling and spend come from the ledger. Type a name to start a new one."
    form.select("project", "Project", choices, typed=form.setter("project"), help=help_, width=300)


def add_plans(project: str, items: Sequence[tuple[str, float, float]]) -> None:
    """Each item is a name, its GPU-hours and its cost. Planning a name again replaces its plan."""
    refusals.require_none()
    ledger = books.ledger()
    today = ledger.today()
    before = _plans(today)
    planned_usd = ledger.plan_all(project, items, today)
    books.saved(f"{display.usd_exact(planned_usd)} is planned for {project} this month. See Budget.", today)
    kept = {entry.edit(day=today) for entry in _plans(today)}
    if replaced := [entry for entry in before if entry.edit(day=today) not in kept]:
        plans = display.listing(
            [f"{quoted(entry.name)}, {display.usd_exact(entry.cost_usd)}" for entry in replaced]
        )
        state.offer_undo(f"This replaced the plan for {plans}.", lambda: _put_back(replaced))


def _plans(day: date) -> list[Entry]:
    return [stored.entry for stored in books.ledger().plans(Month.of(day))]


def _put_back(plans: list[Entry]) -> None:
    for entry in plans:
        books.ledger().plan(entry)
    state.accept_replacement()
    books.saved("The earlier plan is back.")


def plan_button(items: Sequence[tuple[str, float, float]]) -> None:
    project = state.sheet().project or UNASSIGNED
    help_ = "Add it to this month's planned spend, in the project chosen on the Sweep page."
    button("Add to plan", "plan", lambda: add_plans(project, items), icon=":material/event:", help=help_)
