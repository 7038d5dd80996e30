"""What a run will cost."""

from functools import partial

from costcore import Estimate, estimate
from costcore.base import display
from costcore.estimator.steps import Key
from costcore.planning import odds
from flopsheet.advice.bends import Bends
from flopsheet.advice.breakdown import phase_shares
from flopsheet.advice.by_size import BySize
from flopsheet.advice.unpriced import Unpriced
from flopsheet.state.app_state import Sheet
from pages.charts.bends import cost_curves
from pages.charts.by_size import cost_by_size
from pages.charts.phases import PHASES, phase_bar
from pages.scenes.scene import Draw, Scene
from pages.widgets.markup import Figure


def cost(sheet: Sheet) -> Scene[Estimate]:
    result, deadline = estimate(sheet.run), sheet.search.deadline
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
    return Scene(
        result,
        result.sentence,
        [likely, *_time_and_work(result)],
        _curve(result, sheet.cost_axes == "Log"),
        f"{origins}. The chance of finishing in {display.duration(deadline)} is {on_time}.",
        {PHASES: phase_bar(phases)} if (phases := phase_shares(result)) else {},
    )


def _curve(result: Estimate, log: bool) -> Draw:
    """Only pretraining's data grows with its model, and timed steps cannot."""
    run = result.run
    if run.total_tokens and not run.gpu_hours and (run.seconds_per_step or not run.kind.is_pretraining):
        return partial(cost_by_size, BySize(result), log)
    return partial(cost_curves, Bends(result), log)


def figures_without_price(run: Unpriced) -> list[Figure]:
    return [Figure("Likely cost", "needs a price", "Type one beside Price"), *_time_and_work(run.at_a_dollar)]


def _utilisation(result: Estimate) -> str:
    if result.mfu is not None:
        return f"At an MFU of {display.percent(result.mfu)}"
    return "Needs the model's size" if result.flops is None else "On steps of an assumed size"


def _time_and_work(result: Estimate) -> list[Figure]:
    likely, textbook = result.likely, result.textbook
    return [
        Figure(
            "Wall time",
            display.duration(likely.wall_hours),
            f"Textbook: {display.duration(textbook.wall_hours)}",
            "Time on the clock, from start to finish.",
        ),
        Figure(
            "GPU-hours",
            display.count(likely.gpu_hours),
            f"Textbook: {display.count(textbook.gpu_hours)}",
            "GPUs × wall hours: what you are billed for.",
        ),
        Figure(
            "FLOPs",
            "unknown" if result.flops is None else display.scientific(result.flops),
            _utilisation(result),
            "Floating-point operations: 6 × active parameters × tokens, or 4 × with frozen weights"
            + (f"; and {result.run.kind.why}." if result.run.kind.why else "."),
        ),
    ]
