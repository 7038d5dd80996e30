"""The cost of a run's data on models of other sizes. If the model's size is unknown, the data varies instead."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.estimator import Estimate, estimate_grid
from costcore.estimator.fields import MAX_TOKENS
from costcore.estimator.moving import portable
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


def varied_input(result: Estimate) -> tuple[str, float]:
    """Return the field to vary (params, steps or tokens) and the run's value of it."""
    if result.job.shape:
        return "params", float(result.job.shape.total)
    if result.run.steps:
        return "steps", result.run.steps
    return "tokens", result.run.total_tokens or 1.0


def costs_by_size(result: Estimate, sizes: Array) -> list[MethodCosts]:
    """Return the costs with the run's method, then with LoRA or full training for comparison.

    The run's own size is added, and sizes out of bounds are dropped. An unset GPU count follows the size.
    """
    run = result.run
    field, own_size = varied_input(result)
    declared = run.quantity(field)
    max_factor = _MAX_FACTOR if field == "params" else MAX_TOKENS / (run.total_tokens or 1.0)
    if declared.kind == "whole":
        sizes = np.round(sizes)
    low, high = max(declared.low, own_size / _MAX_FACTOR), min(declared.high, own_size * max_factor)
    sizes = np.union1d(sizes[(low <= sizes) & (sizes <= high)], [own_size])

    runs = [run]
    # A speed that the user entered says nothing about another method.
    if field == "params" and not (run.stated_speed or run.kind.is_pretraining):
        runs.append(run.edit(workload=run.kind.id, method="lora" if run.method == "full" else "full"))
    costs = []
    for variant in runs:
        if field == "params":
            grid = estimate_grid(portable(variant), size_factor=sizes / own_size)
        else:
            grid = estimate_grid(variant, **{field: sizes})
        costs.append(
            MethodCosts(
                variant.method,
                sizes,
                grid.likely.cost_usd,
                grid.low.cost_usd,
                grid.high.cost_usd,
                grid.has_enough_gpus,
            )
        )
    return costs
