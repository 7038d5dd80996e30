"""Several runs of one method: their mean, and how far they lie apart."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np

from flopsheet.compare.column_units import tidy
from flopsheet.compare.parts import Spread
from flopsheet.files.table import Table, column_key

Points = dict[float, float]

# Not `trial`, which a tuner gives to each setting that it tries.
_SEED = re.compile(r"(config|params?|random|run|data)?(seed|fold|repeat|repetition|replicate|rep)(id|no)?")


def seed_columns(table: Table) -> list[str]:
    return [column for column in table.columns if _SEED.fullmatch(column_key(column))]


def averaged(seeds: Sequence[Points]) -> tuple[Points, Spread | None]:
    """Only where every seed has a value, or a seed that ended early would make the mean jump."""
    if len(seeds) == 1:
        return seeds[0], None
    xs = [np.array(sorted(points)) for points in seeds]
    every = reduce(np.union1d, xs)
    x = every[(every >= max(each[0] for each in xs)) & (every <= min(each[-1] for each in xs))]
    y = np.array(
        [np.interp(x, own, [points[at] for at in own]) for own, points in zip(xs, seeds, strict=True)]
    )
    spread = Spread.build(
        low=y.min(axis=0).tolist(), high=y.max(axis=0).tolist(), seeds=len(seeds), is_cut=len(x) < len(every)
    )
    return dict(zip(x.tolist(), map(tidy, y.mean(axis=0).tolist()), strict=True)), spread
