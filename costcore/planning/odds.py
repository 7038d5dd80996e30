"""The chance that a run finishes by a deadline."""

import math
from statistics import NormalDist

import numpy as np

from costcore.estimator import GridEstimate, kernel
from costcore.formulas import Array, interruptions

_NORMAL = NormalDist()
_Z_OF_90TH = _NORMAL.inv_cdf(0.9)


def deadline_margin(grid: GridEstimate, deadline_hours: float) -> Array:
    """How many standard deviations of log wall time lie between the likely finish and the deadline.

    Two doubts add up: the estimate's own 80% range, and the luck of interruptions.
    """
    wall = grid.likely.wall_hours
    slack = np.log(deadline_hours / wall)
    end = np.where(slack >= 0, grid.high.wall_hours, grid.low.wall_hours)
    variance = (np.log(end / wall) / _Z_OF_90TH) ** 2
    if grid.job.run.restarts_overhead is None and np.any(grid.bill.factors["restarts"] != 1):
        work = wall / grid.bill.factors["restarts"]
        plan = kernel.checkpointing(grid.job, work)
        luck = interruptions.wall_variance(
            work, plan.interval, plan.checkpoint, plan.restart, plan.mean_between
        )
        variance = variance + np.log1p(luck / wall**2)
    margin: Array = (slack + 1e-12) / np.maximum(np.sqrt(variance), 1e-15)
    return margin


def margin_needed(confidence: float) -> float:
    return _NORMAL.inv_cdf(confidence)


def probability(margin: float) -> float:
    return 0.5 * math.erfc(-margin / math.sqrt(2))
