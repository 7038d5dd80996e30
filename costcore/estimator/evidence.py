"""The range of an unmeasured run, and how far the run lies outside the measurements behind it."""

import numpy as np

from costcore.base import display
from costcore.catalog.fitted import Evidence
from costcore.estimator.carrying import SIZE_DOUBT
from costcore.estimator.job import Job
from costcore.estimator.learning import NARROWS_BY
from costcore.formulas import Numbers

# Assumption, in logs: the doubt that each thing adds which no measurement covers.
UNSEEN_DOUBT = 0.25


def covers_gpu(job: Job) -> bool:
    """Return whether the published runs include this GPU's generation."""
    reach = job.fit.reach.get(job.run.kind.evidence)
    return reach is None or job.card.generation in reach.generations


def unseen(job: Job) -> list[str]:
    """Return the features of the run, apart from its size, that too few published runs cover."""
    gaps = {
        f"the {job.card.name}": not covers_gpu(job),
        "distillation": job.teacher,
        "fine-tuning a mixture of experts": job.run.kind.evidence is Evidence.FINE_TUNING
        and job.run.is_sparse,
        "RL with adapters": job.run.kind.generates and job.run.method != "full",
        "models that are not language models": job.run.samples,
    }
    return [name for name, holds in gaps.items() if holds]


def e_folds_outside(job: Job) -> Numbers:
    """Return how far the model's size is outside the measured sizes, as a natural log of the ratio."""
    if job.shape is None or (reach := job.fit.reach.get(job.run.kind.evidence)) is None:
        return 0.0
    active = job.shape.active
    distance: Numbers = np.abs(np.log(active / np.clip(active, reach.fewest_active, reach.most_active)))
    return distance


def gaps(job: Job) -> list[str]:
    """Return everything about one run that the published runs do not cover, its size included."""
    # A measured size is rounded, so one just past it is no news.
    far = job.shape and e_folds_outside(job) > 0.1
    size = (
        [f"a model with {display.count(float(job.shape.active))} active parameters"]
        if job.shape and far
        else []
    )
    return [*unseen(job), *size]


def widened(low: Numbers, high: Numbers, doubt: Numbers) -> tuple[Numbers, Numbers]:
    """Return a range's factors with a log uncertainty added in quadrature."""
    return np.exp(-np.hypot(np.log(low), doubt)), np.exp(np.hypot(np.log(high), doubt))


def unmeasured_range(job: Job) -> tuple[Numbers, Numbers]:
    """Return the low and high factors of the 80% range for a run with no measured speed."""
    doubt = np.hypot(UNSEEN_DOUBT * np.sqrt(len(unseen(job))), SIZE_DOUBT * e_folds_outside(job))
    low, high = widened(*job.fit.range_for(job.run.kind.evidence), doubt)
    kept = 1 - NARROWS_BY * job.learned_share
    return low**kept, high**kept
