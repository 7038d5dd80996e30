"""The chance that an estimated run finishes by a deadline.

Wall time is taken to be log-normal. Its spread combines the estimate's 80% range with the variance of interruptions.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from costcore.estimator import Estimate, GridEstimate
from costcore.formulas import Array, Numbers, interruptions

# The ends of an 80% range lie this many standard deviations from its middle.
_RANGE_END_STDS = NormalDist().inv_cdf(0.9)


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


def done_by(grid: GridEstimate, chance: float) -> float:
    """Return the deadline, in hours, that a single run meets with this chance."""
    margin = margin_needed(chance)
    return float(grid.likely.wall_hours * np.exp(margin * _log_std(grid, is_later=margin >= 0)))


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
