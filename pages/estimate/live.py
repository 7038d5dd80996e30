"""What a run will cost."""

from functools import partial

from costcore import Estimate, estimate
from costcore.base import display
from costcore.estimator.steps import Key
from costcore.planning import odds
from flopsheet.advice.bends import Bends
from flopsheet.advice.breakdown import phase_shares
from flopsheet.advice.by_size import BySize
from flopsheet.state.app_state import AppState
from pages.estimate.by_size_chart import cost_by_size
from pages.estimate.phase_bar import PHASES, phase_bar
from pages.shared.cost_curves import cost_curves
from pages.shared.run_figures import time_and_work
from pages.ui.live_view import Draw, LiveView
from pages.ui.markup import Figure


def cost(app_state: AppState) -> LiveView[Estimate]:
    result, deadline = estimate(app_state.run), app_state.search.deadline
    likely = Figure(
        "Likely cost",
        display.usd(result.likely.cost_usd),
        f"Textbook: {display.usd(result.textbook.cost_usd)}",
        "The textbook figure is the FLOPs at the stated speed. "
        "The likely bill adds attention, communication, restarts and downtime.",
    )
    shown = {Key.PRICE.id: f"{display.usd(result.usd_per_gpu_hour)} per GPU-hour"}
    origins = "; ".join(
        f"{step.name}: {shown.get(step.key, step.result)} ({step.origin.brief})"
        for step in result.sourced_inputs
        if step.origin
    )
    on_time = display.chance(odds.chance_on_time(result.run, deadline))
    return LiveView(
        result,
        result.sentence,
        [likely, *time_and_work(result)],
        _curve(result, app_state.cost_axes == "Log"),
        f"{origins}. The chance of finishing in {display.duration(deadline)} is {on_time}.",
        {PHASES: phase_bar(phases)} if (phases := phase_shares(result)) else {},
    )


def _curve(result: Estimate, log: bool) -> Draw:
    """Only pretraining's data grows with its model, and timed steps cannot."""
    run = result.run
    if run.total_tokens and not run.gpu_hours and (run.seconds_per_step or not run.kind.is_pretraining):
        return partial(cost_by_size, BySize(result), log)
    return partial(cost_curves, Bends(result), log)
