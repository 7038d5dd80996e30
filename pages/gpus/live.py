"""The live views of the GPUs page: time against cost, the cheapest setup, and the layout."""

from functools import partial

from costcore import Estimate, InputError, estimate
from costcore.base.display import chance, duration, gib, number, percent, plural, rate, usd
from costcore.base.origin import TYPED
from costcore.estimator.describe import layout_name, layout_origin
from costcore.planning.cheapest import cheapest_setups
from costcore.planning.generation import generation_wait
from costcore.planning.setups import Setup, Setups
from costcore.planning.tradeoff import Tradeoff, tradeoff
from flopsheet.advice.generation import describe_wait
from flopsheet.advice.planning import describe_left_out, describe_setups
from flopsheet.state.app_state import AppState
from pages.gpus.charts import format_day_price, frontier_chart, tradeoff_chart
from pages.shared.memory_chart import memory_chart
from pages.shared.share_bar import Part, share_bar_html
from pages.ui.charts import BLUE, GRAY, ORANGE, PURPLE, RED, TEAL, faint
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric

STEP_TIME_SLOT = "step-time"
# A part below this share of a step is shown as zero.
_NEGLIGIBLE = 0.001
_STEP_PARTS = {
    "generation": (faint(BLUE, 0.45), "Sampling responses, and handing over the new weights."),
    "arithmetic": (BLUE, "Matrix products, including those that recomputation repeats."),
    "memory traffic": (TEAL, "Reading and writing activations and weights between the products."),
    "kernel launches": (GRAY, "The GPU waits for the host when micro-batches are small."),
    "pipeline idle": (PURPLE, "Stages wait while the pipeline fills and drains, and for the slowest stage."),
    "communication": (ORANGE, "Transfers that computation does not hide, and waiting for the slowest GPU."),
    "optimizer": (RED, "Updating the weights."),
}


def tradeoff_view(app_state: AppState) -> LiveView[Tradeoff]:
    """Return the view of time against cost as the run's GPU count grows."""
    textbook = app_state.textbook_curve and app_state.run.speedups is not None
    result, search = estimate(app_state.run), app_state.search
    trade, wait = tradeoff(result, search.deadline, search.confidence, textbook), generation_wait(result)
    answer = _describe_tradeoff(trade)
    if textbook:
        answer = f"Without overheads, {answer}"
    chart = partial(tradeoff_chart, trade, wait, _caption(trade, textbook))
    return LiveView(trade, answer, _tradeoff_metrics(trade, textbook), chart, describe_wait(result, wait))


def _describe_tradeoff(trade: Tradeoff) -> str:
    fastest, on_time, card = trade.fastest, trade.on_time, trade.result.run.card
    deadline = f"{duration(trade.deadline_hours)} with {percent(trade.confidence)} confidence"
    point = trade.current
    takes, costs = ("takes", "costs") if point.gpus == 1 else ("take", "cost")
    current = (
        f"{trade.result.hardware} {takes} {duration(point.wall_hours)} and {costs} {usd(point.cost_usd)}."
    )
    if not trade.can_fit:
        subject = "With the layout that you set, the run" if trade.result.run.states_layout else "The run"
        return f"{current} {subject} does not fit in memory on any count of this GPU, so none is recommended."
    if on_time is None:
        counts = "No count"
        if card.largest_cluster == card.node_size:
            counts = f"This GPU is rented one machine at a time, and no count up to {card.node_size}"
        answer = f"{current} {counts} finishes in {deadline}"
        if fastest is None:
            return f"{answer}, since none can run it."
        return f"{answer}: the fastest likely takes {duration(fastest.wall_hours)}, on {plural(fastest.gpus, 'GPU')}."
    return f"{current} The cheapest count that finishes in {deadline} is {on_time.gpus:,}, for {usd(on_time.cost_usd)}."


def _caption(trade: Tradeoff, textbook: bool) -> str:
    result, basis = trade.result, "Likely values: half of such runs take longer."
    if textbook:
        basis = "Textbook values, from your speedups."
    caption = (
        f"Each point is a GPU count. {basis} On {plural(result.gpus, 'GPU')}, the chance of finishing in "
        f"{duration(trade.deadline_hours)} is {chance(trade.current.chance_on_time)}."
    )
    if trade.cheapest.gpus > trade.curve[0].gpus and not result.run.speedups:
        caption += " The fewest GPUs are not the cheapest, since they give up speed to fit in memory."
    if result.run.stated_speed:
        caption += f" Your speed is taken as measured on {plural(float(result.resolved.pinned_gpus), 'GPU')}."
    return caption


def _tradeoff_metrics(trade: Tradeoff, textbook: bool) -> list[Metric]:
    next_step, useful = "At the largest count", "no limit found"
    if trade.next_point:
        next_step = f"Going to {trade.next_point.gpus:,} GPUs"
    if trade.last_useful:
        useful = plural(trade.last_useful.gpus, "GPU")
    cheapest_count, detail = "none", f"Within {duration(trade.deadline_hours)}"
    if trade.on_time:
        cheapest_count = plural(trade.on_time.gpus, "GPU")
        detail = f"{'With overheads' if textbook else detail}: {chance(trade.on_time.chance_on_time)} chance"
    elif not trade.can_fit:
        detail = "No count fits in memory"
    return [
        Metric(
            "Efficiency",
            percent(trade.current.efficiency),
            f"Relative to {plural(trade.cheapest.gpus, 'GPU')}",
            "The cost on the cheapest count, divided by the cost on this count.",
        ),
        Metric("A day saved costs", format_day_price(trade.next_day_usd), next_step),
        Metric("Cheapest on time", cheapest_count, detail),
        Metric("Largest useful count", useful, "Efficiency of at least 50%"),
    ]


def cheapest_view(app_state: AppState) -> LiveView[Setups]:
    """Return the view of the cheapest GPU type, count and capacity for the deadline."""
    setups = cheapest_setups(app_state.run, app_state.search)
    metrics, note, wait = [], "", None
    if setups.setups and setups.setups[0] is not setups.best:
        note = describe_left_out(setups, setups.setups[0])
    if setups.best:
        metrics = _setup_metrics(setups, setups.best)
    if setups.best and app_state.run.kind.generates:
        result = estimate(setups.best.run)
        wait = generation_wait(result)
        note = f"{describe_wait(result, wait)} {note}".strip()
    return LiveView(setups, describe_setups(setups), metrics, partial(frontier_chart, setups, wait), note)


def _setup_metrics(setups: Setups, best: Setup) -> list[Metric]:
    other, alternative = setups.alternative, ("none", "")
    if other:
        alternative = (usd(other.cost_usd), f"{other.gpus:,} × {other.gpu_name}")
    return [
        Metric("Likely cost", usd(best.cost_usd), f"At {rate(best.usd_per_gpu_hour)}"),
        Metric("Wall time", duration(best.wall_hours), f"On {plural(best.gpus, 'GPU')}"),
        Metric(
            "Chance on time",
            chance(best.on_time_probability),
            f"Target: {percent(setups.search.confidence)}",
            "From the estimate's 80% range and the variance of interruptions.",
        ),
        Metric("On demand instead" if best.capacity == "spot" else "On spot instead", *alternative),
    ]


def layout_view(app_state: AppState) -> LiveView[Estimate]:
    """Return the view of the run's layout, with its memory and its step time by part."""
    result = estimate(app_state.run)
    step, card = result.step, result.run.card
    if step is None:
        raise InputError("A layout needs the model's size. Start from 'Model size'.")
    name, origin = layout_name(step.work, step.layout), layout_origin(result.resolved)
    answer = f"On {result.hardware}, the layout is {name}. {result.memory_sentence}".strip()
    waiting = percent(round(float(step.waiting_share), 3))
    metrics = [
        Metric(
            "Peak memory", gib(result.expected_memory_bytes or 0.0), f"Of {gib(card.memory_bytes)} per GPU"
        ),
        Metric("Step time", f"{number(float(step.seconds))} s", f"Modeled; {waiting} of it is waiting"),
        Metric("Likely cost", usd(result.likely.cost_usd), f"In {duration(result.likely.wall_hours)}"),
    ]
    parts = [
        Part(part, float(seconds) if seconds > _NEGLIGIBLE * step.seconds else 0.0, *_STEP_PARTS[part])
        for part, seconds in step.time_parts.items()
    ]
    extras = {STEP_TIME_SLOT: share_bar_html("Step time by part", "seconds", parts)}
    note = "You stated this layout." if origin == TYPED else f"The layout is {origin}."
    return LiveView(result, answer, metrics, partial(memory_chart, result), note, extras)
