"""From a resolved run to its GPU-hours. One run, a chart and a search all take this path."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

from costcore.estimator import overheads, uncertainty
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.scenario import Scenario
from costcore.estimator.step import TrainingStep, model_step
from costcore.estimator.throughput import Throughput, throughput_of
from costcore.formulas import Array, Numbers
from costcore.formulas.flops import SECONDS_PER_HOUR

Hours = TypeVar("Hours", float, Array)


@dataclass(frozen=True, eq=False)
class Bill:
    """A run's GPU-hours, and everything that they were derived from. Any number may be an array.

    A CPU machine counts as one GPU here. `Spend` tells them apart.
    """

    resolved: ResolvedRun
    step: TrainingStep | None  # None if the run's FLOPs are unknown
    throughput: Throughput
    factors: dict[str, Numbers]  # the multiplier of each overhead

    @property
    def sized_step(self) -> TrainingStep | None:
        """The step if the model's size is known, so that its layout and memory mean something."""
        return self.step if self.resolved.shape else None

    @cached_property
    def likely_gpu_hours(self) -> Numbers:
        """The textbook GPU-hours times every overhead."""
        return math.prod(self.factors.values(), start=self.throughput.textbook_gpu_hours)

    @property
    def rate(self) -> Numbers | None:
        """The tokens or samples per second per GPU while steps run, or None if the amount of data is unknown."""
        items = self.resolved.items
        return None if items is None else items / (self._step_gpu_hours * SECONDS_PER_HOUR)

    @property
    def _step_gpu_hours(self) -> Numbers:
        return self.throughput.textbook_gpu_hours * self.factors["attention"] * self.factors["communication"]

    def gpu_hours_in(self, billed_hours: Hours) -> Hours:
        """Return how many of the hours that this bill counts are GPU-hours: all, or none on a CPU machine."""
        return billed_hours * 0.0 if self.resolved.card.is_cpu else billed_hours

    @cached_property
    def range_factors(self) -> tuple[Numbers, Numbers]:
        """The ends of the 80% range, as multiples of the likely GPU-hours."""
        return uncertainty.range_factors(self.resolved, self.step, self.throughput, self.factors)

    @property
    def checkpointing(self) -> overheads.Checkpointing | None:
        """The checkpoint schedule, or None if the user's own figures replace it."""
        if not overheads.is_modeled(self.resolved, "restarts"):
            return None
        return overheads.checkpointing(self.resolved, self._step_gpu_hours / self.resolved.gpus)

    def repriced(self, run: Scenario) -> Self:
        """Return the bill of a run that differs only in its price and interruptions, and so has the same speed."""
        resolved = replace(self.resolved, run=run)
        return replace(self, resolved=resolved, factors=overheads.factors(resolved, self.throughput))


def bill_of(resolved: ResolvedRun) -> Bill:
    """Return the run's GPU-hours."""
    # 1. Take or choose a layout, which gives the memory and the time of one step.
    step = model_step(resolved)
    # 2. Take the speed from that step, or rescale the user's own speed with it.
    throughput = throughput_of(resolved, step)
    # 3. Add what a whole run loses.
    return Bill(resolved, step, throughput, overheads.factors(resolved, throughput))
