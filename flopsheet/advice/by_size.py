"""What the same data would cost with a model of another size; or, with no size known, more of the data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from costcore.estimator import Estimate, estimate_grid
from costcore.estimator.fields import MAX_TOKENS
from costcore.estimator.moving import portable
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array

# Within the limits of `estimate_grid`'s size factor.
_MOST_TIMES = 1e5


@dataclass(frozen=True)
class Costs:
    method: str
    sizes: Array
    likely: Array
    low: Array
    high: Array
    fits: NDArray[np.bool_]

    def at(self, size: float) -> float | None:
        found = self.likely[self.sizes == size]
        return float(found[0]) if found.size else None


@dataclass(frozen=True)
class BySize:
    """For a run that has tokens. An unstated GPU count follows the size, as it does on the page."""

    result: Estimate

    @cached_property
    def _measure(self) -> tuple[str, float]:
        run, shape = self.result.run, self.result.job.shape
        if shape:
            return "params", float(shape.total)
        return ("steps", run.steps) if run.steps else ("tokens", run.total_tokens or 1.0)

    @property
    def varies(self) -> str:
        return self._measure[0]

    @property
    def own_size(self) -> float:
        return self._measure[1]

    def own(self, sizes: Array) -> Costs:
        return self._costs(self.result.run, sizes)

    def other_method(self, sizes: Array) -> Costs | None:
        """LoRA beside full training, and the reverse. A stated speed says nothing about another method."""
        run = self.result.run
        if run.stated_speed or run.kind.is_pretraining or self.varies != "params":
            return None
        other = "lora" if run.method == "full" else "full"
        return self._costs(run.edit(workload=run.kind.id, method=other), sizes)

    def _costs(self, run: Scenario, sizes: Array) -> Costs:
        declared, own = run.quantity(self.varies), self.own_size
        most = _MOST_TIMES if self.varies == "params" else MAX_TOKENS / (run.total_tokens or 1.0)
        sizes = np.round(sizes) if declared.kind == "whole" else sizes
        allowed = (max(declared.low, own / _MOST_TIMES) <= sizes) & (sizes <= min(declared.high, own * most))
        sizes = np.union1d(sizes[allowed], [own])
        if self.varies == "params":
            grid = estimate_grid(portable(run), size_factor=sizes / own)
        else:
            grid = estimate_grid(run, **{self.varies: sizes})
        fits = grid.has_enough_gpus
        return Costs(run.method, sizes, grid.likely.cost_usd, grid.low.cost_usd, grid.high.cost_usd, fits)
