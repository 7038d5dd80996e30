"""The part of an RL step that more GPUs do not shorten: waiting for the longest response and for the new weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import on_gpus
from costcore.estimator.quantities import MAX_GPUS
from costcore.formulas.rollout import RolloutTime
from costcore.planning.recommendation import Counts
from costcore.planning.sweep import price_sweep
from costcore.planning.sweep_month import SweepMonth

# Our own thresholds. A GPU count is enough once the wait is this share of a step, since the run then takes at most
# a third longer than on any count.
ENOUGH_WAIT_SHARE = 0.75
# The run's own count is wasteful if a count that is enough uses less than this share of its GPU-hours.
WASTEFUL_COST_SHARE = 0.75


@dataclass(frozen=True)
class GenerationWait:
    """An RL run and its modeled step. A measured step is assumed to split in the same proportions."""

    result: Estimate
    step: RolloutTime

    @property
    def share(self) -> float:
        """The share of a step that is spent waiting."""
        return float((self.step.longest_response + self.step.weight_sync) / self.step.total)

    @property
    def work_hours(self) -> float:
        """The wall time without restarts."""
        return self.result.likely.wall_hours / self.result.line("restarts").factor

    @property
    def floor_hours(self) -> float:
        """The shortest wall time on any count of this GPU."""
        return self.work_hours * self.share

    @cached_property
    def leaner(self) -> Estimate | None:
        """The run on the fewest GPUs that take nearly the same time, or None if its own count is not wasteful."""
        result = self.result
        counts = Counts.of(result.run, result.gpus, also=[result.gpus])
        work_hours = counts.grid.likely.wall_hours / counts.grid.bill.factors["restarts"]
        enough = counts.launchable & (ENOUGH_WAIT_SHARE * work_hours <= self.floor_hours)
        cheaper = enough & (counts.gpus * work_hours < WASTEFUL_COST_SHARE * result.gpus * self.work_hours)
        if not cheaper.any():
            return None
        return estimate(on_gpus(result.run, counts.gpus[cheaper][0]))

    @cached_property
    def alternative(self) -> Estimate:
        """The run on the count to compare with: the leaner one, or else twice the GPUs."""
        return self.leaner or estimate(on_gpus(self.result.run, min(2 * self.result.gpus, MAX_GPUS)))


def generation_wait(result: Estimate) -> GenerationWait | None:
    """Return the run's wait, or None unless the run generates and its steps are modeled."""
    if result.step is None or result.step.rollout is None or _has_own_scaling(result):
        return None
    return GenerationWait(result, result.step.rollout)


def wait_is_left_out(result: Estimate) -> bool:
    """Return whether the run generates, but too little is known about it to model the wait."""
    return result.run.kind.generates and result.step is None and not _has_own_scaling(result)


def _has_own_scaling(result: Estimate) -> bool:
    run = result.run
    return bool(run.speedups or (run.stated_speed and run.communication_overhead is not None))


class ResizedSweeps(NamedTuple):
    """A month of sweeps whose RL runs use the GPU count of `wait.alternative`."""

    wait: GenerationWait
    month: SweepMonth


def resize_sweeps(month: SweepMonth, run: Estimate | None) -> ResizedSweeps | None:
    """Return the month on another GPU count per run, or None unless a sweep takes its hours from an RL run."""
    wait = run and generation_wait(run)
    if not wait or all(priced.sweep.gpu_hours for priced in month.sweeps):
        return None
    sweeps = tuple(price_sweep(priced.sweep, wait.alternative) for priced in month.sweeps)
    return ResizedSweeps(wait, replace(month, sweeps=sweeps))
