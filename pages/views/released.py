"""Page helpers that a release had and no page uses now. `flopsheet/old_names.py` leads here."""

from collections.abc import Callable, Collection, Sequence

import streamlit as st

from costcore import Estimate
from costcore.base import display
from flopsheet.advice.bends import Bends
from flopsheet.advice.sizes import Neighbours
from flopsheet.budget.entries import UNASSIGNED, Entry
from flopsheet.budget.month import MonthReport, this_month
from flopsheet.planning.scale_up import Forecast
from flopsheet.planning.sweep import SweepMonth
from flopsheet.requests.request import Request
from flopsheet.requests.verdict import Review
from flopsheet.workspace import examples
from pages.charts.bends import cost_curves
from pages.charts.live import LiveChart
from pages.charts.scale_up import power_law
from pages.charts.sweep import month_filling
from pages.views.review.verdict import open_request, reviewed
from pages.views.scale_up.bending import handle
from pages.widgets import actions, books, layout, state
from pages.widgets.inputs import ExampleForm, button

REQUEST = ExampleForm(examples.REQUEST, "request")


def exponent_plot(forecast: Forecast, on_release: Callable[[float], object]) -> None:
    drawn = power_law(forecast)
    with st.container(key="handled"):
        handle(forecast, drawn)
        layout.plot(drawn)
    actions.listen("scale_up.k", lambda text: on_release(float(text)))


def cost_by_size(result: Estimate, around: Neighbours) -> LiveChart:
    return cost_curves(Bends(result), log=True)


def month_cells(month: SweepMonth, open_sweep: int) -> LiveChart:
    return month_filling(month)


def month_so_far(without_plans: Collection[tuple[str, str]] = ()) -> MonthReport:
    return this_month(books.ledger(), without_plans)


def left_by_project(request: Request) -> dict[str, float]:
    return month_so_far([(request.project or UNASSIGNED, request.purpose)]).remaining_by_project


def current() -> Review:
    return reviewed(open_request())


def add_plans(project: str, items: Sequence[tuple[str, float, float]]) -> None:
    """Each item is a name, its GPU-hours and its cost. Planning a name again replaces its plan."""
    ledger, names = books.ledger(), [name for name, _, _ in items]
    with ledger.writing():
        for place, (name, hours, cost) in enumerate(items):
            name = f"{name} ({place + 1})" if name in names[:place] else name
            ledger.plan(
                Entry.build(
                    project=project, day=ledger.today(), name=name, gpu_hours=hours, cost_usd=round(cost, 2)
                )
            )
    books.saved(f"{display.usd(sum(cost for _, _, cost in items))} is planned for {project}.", ledger.today())


def plan_button(items: Sequence[tuple[str, float, float]]) -> None:
    button("Add to plan", "plan", lambda: add_plans(state.sheet().project or UNASSIGNED, items))
