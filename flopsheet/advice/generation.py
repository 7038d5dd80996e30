"""In RL, each step waits for its longest response. What does that leave for more GPUs to shorten?"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate, estimate, estimate_grid
from costcore.estimator.moving import on_gpus
from costcore.estimator.quantities import MAX_GPUS
from costcore.formulas.rollout import StepTime
from costcore.planning.sweep import SweepMonth, price_sweep
from costcore.planning.tradeoff import rentable_counts, room_in

# Our own lines. A count is enough once the wait is this share of a step: the run is then at most a third longer
# than on any count. A larger count is wasteful if that one costs less than the second share of it.
ENOUGH_FROM, WASTEFUL_BELOW = 0.75, 0.75
UNMODELLED = (
    "In RL each step waits for its longest response, which more GPUs do not shorten. Without the model's size and "
    "the steps, that wait is left out: more GPUs will save less time than shown, and fewer will lose less."
)


@dataclass(frozen=True)
class Waiting:
    result: Estimate
    step: StepTime  # as modelled. A measured step is taken to have the same shares.

    @property
    def share(self) -> float:
        """Of a step: the longest response, and handing the weights over."""
        return float((self.step.longest_response + self.step.fixed) / self.step.total)

    @property
    def _steady_hours(self) -> float:
        return self.result.likely.wall_hours / self.result.line("restarts").factor

    @property
    def floor_hours(self) -> float:
        """The wall time that no count of this GPU beats."""
        return self._steady_hours * self.share

    @cached_property
    def leaner(self) -> Estimate | None:
        """The run on the fewest GPUs that take nearly the same time, if its own count is wasteful."""
        result = self.result
        counts = np.union1d(rentable_counts(result.job.card.node_size, result.gpus), [result.gpus])
        grid = estimate_grid(result.run, gpus=counts)
        steady = grid.likely.wall_hours / grid.bill.factors["restarts"]
        enough = room_in(grid).counts & (ENOUGH_FROM * steady <= self.floor_hours)
        cheaper = enough & (counts * steady < WASTEFUL_BELOW * result.gpus * self._steady_hours)
        return estimate(on_gpus(result.run, counts[cheaper][0])) if cheaper.any() else None

    @cached_property
    def other(self) -> Estimate:
        """The count worth comparing with: the leaner one, or else twice the GPUs."""
        return self.leaner or estimate(on_gpus(self.result.run, min(2 * self.result.gpus, MAX_GPUS)))

    @property
    def time_on_other(self) -> str:
        """12% later, or 3% sooner."""
        change = self.other.likely.wall_hours / self.result.likely.wall_hours - 1
        return f"{display.percent(display.rounded(abs(change), 2))} {'later' if change > 0 else 'sooner'}"

    @property
    def cause(self) -> str:
        return (
            f"On {display.plural(self.result.gpus, 'GPU')}, {display.chance(self.share)} of each step waits for "
            "the longest response and the new weights, which more GPUs do not shorten"
        )

    @property
    def sentence(self) -> str:
        other = self.other
        return (
            f"{self.cause}: no count takes under {display.duration(self.floor_hours)}. On {other.gpus:,} the run "
            f"takes {display.duration(other.likely.wall_hours)} and costs {display.usd(other.likely.cost_usd)}."
        )

    @property
    def working(self) -> list[Step]:
        n, step = display.precise, self.step
        serial, fixed, total = (n(float(each)) for each in (step.longest_response, step.fixed, step.total))
        return [
            Step(
                "Share of a step that GPUs do not shorten",
                display.percent(self.share),
                "(longest response + hand-over) / step time",
                f"({serial} + {fixed}) / {total}",
                "modelled, in seconds; a speed of your own is taken to have the same shares",
            ),
            Step(
                "Wall time that no count beats",
                f"{n(self.floor_hours)} hours",
                "wall time without restarts × that share",
                f"{n(self._steady_hours)} × {n(self.share)}",
            ),
        ]


def _scales_by_the_model(result: Estimate) -> bool:
    """Not where the user has said how the run scales."""
    run = result.run
    return not run.speedups and not (run.stated_speed and run.communication_overhead is not None)


def waiting_of(result: Estimate) -> Waiting | None:
    """None unless the run generates, and its steps are modelled."""
    pace = result.job.pace
    if pace is None or pace.rollout is None or not _scales_by_the_model(result):
        return None
    return Waiting(result, pace.step_time(pace.rollout, result.job.gpus))


def wait_is_left_out(result: Estimate) -> bool:
    return result.run.kind.generates and result.job.pace is None and _scales_by_the_model(result)


def about_waiting(result: Estimate, waiting: Waiting | None) -> str:
    """Empty for a run that does not generate."""
    if waiting:
        return waiting.sentence
    return UNMODELLED if wait_is_left_out(result) else ""


@dataclass(frozen=True)
class Resized:
    """A month whose sweeps run an RL job, and the same month with another GPU count for each run."""

    waiting: Waiting
    now: SweepMonth
    month: SweepMonth

    @property
    def gpus(self) -> int:
        return self.waiting.other.gpus

    @property
    def sentence(self) -> str:
        waiting = self.waiting
        return (
            f"{waiting.cause}. With {self.gpus:,} for each run, a run ends {waiting.time_on_other}, and the month's "
            f"runs cost {display.usd(self.month.cost_usd)} instead of {display.usd(self.now.cost_usd)}. "
            "To finish sooner, put more runs side by side."
        )


def resized(month: SweepMonth, run: Estimate | None) -> Resized | None:
    """None unless a sweep takes its hours from an RL run."""
    if run is None or all(each.sweep.gpu_hours for each in month.sweeps) or not (waiting := waiting_of(run)):
        return None
    sweeps = tuple(price_sweep(each.sweep, waiting.other) for each in month.sweeps)
    return Resized(waiting, month, replace(month, sweeps=sweeps))
