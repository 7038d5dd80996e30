"""The chance that a run finishes by a deadline. Every page asks here."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import GridEstimate, estimate_grid, kernel
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, Numbers, interruptions

BASIS = "the error is log-normal, with the run's 80% range and the variance of interruptions"
_NORMAL = NormalDist()
_Z_OF_90TH = _NORMAL.inv_cdf(0.9)


def deadline_margin(grid: GridEstimate, deadline_hours: Numbers) -> Array:
    """How many standard deviations of log wall time lie between the likely finish and the deadline."""
    slack = np.log(deadline_hours / grid.likely.wall_hours)
    margin: Array = (slack + 1e-12) / np.maximum(_log_spread(grid, later=slack >= 0), 1e-15)
    return margin


def _log_spread(grid: GridEstimate, later: ArrayLike) -> Array:
    """Two doubts add up: the estimate's own 80% range, on one side, and the luck of interruptions."""
    wall = grid.likely.wall_hours
    end = np.where(later, grid.high.wall_hours, grid.low.wall_hours)
    variance = (np.log(end / wall) / _Z_OF_90TH) ** 2
    if plan := kernel.restart_plan(grid.job, grid.bill):
        work = wall / grid.bill.factors["restarts"]
        luck = interruptions.wall_variance(
            work, plan.interval, plan.checkpoint, plan.restart, plan.mean_between
        )
        variance = variance + np.log1p(luck / wall**2)
    spread: Array = np.sqrt(variance)
    return spread


def chance_on_time(run: Scenario, deadline_hours: float) -> float:
    return probability(float(deadline_margin(estimate_grid(run), deadline_hours)))


def done_by(grid: GridEstimate, chance: float) -> float:
    """The deadline that one run meets with this chance."""
    margin = margin_needed(chance)
    return float(grid.likely.wall_hours * np.exp(margin * _log_spread(grid, later=margin >= 0)))


def working(wall_hours: float, deadline_hours: float, chance: float) -> Step:
    return Step(
        "Chance on time",
        display.chance(chance),
        "P(wall time ≤ deadline)",
        f"P({display.duration(wall_hours)} × error ≤ {display.duration(deadline_hours)})",
        BASIS,
    )


def margin_needed(confidence: float) -> float:
    return _NORMAL.inv_cdf(confidence)


def probability(margin: float) -> float:
    return 0.5 * math.erfc(-margin / math.sqrt(2))
