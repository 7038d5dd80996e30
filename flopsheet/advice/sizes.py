"""The cost of runs around this one: larger and smaller models, on more and less data."""

from dataclasses import dataclass

import numpy as np

from costcore.estimator import Estimate, GridEstimate
from costcore.formulas import Array
from flopsheet.advice.bends import Bends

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
    bends = Bends(result)
    own, declared = bends.own_size, result.run.quantity(bends.varies)
    x = np.unique(np.clip(own * _AROUND, declared.low, declared.high))
    if bends.varies != "params":
        return Neighbours(bends.varies, x, own, [own], 0, bends.priced(x[None, :]))
    data = bends.own_data
    amounts = [amount for amount in (data / 10, data, data * 10) if 1 <= amount <= bends.most_data]
    grid = bends.priced(x, np.array(amounts)[:, None])
    return Neighbours("params", x, own, amounts, amounts.index(data), grid)
