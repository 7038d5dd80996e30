"""Ways to make a sweep cheaper: smaller grids, and stopping poor runs early."""

import math
from dataclasses import dataclass
from typing import Annotated

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity
from costcore.planning.sweep import Axis, PricedSweep, Sweep

# The search is exact while partial grids have fewer distinct sizes than this, and a good guess beyond.
_BEAM = 300
_EVERY_COUNT_UP_TO = 40

Counts = tuple[int, ...]


def cuts_within(sweep: Sweep, most_runs: int) -> list[Sweep]:
    """Smaller versions of a sweep, the largest first. A stated run count is simply lowered."""
    if sweep.runs or not sweep.axes:
        return [sweep.edit(runs=most_runs)] if most_runs else []
    return [sweep.trimmed_to(counts) for counts in best_cuts(sweep.axes, most_runs)]


def best_cuts(axes: tuple[Axis, ...], most_runs: int, offered: int = 3) -> list[Counts]:
    """The grids with the most runs within the limit. Locked axes stay as they are."""
    current = tuple(axis.kept for axis in axes)
    free = sorted(
        (i for i, axis in enumerate(axes) if not axis.locked and axis.kept > 1), key=lambda i: current[i]
    )
    smallest = tuple(1 if i in free else count for i, count in enumerate(current))
    if not free or math.prod(smallest) > most_runs:
        return []

    def harm(counts: Counts) -> tuple[int, float]:
        """Among grids of one size, prefer to collapse no axis and to cut evenly."""
        return sum(counts[i] == 1 for i in free), sum((1 - counts[i] / current[i]) ** 2 for i in free)

    beam = [smallest]
    for i in free:
        by_size: dict[int, Counts] = {}
        for counts in beam:
            size = math.prod(counts)
            most = min(current[i], most_runs // size)
            # The last axis simply takes all the room that is left.
            for count in [most] if i == free[-1] else _candidates(most):
                grown = (*counts[:i], count, *counts[i + 1 :])
                rival = by_size.get(size * count)
                by_size[size * count] = grown if rival is None else min(rival, grown, key=harm)
        ranked = [by_size[size] for size in sorted(by_size, reverse=True)]
        beam = ranked if i == free[-1] else ranked[:: math.ceil(len(ranked) / _BEAM)]

    def could_grow(counts: Counts) -> bool:
        size = math.prod(counts)
        return any(counts[i] < current[i] and size + size // counts[i] <= most_runs for i in free)

    return [beam[0], *(counts for counts in beam[1:] if not could_grow(counts))][:offered]


def _candidates(most: int) -> list[int]:
    if most <= _EVERY_COUNT_UP_TO:
        return list(range(1, most + 1))
    return sorted({most, *(round(most ** (step / _EVERY_COUNT_UP_TO)) for step in range(_EVERY_COUNT_UP_TO))})


class Halving(Inputs):
    eta: Annotated[
        int, Quantity("Keep one run in", "At each cut, only this share goes on.", "whole", 2, 20)
    ] = 3
    cuts: Annotated[int, Quantity("Cuts", "How many times the worst runs are stopped.", "whole", 1, 10)] = 2


@dataclass(frozen=True)
class HalvingEstimate:
    priced: PricedSweep
    rungs: list[tuple[int, float]]  # how many runs reach each rung, and its share of full training

    @property
    def full_run_equivalents(self) -> float:
        """Survivors resume from their checkpoint, so each rung pays only for its new training."""
        starts = [0.0, *(length for _, length in self.rungs)]
        return sum(runs * (length - start) for (runs, length), start in zip(self.rungs, starts, strict=False))

    @property
    def cost_usd(self) -> float:
        return self.full_run_equivalents * self.priced.usd_per_run * self.priced.sweep.repeats

    @property
    def sentence(self) -> str:
        return (
            f"Successive halving would cost about {display.usd(self.cost_usd)} instead of "
            f"{display.usd(self.priced.cost_usd)}, and train {display.plural(self.rungs[-1][0], 'run')} to the end. "
            "This is an estimate: it needs early results to rank runs well, and real stops come late."
        )

    @property
    def working(self) -> list[Step]:
        rungs = ", then ".join(f"{runs:,} to {display.percent(length)}" for runs, length in self.rungs)
        each = display.usd_exact(self.priced.usd_per_run * self.priced.sweep.repeats)
        return [
            Step(
                "Halving: runs and how far they train",
                rungs,
                source="assumed: survivors resume from a checkpoint",
            ),
            Step(
                "Halving: cost",
                display.usd_exact(self.cost_usd),
                "full runs' worth of training × cost of one",
                f"{display.precise(self.full_run_equivalents)} × {each}",
            ),
        ]


def successive_halving(priced: PricedSweep, halving: Halving) -> HalvingEstimate:
    runs, eta = priced.sweep.kept_runs, halving.eta
    rungs = [(-(-runs // eta**rung), float(eta) ** (rung - halving.cuts)) for rung in range(halving.cuts + 1)]
    return HalvingEstimate(priced, rungs)
