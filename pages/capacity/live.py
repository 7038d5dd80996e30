"""Spot, reserved and owned capacity against on-demand."""

from functools import partial

from costcore import Estimate, estimate
from costcore.base import display
from costcore.planning.capacity import CapacityChoice, choose_capacity, on_demand_price
from flopsheet.advice.ownership import OwnershipChoice, Tariff, choose_ownership
from flopsheet.advice.unpriced import lent_price
from flopsheet.state.app_state import AppState
from pages.capacity import charts
from pages.ui.live_view import LiveView
from pages.ui.markup import Figure


def _result(app_state: AppState) -> Estimate:
    return estimate(lent_price(app_state.run, app_state.capacity.price))


def spot(app_state: AppState) -> LiveView[CapacityChoice]:
    choice, deadline = choose_capacity(app_state.capacity, _result(app_state)), app_state.search.deadline
    even, (every, rate_origin) = choice.break_even_interrupt_hours, choice.interruption_rate
    ends = choice.spot.finishes
    figures = [
        Figure(
            "Spot against on-demand",
            display.times(choice.cost_ratio) if ends else "never ends",
            f"{display.usd(choice.spot.cost_usd)} against {display.usd(choice.on_demand.cost_usd)}"
            if ends
            else "",
        ),
        Figure(
            "Best checkpoint interval",
            display.duration(choice.best_spot.interval) if choice.checkpoints_pay else "none needed",
            f"Then spot costs {display.usd(choice.best_spot.cost_usd)}",
            "More often wastes time saving; less often loses more work at each interruption.",
        ),
        Figure("Spot pays", f"above {display.duration(even)}", "Between interruptions")
        if even
        else Figure("Spot pays", "never", "Even with no interruptions"),
        Figure(
            f"Chance to miss {display.duration(deadline)}",
            display.chance(choice.spot.chance_to_miss(deadline)),
            f"On demand: {display.chance(choice.on_demand.chance_to_miss(deadline))}",
            f"On spot. The odds: {choice.spot.spread_basis}.",
        ),
    ]
    note = (
        f"Spot costs {display.rate(choice.spot_price)} ({choice.spot_price_origin}) against "
        f"{display.usd(choice.price)}, and is interrupted every {display.duration(every)} ({rate_origin})."
    )
    return LiveView(choice, choice.sentence, figures, partial(charts.cost_by_interval, choice), note)


def owning(app_state: AppState) -> LiveView[OwnershipChoice]:
    result = _result(app_state)
    gpus, price = app_state.capacity.gpus or result.gpus, app_state.capacity.price or on_demand_price(result)
    choice = choose_ownership(app_state.ownership, app_state.run, gpus, price)

    def pays_from(tariff: Tariff) -> Figure:
        share = tariff.break_even(choice.on_demand)
        value = f"{display.percent(share)} use" if share else "never"
        return Figure(f"{tariff.name} pays from", value, "Against on-demand")

    figures = [
        pays_from(choice.reserved),
        pays_from(choice.owned),
        Figure(
            "Idle cost a month",
            display.usd(choice.idle_usd(choice.reserved)),
            f"Reserved; owned {display.usd(choice.idle_usd(choice.owned))}",
            "An idle GPU that you hold costs what a busy one does.",
        ),
        Figure(
            "Idle carbon a month",
            display.carbon(choice.idle_co2e_kg),
            f"From {display.gpu_hours(choice.idle_gpu_hours)}",
        ),
    ]
    note = (
        f"For {gpus:,} × {result.job.card.name} at {display.rate(price)} on demand. "
        "Reserved and purchase prices are assumptions until you give yours."
    )
    return LiveView(choice, choice.sentence, figures, partial(charts.rate_by_use, choice), note)
