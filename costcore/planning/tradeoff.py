"""Wall time against cost as GPUs are added to one run."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.estimator import Estimate, GridEstimate, estimate_grid
from costcore.estimator.cautions import MOSTLY_WASTED
from costcore.estimator.moving import on_gpus
from costcore.formulas import Array
from costcore.planning import odds

MAX_GPUS_SEARCHED = 131_072


@dataclass(frozen=True)
class Point:
    """The run on one GPU count."""

    gpus: int
    wall_hours: float
    cost_usd: float
    efficiency: float  # the cost on the fewest GPUs that fit, divided by this cost
    extrapolated: bool  # past the end of the user's speedup table

    def usd_per_day_saved(self, slower: "Point") -> float | None:
        """Return the extra cost per day saved over a slower point, or None if no time is saved."""
        days = (slower.wall_hours - self.wall_hours) / 24
        if days <= 0:
            return None
        return (self.cost_usd - slower.cost_usd) / days


@dataclass(frozen=True)
class Tradeoff:
    """The run on a range of GPU counts, and the counts that are worth pointing out."""

    result: Estimate
    deadline_hours: float
    current: Point
    curve: list[Point]
    on_time: Point | None  # the cheapest count that meets the deadline
    fastest: Point  # among the counts that fit, if any does
    last_useful: Point | None  # more GPUs than this are mostly wasted; None if they never are

    @property
    def can_fit(self) -> bool:
        """Whether the run fits in memory on any count."""
        return self.fastest.gpus >= self.result.fewest_gpus

    def chance_on_time(self, point: Point) -> float:
        """Return the chance of meeting the deadline on this point's GPU count."""
        return odds.chance_on_time(on_gpus(self.result.run, point.gpus), self.deadline_hours)

    @property
    def day_prices(self) -> list[float | None]:
        """For each point of the curve, the cost per day saved since the previous point."""
        return [None, *(faster.usd_per_day_saved(slower) for slower, faster in pairwise(self.curve))]

    @property
    def next_point(self) -> Point | None:
        """The first point of the curve that has more GPUs than the run."""
        return next((point for point in self.curve if point.gpus > self.current.gpus), None)

    @property
    def next_day_usd(self) -> float | None:
        """The cost per day saved by going to the next point, or None if that saves no time."""
        return self.next_point.usd_per_day_saved(self.current) if self.next_point else None


def rentable_counts(node_size: int, max_gpus: int = MAX_GPUS_SEARCHED) -> Array:
    """Return the GPU counts that can be rented: even fractions of one node, and then whole nodes."""
    parts = [count for count in range(1, node_size) if node_size % count == 0]
    return np.concatenate([parts, np.arange(node_size, max_gpus + 1, node_size)]).astype(np.float64)


class MemoryFit(NamedTuple):
    """Which of a grid's GPU counts have enough memory."""

    counts: NDArray[np.bool_]
    is_tight: bool  # no count fits the expected peak, so these fit only with leaner settings


def memory_fit(grid: GridEstimate) -> MemoryFit:
    """Return the counts that fit the expected peak memory or, if there are none, its lower bound."""
    fits_peak = grid.has_enough_gpus
    if grid.resolved.footprint:
        fits_peak = fits_peak & grid.resolved.footprint.has_room(grid.resolved.gpus)
    if fits_peak.any():
        return MemoryFit(fits_peak, is_tight=False)
    return MemoryFit(grid.has_enough_gpus, is_tight=True)


def cheapest_index(cost_usd: Array, allowed: NDArray[np.bool_]) -> int | None:
    """Return the index of the lowest allowed cost, or None. Of costs that differ by float noise, the first wins."""
    if not allowed.any():
        return None
    return int(np.where(allowed, np.log(cost_usd).round(9), np.inf).argmin())


def tradeoff(result: Estimate, deadline_hours: float, textbook: bool = False) -> Tradeoff:
    """Price every rentable count that fits in memory. The curve keeps the few that are worth drawing."""
    measured = [gpus for gpus, _ in result.run.speedups or ()]
    last_measured = max(measured, default=0)
    counts = np.union1d(rentable_counts(result.resolved.card.node_size), [result.gpus, *measured])
    counts = counts[counts >= min(result.fewest_gpus, result.gpus)]
    grid = estimate_grid(result.run, gpus=counts)
    wall, cost = grid.likely.wall_hours, grid.likely.cost_usd
    if textbook:
        # Keep the run's own speed, where a modeled one would change with the count.
        correction = result.resolved.pinned_gpu_hours / grid.resolved.pinned_gpu_hours
        wall, cost = grid.textbook.wall_hours * correction, grid.textbook.cost_usd * correction
    efficiency = cost[0] / cost

    def point(index: np.intp | int) -> Point:
        """Return the point for the count at this index."""
        gpus = int(counts[index])
        return Point(
            gpus, float(wall[index]), float(cost[index]), float(efficiency[index]), 0 < last_measured < gpus
        )

    fitting = memory_fit(grid).counts
    on_time = last_useful = None
    largest_drawn, useful_limit = 2 * result.gpus, counts[-1]
    cheapest = cheapest_index(cost, fitting & (wall <= deadline_hours))
    if cheapest is not None:
        on_time = point(cheapest)
        largest_drawn = max(largest_drawn, on_time.gpus)
    wasted = np.flatnonzero(efficiency < MOSTLY_WASTED)
    if wasted.size:
        last_useful = point(wasted[0] - 1)
        useful_limit = 2.1 * last_useful.gpus
    largest_drawn = min(max(largest_drawn, 2 * last_measured or useful_limit), counts[-1])
    doublings = [2**power for power in range(21) if 2**power > last_measured]
    drawn = [gpus for gpus in (1, result.gpus, *measured, *doublings) if gpus <= largest_drawn]
    return Tradeoff(
        result,
        deadline_hours,
        current=point(counts.searchsorted(result.gpus)),
        curve=list(map(point, np.unique(counts.searchsorted(drawn)))),
        on_time=on_time,
        fastest=point(np.where(fitting | ~fitting.any(), wall, np.inf).argmin()),
        last_useful=last_useful,
    )
