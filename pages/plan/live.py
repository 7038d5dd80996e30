"""The live view of the Plan page: a project's total, and its spending by month."""

from datetime import date
from functools import partial

from costcore.base import display
from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.advice.plan import Unit, describe_schedule, describe_total, times_main_run
from flopsheet.advice.sweep import describe_payoff, format_range
from flopsheet.requests.pricing import PricedRequest, price_request
from flopsheet.state.app_state import AppState
from pages.shared.spending_chart import Spending, spending_chart
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric


def plan_view(app_state: AppState) -> LiveView[PricedRequest]:
    """Return the view of the plan."""
    priced, today = price_request(app_state.plan), date.today()
    unit, timeline = Unit.of(priced), priced.timeline(today)
    total, ratio = unit.total(priced), times_main_run(priced)
    against_main_run = Metric("Times the main run", "none", "No stage is one large run")
    if ratio and priced.main_run:
        help_ = "The total over the largest single run."
        against_main_run = Metric(
            "Times the main run", display.times(ratio), priced.main_run[0].name[:40], help_
        )
    metrics = [
        Metric(
            "Likely cost" if unit.amount == "cost_usd" else unit.name[0].upper() + unit.name[1:],
            unit.bare(total.likely),
            format_range(total, unit.bare) or "From the amounts given",
        ),
        _other_unit_metric(priced, unit),
        against_main_run,
        Metric(
            "Takes",
            display.duration(timeline.wall_hours),
            f"Until {display.day(timeline.last_day)}" if timeline.last_day else "",
        ),
    ]
    spending = Spending(
        timeline,
        [stage.name for stage in priced.stages],
        priced.by_stage(unit.amount) / unit.size,
        total,
        unit.name,
        unit.bare,
        unit.limit(priced),
        budget_name="Budget" if unit.amount == "cost_usd" else "Allocation",
    )
    note = f"{describe_schedule(priced, today)} {describe_payoff(priced.plan, priced.cost_usd)}".strip()
    is_example = app_state.request is None or app_state.request.invented
    answer = (EXAMPLE_PREFIX if is_example else "") + describe_total(priced)
    return LiveView(priced, answer, metrics, partial(spending_chart, "plan", spending), note)


def _other_unit_metric(priced: PricedRequest, unit: Unit) -> Metric:
    """Return the total in the unit that the headline does not use."""
    if not priced.gpu_hours:
        return Metric("Machine-hours", display.count(priced.machine_hours), "No GPU-hours")
    node_hours = (
        f"{display.count(priced.node_hours)} node-hours of {display.plural(priced.gpus_per_node, 'GPU')}"
    )
    if unit.name != "GPU-hours":
        return Metric("GPU-hours", display.count(priced.gpu_hours), node_hours)
    if priced.has_price:
        return Metric("Likely cost", display.usd(priced.cost_usd), format_range(priced.cost_range))
    return Metric("Node-hours", display.count(priced.node_hours), f"{priced.gpus_per_node} GPUs to a node")
