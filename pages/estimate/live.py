"""The Estimate page's live view: the part that is redrawn while a slider is dragged."""

from functools import partial

from costcore import Estimate, estimate
from costcore.base import display
from costcore.estimator.steps import Key
from costcore.estimator.workloads import Phase
from costcore.planning import odds
from costcore.planning.cost_scaling import CostScaling
from flopsheet.state.app_state import AppState
from pages.estimate.by_size_chart import cost_by_size_chart
from pages.shared.cost_curves import cost_curves
from pages.shared.run_metrics import time_and_compute_metrics
from pages.shared.share_bar import Part, share_bar_html
from pages.ui.charts import BLUE, ORANGE, PURPLE, TEAL
from pages.ui.live_view import ChartBuilder, LiveView
from pages.ui.markup import Metric

PHASES_SLOT = "phases"
_PHASES = {
    Phase.GENERATE: (ORANGE, "Sampling responses, and waiting for the longest."),
    Phase.SCORE: (TEAL, "Forward passes without training, such as the reference model's."),
    Phase.TEACHER: (PURPLE, "The teacher's forward pass."),
    Phase.TRAIN: (BLUE, "The forward pass, the backward pass and the optimizer step."),
}


def cost(app_state: AppState) -> LiveView[Estimate]:
    """Return the run's cost as a sentence, metrics, a chart and a bar of its phases."""
    result, deadline = estimate(app_state.run), app_state.search.deadline
    likely = Metric(
        "Likely cost",
        display.usd(result.likely.cost_usd),
        f"Textbook: {display.usd(result.textbook.cost_usd)}",
        "The textbook cost is the FLOPs at the given speed and price. "
        "The likely cost adds attention, restarts, downtime, and any communication that the speed leaves out.",
    )
    price_text = {Key.PRICE.id: f"{display.usd(result.usd_per_gpu_hour)} per {result.run.card.billed_unit}"}
    origins = "; ".join(
        f"{step.name}: {price_text.get(step.key, step.result)} ({step.origin.brief})"
        for step in result.sourced_inputs
        if step.origin
    )
    on_time = display.chance(odds.chance_on_time(result, deadline))
    extras = {}
    if len(result.phases) > 1:
        parts = [Part(phase.name, phase.gpu_hours, *_PHASES[Phase(phase.name)]) for phase in result.phases]
        extras[PHASES_SLOT] = share_bar_html("GPU-hours by phase", "GPU-hours", parts)
    return LiveView(
        result,
        result.sentence,
        [likely, *time_and_compute_metrics(result)],
        _choose_chart(result, app_state.cost_axes == "Log"),
        f"{origins}. The chance of finishing in {display.duration(deadline)} is {on_time}.",
        extras,
    )


def _choose_chart(result: Estimate, log: bool) -> ChartBuilder:
    """Return the chart builder. Only untimed pretraining also gets a curve on which data grows with the model."""
    run = result.run
    can_vary_size = result.resolved.shape and run.total_tokens and not run.hours_are_known
    if can_vary_size and (run.seconds_per_step or not run.kind.is_pretraining):
        return partial(cost_by_size_chart, result, log)
    return partial(cost_curves, CostScaling(result), log)
