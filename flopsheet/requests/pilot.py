"""A short run that measures the speed, for a decision that lies inside the range."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from costcore.base import display
from costcore.estimator import Estimate, kernel
from flopsheet.requests.costing import Costing
from flopsheet.requests.run_checks import ON_TIME_CONFIDENCE, Finding

# Assumptions: the steps and hours that it takes for a speed to settle, and the hours to start a job.
STEPS, LEAST_HOURS, START_HOURS = 10, 10 / 60, 5 / 60
# Our own lines. A pilot may cost this share of the request, and must narrow the range by this factor.
DEAREST_SHARE, NARROWS_BY = 0.25, 1.2
# A limit this near the top of the range bears it, as hours that were rounded down from there do.
_NEAR_THE_TOP = 0.98


@dataclass(frozen=True)
class PilotRun:
    """On the run's own GPUs and settings, since a speed holds only where it was measured."""

    of: Estimate

    @property
    def _step_hours(self) -> float | None:
        job = self.of.job
        if job.batch_tokens is None or job.items is None:
            return None
        return self.of.likely.wall_hours * float(job.batch_tokens / job.items)

    @property
    def steps(self) -> int | None:
        each = self._step_hours
        return None if each is None else max(STEPS, math.ceil(display.rounded(LEAST_HOURS / each, 1)))

    @property
    def wall_hours(self) -> float:
        steps, each = self.steps, self._step_hours
        return START_HOURS + (steps * each if steps and each else LEAST_HOURS)

    @property
    def cost_usd(self) -> float:
        return self.wall_hours * self.of.gpus * self.of.usd_per_gpu_hour

    @property
    def advice(self) -> str:
        size = f"{display.plural(self.steps, 'step')} " if self.steps else ""
        hours = display.duration(display.rounded(60 * self.wall_hours, 2) / 60)
        cost = display.usd(display.rounded(self.cost_usd, 2))
        text = (
            f"Time a pilot first: {size}on {self.of.hardware}, about {hours} and {cost}. Then give its speed."
        )
        if self.of.run.kind.generates:
            return f"{text} Steps slow down if the responses grow in training."
        return text


def pilot_for(costing: Costing) -> PilotRun | None:
    """For the run with the most dollars in doubt. None if no pilot would tell enough, or cost little enough."""
    low, high = kernel.MEASURED_RANGE
    unsure = [run for run in costing.runs if run.high.cost_usd / run.low.cost_usd > NARROWS_BY * high / low]
    if not unsure:
        return None
    pilot = PilotRun(max(unsure, key=lambda run: run.high.cost_usd - run.low.cost_usd))
    return pilot if pilot.cost_usd <= DEAREST_SHARE * costing.cost_usd else None


def pilot_finding(costing: Costing, budget_usd: float | None) -> Iterator[Finding]:
    if (pilot := pilot_for(costing)) is None:
        return
    request, ends = costing.request, ("low", "high")
    usd, hours = ([costing.total(each, end) for end in ends] for each in ("cost_usd", "gpu_hours"))
    wall = [sum(getattr(run, end).wall_hours for run in costing.runs) for end in ends]
    at_risk = min(map(costing.chance_on_time, costing.runs)) < ON_TIME_CONFIDENCE
    limits = (
        ("{} is left, and it may cost {} to {}", budget_usd, usd, display.usd),
        (
            "its expected payoff is {}, and it may cost {} to {}",
            costing.expected_payoff_usd,
            usd,
            display.usd,
        ),
        (
            "it asks for {} GPU-hours, and may need {} to {}",
            request.requested_gpu_hours,
            hours,
            display.count,
        ),
        ("it has {}, and may take {} to {}", request.deadline if at_risk else None, wall, display.duration),
    )
    inside = [
        words.format(*map(show, (limit, low, high)))
        for words, limit, (low, high), show in limits
        if limit is not None and low <= limit < _NEAR_THE_TOP * high
    ]
    if inside:
        lead = f"Run {costing.runs.index(pilot.of) + 1}: " if len(costing.runs) > 1 else ""
        problem = (
            f"With no speed measured on this set-up, the range is too wide to decide: {'; '.join(inside)}."
        )
        yield Finding("pilot_first", "note", lead + problem, pilot.advice)
