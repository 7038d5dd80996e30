"""What a job costs on one kind of capacity, and when it finishes."""

import math
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Self

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import GridEstimate, kernel
from costcore.formulas import Array, Numbers, interruptions
from costcore.planning import odds

# Past this slowdown, figures are of no use to anyone.
_HOPELESS_SLOWDOWN = 1e6


@dataclass(frozen=True)
class Outcome:
    """A known amount of work. With no interruptions at all, `mean_between` is infinite."""

    work: float
    usd_per_hour: float  # for the whole cluster
    interval: float
    checkpoint: float
    restart: float
    mean_between: float

    @property
    def _daly(self) -> tuple[float, float, float, float]:
        return self.interval, self.checkpoint, self.restart, self.mean_between

    @property
    def wall_hours(self) -> float:
        if math.isinf(self.mean_between):
            return self.work
        return self.work * float(interruptions.slowdown(*self._daly))

    @property
    def cost_usd(self) -> float:
        return self.wall_hours * self.usd_per_hour

    @property
    def finishes(self) -> bool:
        return self.wall_hours < _HOPELESS_SLOWDOWN * self.work

    @property
    def unbroken_hours(self) -> float:
        return self.work * (1 + self.checkpoint / self.interval)

    @cached_property
    def _delay(self) -> tuple[float, float, float]:
        """The chance of any interruption, and a gamma shape and scale for the delay if there is one.

        The gamma has the exact mean and variance of Daly's process.
        """
        chance = -math.expm1(-self.unbroken_hours / self.mean_between)
        if chance < 1e-6:
            return 0.0, 1.0, 1.0
        delay = max(self.wall_hours - self.unbroken_hours, 1e-12)
        second_moment = float(interruptions.wall_variance(self.work, *self._daly)) + delay**2
        mean = delay / chance
        variance = max(second_moment / chance - mean**2, 1e-12 * mean**2)
        return chance, mean**2 / variance, variance / mean

    def chance_done_by(self, hours: Numbers) -> Array:
        from scipy.special import gammainc

        chance, shape, scale = self._delay
        slack = np.asarray(hours) - self.unbroken_hours
        return np.where(slack < 0, 0.0, 1 - chance + chance * gammainc(shape, np.maximum(slack, 0) / scale))

    def chance_to_miss(self, deadline_hours: float) -> float:
        return 1 - float(self.chance_done_by(deadline_hours))

    def done_by(self, probability: float) -> float:
        from scipy.special import gammaincinv

        chance, shape, scale = self._delay
        if probability <= 1 - chance:
            return self.unbroken_hours
        return self.unbroken_hours + scale * float(gammaincinv(shape, (probability - 1 + chance) / chance))

    @property
    def spread_basis(self) -> str:
        return (
            "a gamma curve with the exact mean and variance of the delay; the work itself is taken as known"
        )

    def wall_step(self, name: str) -> Step:
        n, wall = display.precise, f"{display.precise(self.wall_hours)} hours"
        if math.isinf(self.mean_between):
            return Step(name, wall, source="no interruptions")
        tau, d, r, m = map(n, self._daly)
        return Step(
            name,
            wall,
            "work × M e^(R/M) (e^((τ + d)/M) − 1) / τ",
            f"{n(self.work)} × {m} e^({r}/{m}) (e^(({tau} + {d})/{m}) − 1) / {tau}",
            "Daly 2006; d and R are assumed unless you gave them",
        )


@dataclass(frozen=True)
class RunOutcome(Outcome):
    """A run, whose work is only estimated. Its figures and odds are its estimate's, as on every other page."""

    grid: GridEstimate

    @classmethod
    def of(cls, grid: GridEstimate) -> Self:
        job, bill = grid.job, grid.bill
        work = float(grid.likely.wall_hours / bill.factors["restarts"])
        plan = kernel.restart_plan(job, bill) or kernel.Checkpointing(work, 0.0, 0.0, math.inf)
        interval, checkpoint, restart, mean_between = map(float, astuple(plan))
        usd_per_hour = float(job.required_price() * job.gpus)
        return cls(work, usd_per_hour, interval, checkpoint, restart, mean_between, grid)

    @property
    def wall_hours(self) -> float:
        return float(self.grid.likely.wall_hours)

    def chance_done_by(self, hours: Numbers) -> Array:
        with np.errstate(divide="ignore"):
            margins = odds.deadline_margin(self.grid, hours)
        chances: Array = np.vectorize(odds.probability)(margins)
        return chances

    def done_by(self, probability: float) -> float:
        return odds.done_by(self.grid, probability)

    @property
    def spread_basis(self) -> str:
        return odds.BASIS

    def wall_step(self, name: str) -> Step:
        if math.isinf(self.mean_between) and self.wall_hours != self.work:
            values = f"{display.precise(self.work)} × {display.precise(self.wall_hours / self.work)}"
            return Step(name, f"{display.precise(self.wall_hours)} hours", "work × your own restarts", values)
        return super().wall_step(name)
