"""What published fine-tunes and RL steps settle: peak memory, a trainer's speed, generation, and their ranges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from costcore.catalog.fitted import Evidence, Factors, Fitted
from costcore.estimator.job import Job
from costcore.estimator.pace import Pace
from costcore.formulas import Array, Numbers
from costcore.formulas.memory import PeakConstants
from costcore.formulas.rollout import RolloutConstants, RolloutWork, step_time
from costcore.formulas.trainer import TrainerConstants, TrainerWork, trainer_time
from flopsheet.calibration.measured import Measured
from flopsheet.calibration.ranges import interval_from, reach_of

Mask = NDArray[np.bool_]

# Where each fit starts. A constant that few rows bear on stays near its guess.
_PEAK_GUESS = PeakConstants(34.0, 4.0, 1e6)
_TRAINER_GUESS = TrainerConstants(0.6, 0.6, 0.004, 2.0, 10.0, 60.0, 40.0, 1.0)
_ROLLOUT_GUESS = RolloutConstants(3e-4, 1.0, 30.0)
_PULL_OF_GUESS = 0.3
# In logs: misses beyond this count linearly, so that one odd trainer cannot steer a fit.
_ROBUST_SCALE = 0.1


@dataclass(frozen=True)
class _Problem:
    predicted: Callable[[Array], Numbers]  # for each row, from some constants
    measured: Array
    orgs: NDArray[np.str_]
    guess: Array

    def misses(self, constants: Array) -> Array:
        return np.asarray(np.log(self.measured / self.predicted(constants)))

    def solve(self, seen: Mask, start: Array | None = None, free: Mask | bool = True) -> Array:
        """One organisation's rows are much alike, so n of them weigh as √n."""
        from scipy.optimize import least_squares

        _, own, counts = np.unique(self.orgs[seen], return_inverse=True, return_counts=True)

        def constants(shifts: Array) -> Array:
            return np.where(free, self.guess * np.exp(shifts), self.guess if start is None else start)

        def residuals(shifts: Array) -> Array:
            miss = self.misses(constants(shifts))[seen]
            weighted = miss / (counts[own] * (miss**2 + _ROBUST_SCALE**2)) ** 0.25
            return np.concatenate([weighted, _PULL_OF_GUESS * shifts])

        return constants(least_squares(residuals, np.zeros(len(self.guess)), method="lm").x)

    def spread(self, fit: Callable[[Mask], Array], scored: Mask) -> Factors:
        """The range, from what `fit` misses on each organisation when it does not see it."""
        orgs = np.unique(self.orgs[scored])
        misses = [self.misses(fit(self.orgs != org))[scored & (self.orgs == org)] for org in orgs]
        return interval_from(np.concatenate(misses), len(orgs))


def fit_post_training(fit: Fitted, tunes: Sequence[Measured], steps: Sequence[Measured]) -> Fitted:
    """In this order, since memory decides who recomputes, and RL trains as a fine-tune does."""
    fit = _with_peak(fit, [row for row in tunes if row.peak_bytes])
    return _with_rollout(_with_trainer(fit, [row for row in tunes if row.seconds]), steps)


def _with_peak(fit: Fitted, rows: Sequence[Measured]) -> Fitted:
    terms = np.array([_peak_terms(row.job(replace(fit, peak=_PEAK_GUESS))) for row in rows])
    measured = np.array([row.peak_bytes for row in rows])

    def predicted(constants: Array) -> Numbers:
        return np.asarray(terms @ [1.0, *constants])

    problem = _Problem(predicted, measured, np.array([row.org for row in rows]), np.array(_PEAK_GUESS))
    return replace(fit, peak=PeakConstants(*map(float, problem.solve(np.full(len(rows), True)))))


def _peak_terms(job: Job) -> list[float]:
    """Once its unstated settings are chosen, a run's peak is linear in the constants."""
    held = job.footprint
    assert held
    chosen = held.recomputes(job.gpus), held.optimizer_on(job.gpus)
    counted, *with_each = (
        float(sum(replace(held, fit=PeakConstants(*unit)).peak(job.gpus, *chosen).values()))
        for unit in np.eye(4, 3, k=-1)
    )
    return [counted, *(peak - counted for peak in with_each)]


def _with_trainer(fit: Fitted, rows: Sequence[Measured]) -> Fitted:
    jobs, paces, gpus = _resolved(rows, fit)
    work = TrainerWork(*np.array([pace.trainer for pace in paces], dtype=float).T)
    waiting = np.array([pace.communication(count) - 1 for pace, count in zip(paces, gpus, strict=True)])
    measured = np.array([row.seconds for row in rows])
    ordinary, sparse = np.array([not row.flag for row in rows]), np.asarray(work.idle_share) > 0

    def predicted(constants: Array) -> Numbers:
        return trainer_time(work, gpus, waiting, TrainerConstants(*constants)).total

    problem = _Problem(predicted, measured, np.array([row.org for row in rows]), np.array(_TRAINER_GUESS))

    def solve(seen: Mask) -> Array:
        # Nearly every mixture of experts is flagged, so those rows settle their own constant and no other.
        dense = problem.solve(seen & ordinary & ~sparse)
        return problem.solve(seen & sparse, dense, np.array(TrainerConstants._fields) == "experts")

    fit = replace(fit, trainer=TrainerConstants(*map(float, solve(np.full(len(rows), True)))))
    covered = [job for job, row in zip(jobs, rows, strict=True) if not row.flag]
    return _with_range(fit, Evidence.FINE_TUNING, problem.spread(solve, ordinary), covered)


def _with_rollout(fit: Fitted, rows: Sequence[Measured]) -> Fitted:
    jobs, paces, gpus = _resolved(rows, fit)
    work = RolloutWork(*np.array([pace.rollout for pace in paces], dtype=float).T)
    tokens = np.array([pace.trainer.step_tokens for pace in paces])
    trainer_gpu_s = tokens * [pace.trainer_time(count).total for pace, count in zip(paces, gpus, strict=True)]
    measured, every = np.array([row.seconds for row in rows]) * tokens / gpus, np.full(len(rows), True)

    def predicted(constants: Array) -> Numbers:
        return step_time(work, trainer_gpu_s, gpus, RolloutConstants(*constants)).total

    problem = _Problem(predicted, measured, np.array([row.org for row in rows]), np.array(_ROLLOUT_GUESS))
    fit = replace(fit, rollout=RolloutConstants(*map(float, problem.solve(every))))
    return _with_range(fit, Evidence.RL, problem.spread(problem.solve, every), jobs)


def _resolved(rows: Sequence[Measured], fit: Fitted) -> tuple[list[Job], list[Pace], Array]:
    jobs = [row.job(fit) for row in rows]
    return jobs, [job.pace for job in jobs if job.pace], np.array([job.gpus for job in jobs])


def _with_range(fit: Fitted, evidence: Evidence, factors: Factors, jobs: Sequence[Job]) -> Fitted:
    return replace(
        fit, ranges={**fit.ranges, evidence: factors}, reach={**fit.reach, evidence: reach_of(jobs)}
    )
