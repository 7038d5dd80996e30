"""Sentences and calculation steps for spot against on-demand capacity."""

import math

from costcore.base.calculation import Step
from costcore.base.display import duration, precise, usd, usd_exact
from costcore.base.origin import TYPED
from costcore.formulas.interruptions import GPU_HOURS_PER_FAILURE
from costcore.planning.capacity import CapacityChoice, Outcome
from flopsheet.advice.planning import CHANCE_BASIS


def describe_choice(choice: CapacityChoice) -> str:
    """Return whether spot pays, with the cost and time on both kinds of capacity."""
    spot, on_demand = choice.spot, choice.on_demand
    against = f"against {usd(on_demand.cost_usd)} and {duration(on_demand.wall_hours)} on demand"
    if not spot.finishes:
        return f"On spot this job would practically never finish, {against}."
    verdict = "Spot pays" if choice.cost_ratio < 1 else "Spot does not pay"
    return f"{verdict}: expect {usd(spot.cost_usd)} and {duration(spot.wall_hours)}, {against}."


def describe_spread(outcome: Outcome) -> str:
    """Return the assumption behind the outcome's finish times."""
    if outcome.grid:
        return CHANCE_BASIS
    return "the work is known exactly, and the delay is a gamma distribution with Daly's mean and variance"


def capacity_steps(choice: CapacityChoice) -> list[Step]:
    """Return the calculation of both costs."""
    every, rate_origin = choice.interruption_rate
    failures = "spot interruptions only"
    if choice.inputs.counts_failures:
        hours = f"{GPU_HOURS_PER_FAILURE:,.0f} {choice.device}-hours"
        failures = f"with one hardware failure per {hours}, as in Llama 3 405B"
    work_source = TYPED if choice.inputs.work else "the run's likely wall time, without restarts"
    steps = [
        Step.of("Work", f"{precise(choice.work)} hours", work_source),
        Step.of("Spot interruptions", f"one every {duration(every)}", rate_origin),
        Step.of("Mean time between interruptions, M", f"{precise(choice.mean_between)} hours", failures),
        best_interval_step(choice),
    ]
    for name, outcome, quote in (
        ("Spot", choice.spot, choice.spot_quote),
        ("On-demand", choice.on_demand, choice.on_demand_quote),
    ):
        price = precise(quote.usd_per_gpu_hour)
        values = f"{precise(outcome.wall_hours)} × {choice.gpus:,} × ${price}"
        steps += [
            Step.of(f"{name} price", f"${price} per {choice.device}-hour", quote.origin),
            _wall_time_step(f"{name} wall time", outcome, choice.work),
            Step(
                f"{name} cost", usd_exact(outcome.cost_usd), f"wall time × {choice.device}s × price", values
            ),
        ]
    spread = f"{duration(choice.spot.done_by(0.1))} to {duration(choice.spot.done_by(0.9))}"
    return [*steps, Step.of("80% of spot runs finish in", spread, describe_spread(choice.spot))]


def best_interval_step(choice: CapacityChoice) -> Step:
    """Return the step for Daly's optimal checkpoint interval."""
    return Step(
        "Best checkpoint interval",
        f"{precise(choice.best_checkpoint_hours)} hours",
        "√(2dM) (1 + √f / 3 + f / 9) − d",
        source=f"Daly 2006, with d = {precise(choice.checkpoint_times()[0])} hours and f = d / 2M; M if d ≥ 2M",
    )


def _wall_time_step(name: str, outcome: Outcome, work_hours: float) -> Step:
    wall, work = f"{precise(outcome.wall_hours)} hours", precise(work_hours)
    if math.isclose(outcome.wall_hours, work_hours):
        return Step(name, wall, source="no interruptions")
    if math.isinf(outcome.mean_between):
        return Step(
            name, wall, "work × your restart overhead", f"{work} × {precise(outcome.wall_hours / work_hours)}"
        )
    tau, d, r, m = map(precise, outcome.schedule)
    return Step(
        name,
        wall,
        "work × M e^(R/M) (e^((τ + d)/M) − 1) / τ",
        f"{work} × {m} e^({r}/{m}) (e^(({tau} + {d})/{m}) − 1) / {tau}",
        "Daly 2006; the checkpoint time d and restart time R are assumed unless you entered them",
    )
