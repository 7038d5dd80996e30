"""The whole run's time and cost, from its progress."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import precise as n
from costcore.base.origin import assumed
from costcore.estimator import evidence, kernel
from costcore.estimator.result import Spend
from flopsheet.ledger.outlook import Outlook
from flopsheet.tracking.progress import Progress

# Assumptions, as multiples of the time to come. The high end starts as that of any measured speed, and where a
# clock shows all that the run does, it falls to the last of these as the run goes on.
_LOW, _HIGH, _HIGH_AT_THE_END = 0.97, kernel.MEASURED_RANGE[1], 1.05
# Responses change in length as the model learns, and mostly grow.
_RL_RANGE = (0.75, 1.8)
# Assumption, in logs: the doubt that is left by one timed line. It falls with the root of their number.
_ONE_LINE_DOUBT = 0.1
# Fewer timed lines than these may all be warm-up. Past this step, one fewer will do.
_SETTLED_LINES, _SETTLED_STEPS = 3, 10


class Ends(NamedTuple):
    likely: float
    low: float
    high: float


@dataclass(frozen=True)
class Timing:
    """In hours on the clock."""

    progress: Progress
    seconds: float
    total_steps: int | None

    @classmethod
    def of(cls, progress: Progress) -> "Timing | None":
        """Return the run's timing. With no known end, or after a crash, it covers only the steps done."""
        seconds, total = progress.seconds_per_step, None if progress.log.failure else progress.total_steps
        return cls(progress, seconds.value, total.value if total else None) if seconds else None

    @property
    def steps_left(self) -> int:
        log = self.progress.log
        stopped = log.has_ended and not self.progress.tracked.total_steps
        return 0 if stopped or self.total_steps is None else max(self.total_steps - log.steps_done, 0)

    @property
    def is_settled(self) -> bool:
        log = self.progress.log
        past_warm_up = log.lines_timed >= _SETTLED_LINES - (log.steps_done >= _SETTLED_STEPS)
        return past_warm_up or bool(self.progress.tracked.elapsed) or not self.steps_left

    @property
    def overhead(self) -> float:
        """The clock's time for each step, over the median step's."""
        log = self.progress.log
        return log.skew * (1 - log.lone_pause_share) / (1 - (log.outside_share or 0))

    @property
    def _untimed_step_hours(self) -> float:
        return self.seconds * self.overhead / (self.progress.log.slowed_by or 1) / 3600

    def hours_at(self, seen_seconds: float, untimed_steps: int) -> float:
        return seen_seconds / 3600 + untimed_steps * self._untimed_step_hours

    @property
    def so_far(self) -> float:
        return self.hours_at(self.progress.log.seen_seconds, self.progress.log.untimed_steps)

    @property
    def remaining(self) -> float:
        return self.steps_left * self.seconds * self.overhead / 3600

    @cached_property
    def factors(self) -> tuple[float, float]:
        """The 10th and 90th percentile of what the log does not show, as multiples of the likely time."""
        log = self.progress.log
        seen = log.seen_seconds / 3600 / (self.so_far + self.remaining or 1) if log.has_clock else 0.0
        low, high = (
            _RL_RANGE if self.progress.generates else (_LOW, _HIGH - (_HIGH - _HIGH_AT_THE_END) * seen)
        )
        # A run that has slowed may recover, and a lone pause may turn out to be routine.
        low, high = min(low, 1 / (log.slowed_by or 1)), max(high, 1 / (1 - log.lone_pause_share))
        below, above = evidence.widened(
            low, high, np.hypot(log.doubt, _ONE_LINE_DOUBT / max(log.lines_timed, 1) ** 0.5)
        )
        return float(below), float(above)

    @property
    def whole(self) -> Ends:
        """Without a clock, the time that was seen holds no start-up, and may hold no evaluation."""
        log, (low, high) = self.progress.log, self.factors
        seen = log.seen_seconds / 3600
        unseen = self.so_far - seen + self.remaining
        hidden = log.silent_seconds / 3600 if log.has_clock else kernel.DOWNTIME * seen
        return Ends(seen + unseen, seen + unseen * low, seen + hidden + unseen * high)

    @property
    def working(self) -> list[Step]:
        log, overhead = self.progress.log, self.overhead
        so_far = f"{n(log.seen_seconds)} s + {log.untimed_steps:,} × {n(3600 * self._untimed_step_hours)} s"
        return [
            Step(
                "Clock time for each step",
                f"{n(self.seconds * overhead)} s",
                "step time × mean / median × (1 − a lone pause's share) / (1 − share outside steps)",
                f"{n(self.seconds)} × {n(log.skew)} × (1 − {n(log.lone_pause_share)}) / "
                f"(1 − {n(log.outside_share or 0)})",
                "measured",
            ),
            Step(
                "Time so far",
                f"{n(self.so_far)} hours",
                "time in the log + steps that it does not time × their assumed time",
                so_far,
                "start-up before the first step, and the time between launches, are left out",
            ),
            Step(
                "Time to come",
                f"{n(self.remaining)} hours",
                "steps left × clock time for each",
                f"{self.steps_left:,} × {n(self.seconds * overhead)} s",
            ),
        ]


@dataclass(frozen=True)
class RunForecast:
    timing: Timing
    gpus: int
    price: float

    @classmethod
    def of(cls, progress: Progress) -> "RunForecast | None":
        timing, gpus, price = Timing.of(progress), progress.gpus, progress.price
        return cls(timing, gpus.value, price.value) if timing and gpus and price else None

    def spend(self, hours: float) -> Spend[float]:
        return Spend(hours * self.gpus, hours, hours * self.gpus * self.price)

    def usd(self, hours: float) -> float:
        return self.spend(hours).cost_usd

    @property
    def cost(self) -> Ends:
        return Ends(*map(self.usd, self.timing.whole))

    @property
    def cost_range(self) -> str:
        low, high = display.usd(self.cost.low), display.usd(self.cost.high)
        return f"{low} to {high}" if low != high else ""

    @property
    def beside(self) -> tuple[float, float]:
        """The dollars and GPU-hours of the approval that go to other work.

        Earlier stages, other runs and imported spend may be the same work, so only the largest counts.
        """
        progress, so_far = self.timing.progress, self.spend(self.timing.so_far)
        if (approval := progress.plan.approval) is None:
            return 0.0, 0.0
        other = max(self.usd(progress.log.earlier_seconds / 3600), approval.other_usd)
        return (
            max(other, approval.spent_usd - so_far.cost_usd),
            max(other / self.price, approval.spent_gpu_hours - so_far.gpu_hours),
        )

    @property
    def outlook(self) -> Outlook:
        (usd, hours), timing = self.beside, self.timing
        likely, low, high = (each + usd for each in self.cost)
        approval, failure = timing.progress.plan.approval, timing.progress.log.failure
        return Outlook(
            failure=failure,
            usd_by_run={approval.run: self.cost.likely} if approval and approval.run and not failure else {},
            usd=likely,
            gpu_hours=self.spend(timing.whole.likely).gpu_hours + hours,
            low_usd=low,
            high_usd=high,
            step=timing.progress.log.last_step,
            total_steps=timing.total_steps,
        )

    @property
    def is_over(self) -> bool:
        approval = self.timing.progress.plan.approval
        return bool(approval and self.outlook.excess(approval.usd, approval.gpu_hours))

    @property
    def working(self) -> list[Step]:
        timing, usd, progress = self.timing, display.usd_exact, self.timing.progress
        why = "as around any measured speed; it narrows as more is seen"
        if progress.generates:
            why = "wide for RL, whose responses change in length"
        steps = [
            Step(
                "Likely cost",
                usd(self.cost.likely),
                "(time so far + time to come) × GPUs × price",
                f"({n(timing.so_far)} + {n(timing.remaining)}) × {self.gpus:,} × ${n(self.price)}",
            ),
            Step.of(
                "80% range",
                self.cost_range or usd(self.cost.likely),
                assumed(
                    why if progress.log.has_clock else f"{why}; with no clock, the time seen may be 10% short"
                ),
                formula="the time that the log does not show × {} to {}".format(
                    *map(display.number, timing.factors)
                ),
            ),
        ]
        if beside := self.beside[0]:
            formula = "the largest of: earlier stages; the other runs' estimates; imported spend − this run's so far"
            steps.append(Step("Other work under the approval", usd(beside), formula))
        return steps
