"""Advises a pilot: a short run that measures the speed, when a budget or deadline lies inside the range."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from costcore.base import display
from costcore.estimator import Estimate, uncertainty
from flopsheet.requests.pricing import PricedRequest
from flopsheet.requests.run_checks import ON_TIME_CONFIDENCE, Finding, ShowCost

# Assumptions: the steps and the time that a speed needs to stabilize, and the time to start a job.
MIN_STEPS = 10
MIN_HOURS = 10 / 60
START_HOURS = 5 / 60
# Our own thresholds. A pilot may cost this share of the request, and must narrow the range by this factor.
MAX_COST_SHARE = 0.25
MIN_NARROWING = 1.2
# A limit this close to the top of the range counts as covering it, like hours that were rounded down from there.
_NEAR_THE_TOP = 0.98


class Pilot(NamedTuple):
    """The size of a pilot. `steps` is None if the run's batch size is unknown."""

    steps: int | None
    wall_hours: float
    cost_usd: float


def size_pilot(result: Estimate) -> Pilot:
    """Return a pilot on the run's own GPUs and settings, since a speed holds only where it was measured."""
    resolved = result.resolved
    steps = None
    wall_hours = START_HOURS + MIN_HOURS
    if resolved.batch_tokens is not None and resolved.items is not None:
        step_hours = result.likely.wall_hours * float(resolved.batch_tokens / resolved.items)
        steps = max(MIN_STEPS, math.ceil(display.rounded(MIN_HOURS / step_hours, 1)))
        wall_hours = START_HOURS + steps * step_hours
    return Pilot(steps, wall_hours, wall_hours * result.gpus * result.usd_per_gpu_hour)


def check_pilot(priced: PricedRequest, budget_usd: float | None) -> Iterator[Finding]:
    """Yield a note if a cheap pilot of the most uncertain run would settle whether the request meets a limit."""
    low, high = uncertainty.MEASURED_RANGE
    uncertain = [
        run for run in priced.runs if run.high.cost_usd / run.low.cost_usd > MIN_NARROWING * high / low
    ]
    if not uncertain:
        return
    run = max(uncertain, key=lambda run: run.high.cost_usd - run.low.cost_usd)
    pilot = size_pilot(run)
    reasons = "; ".join(_limits_inside_range(priced, budget_usd))
    if not reasons or pilot.cost_usd > MAX_COST_SHARE * (
        priced.cost_usd if priced.has_price else priced.gpu_hours
    ):
        return
    cause, remedy = "With no speed measured on this setup", describe_pilot(run, priced.show_cost)
    if run.run.pilot_share:
        cause = f"Scaled up from {display.percent(run.run.pilot_share)} of the data"
        remedy = "Time a pilot on more of the data. The two times also give the exponent."
    problem = f"{cause}, the range is too wide to decide: {reasons}."
    yield Finding("pilot_first", "note", priced.prefix_for(run) + problem, remedy)


def describe_pilot(result: Estimate, show_cost: ShowCost = display.usd) -> str:
    """Return the advice to run a pilot, with its size, time and cost."""
    pilot = size_pilot(result)
    size = f"on {result.hardware}"
    if pilot.steps:
        size = f"{display.plural(pilot.steps, 'step')} {size}"
    duration = display.duration(display.rounded(60 * pilot.wall_hours, 2) / 60)
    cost = show_cost(display.rounded(pilot.cost_usd, 2))
    advice = f"Time a pilot first: {size}, about {duration} and {cost}. Then enter its speed."
    if result.run.kind.generates:
        advice += " Steps slow down if responses grow during training."
    return advice


def _limits_inside_range(priced: PricedRequest, budget_usd: float | None) -> Iterator[str]:
    """Yield a clause for each limit that the request may or may not meet."""
    request = priced.plan
    usd = (priced.cost_range.low, priced.cost_range.high)
    gpu_hours = (priced.hours_range.low, priced.hours_range.high)
    limits: list[Any] = [
        ("{} is left, and it may cost {} to {}", budget_usd, usd, display.usd),
        (
            "its expected payoff is {}, and it may cost {} to {}",
            request.expected_payoff_usd,
            usd,
            display.usd,
        ),
        (
            "it asks for {} GPU-hours, and may need {} to {}",
            request.requested_gpu_hours,
            gpu_hours,
            display.count,
        ),
    ]
    if priced.chance_on_time < ON_TIME_CONFIDENCE:
        limits.append(
            (
                "its deadline is {}, and it may take {} to {}",
                request.deadline,
                priced.wall_range,
                display.duration,
            )
        )
    for template, limit, (low, high), show in limits:
        if limit is not None and low <= limit < _NEAR_THE_TOP * high:
            yield template.format(show(limit), show(low), show(high))
