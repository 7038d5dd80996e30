"""The live view of the Sweep page: sweeps against the month's budget."""

from functools import partial

from costcore.base import display
from costcore.planning.generation import resize_sweeps
from costcore.planning.sweep import SweepMonth, price_sweep
from flopsheet.advice.generation import describe_resized
from flopsheet.advice.sweep import describe_month, format_amounts
from flopsheet.advice.unpriced import estimate_for_sweeps
from flopsheet.state.app_state import AppState
from pages.sweep.charts import spend_by_day_chart
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric


def sweep_view(app_state: AppState) -> LiveView[SweepMonth]:
    """Return the view of the month's sweeps."""
    run = estimate_for_sweeps(app_state.sweeps, app_state.run)
    month = SweepMonth(
        tuple(price_sweep(sweep, run) for sweep in app_state.sweeps), app_state.budget, app_state.spent
    )
    budget, spent, cost, remainder = format_amounts(month)
    runs = f"{month.runs:,}"
    if month.runs >= 1e7:
        runs = display.count(month.runs)
    answer, remainder_label = describe_month(month), "Left"
    if not month.fits:
        answer += f" The money runs out on day {month.runs_out_on}."
        remainder_label = "Over"
    metrics = [
        Metric("Runs", runs, display.billed_hours(month.gpu_hours, month.machine_hours)),
        Metric("Cost", cost, display.plural(sum(sweep.repeats for sweep in app_state.sweeps), "sweep")),
        Metric("Share of the budget", display.percent(month.budget_share), f"Of {budget}"),
        Metric(remainder_label, remainder, f"After {spent} already spent"),
    ]
    resized = resize_sweeps(month, run)
    note = describe_resized(month, resized) if resized else ""
    return LiveView(month, answer, metrics, partial(spend_by_day_chart, month, resized), note)
