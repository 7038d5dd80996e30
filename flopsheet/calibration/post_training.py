"""Fits peak memory, trainer speed, RL step time and their ranges to published fine-tuning_runs and RL steps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.optimize import least_squares

from costcore.catalog.fitted import Evidence, Factors, Fitted
from costcore.estimator.resolved import ResolvedRun
from costcore.formulas import Array, Numbers
from costcore.formulas.memory import PeakConstants
from costcore.formulas.rollout import RolloutConstants, RolloutWork, step_time
from costcore.formulas.trainer import TrainerConstants, TrainerWork, trainer_time
from flopsheet.calibration.pretraining import find_reach, fit_pretraining
from flopsheet.calibration.published_runs import PublishedRun, fine_tunes, rl_steps

Mask = NDArray[np.bool_]

# Each fit starts from a guess. A constant that few runs depend on stays near it.
_PEAK_GUESS = PeakConstants(34.0, 4.0, 1e6)
_TRAINER_GUESS = TrainerConstants(0.6, 0.6, 0.004, 2.0, 10.0, 60.0, 40.0, 1.0)
_ROLLOUT_GUESS = RolloutConstants(3e-4, 1.0, 30.0)
_GUESS_WEIGHT = 0.3
# In logs. Larger errors count linearly, so that one odd trainer cannot steer a fit.
_ROBUST_SCALE = 0.1


def fit_all(without_org: str = "") -> Fitted:
    """Return every constant, fitted without one organization's data.

    The order matters: memory decides which runs use gradient checkpointing, and RL trains as a fine-tune does.
    """
    tuning_runs = [run for run in fine_tunes() if run.org != without_org]
    fit = _fit_peak_memory(fit_pretraining(without_org), [run for run in tuning_runs if run.peak_bytes])
    fit = _fit_trainer(fit, [run for run in tuning_runs if run.seconds])
    return _fit_rollout(fit, [run for run in rl_steps() if run.org != without_org])


def prediction_interval(log_errors: Array, org_count: int) -> Factors:
    """Return Student's 80% prediction interval. These errors cluster by source, so percentiles would be noise."""
    spread = np.sqrt(np.mean(log_errors**2) * (1 + 1 / org_count))
    high = float(np.exp(stats.t.ppf(0.9, org_count - 1) * spread))
    return Factors(1 / high, high)


class _Regression:
    """A robust least-squares problem in logs. `ratios` maps constants to measured / predicted for each run."""

    def __init__(
        self, runs: Sequence[PublishedRun], guess: Sequence[float], ratios: Callable[[Array], Numbers]
    ) -> None:
        self.orgs, self.guess, self.ratios = np.array([run.org for run in runs]), np.array(guess), ratios
        self.all_runs = np.full(len(runs), True)

    def solve(self, included: Mask, free: Mask | bool = True, fixed: Numbers = 0.0) -> Array:
        """Fit the `free` constants to the included runs, and take the others from `fixed`.

        One organization's runs are much alike, so n of them weigh as √n.
        """
        _, org_index, counts = np.unique(self.orgs[included], return_inverse=True, return_counts=True)

        def constants(log_shifts: Array) -> Array:
            """Return the constants at this distance from the guess."""
            return np.where(free, self.guess * np.exp(log_shifts), fixed)

        def residuals(log_shifts: Array) -> Array:
            """Return the weighted errors, followed by the penalty for leaving the guess."""
            errors = np.log(self.ratios(constants(log_shifts)))[included]
            weighted = errors / (counts[org_index] * (errors**2 + _ROBUST_SCALE**2)) ** 0.25
            return np.concatenate([weighted, _GUESS_WEIGHT * log_shifts])

        return constants(least_squares(residuals, np.zeros(len(self.guess)), method="lm").x)

    def held_out_range(self, solve: Callable[[Mask], Array], scored: Mask) -> Factors:
        """Return the 80% range, from the errors on each organization's scored runs when `solve` omits them."""
        orgs = np.unique(self.orgs[scored])
        errors = [np.log(self.ratios(solve(self.orgs != org)))[scored & (self.orgs == org)] for org in orgs]
        return prediction_interval(np.concatenate(errors), len(orgs))


def _fit_peak_memory(fit: Fitted, runs: Sequence[PublishedRun]) -> Fitted:
    terms = np.array([_peak_memory_terms(run.resolve(replace(fit, peak=_PEAK_GUESS))) for run in runs])
    measured = np.array([run.peak_bytes for run in runs])
    regression = _Regression(runs, _PEAK_GUESS, lambda constants: measured / (terms @ [1.0, *constants]))
    return replace(fit, peak=PeakConstants(*regression.solve(regression.all_runs).tolist()))


def _peak_memory_terms(resolved: ResolvedRun) -> list[float]:
    """Return the bytes that need no constant, then the bytes per unit of each constant.

    The peak is linear in the constants once checkpointing and the optimizer are chosen.
    """
    footprint = resolved.footprint
    assert footprint
    settings = footprint.recomputes(resolved.gpus), footprint.optimizer_on(resolved.gpus)
    base, *unit_peaks = (
        float(sum(replace(footprint, fit=PeakConstants(*unit)).peak(resolved.gpus, *settings).values()))
        for unit in np.eye(4, 3, k=-1)  # all zeros, then each constant at 1
    )
    return [base, *(peak - base for peak in unit_peaks)]


def _fit_trainer(fit: Fitted, runs: Sequence[PublishedRun]) -> Fitted:
    jobs = [run.resolve(fit) for run in runs]
    gpus = np.array([resolved.gpus for resolved in jobs])
    work = TrainerWork(
        *np.array([resolved.pace.trainer for resolved in jobs if resolved.pace], dtype=float).T
    )
    communication = np.array(
        [resolved.pace.communication(resolved.gpus) - 1 for resolved in jobs if resolved.pace]
    )
    measured = np.array([run.seconds for run in runs])
    is_ordinary = np.array([not run.flag for run in runs])
    is_sparse = np.asarray(work.idle_share) > 0
    regression = _Regression(
        runs,
        _TRAINER_GUESS,
        lambda constants: (
            measured / trainer_time(work, gpus, communication, TrainerConstants(*constants)).total
        ),
    )

    def solve(included: Mask) -> Array:
        """Fit dense models first. Nearly all mixtures of experts are flagged, so they set only their own constant."""
        dense = regression.solve(included & is_ordinary & ~is_sparse)
        return regression.solve(included & is_sparse, np.array(TrainerConstants._fields) == "experts", dense)

    return replace(
        fit,
        trainer=TrainerConstants(*solve(regression.all_runs).tolist()),
        ranges={Evidence.FINE_TUNING: regression.held_out_range(solve, is_ordinary)},
        reach=fit.reach | {Evidence.FINE_TUNING: find_reach(list(compress(jobs, is_ordinary)))},
    )


def _fit_rollout(fit: Fitted, runs: Sequence[PublishedRun]) -> Fitted:
    jobs = [run.resolve(fit) for run in runs]
    gpus = np.array([resolved.gpus for resolved in jobs])
    work = RolloutWork(
        *np.array([resolved.pace.rollout for resolved in jobs if resolved.pace], dtype=float).T
    )
    step_tokens = np.array([resolved.pace.trainer.step_tokens for resolved in jobs if resolved.pace])
    trainer_gpu_seconds = step_tokens * [
        resolved.pace.trainer_time(resolved.gpus).total for resolved in jobs if resolved.pace
    ]
    measured = step_tokens * [run.seconds for run in runs] / gpus
    regression = _Regression(
        runs,
        _ROLLOUT_GUESS,
        lambda constants: (
            measured / step_time(work, trainer_gpu_seconds, gpus, RolloutConstants(*constants)).total
        ),
    )
    return replace(
        fit,
        rollout=RolloutConstants(*regression.solve(regression.all_runs).tolist()),
        ranges=fit.ranges | {Evidence.RL: regression.held_out_range(regression.solve, regression.all_runs)},
        reach=fit.reach | {Evidence.RL: find_reach(jobs)},
    )
