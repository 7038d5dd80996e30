"""The cost of runs around this one: larger and smaller models, on more and less data."""

from dataclasses import dataclass

import numpy as np

from costcore.catalog.architecture import MAX_PARAMS
from costcore.estimator import Estimate, GridEstimate, estimate_grid
from costcore.estimator.fields import MAX_TOKENS
from costcore.estimator.moving import portable
from costcore.formulas import Array

_AROUND = np.geomspace(1 / 30, 30, 25)


@dataclass(frozen=True)
class Neighbours:
    """`grid` has one row for each of `amounts`, and one column for each of `x`."""

    varies: str
    x: Array
    own_x: float
    amounts: list[float]
    own_row: int
    grid: GridEstimate


def neighbours(result: Estimate) -> Neighbours:
    """Along the model's size if it is known, or else along whatever the run is measured in."""
    job, run = result.job, result.run.edit(gpus=result.gpus)
    if job.shape and run.total_tokens and not run.gpu_hours:
        own, tokens = float(job.shape.total), run.total_tokens
        factors = _AROUND[own * _AROUND <= MAX_PARAMS]
        amounts = [amount for amount in (tokens / 10, tokens, tokens * 10) if 1 <= amount <= MAX_TOKENS]
        grid = estimate_grid(portable(run), size_factor=factors, tokens=np.array(amounts)[:, None])
        return Neighbours("params", own * factors, own, amounts, amounts.index(tokens), grid)
    field = "gpu_hours" if run.gpu_hours else "samples" if run.samples else "tokens"
    own = run.gpu_hours or run.samples or run.total_tokens or 1.0
    if run.gpu_hours:
        run = run.edit(params=None, active_params=None, active_share=None, model=None, flops_per_sample=None)
    declared = run.quantity(field)
    x = np.unique(np.clip(own * _AROUND, declared.low, declared.high))
    pin = {"measured_on": float(job.pinned_gpus)} if run.gpu_hours and not run.speedups else {}
    return Neighbours(field, x, own, [own], 0, estimate_grid(run, **{field: x[None, :]}, **pin))
