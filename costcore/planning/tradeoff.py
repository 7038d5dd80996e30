"""Wall time against dollars as GPUs are added to one run."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate, GridEstimate, estimate_grid
from costcore.estimator.cautions import MOSTLY_WASTED
from costcore.estimator.moving import on_gpus
from costcore.formulas import Array
from costcore.planning import odds

MOST_GPUS_SEARCHED = 131_072


@dataclass(frozen=True)
class Point:
    gpus: int
    wall_hours: float
    cost_usd: float
    efficiency: float  # against the fewest GPUs drawn
    extrapolated: bool  # past the end of the user's speed-up table

    def usd_per_day_saved(self, slower: "Point") -> float | None:
        """None when the extra GPUs save no time."""
        days = (slower.wall_hours - self.wall_hours) / 24
        return (self.cost_usd - slower.cost_usd) / days if days > 0 else None


@dataclass(frozen=True)
class Tradeoff:
    result: Estimate
    deadline_hours: float
    current: Point
    curve: list[Point]
    on_time: Point | None  # the cheapest count that meets the deadline
    fastest: Point  # of the counts that fit, if any does
    last_useful: Point | None  # past it, GPUs are mostly wasted; None if that never happens

    @property
    def can_fit(self) -> bool:
        return self.fastest.gpus >= self.result.fewest_gpus

    def chance_on_time(self, point: Point) -> float:
        return odds.chance_on_time(on_gpus(self.result.run, point.gpus), self.deadline_hours)

    def ideal_wall_hours(self, gpus: int) -> float:
        return self.curve[0].wall_hours * self.curve[0].gpus / gpus

    @property
    def day_prices(self) -> list[float | None]:
        """For each point of the curve, the price of a day saved since the point before."""
        return [None, *(faster.usd_per_day_saved(slower) for slower, faster in pairwise(self.curve))]

    @property
    def next_point(self) -> Point | None:
        return next((point for point in self.curve if point.gpus > self.current.gpus), None)

    @property
    def next_day_usd(self) -> float | None:
        """The price of a day saved by going to the next point. None if more GPUs save no time."""
        return self.next_point.usd_per_day_saved(self.current) if self.next_point else None

    @property
    def sentence(self) -> str:
        now, deadline = self.current, display.duration(self.deadline_hours)
        text = f"{self.result.hardware} take {display.duration(now.wall_hours)} and cost {display.usd(now.cost_usd)}. "
        if not self.can_fit:
            return text + "No count of this GPU holds the run in memory, so none is recommended."
        if self.on_time is None:
            return text + (
                f"No count finishes in {deadline}: the fastest is {display.duration(self.fastest.wall_hours)}, "
                f"on {display.plural(self.fastest.gpus, 'GPU')}."
            )
        return text + (
            f"The cheapest count that finishes in {deadline} is {self.on_time.gpus:,}, "
            f"for {display.usd(self.on_time.cost_usd)}."
        )

    @property
    def working(self) -> list[Step]:
        n, usd, now, first = display.precise, display.usd_exact, self.current, self.curve[0]
        steps = [
            Step(
                f"Efficiency on {now.gpus:,}",
                display.percent(now.efficiency),
                f"cost on {first.gpus:,} / cost on {now.gpus:,}",
                f"{usd(first.cost_usd)} / {usd(now.cost_usd)}",
                f"GPUs count as mostly wasted below {display.percent(MOSTLY_WASTED)}",
            )
        ]
        if (faster := self.next_point) and (price := self.next_day_usd) is not None:
            values = (
                f"({usd(faster.cost_usd)} − {usd(now.cost_usd)}) / ({n(now.wall_hours / 24)} − "
                f"{n(faster.wall_hours / 24)})"
            )
            steps.append(
                Step(f"A day saved, going to {faster.gpus:,}", usd(price), "extra cost / days saved", values)
            )
        chance = odds.working(self.result.likely.wall_hours, self.deadline_hours, self.chance_on_time(now))
        return [*steps, chance, *self.result.working]


def rentable_counts(node_size: int, most: int = MOST_GPUS_SEARCHED) -> Array:
    """Even parts of one node, then whole nodes."""
    parts = [count for count in range(1, node_size) if node_size % count == 0]
    return np.concatenate([parts, np.arange(node_size, most + 1, node_size)]).astype(np.float64)


class Room(NamedTuple):
    counts: NDArray[np.bool_]  # which of a grid's GPU counts to plan on
    is_tight: bool  # no count holds the expected peak, so these fit only with leaner settings


def room_in(grid: GridEstimate) -> Room:
    held, fitting = grid.job.footprint, grid.has_enough_gpus
    roomy = fitting & held.has_room(grid.job.gpus) if held else fitting
    return Room(roomy, False) if roomy.any() else Room(fitting, True)


def tradeoff(result: Estimate, deadline_hours: float, textbook: bool = False) -> Tradeoff:
    """Prices every rentable count that fits in memory; the curve keeps the few worth drawing."""
    run = result.run
    table = [gpus for gpus, _ in run.speedups or ()]
    counts = np.union1d(rentable_counts(result.job.card.node_size), [result.gpus, *table])
    counts = counts[counts >= min(result.fewest_gpus, result.gpus)]
    grid = estimate_grid(run, gpus=counts)
    # The textbook keeps the run's own speed, where a modelled one would change with the count.
    kept = result.job.pinned_gpu_hours / grid.job.pinned_gpu_hours
    wall = grid.textbook.wall_hours * kept if textbook else grid.likely.wall_hours
    cost = grid.textbook.cost_usd * kept if textbook else grid.likely.cost_usd
    efficiency = cost[0] / cost

    def point(index: np.intp | int) -> Point:
        gpus, past_table = int(counts[index]), bool(table and counts[index] > table[-1])
        return Point(gpus, float(wall[index]), float(cost[index]), float(efficiency[index]), past_table)

    def first_at(gpus: float) -> int:
        return int(np.searchsorted(counts, gpus))

    fitting = room_in(grid).counts
    on_time = np.flatnonzero(fitting & (wall <= deadline_hours))
    # Rounding keeps float noise from choosing among counts that cost the same.
    cheapest = point(on_time[np.argmin(np.round(np.log(cost[on_time]), 9))]) if on_time.size else None
    wasted = np.flatnonzero(efficiency < MOSTLY_WASTED)
    last_useful = point(wasted[0] - 1) if wasted.size else None

    reach: float = max(2 * result.gpus, cheapest.gpus if cheapest else 0)
    reach = max(reach, 2 * table[-1] if table else 2.1 * last_useful.gpus if last_useful else counts[-1])
    doublings = [2**power for power in range(21) if 2**power > (table[-1] if table else 0)]
    drawn = {
        first_at(gpus) for gpus in (1, result.gpus, *table, *doublings) if gpus <= min(reach, counts[-1])
    }
    return Tradeoff(
        result=result,
        deadline_hours=deadline_hours,
        current=point(first_at(result.gpus)),
        curve=[point(index) for index in sorted(drawn)],
        on_time=cheapest,
        fastest=point(np.argmin(np.where(fitting | ~fitting.any(), wall, np.inf))),
        last_useful=last_useful,
    )
