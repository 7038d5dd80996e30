"""Predicts each published run with constants that were fitted without its organization's data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from costcore.catalog.fitted import Fitted
from costcore.estimator import overheads
from flopsheet.calibration.benchmarks import ScalingPairs, load_benchmarks
from flopsheet.calibration.history import build_past_run
from flopsheet.calibration.post_training import fit_all
from flopsheet.calibration.pretraining import fit_pretraining
from flopsheet.calibration.published_runs import PublishedRun, pretraining_runs
from flopsheet.calibration.scores import METRICS, Prediction


def predict(kind: str, run: PublishedRun, fit: Fitted) -> Prediction:
    """Return the estimator's prediction of one metric for one run."""
    resolved = run.resolve(fit)
    if kind == "memory":
        gib = float(sum(resolved.expected_memory.values())) / 2**30
        return Prediction(kind, run.name, run.peak_bytes / 2**30, gib, gib, gib)
    bill = overheads.bill(resolved)
    reported, likely = run.gpu_hours, float(bill.likely_gpu_hours)
    if run.seconds:
        assert resolved.items
        # From GPU-seconds per token to the metric's unit.
        scale = float(run.scenario.data.batch / resolved.gpus) if kind == "rl" else 1e9 / 3600
        reported, likely = run.seconds * scale, float(likely * 3600 / resolved.items) * scale
    low, high = overheads.range_factors(resolved, bill)
    return Prediction(kind, run.name, reported, likely, likely * float(low), likely * float(high))


def predict_pretraining() -> Iterator[Prediction]:
    """Yield the predictions of whole runs, of strong scaling, and of runs corrected by their peers."""
    fit_without = cache(fit_pretraining)
    for run in pretraining_runs():
        yield predict("run", run, fit_without(run.org))

    pairs = ScalingPairs(load_benchmarks(), "strong")
    for index, (_, point) in enumerate(pairs.later.iterrows()):
        speed = point.tokens_per_second * pairs.speed_ratios(fit_without(point.org).scaling)[index]
        name = f"{point.model} on {point.gpu}, {pairs.first.gpus.iloc[index]} to {point.gpus} GPUs"
        yield Prediction("scaling", name, point.tokens_per_second, speed, speed, speed)

    for run in METRICS["helped"].runs():
        fit = fit_without(run.org)
        peers = [
            build_past_run(peer.name, peer.scenario, peer.gpu_hours, peer.gpu, fit)
            for peer in pretraining_runs()
            if peer.org == run.org and peer is not run
        ]
        yield predict("helped", replace(run, scenario=run.scenario.edit(past_runs=peers)), fit)


def predict_post_training() -> Iterator[Prediction]:
    """Yield the predictions of fine-tuning speed, peak memory and RL step time."""
    fit_without = cache(fit_all)
    for kind in ("fine-tuning", "memory", "rl"):
        for run in METRICS[kind].runs():
            yield predict(kind, run, fit_without(run.org))
