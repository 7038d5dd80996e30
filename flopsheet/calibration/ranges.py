"""From the misses on left-out sources to an 80% range, and what that range covers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from costcore.catalog.fitted import Factors, Reach
from costcore.estimator.job import Job
from costcore.formulas import Array

# Fewer runs than this on a generation of cards say little about it.
_FEWEST_RUNS = 3


def range_from(log_misses: Array, sources: int, widest: float = np.inf) -> tuple[float, float]:
    """Their 10th and 90th percentile, as factors. Few sources understate a spread, by as much as Student's t says."""
    from scipy import stats

    # A new miss falls below the k-th of n with a chance of k / (n + 1), which is Weibull's rule.
    ends = np.quantile(log_misses, [0.1, 0.9], method="weibull")
    ends *= stats.t.ppf(0.9, sources - 1) / stats.norm.ppf(0.9)
    low, high = np.exp(ends * min(1.0, np.log(widest) / (ends[1] - ends[0])))
    return float(low), float(high)


def interval_from(log_misses: Array, sources: int) -> Factors:
    """Student's 80% prediction interval, for misses that cluster by source so that percentiles would be noise."""
    from scipy import stats

    spread = np.sqrt(np.mean(log_misses**2) * (1 + 1 / sources))
    high = float(np.exp(stats.t.ppf(0.9, sources - 1) * spread))
    return Factors(1 / high, high)


def reach_of(jobs: Sequence[Job]) -> Reach:
    sizes = [float(job.shape.active) for job in jobs if job.shape]
    counts = Counter(job.card.generation for job in jobs)
    return Reach(sorted(name for name in counts if counts[name] >= _FEWEST_RUNS), min(sizes), max(sizes))
