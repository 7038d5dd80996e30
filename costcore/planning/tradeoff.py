"""Wall time against cost as GPUs are added to one run."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from costcore.base.errors import InputError
from costcore.estimator import Estimate
from costcore.estimator.cautions import MOSTLY_WASTED
from costcore.estimator.scenario import ONLY_TIMED
from costcore.planning import odds
from costcore.planning.recommendation import Counts


@dataclass(frozen=True)
class Point:
    """The run on one GPU count."""

    gpus: int
    wall_hours: float
    cost_usd: float
    efficiency: float  # the cost on the cheapest count, divided by this cost
    chance_on_time: float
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
    confidence: float
    current: Point
    curve: list[Point]
    cheapest: Point
    on_time: Point | None  # the recommended count
    fastest: Point | None  # among the counts that can be launched
    last_useful: Point | None  # more GPUs than this are mostly wasted; None if they never are
    can_fit: bool  # on any count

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


def tradeoff(
    result: Estimate, deadline_hours: float, confidence: float = 0.8, textbook: bool = False
) -> Tradeoff:
    """Price the run on every usual GPU count. The curve keeps the few that are worth drawing."""
    if result.run.is_only_timed and not result.run.card.is_cpu:
        raise InputError(ONLY_TIMED, "speedups")
    measured = [gpus for gpus, _ in result.run.speedups or ()]
    last_measured = max(measured, default=0)
    counts = Counts.of(result.run, also=[result.gpus, *measured])
    gpus, spend = counts.gpus, counts.grid.textbook if textbook else counts.grid.likely
    usable = counts.fits if counts.fits.any() else np.full(len(gpus), True)
    cheapest = counts.cheapest(usable | (gpus == result.gpus)) or 0
    efficiency = spend.cost_usd[cheapest] / spend.cost_usd
    margin = odds.deadline_margin(counts.grid, deadline_hours)

    def point(index: np.intp | int) -> Point:
        """Return the point for the count at this index."""
        wall_hours, cost_usd, share = (
            float(values[index]) for values in (spend.wall_hours, spend.cost_usd, efficiency)
        )
        return Point(
            int(gpus[index]),
            wall_hours,
            cost_usd,
            share,
            odds.probability(margin[index]),
            bool(0 < last_measured < gpus[index]),
        )

    recommended = counts.recommended(deadline_hours, confidence)
    on_time = None if recommended is None else point(recommended)
    last_useful = np.flatnonzero(efficiency >= MOSTLY_WASTED)[-1]
    largest_drawn = max(
        2 * result.gpus, on_time.gpus if on_time else 0, 2 * last_measured or 2.1 * gpus[last_useful]
    )
    multiples = gpus / result.run.gpu_multiple
    is_doubling = (np.log2(multiples) % 1 == 0) & (gpus > last_measured) & (gpus <= largest_drawn)
    is_drawn = usable & (is_doubling | np.isin(gpus, [gpus[usable][0], *measured])) | (gpus == result.gpus)
    fastest = np.where(counts.launchable, spend.wall_hours, np.inf).argmin()
    return Tradeoff(
        result,
        deadline_hours,
        confidence,
        current=point(gpus.searchsorted(result.gpus)),
        curve=list(map(point, np.flatnonzero(is_drawn))),
        cheapest=point(cheapest),
        on_time=on_time,
        fastest=point(fastest) if counts.launchable[fastest] else None,
        last_useful=point(last_useful) if last_useful < len(gpus) - 1 else None,
        can_fit=bool(counts.fits.any()),
    )
