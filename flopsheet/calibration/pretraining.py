"""Fits the default MFU, what lowers it, and the 80% range to whole pretraining runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from costcore.catalog.fitted import Evidence, Fitted, Reach
from costcore.estimator import overheads
from costcore.estimator.resolved import ResolvedRun
from costcore.formulas import Array
from costcore.formulas.speed import TYPICAL_SIZE, BandwidthConstants, bandwidth_speed
from flopsheet.calibration.benchmarks import fit_fp8_gain, fit_scaling, load_benchmarks
from flopsheet.calibration.published_runs import pretraining_runs

# A wider range would be of no use in a decision. Coverage is scored with this limit in place.
_MAX_HIGH_OVER_LOW = 2.99
# The scale of Cauchy's loss, in logs: a run with a much larger error has little influence.
_ROBUST_SCALE = 0.3
_REWEIGHTING_ROUNDS = 40
# Each candidate model uses this many of the terms: base MFU, experts, bandwidth, and bandwidth by model size.
_TERM_COUNTS = (2, 3, 4)
# Fewer runs than this say little about a GPU generation.
_MIN_RUNS_PER_GENERATION = 3


def fit_pretraining(without_org: str = "") -> Fitted:
    """Return the pretraining constants, fitted without one organization's runs and benchmarks.

    log(1 / MFU) is linear in the constants. The number of terms is the one that best predicts held-out
    organizations, and the range comes from its errors on them.
    """
    runs = [run for run in pretraining_runs() if run.org != without_org]
    benchmarks = load_benchmarks().query("org != @without_org")
    at_peak = Fitted(fit_scaling(benchmarks), fit_fp8_gain(benchmarks), 1.0, 1.0, {}, 1.0, 1.0)
    jobs = [run.resolve(at_peak) for run in runs]
    hours_at_peak = np.array([overheads.bill(resolved).likely_gpu_hours for resolved in jobs])
    log_slowdowns = np.log([run.gpu_hours for run in runs] / hours_at_peak)
    terms = np.array([_regression_terms(resolved) for resolved in jobs])

    orgs, org_index = np.unique([run.org for run in runs], return_inverse=True)
    folds = org_index != np.arange(len(orgs))[:, None]

    def held_out_errors(term_count: int) -> Array:
        """Return log(reported / predicted hours), each from the fold without the run's organization."""
        constants = _fit_robustly(terms, term_count, log_slowdowns, folds)
        return np.asarray(log_slowdowns - np.sum(terms * constants[org_index], axis=1))

    term_count = min(_TERM_COUNTS, key=lambda count: float(np.median(np.abs(held_out_errors(count)))))
    (constants,) = _fit_robustly(terms, term_count, log_slowdowns, np.ones((1, len(runs))))
    level, experts, *slopes = constants.tolist()
    low, high = _percentile_range(held_out_errors(term_count), len(orgs))
    mfu, bandwidth = float(np.exp(-level)), BandwidthConstants(*slopes)
    gpus = {run.gpu.family: run.gpu for run in reversed(runs) if run.gpu.family}
    return replace(
        at_peak,
        pooled_mfu=mfu,
        sparse_speed=float(np.exp(-max(experts, 0.0))),  # Routing cannot speed a model up.
        bandwidth=bandwidth,
        family_mfu={
            family: mfu * float(bandwidth_speed(gpus[family].ridge, TYPICAL_SIZE, bandwidth))
            for family in sorted(gpus)
        },
        low_factor=low,
        high_factor=high,
        reach={Evidence.PRETRAINING: find_reach(jobs)},
    )


def find_reach(jobs: Sequence[ResolvedRun]) -> Reach:
    """Return the GPU generations and model sizes that these jobs cover."""
    sizes = [float(resolved.shape.active) for resolved in jobs if resolved.shape]
    counts = Counter(resolved.card.generation for resolved in jobs)
    generations = sorted(name for name in counts if counts[name] >= _MIN_RUNS_PER_GENERATION)
    return Reach(generations, min(sizes), max(sizes))


def _regression_terms(resolved: ResolvedRun) -> list[float]:
    """Return what each constant multiplies. The bandwidth terms come from the estimator's own formula."""
    assert resolved.shape
    units = (BandwidthConstants(1, 0), BandwidthConstants(0, 1))
    slopes = [
        -float(np.log(bandwidth_speed(resolved.card.ridge, resolved.shape.active, unit))) for unit in units
    ]
    return [1.0, float(resolved.shape.idle_share), *slopes]


def _fit_robustly(all_terms: Array, term_count: int, targets: Array, folds: Array) -> Array:
    """Fit by iteratively reweighted least squares, and return one row of constants per fold.

    Each row of `folds` marks the runs that one fit sees. The constants of unused terms are 0.
    """
    terms = all_terms[:, :term_count]
    constants = np.zeros((len(folds), term_count))
    constants[:, 0] = folds @ targets / folds.sum(axis=1)
    for _ in range(_REWEIGHTING_ROUNDS):
        weights = folds / ((constants @ terms.T - targets) ** 2 + _ROBUST_SCALE**2)
        normal_matrices = (weights[:, None, :] * terms.T) @ terms
        moments = (weights * targets) @ terms
        constants[:] = np.linalg.solve(normal_matrices, moments[..., None])[..., 0]
    return np.pad(constants, ((0, 0), (0, all_terms.shape[1] - term_count)))


def _percentile_range(log_errors: Array, org_count: int) -> list[float]:
    """Return the errors' 10th and 90th percentiles as factors, widened by Student's t for few organizations."""
    # Weibull's rule: a new error falls below the k-th of n with probability k / (n + 1).
    ends = np.quantile(log_errors, [0.1, 0.9], method="weibull")
    ends *= stats.t.ppf(0.9, org_count - 1) / stats.norm.ppf(0.9)
    ends *= min(1.0, np.log(_MAX_HIGH_OVER_LOW) / (ends[1] - ends[0]))
    return list(np.exp(ends).tolist())
