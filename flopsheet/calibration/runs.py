"""What only whole runs can settle: the default MFU, the cost of expert routing, and the 80% range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from costcore.catalog.fitted import Fitted
from costcore.estimator import kernel
from costcore.estimator.job import resolve
from costcore.formulas import Array
from flopsheet.calibration.benchmarks import fit_fp8_gain, fit_scaling
from flopsheet.calibration.evidence import Benchmark, PublishedRun

# A group of runs moves halfway from the pooled MFU to its own once it spans this many organisations.
POOLING_ORGS = 5
# In logs: misses beyond about 10% count linearly.
_ROBUST_SCALE = 0.1


def predicted_gpu_hours(run: PublishedRun, fit: Fitted) -> float:
    return float(kernel.bill(resolve(run.scenario, card=run.card, fit=fit)).likely_gpu_hours)


@dataclass(frozen=True)
class _Sample:
    """One published run, as the fit sees it."""

    org: str
    family: str
    idle_share: float
    log_mfu: float  # the MFU that would have predicted it exactly


def fit_constants(runs: Sequence[PublishedRun], rows: Sequence[Benchmark]) -> Fitted:
    at_peak = Fitted(fit_scaling(rows), fit_fp8_gain(rows), 1.0, 1.0, {}, 1.0, 1.0)
    samples = [
        _Sample(
            run.org,
            run.card.family,
            run.idle_share,
            np.log(predicted_gpu_hours(run, at_peak) / run.gpu_hours),
        )
        for run in runs
    ]
    # The range comes from misses on organisations that the MFU has not seen.
    without = {
        org: _with_mfu(at_peak, [each for each in samples if each.org != org])
        for org in {run.org for run in runs}
    }
    misses = [run.gpu_hours / predicted_gpu_hours(run, without[run.org]) for run in runs]
    low, high = np.quantile(misses, [0.1, 0.9])
    return replace(_with_mfu(at_peak, samples), low_factor=float(low), high_factor=float(high))


def _with_mfu(fit: Fitted, samples: list[_Sample]) -> Fitted:
    dense = [each for each in samples if each.idle_share == 0]
    pooled = _centre(dense, np.array([each.log_mfu for each in dense]))
    levels = {}
    for family in sorted({each.family for each in dense}):
        own = [each for each in dense if each.family == family]
        levels[family] = pooled + _pooled_offset(own, np.array([each.log_mfu - pooled for each in own]))
    sparse = [each for each in samples if each.idle_share > 0]
    shortfalls = [(each.log_mfu - levels.get(each.family, pooled)) / each.idle_share for each in sparse]
    return replace(
        fit,
        pooled_mfu=float(np.exp(pooled)),
        family_mfu={family: float(np.exp(level)) for family, level in levels.items()},
        sparse_speed=float(np.exp(_pooled_offset(sparse, np.array(shortfalls)))),
    )


def _pooled_offset(samples: list[_Sample], offsets: Array) -> float:
    orgs = len({each.org for each in samples})
    return orgs / (orgs + POOLING_ORGS) * _centre(samples, offsets)


def _centre(samples: list[_Sample], values: Array) -> float:
    """A robust mean. One organisation's runs share a code base, so n of them weigh as √n."""
    orgs = [each.org for each in samples]
    weights = np.array([orgs.count(org) ** -0.5 for org in orgs])
    centre = float(np.median(values))
    for _ in range(40):
        pull = weights / np.hypot(values - centre, _ROBUST_SCALE)
        centre = float(pull @ values / pull.sum())
    return centre
