"""What only whole pretraining runs can settle: the default MFU, what lowers it, and the 80% range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from costcore.catalog.fitted import Evidence, Fitted
from costcore.estimator import kernel
from costcore.estimator.job import Job, resolve
from costcore.formulas import Array
from costcore.formulas.speed import TYPICAL_SIZE, BandwidthConstants, bandwidth_speed
from flopsheet.calibration.benchmarks import fit_fp8_gain, fit_scaling
from flopsheet.calibration.evidence import Benchmark, PublishedRun
from flopsheet.calibration.ranges import range_from, reach_of

# Inside the data, a wider range would be of no use in a decision. Its coverage is scored with this limit in place.
WIDEST_RANGE = 2.99
# In logs: a run that is missed by much more than this loses its pull (Cauchy's loss).
_ROBUST_SCALE = 0.3
_ROUNDS = 40
# A form takes the first so many terms of: one MFU, experts, bandwidth, bandwidth by size.
FORMS = (2, 3, 4)


@dataclass(frozen=True)
class _Samples:
    """The runs as the fit sees them: log(1 / MFU) is linear in the constants."""

    orgs: list[str]
    terms: Array
    slowness: Array

    def fit(self, form: int, included: Array) -> Array:
        """One row of constants for each row of `included`, which marks the runs that it may see."""
        terms = self.terms[:, :form]
        constants: Array = np.zeros((len(included), form))
        constants[:, 0] = included @ self.slowness / included.sum(axis=1)
        for _ in range(_ROUNDS):
            pull = included / ((constants @ terms.T - self.slowness) ** 2 + _ROBUST_SCALE**2)
            normal, target = (pull[:, None, :] * terms.T) @ terms, (pull * self.slowness) @ terms
            constants[:] = np.linalg.solve(normal, target[..., None])[..., 0]
        return np.pad(constants, ((0, 0), (0, self.terms.shape[1] - form)))

    def left_out_misses(self, form: int) -> Array:
        """Log of reported over predicted hours, each from a fit without the run's organisation."""
        names, own = np.unique(self.orgs, return_inverse=True)
        constants = self.fit(form, 1.0 * (own != np.arange(len(names))[:, None]))
        misses: Array = self.slowness - np.sum(self.terms * constants[own], axis=1)
        return misses


def job_of(run: PublishedRun, fit: Fitted) -> Job:
    return resolve(run.scenario, card=run.card, fit=fit)


def predicted_gpu_hours(run: PublishedRun, fit: Fitted) -> float:
    return float(kernel.bill(job_of(run, fit)).likely_gpu_hours)


def fit_constants(runs: Sequence[PublishedRun], rows: Sequence[Benchmark]) -> Fitted:
    """The form is the one that best predicts left-out organisations, and the range comes from its misses."""
    at_peak = Fitted(fit_scaling(rows), fit_fp8_gain(rows), 1.0, 1.0, {}, 1.0, 1.0)
    jobs = [job_of(run, at_peak) for run in runs]
    slowness = [
        np.log(run.gpu_hours / kernel.bill(job).likely_gpu_hours) for run, job in zip(runs, jobs, strict=True)
    ]
    samples = _Samples([run.org for run in runs], np.array([_terms(job) for job in jobs]), np.array(slowness))
    misses = {form: samples.left_out_misses(form) for form in FORMS}
    form = min(FORMS, key=lambda each: float(np.median(np.abs(misses[each]))))
    level, experts, *slopes = map(float, samples.fit(form, np.ones((1, len(runs))))[0])
    low, high = range_from(misses[form], len(set(samples.orgs)), WIDEST_RANGE)
    mfu, bandwidth = float(np.exp(-level)), BandwidthConstants(*slopes)
    cards = {run.card.family: run.card for run in reversed(runs) if run.card.family}
    return replace(
        at_peak,
        pooled_mfu=mfu,
        # Routing cannot speed a model up.
        sparse_speed=float(np.exp(-max(experts, 0.0))),
        bandwidth=bandwidth,
        family_mfu={
            family: mfu * float(bandwidth_speed(cards[family].ridge, TYPICAL_SIZE, bandwidth))
            for family in sorted(cards)
        },
        low_factor=low,
        high_factor=high,
        reach={Evidence.PRETRAINING: reach_of(jobs)},
    )


def _terms(job: Job) -> list[float]:
    """What each constant multiplies. Those of bandwidth are read off the estimator's own formula."""
    assert job.shape
    units = (BandwidthConstants(1, 0), BandwidthConstants(0, 1))
    slopes = [-float(np.log(bandwidth_speed(job.card.ridge, job.shape.active, unit))) for unit in units]
    return [1.0, float(job.shape.idle_share), *slopes]
