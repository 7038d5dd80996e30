"""Forecasts the whole run's time and cost from its progress."""

import math

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import precise
from costcore.base.origin import assumed
from costcore.estimator import Spend, overheads
from costcore.estimator.uncertainty import MEASURED_RANGE, widened
from flopsheet.ledger.forecasts import RequestForecast
from flopsheet.tracking.progress import Progress

# Assumed ends of the range, as multiples of the remaining time. The high end starts at that of any measured speed.
# If a clock shows everything that the run does, it falls to _FINAL_HIGH as the run proceeds.
_LOW, _HIGH, _FINAL_HIGH = 0.97, MEASURED_RANGE[1], 1.05
# In RL, responses change in length as the model learns, and mostly get longer.
_RL_RANGE = (0.75, 1.8)
# Assumed uncertainty of one timed line, in logs. It falls with the square root of the number of lines.
_ONE_LINE_UNCERTAINTY = 0.1
# Fewer timed lines than this may all be warm-up. Past this step, one line fewer is enough.
_WARM_UP_LINES, _WARM_UP_STEPS = 3, 10


class Forecast:
    """A run's time and cost. With no known end, or after a crash, it covers only the steps done.

    Times are meaningful only if the step time is known, and costs only if `has_cost`.
    """

    def __init__(self, progress: Progress, assume_resumed: bool = False) -> None:
        self.progress, log = progress, progress.log
        self.has_end = bool(
            progress.step_seconds and progress.total_steps and (assume_resumed or not log.failure)
        )
        self.has_cost = bool(progress.step_seconds and progress.gpus and progress.price)
        self.is_complete = self.has_end and self.has_cost
        self.steps_left = 0
        if self.has_end and (progress.tracked.total_steps or not log.has_ended):
            self.steps_left = max(progress.total_steps - log.steps_done, 0)
        is_past_warm_up = log.lines_timed >= _WARM_UP_LINES - (log.steps_done >= _WARM_UP_STEPS)
        self.is_settled = is_past_warm_up or bool(progress.tracked.elapsed) or not self.steps_left

        # Wall time per step, over the median step time.
        self.overhead = log.skew * (1 - log.lone_pause_share) / (1 - (log.outside_share or 0))
        self._wall_step_seconds = progress.step_seconds * self.overhead
        self._untimed_step_seconds = self._wall_step_seconds / (log.slowed_by or 1)
        self.so_far = self.spend_at(log.seen_seconds, log.untimed_steps)
        self.remaining_hours = self.steps_left * self._wall_step_seconds / 3600
        self.likely = self.spend(self.so_far.wall_hours + self.remaining_hours)

        # The range applies only to the time that the log does not show.
        seen_hours = log.seen_seconds / 3600
        unseen_hours = self.likely.wall_hours - seen_hours
        # With no clock, the time that was seen leaves out start-up, and may leave out evaluation.
        hidden_hours = log.silent_seconds / 3600 if log.has_clock else overheads.DOWNTIME * seen_hours
        self._low_factor, self._high_factor = self._range_factors(seen_hours)
        self.low = self.spend(seen_hours + unseen_hours * self._low_factor)
        self.high = self.spend(seen_hours + hidden_hours + unseen_hours * self._high_factor)

        # Other work under the approval: earlier stages, other runs or imported spend.
        # They may overlap, so only the largest counts.
        self.other_usd = self._other_gpu_hours = 0.0
        approval = progress.plan.approval
        if approval and self.has_cost:
            earlier = self.spend(log.earlier_seconds / 3600)
            self.other_usd = max(
                earlier.cost_usd, approval.other_usd, approval.spent_usd - self.so_far.cost_usd
            )
            self._other_gpu_hours = max(
                earlier.gpu_hours, approval.other_gpu_hours, approval.spent_gpu_hours - self.so_far.gpu_hours
            )

    def spend(self, wall_hours: float) -> Spend[float]:
        """Return what this much wall time uses and costs."""
        billed_hours = wall_hours * self.progress.gpus
        gpu_hours = 0.0 if self.progress.plan.on_cpu else billed_hours
        return Spend(gpu_hours, wall_hours, billed_hours * self.progress.price)

    def spend_at(self, seen_seconds: float, untimed_steps: int) -> Spend[float]:
        """Return the spend up to a point in the log. Untimed steps are assumed to run at the early speed."""
        return self.spend((seen_seconds + untimed_steps * self._untimed_step_seconds) / 3600)

    def _range_factors(self, seen_hours: float) -> tuple[float, float]:
        """Return the 10th and 90th percentiles of the unseen time, as multiples of its likely value."""
        log, low, high = self.progress.log, _LOW, _HIGH
        if self.progress.generates:
            low, high = _RL_RANGE
        elif log.has_clock and seen_hours:
            high -= (_HIGH - _FINAL_HIGH) * seen_hours / self.likely.wall_hours
        # A run that has slowed may recover, and a lone pause may turn out to be routine.
        low, high = min(low, 1 / (log.slowed_by or 1)), max(high, 1 / (1 - log.lone_pause_share))
        uncertainty = math.hypot(log.doubt, _ONE_LINE_UNCERTAINTY / max(log.lines_timed, 1) ** 0.5)
        wide_low, wide_high = widened(low, high, uncertainty)
        return float(wide_low), float(wide_high)

    @property
    def cost_range(self) -> str:
        """The 80% range of the cost as text, or "" if both ends are shown the same."""
        low, high = display.usd(self.low.cost_usd), display.usd(self.high.cost_usd)
        return f"{low} to {high}" if low != high else ""

    @property
    def outlook(self) -> RequestForecast:
        """The forecast for the whole request, including its other work."""
        progress, usd_by_run = self.progress, {}
        approval = progress.plan.approval
        if approval and approval.run_number and not progress.log.failure:
            usd_by_run[approval.run_number] = self.likely.cost_usd
        return RequestForecast(
            failure=progress.log.failure,
            usd_by_run=usd_by_run,
            usd=self.likely.cost_usd + self.other_usd,
            gpu_hours=self.likely.gpu_hours + self._other_gpu_hours,
            low_usd=self.low.cost_usd + self.other_usd,
            high_usd=self.high.cost_usd + self.other_usd,
            step=progress.log.last_step,
            total_steps=progress.total_steps if self.has_end else None,
        )

    @property
    def is_over(self) -> bool:
        """Whether the likely cost exceeds the approval."""
        approval = self.progress.plan.approval
        return bool(approval and self.has_cost and self.outlook.excess(approval.usd, approval.gpu_hours))

    @property
    def calculation(self) -> list[Step]:
        """The formulas and their values, as far as the inputs are known."""
        if not self.has_end:
            return []
        progress, log = self.progress, self.progress.log
        steps = [
            Step(
                "Wall time per step",
                f"{precise(self._wall_step_seconds)} s",
                "step time × mean / median × (1 − share of a lone pause) / (1 − share outside steps)",
                f"{precise(progress.step_seconds)} × {precise(log.skew)} × (1 − {precise(log.lone_pause_share)}) / "
                f"(1 − {precise(log.outside_share or 0)})",
                "measured",
            ),
            Step(
                "Time so far",
                f"{precise(self.so_far.wall_hours)} hours",
                "time in the log + untimed steps × their assumed time",
                f"{precise(log.seen_seconds)} s + {log.untimed_steps:,} × {precise(self._untimed_step_seconds)} s",
                "leaves out start-up before the first step, and the time between launches",
            ),
            Step(
                "Time remaining",
                f"{precise(self.remaining_hours)} hours",
                "steps left × wall time per step",
                f"{self.steps_left:,} × {precise(self._wall_step_seconds)} s",
            ),
        ]
        if not self.has_cost:
            return steps
        reason = "the range of any measured speed, which narrows as the run proceeds"
        if progress.generates:
            reason = "a wide range, because RL responses change in length"
        if not log.has_clock:
            reason += "; with no timestamps, the time so far may be 10% too low"
        likely = display.usd_exact(self.likely.cost_usd)
        steps += [
            Step(
                "Likely cost",
                likely,
                f"(time so far + time remaining) × {'machines' if progress.plan.on_cpu else 'GPUs'} × price",
                f"({precise(self.so_far.wall_hours)} + {precise(self.remaining_hours)}) × {progress.gpus:,} × "
                f"${precise(progress.price)}",
            ),
            Step.of(
                "80% range",
                self.cost_range or likely,
                assumed(reason),
                formula=f"time that the log does not show × {display.number(self._low_factor)} to "
                f"{display.number(self._high_factor)}",
            ),
        ]
        if self.other_usd:
            formula = "the largest of: earlier stages; the other runs' estimates; imported spend − this run's so far"
            steps.append(Step("Other work under the approval", display.usd_exact(self.other_usd), formula))
        return steps
