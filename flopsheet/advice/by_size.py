"""The cost of a run's data on models of other sizes, with full training and with LoRA."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.estimator import Estimate, estimate_grid
from costcore.estimator.quantities import PARAMS
from costcore.formulas import Array

# Within the limits of `estimate_grid`'s size factor.
_MAX_FACTOR = 1e5


class MethodCosts(NamedTuple):
    """One training method's cost in USD at each size, and whether that size fits in memory."""

    method: str
    sizes: Array
    likely: Array
    low: Array
    high: Array
    fits: NDArray[np.bool_]


def costs_by_size(result: Estimate, sizes: Array) -> list[MethodCosts]:
    """Return the costs with the run's method, then with LoRA or full training for comparison.

    The run's own size must be known. It is added to `sizes`, and sizes out of bounds are dropped.
    An unset GPU count follows the size.
    """
    assert result.resolved.shape
    run, own_size = result.run, float(result.resolved.shape.total)
    low, high = max(PARAMS.low, own_size / _MAX_FACTOR), min(PARAMS.high, own_size * _MAX_FACTOR)
    sizes = np.union1d(sizes[(low <= sizes) & (sizes <= high)], [own_size])

    runs = [run]
    # A speed that the user entered says nothing about another method.
    if not (run.stated_speed or run.kind.is_pretraining):
        runs.append(run.edit(workload=run.kind.id, method="lora" if run.method == "full" else "full"))
    costs = []
    for variant in runs:
        grid = estimate_grid(variant, size_factor=sizes / own_size)
        costs.append(
            MethodCosts(
                variant.method,
                sizes,
                grid.likely.cost_usd,
                grid.low.cost_usd,
                grid.high.cost_usd,
                np.asarray(grid.fits),
            )
        )
    return costs
