"""The one rule for recommending a GPU count.

A recommendation fits in memory, gives every rank a sequence, can be rented as one cluster, and meets the deadline with
the user's confidence. Of those, it is the cheapest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from costcore.estimator import GridEstimate, estimate_grid
from costcore.estimator.degrees import cluster_sizes
from costcore.estimator.layouts import TIGHT_MEMORY
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array
from costcore.planning import odds

MAX_GPUS_SEARCHED = 131_072

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Counts:
    """One run on a range of GPU counts."""

    gpus: Array
    grid: GridEstimate

    @classmethod
    def of(cls, run: Scenario, max_gpus: int = MAX_GPUS_SEARCHED, also: ArrayLike = ()) -> Self:
        """Price the run on every usual cluster size up to a limit, and on the counts in `also`.

        A run that is only timed has just its own size.
        """
        sizes = cluster_sizes(run.card.node_size, run.gpu_multiple)
        if run.is_only_timed:
            sizes = np.array([resolve(run).gpus])
        gpus = np.union1d(sizes[sizes <= max(max_gpus, sizes[0])], np.array(also, dtype=float))
        gpus = gpus[gpus % run.gpu_multiple == 0]
        return cls(gpus, estimate_grid(run, gpus=gpus))

    def repriced(self, run: Scenario) -> Self:
        """Return the same counts for a run that differs only in its price and interruptions."""
        return replace(self, grid=GridEstimate.of(self.grid.bill.repriced(run), self.grid.shape))

    @cached_property
    def is_tight(self) -> Mask:
        """Whether each count has too little memory to spare."""
        step = self.grid.bill.sized_step
        return np.broadcast_to(step.memory_share > TIGHT_MEMORY if step else False, self.gpus.shape)

    @cached_property
    def fits(self) -> Mask:
        """Whether each count fits in memory. A tight one counts only if none has room to spare."""
        return np.asarray(self.grid.fits) if self.is_tight.all() else ~self.is_tight

    @cached_property
    def runs(self) -> Mask:
        """Whether each count fits and gives every rank a sequence."""
        step = self.grid.bill.sized_step
        return self.fits & ~step.has_idle_ranks if step else self.fits

    @cached_property
    def launchable(self) -> Mask:
        """Whether each count runs and can be rented."""
        return self.runs & (self.gpus <= self.grid.bill.resolved.card.largest_cluster)

    def on_time(self, deadline_hours: float, confidence: float) -> Mask:
        """Return whether each count meets the deadline with this confidence."""
        return odds.deadline_margin(self.grid, deadline_hours) >= odds.margin_needed(confidence)

    def cheapest(self, allowed: Mask) -> int | None:
        """Return the index of the cheapest allowed count, or None. Of costs that differ by float noise, the first."""
        if not allowed.any():
            return None
        return int(np.where(allowed, np.log(self.grid.likely.gpu_hours).round(9), np.inf).argmin())

    def recommended(self, deadline_hours: float, confidence: float) -> int | None:
        """Return the index of the count to recommend, or None if none meets the rule."""
        return self.cheapest(self.launchable & self.on_time(deadline_hours, confidence))
