"""Ways to make a sweep cheaper: smaller grids, and stopping poor runs early."""

import math
from itertools import pairwise
from typing import Annotated, TypeVar

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity
from costcore.planning.sweep import Axis, Sweep

# The search is exact while partial grids have fewer distinct sizes than this, and approximate beyond that.
_BEAM_WIDTH = 300
_EVERY_COUNT_UP_TO = 40
_CUTS_OFFERED = 3

Counts = tuple[int, ...]
AnySweep = TypeVar("AnySweep", bound=Sweep)


def cuts_within(sweep: AnySweep, max_runs: int) -> list[AnySweep]:
    """Return smaller versions of a sweep, the largest first. A fixed run count is simply lowered."""
    if not max_runs:
        return []
    if sweep.runs or not sweep.axes:
        return [sweep.edit(runs=max_runs)]
    return [sweep.trimmed_to(counts) for counts in best_cuts(sweep.axes, max_runs)]


def best_cuts(axes: tuple[Axis, ...], max_runs: int) -> list[Counts]:
    """Return the grids with the most runs within the limit, by beam search. Locked axes stay as they are."""
    current = tuple(axis.kept for axis in axes)
    free = sorted(
        (i for i, axis in enumerate(axes) if not axis.locked and axis.kept > 1), key=lambda i: current[i]
    )
    smallest = tuple(1 if i in free else count for i, count in enumerate(current))
    if not free or math.prod(smallest) > max_runs:
        return []

    def imbalance(counts: Counts) -> tuple[int, float]:
        """Rank grids of one size: prefer to collapse no axis, and then to cut evenly."""
        return sum(counts[i] == 1 for i in free), sum((1 - counts[i] / current[i]) ** 2 for i in free)

    beam = [smallest]
    for i in free:
        by_size: dict[int, Counts] = {}
        for counts in beam:
            size = math.prod(counts)
            max_count = min(current[i], max_runs // size)
            # The last axis simply takes all the room that is left.
            for count in [max_count] if i == free[-1] else _candidates(max_count):
                grown = (*counts[:i], count, *counts[i + 1 :])
                by_size[size * count] = min(by_size.get(size * count, grown), grown, key=imbalance)
        beam = [by_size[size] for size in sorted(by_size, reverse=True)]
        if i != free[-1]:
            beam = beam[:: math.ceil(len(beam) / _BEAM_WIDTH)]

    def could_grow(counts: Counts) -> bool:
        """Return whether any axis could keep one more value within the limit."""
        size = math.prod(counts)
        return any(counts[i] < current[i] and size + size // counts[i] <= max_runs for i in free)

    return [beam[0], *(counts for counts in beam[1:] if not could_grow(counts))][:_CUTS_OFFERED]


def _candidates(max_count: int) -> list[int]:
    if max_count <= _EVERY_COUNT_UP_TO:
        return list(range(1, max_count + 1))
    return sorted(
        {max_count, *(round(max_count ** (step / _EVERY_COUNT_UP_TO)) for step in range(_EVERY_COUNT_UP_TO))}
    )


class Halving(Inputs):
    """The settings of successive halving."""

    eta: Annotated[
        int, Quantity("Reduction factor", "Each round keeps one run in this many.", "whole", 2, 20)
    ] = 3
    cuts: Annotated[int, Quantity("Rounds", "How many times the worst runs are stopped.", "whole", 1, 10)] = 2

    def rungs(self, runs: int) -> list[tuple[int, float]]:
        """Return, for each rung, the number of runs that reach it and its fraction of full training."""
        return [
            (-(-runs // self.eta**rung), float(self.eta) ** (rung - self.cuts))
            for rung in range(self.cuts + 1)
        ]

    def full_run_equivalents(self, runs: int) -> float:
        """Return the total training, in full runs. Survivors resume from a checkpoint, so nothing is repeated."""
        rungs = pairwise([(runs, 0.0), *self.rungs(runs)])
        return sum(survivors * (end - start) for (_, start), (survivors, end) in rungs)
