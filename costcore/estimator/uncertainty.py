"""The 80% range of a run's GPU-hours, and how far the run lies outside the measurements behind it."""

import math
from typing import Any

import numpy as np

from costcore.catalog.fitted import Evidence
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.step import TrainingStep
from costcore.estimator.throughput import Throughput
from costcore.formulas import Numbers

# Assumption: around a measured speed, from no downtime at all to as much as PaLM's run had.
MEASURED_RANGE = (0.9, 1.35)
# The range, in logs, shrinks by this share when the team's runs carry all the weight.
NARROWS_BY = 0.25
# Assumed uncertainties, in logs. They add in quadrature.
UNSEEN_DOUBT = 0.25  # for each feature that no measurement covers
AUDIO_DOUBT = 0.6  # in addition, since no audio model was measured at all
SIZE_DOUBT = 0.4  # times the root of the factors of e in size beyond the measured models
CHANGE_DOUBT = 0.15  # for any change to a measurement's conditions
RESCALING_DOUBT = 0.2  # for each factor of e by which that changes the time
DOUBLING_DOUBT = 0.03  # for each doubling of the measured GPU count
SCALING_DOUBT = 0.5  # for each factor of e by which that changes the GPU time
EXPONENT_DOUBT = 0.15  # for each factor of e between a timed pilot and the full job
LENGTH_DOUBT = 0.35  # for a mean length that was estimated from characters


def range_factors(
    resolved: ResolvedRun, step: TrainingStep | None, throughput: Throughput, overheads: dict[str, Numbers]
) -> tuple[Numbers, Numbers]:
    """Return the ends of the 80% range, as multiples of the likely GPU-hours."""
    low, high = _speed_range(resolved, step, throughput, overheads)
    run = resolved.run
    if run.pilot_share:
        low, high = widened(low, high, EXPONENT_DOUBT * math.log(run.pilot_share))
    return widened(low, high, LENGTH_DOUBT) if run.length_is_estimated else (low, high)


def _speed_range(
    resolved: ResolvedRun, step: TrainingStep | None, throughput: Throughput, overheads: dict[str, Numbers]
) -> tuple[Numbers, Numbers]:
    run = resolved.run
    kept = 1.0 - NARROWS_BY * throughput.learned_share
    low, high = (end**kept for end in unmeasured_range(resolved, step))
    if throughput.mfu is not None:
        # No run beats the GPU's peak.
        at_peak = throughput.mfu / resolved.highest_mfu / math.prod(overheads.values())
        low = np.maximum(low, np.minimum(at_peak, 1.0))
    if not run.speed_is_measured or (run.measured_with and run.measured_with.gpu_key != run.gpu_key):
        return low, high

    change = np.abs(np.log(throughput.rescaling))
    doubt = np.where(change > 1e-9, np.hypot(CHANGE_DOUBT, RESCALING_DOUBT * change), 0.0)
    if not run.speedups:
        doubt = np.hypot(doubt, DOUBLING_DOUBT * np.log2(resolved.gpus / resolved.pinned_gpus))
        doubt = np.hypot(doubt, SCALING_DOUBT * np.log(throughput.scaling))
    below, above = widened(*((1.0, 1.0) if run.hours_are_known else MEASURED_RANGE), doubt)
    return np.maximum(low, below), np.minimum(high, above)


def unmeasured_range(resolved: ResolvedRun, step: TrainingStep | None) -> tuple[Numbers, Numbers]:
    """Return the ends of the range for a run with no measured speed."""
    coverage = resolved.fit.coverage[resolved.run.kind.evidence]
    unseen_count = sum(1.0 * applies for applies in unseen(resolved, step).values())
    doubt = np.hypot(UNSEEN_DOUBT * np.sqrt(unseen_count), SIZE_DOUBT * np.sqrt(e_folds_outside(resolved)))
    if resolved.run.kind.id == "audio":
        doubt = np.hypot(doubt, AUDIO_DOUBT)
    return widened(coverage.low, coverage.high, doubt)


def covers_gpu(resolved: ResolvedRun) -> bool:
    """Return whether the published runs include this GPU's generation."""
    return resolved.card.generation in resolved.fit.coverage[resolved.run.kind.evidence].generations


def unseen(resolved: ResolvedRun, step: TrainingStep | None) -> dict[str, Any]:
    """Return whether the run has each feature, apart from its size, that too few published runs cover."""
    run = resolved.run
    return {
        f"the {resolved.card.name}": not covers_gpu(resolved),
        "distillation": bool(run.teacher),
        "fine-tuning a mixture of experts": run.kind.evidence is Evidence.FINE_TUNING and run.is_sparse,
        "RL with adapters": run.kind.generates and run.method != "full",
        "pretraining with adapters": run.kind.is_pretraining and run.method != "full",
        "models that are not language models": run.in_samples and not run.kind.is_image_or_audio,
        "audio models (there is no measurement of one)": run.kind.id == "audio",
        "image or audio models with adapters": run.kind.is_image_or_audio and run.method != "full",
        "context parallelism": step.layout.cp > 1 if step else False,
        "expert parallelism": step.layout.ep > 1 if step else False,
    }


def e_folds_outside(resolved: ResolvedRun) -> Numbers:
    """Return how far the model's size is outside the measured sizes, as a natural log of the ratio."""
    if resolved.shape is None:
        return 0.0
    coverage, active = resolved.fit.coverage[resolved.run.kind.evidence], resolved.shape.active
    distance: Numbers = np.abs(np.log(active / np.clip(active, coverage.fewest_active, coverage.most_active)))
    return distance


def widened(low: Numbers, high: Numbers, doubt: Numbers) -> tuple[Numbers, Numbers]:
    """Return a range's factors with a log uncertainty added in quadrature."""
    return np.exp(-np.hypot(np.log(low), doubt)), np.exp(np.hypot(np.log(high), doubt))
