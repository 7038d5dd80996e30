"""The live views of the Capacity page: spot, reserved and owned GPUs against on-demand."""

from functools import partial

from costcore import Estimate, estimate
from costcore.base.calculation import Step
from costcore.base.display import carbon, chance, duration, gpu_hours, percent, precise, rate, times, usd
from costcore.planning.capacity import CapacityChoice, choose_capacity, on_demand_quote
from costcore.planning.ownership import ASSUMED_RESERVED_SHARE, OwnershipChoice, Tariff, choose_ownership
from flopsheet.advice.capacity import describe_choice, describe_spread
from flopsheet.advice.unpriced import with_fallback_price
from flopsheet.state.app_state import AppState
from pages.capacity import charts
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric


def _estimate(app_state: AppState) -> Estimate:
    return estimate(with_fallback_price(app_state.run, app_state.capacity.price))


def spot_view(app_state: AppState) -> LiveView[CapacityChoice]:
    """Return the view of spot against on-demand."""
    choice, deadline = choose_capacity(app_state.capacity, _estimate(app_state)), app_state.search.deadline
    on_spot, on_demand, best = choice.spot, choice.on_demand, choice.best_spot
    ratio, costs = "never finishes", ""
    if on_spot.finishes:
        ratio, costs = times(choice.cost_ratio), f"{usd(on_spot.cost_usd)} against {usd(on_demand.cost_usd)}"
    break_even = "never", "Even with no interruptions"
    if choice.break_even_interrupt_hours:
        break_even = f"above {duration(choice.break_even_interrupt_hours)}", "Between interruptions"
    metrics = [
        Metric("Spot / on-demand cost", ratio, costs),
        Metric(
            "Best checkpoint interval",
            duration(best.interval) if best.checkpoint else "none needed",
            f"Then spot costs {usd(best.cost_usd)}",
            "A shorter interval spends more time saving. A longer one loses more work at each interruption.",
        ),
        Metric("Spot pays", *break_even),
        Metric(
            f"Chance to miss {duration(deadline)}",
            chance(1 - float(on_spot.chance_done_by(deadline))),
            f"On demand: {chance(1 - float(on_demand.chance_done_by(deadline)))}",
            f"On spot, assuming that {describe_spread(on_spot)}.",
        ),
    ]
    every, rate_origin = choice.interruption_rate
    note = (
        f"Spot costs {usd(choice.spot_quote.usd_per_gpu_hour)}/{choice.device}-hour "
        f"({choice.spot_quote.origin}) against "
        f"{usd(choice.on_demand_quote.usd_per_gpu_hour)}, and is interrupted every {duration(every)} ({rate_origin})."
    )
    return LiveView(
        choice, describe_choice(choice), metrics, partial(charts.checkpoint_interval_chart, choice), note
    )


def ownership_view(app_state: AppState) -> LiveView[OwnershipChoice]:
    """Return the view of reserved and owned GPUs against on-demand."""
    result, job = _estimate(app_state), app_state.capacity
    gpus, price = job.gpus or result.gpus, job.price or on_demand_quote(result.run).usd_per_gpu_hour
    choice = choose_ownership(app_state.ownership, app_state.run, gpus, price)
    best, *others = sorted(choice.tariffs, key=choice.rate)
    other_rates = " and ".join(f"{usd(choice.rate(tariff))} {tariff.name.lower()}" for tariff in others)
    answer = (
        f"Used {percent(choice.inputs.share_used)} of the time, {best.name.lower()} capacity is cheapest: "
        f"{usd(choice.rate(best))} for each GPU-hour of work, against {other_rates}."
    )
    idle = choice.idle_gpu_hours
    metrics = [
        *(
            Metric(f"{tariff.name} break-even", _break_even(choice, tariff), "Versus on-demand")
            for tariff in (choice.reserved, choice.owned)
        ),
        Metric(
            "Idle cost a month",
            usd(idle * choice.reserved.always),
            f"Reserved; owned {usd(idle * choice.owned.always)}",
            "A reserved GPU costs the same whether it is idle or busy.",
        ),
        Metric("Idle carbon a month", carbon(choice.idle_co2e_kg), f"From {gpu_hours(idle)}"),
    ]
    note = (
        f"For {gpus:,} × {result.resolved.card.name} at {rate(price)} on demand. "
        "Reserved and purchase prices are assumptions until you enter yours."
    )
    return LiveView(choice, answer, metrics, partial(charts.ownership_chart, choice), note)


def _break_even(choice: OwnershipChoice, tariff: Tariff) -> str:
    share = tariff.break_even(choice.on_demand)
    if share is None:
        return "never"
    return f"{percent(share)} use"


def ownership_steps(choice: OwnershipChoice) -> list[Step]:
    """Return the calculation of the three rates, their break-even points and the idle time."""
    inputs = choice.inputs
    on_demand, reserved, owned = (
        f"${precise(choice.rate(tariff))} per GPU-hour" for tariff in choice.tariffs
    )
    share, idle, fixed = (
        precise(inputs.share_used),
        precise(choice.idle_gpu_hours),
        precise(choice.owned.always),
    )
    reserved_source, purchase_source = "your price", "your purchase price"
    if not inputs.reserved_price:
        reserved_source = f"assumed: {percent(ASSUMED_RESERVED_SHARE)} of the list price"
    if not inputs.purchase_usd:
        purchase_source = "assumed: the purchase price is one year of rent at the list price"
    return [
        Step(
            "On-demand",
            on_demand,
            "list × (1 − discount)",
            f"${precise(choice.list_price)} × (1 − {precise(inputs.discount)})",
        ),
        Step(
            "Reserved",
            reserved,
            "price / share used",
            f"${precise(choice.reserved.always)} / {share}",
            reserved_source,
        ),
        Step(
            "Owned, fixed cost",
            f"${fixed} per GPU-hour",
            "(purchase / life + upkeep) / 8,760 h + idle share × kWh × electricity",
            f"(${precise(choice.purchase_usd)} / {precise(inputs.life_years)} + ${precise(inputs.upkeep_usd)}) "
            "/ 8,760 + "
            f"{precise(inputs.idle_power)} × {precise(choice.busy_hour.facility_kwh)} × ${precise(inputs.usd_per_kwh)}",
            purchase_source,
        ),
        Step(
            "Owned",
            owned,
            "fixed cost / share used + power above idle",
            f"${fixed} / {share} + ${precise(choice.owned.when_used)}",
        ),
        *(
            Step(
                f"{tariff.name} breaks even with on-demand",
                _break_even(choice, tariff),
                "fixed cost / (on-demand − cost while working)",
                f"${precise(tariff.always)} / (${precise(choice.on_demand.when_used)} − ${precise(tariff.when_used)})",
            )
            for tariff in (choice.reserved, choice.owned)
        ),
        Step(
            "Idle time",
            f"{idle} GPU-hours a month",
            "(1 − share used) × GPUs × 730 h",
            f"(1 − {share}) × {choice.gpus:,} × 730",
        ),
        Step(
            "Idle emissions",
            f"{precise(choice.idle_co2e_kg)} kg CO₂e a month",
            "idle time × idle share × a busy hour's emissions",
            f"{idle} × {precise(inputs.idle_power)} × {precise(choice.busy_hour.co2e_kg)} kg",
        ),
    ]
