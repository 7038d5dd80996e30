"""Sweeps against the month's budget."""

from functools import partial

from costcore.base import display
from costcore.planning.sweep import SweepMonth, price_sweep
from flopsheet.advice.generation import resized
from flopsheet.advice.unpriced import estimate_for
from flopsheet.state.app_state import AppState
from pages.sweep.charts import month_filling
from pages.ui.live_view import LiveView
from pages.ui.markup import Figure


def sweeps(app_state: AppState) -> LiveView[SweepMonth]:
    run = estimate_for(app_state.sweeps, app_state.run)
    month = SweepMonth(
        tuple(price_sweep(sweep, run) for sweep in app_state.sweeps), app_state.budget, app_state.spent
    )
    budget, spent, cost, rest = month.amounts_shown
    runs = display.count(month.runs) if month.runs >= 1e7 else f"{month.runs:,}"
    figures = [
        Figure("Runs", runs, display.gpu_hours(month.gpu_hours)),
        Figure("Cost", cost, display.plural(sum(each.sweep.repeats for each in month.sweeps), "sweep")),
        Figure("Share of the budget", display.percent(month.budget_share), f"Of {budget}"),
        Figure("Left" if month.fits else "Over", rest, f"After {spent} already spent"),
    ]
    ending = f" The money runs out on day {month.runs_out_on}." if month.runs_out_on else ""
    other = resized(month, run)
    chart = partial(month_filling, month, other=other)
    return LiveView(month, month.sentence + ending, figures, chart, other.sentence if other else "")
