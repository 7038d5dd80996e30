"""The live view of the Sweep page: sweeps against the month's budget."""

from functools import partial

import numpy as np

from costcore.base import display
from costcore.planning.generation import resize_sweeps
from costcore.planning.sweep import price_sweep
from costcore.planning.sweep_month import SweepMonth
from flopsheet.advice.generation import describe_resized, describe_time_change
from flopsheet.advice.sweep import (
    describe_month,
    describe_payoff,
    describe_schedule,
    format_amounts,
    format_range,
)
from flopsheet.advice.unpriced import estimate_for_sweeps
from flopsheet.state.app_state import AppState
from pages.shared.spending_chart import Spending, spending_chart
from pages.ui import markup
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric

PAYOFF_SLOT = "payoff"


def sweep_view(app_state: AppState) -> LiveView[SweepMonth]:
    """Return the view of the month's sweeps."""
    run = estimate_for_sweeps(app_state.sweeps, app_state.run)
    month = SweepMonth(
        tuple(price_sweep(sweep, run) for sweep in app_state.sweeps), app_state.budget, app_state.spent
    )
    note, resized, alternative = describe_schedule(month), resize_sweeps(month, run), None
    if resized:
        note += f" {describe_resized(month, resized)}"
        gpus, cost = display.plural(resized.wait.alternative.gpus, "GPU"), display.usd(resized.month.cost_usd)
        label = f"{gpus} a run: {cost}, {describe_time_change(resized.wait)}"
        alternative = (label, resized.month.timeline, resized.month.costs_usd)
    spending = Spending(
        month.timeline,
        [sweep.name for sweep in app_state.sweeps],
        np.array(month.costs_usd),
        month.cost_range,
        "USD",
        display.usd,
        month.budget_usd,
        month.spent_usd,
        alternative,
    )
    payoff = (
        describe_payoff(app_state.payoff, month.cost_usd) or "Enter a payoff to see whether it is worth it."
    )
    chart = partial(spending_chart, "sweeps", spending, by_day=True)
    return LiveView(
        month, describe_month(month), _metrics(month), chart, note, {PAYOFF_SLOT: markup.note(payoff)}
    )


def _metrics(month: SweepMonth) -> list[Metric]:
    budget, spent, cost, remainder = format_amounts(month)
    runs = f"{month.runs:,}" if month.runs < 1e7 else display.count(month.runs)
    against_budget = Metric("Left" if month.fits else "Over", remainder, f"Of {budget}, after {spent} spent")
    if month.cost_range.is_uncertain:
        against_budget = Metric(
            "Chance over budget",
            display.chance(month.over_budget_probability),
            f"Likely {remainder} {against_budget.label.lower()}",
            "That the total exceeds what is left of one month's budget.",
        )
    last_day = month.timeline.last_day
    return [
        Metric("Runs", runs, display.billed_hours(month.gpu_hours, month.machine_hours)),
        Metric("Cost", cost, format_range(month.cost_range) or "From the hours given"),
        against_budget,
        Metric(
            "Takes",
            display.duration(month.timeline.wall_hours),
            f"Until {display.day(last_day)}" if last_day else "",
            "If it starts today.",
        ),
    ]
