"""The cheapest GPU type, count and capacity for the deadline."""

from functools import partial

from costcore import estimate
from costcore.base import display
from costcore.planning.cheapest import cheapest_plans
from costcore.planning.plans import Plan, Plans
from flopsheet.advice.generation import about_waiting, waiting_of
from flopsheet.state.app_state import AppState
from pages.gpus.charts import frontier
from pages.ui.live_view import LiveView
from pages.ui.markup import Figure


def cheapest(app_state: AppState) -> LiveView[Plans]:
    found = cheapest_plans(app_state.run, app_state.search)
    figures = _figures(found, found.lead) if found.lead else []
    notes, waiting = [found.cheaper_elsewhere and f"{found.cheaper_elsewhere} It is listed below."], None
    if found.lead and app_state.run.kind.generates:
        lead = estimate(found.lead.run)
        waiting = waiting_of(lead)
        notes.insert(0, about_waiting(lead, waiting))
    chart = partial(frontier, found, waiting=waiting)
    return LiveView(found, found.sentence, figures, chart, " ".join(filter(None, notes)))


def _figures(found: Plans, best: Plan) -> list[Figure]:
    sure = next((plan for plan in found.in_order_shown if plan.capacity == "on_demand"), None)
    return [
        Figure("Likely cost", display.usd(best.cost_usd), f"At {display.rate(best.usd_per_gpu_hour)}"),
        Figure("Wall time", display.duration(best.wall_hours), f"On {display.plural(best.gpus, 'GPU')}"),
        Figure(
            "Chance on time",
            display.chance(best.on_time_probability),
            f"You asked for {display.percent(found.search.confidence)}",
            "From the estimate's 80% range and the luck of interruptions.",
        ),
        Figure(
            "Cheapest on demand",
            display.usd(sure.cost_usd) if sure else "none",
            f"{sure.gpus:,} × {sure.gpu_name}" if sure else "",
        ),
    ]
