"""Speedups from a user's own table."""

from collections.abc import Sequence

import numpy as np

from costcore.formulas import Numbers


def table_speedup(gpus: Numbers, table: Sequence[tuple[int, float]]) -> Numbers:
    """Return the speedup on this many GPUs, interpolated from a user's table on log-log axes.

    Past the last row the last slope continues, limited to between flat and linear.
    """
    counts, speedups = np.log(np.array(sorted({1: 1.0, **dict(table)}.items()), dtype=np.float64)).T
    slope = np.clip((speedups[-1] - speedups[-2]) / (counts[-1] - counts[-2]), 0.0, 1.0)
    log_gpus = np.log(gpus)
    speedup: Numbers = np.exp(
        np.interp(log_gpus, counts, speedups) + slope * np.maximum(log_gpus - counts[-1], 0.0)
    )
    return speedup
