"""The chance that estimated work meets a deadline or a budget.

Time and cost are taken to be log-normal, with the estimate's 80% range. Wall time also varies with interruptions.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costcore.estimator import Estimate, GridEstimate
from costcore.formulas import Array, Numbers, interruptions

# The ends of an 80% range lie this many standard deviations from its middle.
_RANGE_END_STDS = NormalDist().inv_cdf(0.9)
# A billionth over is float noise, not overspending.
TOLERANCE = 1e-9


def exceeds(amount: float, limit: float) -> bool:
    """Return whether an amount is over a limit by more than float noise."""
    return amount > limit + TOLERANCE * abs(limit)


class Range(NamedTuple):
    """A total with its 80% range. `known` is the part of it that has no uncertainty."""

    low: float
    likely: float
    high: float
    known: float = 0.0

    def scaled(self, factor: float, plus: float = 0.0) -> "Range":
        """Return the total times a factor, plus a known amount."""
        return Range(*(amount * factor + plus for amount in self))

    @property
    def is_uncertain(self) -> bool:
        """Whether its ends differ."""
        return exceeds(self.high, self.low)

    def chance_above(self, limit: float) -> float:
        """Return the chance that the total exceeds a limit. The range is skewed, so each side has its own spread."""
        end = self.high if limit >= self.likely else self.low
        if math.isclose(end, self.likely) or not self.known < limit < math.inf:
            return float(exceeds(self.likely, limit))
        uncertain = self.likely - self.known
        log_std = abs(math.log((end - self.known) / uncertain)) / _RANGE_END_STDS
        return probability(math.log(uncertain / (limit - self.known)) / log_std)


def margin_needed(confidence: float) -> float:
    """Return the margin, in standard deviations, that gives this chance of being on time."""
    return NormalDist().inv_cdf(confidence)


def probability(margin: float) -> float:
    """Return the chance of being on time with this margin. It is the inverse of `margin_needed`."""
    return 0.5 * math.erfc(-margin / math.sqrt(2))


def deadline_margin(grid: GridEstimate, deadline_hours: Numbers) -> Array:
    """Return the number of standard deviations of log wall time from the likely finish to the deadline."""
    slack = np.log(deadline_hours / grid.likely.wall_hours)
    margin: Array = (slack + 1e-12) / np.maximum(_log_std(grid, is_later=slack >= 0), 1e-15)
    return margin


def chance_on_time(result: Estimate, deadline_hours: float) -> float:
    """Return the chance that the run finishes by the deadline."""
    return probability(float(deadline_margin(GridEstimate.of(result.bill), deadline_hours)))


def done_by(grid: GridEstimate, chance: float) -> Array:
    """Return the deadline, in hours, that each run meets with this chance."""
    margin = margin_needed(chance)
    hours: Array = grid.likely.wall_hours * np.exp(margin * _log_std(grid, is_later=margin >= 0))
    return hours


def cost_within(grid: GridEstimate, chance: float) -> Array:
    """Return the budget, in USD, that each run meets with this chance."""
    margin = margin_needed(chance)
    end = grid.high if margin >= 0 else grid.low
    cost: Array = grid.likely.cost_usd * (end.cost_usd / grid.likely.cost_usd) ** (
        abs(margin) / _RANGE_END_STDS
    )
    return cost


def _log_std(grid: GridEstimate, is_later: ArrayLike) -> Array:
    """Return the standard deviation of log wall time. The 80% range is skewed, so each side has its own."""
    wall_hours = grid.likely.wall_hours
    range_end = np.where(is_later, grid.high.wall_hours, grid.low.wall_hours)
    variance = (np.log(range_end / wall_hours) / _RANGE_END_STDS) ** 2
    plan = grid.bill.checkpointing
    if plan:
        work_hours = wall_hours / grid.bill.factors["restarts"]
        variance = variance + np.log1p(interruptions.wall_variance(work_hours, **vars(plan)) / wall_hours**2)
    std: Array = np.sqrt(variance)
    return std
