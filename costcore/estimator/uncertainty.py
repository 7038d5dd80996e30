"""The range of an unmeasured run, and how far the run lies outside the measurements behind it."""

import numpy as np

from costcore.base import display
from costcore.catalog.fitted import Evidence
from costcore.estimator.carrying import SIZE_DOUBT
from costcore.estimator.learning import NARROWS_BY
from costcore.estimator.resolved import ResolvedRun
from costcore.formulas import Numbers

# Assumption, in logs: the doubt that each thing adds which no measurement covers.
UNSEEN_DOUBT = 0.25


def covers_gpu(resolved: ResolvedRun) -> bool:
    """Return whether the published runs include this GPU's generation."""
    reach = resolved.fit.reach.get(resolved.run.kind.evidence)
    return reach is None or resolved.card.generation in reach.generations


def unseen(resolved: ResolvedRun) -> list[str]:
    """Return the features of the run, apart from its size, that too few published runs cover."""
    gaps = {
        f"the {resolved.card.name}": not covers_gpu(resolved),
        "distillation": resolved.teacher,
        "fine-tuning a mixture of experts": resolved.run.kind.evidence is Evidence.FINE_TUNING
        and resolved.run.is_sparse,
        "RL with adapters": resolved.run.kind.generates and resolved.run.method != "full",
        "models that are not language models": resolved.run.samples,
    }
    return [name for name, holds in gaps.items() if holds]


def e_folds_outside(resolved: ResolvedRun) -> Numbers:
    """Return how far the model's size is outside the measured sizes, as a natural log of the ratio."""
    if resolved.shape is None or (reach := resolved.fit.reach.get(resolved.run.kind.evidence)) is None:
        return 0.0
    active = resolved.shape.active
    distance: Numbers = np.abs(np.log(active / np.clip(active, reach.fewest_active, reach.most_active)))
    return distance


def gaps(resolved: ResolvedRun) -> list[str]:
    """Return everything about one run that the published runs do not cover, its size included."""
    # A measured size is rounded, so one just past it is no news.
    far = resolved.shape and e_folds_outside(resolved) > 0.1
    size = (
        [f"a model with {display.count(float(resolved.shape.active))} active parameters"]
        if resolved.shape and far
        else []
    )
    return [*unseen(resolved), *size]


def widened(low: Numbers, high: Numbers, doubt: Numbers) -> tuple[Numbers, Numbers]:
    """Return a range's factors with a log uncertainty added in quadrature."""
    return np.exp(-np.hypot(np.log(low), doubt)), np.exp(np.hypot(np.log(high), doubt))


def unmeasured_range(resolved: ResolvedRun) -> tuple[Numbers, Numbers]:
    """Return the low and high factors of the 80% range for a run with no measured speed."""
    doubt = np.hypot(UNSEEN_DOUBT * np.sqrt(len(unseen(resolved))), SIZE_DOUBT * e_folds_outside(resolved))
    low, high = widened(*resolved.fit.range_for(resolved.run.kind.evidence), doubt)
    kept = 1 - NARROWS_BY * resolved.learned_share
    return low**kept, high**kept
