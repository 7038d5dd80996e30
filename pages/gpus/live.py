"""The live views of the GPUs page: time against cost, and the cheapest plan."""

from functools import partial

from costcore import estimate
from costcore.base.display import chance, duration, percent, plural, rate, rounded, usd
from costcore.planning.cheapest import cheapest_plans
from costcore.planning.generation import generation_wait
from costcore.planning.plans import Plan, Plans
from costcore.planning.tradeoff import Tradeoff, tradeoff
from flopsheet.advice.generation import describe_wait
from flopsheet.advice.planning import describe_cheaper_plan, describe_plans
from flopsheet.state.app_state import AppState
from pages.gpus.charts import format_day_price, frontier_chart, tradeoff_chart
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric


def tradeoff_view(app_state: AppState) -> LiveView[Tradeoff]:
    """Return the view of time against cost as the run's GPU count grows."""
    textbook = app_state.textbook_curve and app_state.run.speedups is not None
    result = estimate(app_state.run)
    trade, wait = tradeoff(result, app_state.search.deadline, textbook), generation_wait(result)
    answer = _describe_tradeoff(trade)
    if textbook:
        answer = f"Without overheads, {answer}"
    chart = partial(tradeoff_chart, trade, wait, _caption(trade, textbook))
    return LiveView(trade, answer, _tradeoff_metrics(trade, textbook), chart, describe_wait(result, wait))


def _describe_tradeoff(trade: Tradeoff) -> str:
    deadline, fastest, on_time = duration(trade.deadline_hours), trade.fastest, trade.on_time
    point = trade.current
    current = f"{trade.result.hardware} take {duration(point.wall_hours)} and cost {usd(point.cost_usd)}."
    if not trade.can_fit:
        return f"{current} The run does not fit in memory on any count of this GPU, so none is recommended."
    if on_time is None:
        return (
            f"{current} No count finishes in {deadline}: the fastest is {duration(fastest.wall_hours)}, "
            f"on {plural(fastest.gpus, 'GPU')}."
        )
    return f"{current} The cheapest count that finishes in {deadline} is {on_time.gpus:,}, for {usd(on_time.cost_usd)}."


def _caption(trade: Tradeoff, textbook: bool) -> str:
    result, basis = trade.result, "Likely values: half of such runs take longer."
    if textbook:
        basis = "Textbook values, from your speedups."
    caption = (
        f"Each point is a GPU count. {basis} On {plural(result.gpus, 'GPU')}, the chance of finishing in "
        f"{duration(trade.deadline_hours)} is {chance(trade.chance_on_time(trade.current))}."
    )
    if result.resolved.pace and any(point.efficiency > 1.01 for point in trade.curve):
        caption += " The fewest GPUs are not the cheapest, since they recompute activations to fit."
    if result.run.stated_speed:
        caption += f" Your speed is taken as measured on {plural(float(result.resolved.pinned_gpus), 'GPU')}."
    return caption


def _tradeoff_metrics(trade: Tradeoff, textbook: bool) -> list[Metric]:
    next_step, useful = "At the largest count", "no limit found"
    if trade.next_point:
        next_step = f"Going to {trade.next_point.gpus:,} GPUs"
    if trade.last_useful:
        useful = plural(rounded(trade.last_useful.gpus), "GPU")
    cheapest_count, detail = "none", f"Within {duration(trade.deadline_hours)}"
    if trade.on_time:
        cheapest_count = plural(trade.on_time.gpus, "GPU")
        detail = f"{'With overheads' if textbook else detail}: {chance(trade.chance_on_time(trade.on_time))} chance"
    elif not trade.can_fit:
        detail = "No count fits in memory"
    return [
        Metric(
            "Efficiency",
            percent(trade.current.efficiency),
            f"Relative to {plural(trade.curve[0].gpus, 'GPU')}",
            "The cost on the fewest GPUs that fit the model, divided by the cost on this count.",
        ),
        Metric("A day saved costs", format_day_price(trade.next_day_usd), next_step),
        Metric("Cheapest on time", cheapest_count, detail),
        Metric("Largest useful count", useful, "Efficiency of at least 50%"),
    ]


def cheapest_view(app_state: AppState) -> LiveView[Plans]:
    """Return the view of the cheapest GPU type, count and capacity for the deadline."""
    plans = cheapest_plans(app_state.run, app_state.search)
    metrics, note, wait = [], describe_cheaper_plan(plans), None
    if note:
        note += " It is listed below."
    if plans.best:
        metrics = _plan_metrics(plans, plans.best)
    if plans.best and app_state.run.kind.generates:
        result = estimate(plans.best.run)
        wait = generation_wait(result)
        note = f"{describe_wait(result, wait)} {note}".strip()
    return LiveView(plans, describe_plans(plans), metrics, partial(frontier_chart, plans, wait), note)


def _plan_metrics(plans: Plans, best: Plan) -> list[Metric]:
    on_demand = (
        (usd(plan.cost_usd), f"{plan.gpus:,} × {plan.gpu_name}")
        for plan in plans.ranked
        if plan.capacity == "on_demand"
    )
    return [
        Metric("Likely cost", usd(best.cost_usd), f"At {rate(best.usd_per_gpu_hour)}"),
        Metric("Wall time", duration(best.wall_hours), f"On {plural(best.gpus, 'GPU')}"),
        Metric(
            "Chance on time",
            chance(best.on_time_probability),
            f"Target: {percent(plans.search.confidence)}",
            "From the estimate's 80% range and the variance of interruptions.",
        ),
        Metric("Cheapest on demand", *next(on_demand, ("none", ""))),
    ]
