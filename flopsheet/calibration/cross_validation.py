"""Predicts each published measurement with constants that were fitted without its organization or its model size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from operator import attrgetter

from costcore.catalog.fitted import Fitted
from costcore.estimator.bill import bill_of
from costcore.estimator.describe import layout_name
from costcore.estimator.layouts import USABLE_MEMORY
from costcore.estimator.step import TrainingStep, model_step
from flopsheet.calibration.fitting import fit_all, fit_images, fit_pretraining
from flopsheet.calibration.history import build_past_run
from flopsheet.calibration.published_runs import PublishedRun, benchmarks, layouts, pretraining_runs
from flopsheet.calibration.scores import METRICS, Prediction

# The GPU counts between which the cost of scaling out is scored.
_ONE_NODE, _MANY_NODES = 8, 256


def predict(kind: str, run: PublishedRun, fit: Fitted) -> Prediction:
    """Return the estimator's prediction of one metric for one run."""
    bill = bill_of(run.resolve(fit))
    step, (low, high) = _step(run, fit), map(float, bill.range_factors)
    if kind in ("memory", "layout memory"):
        return _without_range(kind, run.name, run.peak_bytes / 2**30, float(step.memory.total) / 2**30)
    if kind == "tuned":
        return _without_range(
            kind, run.name, 1 / run.seconds, float(step.items / step.tuned_time.total / step.layout.gpus)
        )
    if kind in ("timm", "images"):
        speed = 1 / float(step.gpu_seconds_per_item)
        return Prediction(kind, run.name, 1 / run.seconds, speed, speed / high, speed / low)
    reported, likely = run.gpu_hours, float(bill.likely_gpu_hours)
    if run.seconds:
        # From GPU-seconds per token to the metric's unit.
        scale = float(step.items / step.layout.gpus) if kind == "rl" else 1e9 / 3600
        reported, likely = run.seconds * scale, float(step.gpu_seconds_per_item) * scale
    return Prediction(kind, run.name, reported, likely, likely * low, likely * high)


def predict_pretraining() -> Iterator[Prediction]:
    """Yield the predictions of whole runs, of runs corrected by their peers, and of strong scaling."""
    fit_without = cache(fit_pretraining)
    for kind in ("run", "tuned"):
        for run in METRICS[kind].runs():
            yield predict(kind, run, fit_without(run.group))

    for run in METRICS["helped"].runs():
        fit = fit_without(run.group)
        peers = [
            build_past_run(peer.name, peer.scenario, peer.gpu_hours, peer.gpu, fit)
            for peer in pretraining_runs()
            if peer.org == run.org and peer is not run
        ]
        yield predict("helped", replace(run, scenario=run.scenario.edit(past_runs=peers)), fit)

    points = sorted((run for run in benchmarks() if run.series), key=attrgetter("series", "scenario.gpus"))
    for _, (first, *later) in groupby(points, attrgetter("series")):
        fit = fit_without(first.group)
        for point in later:
            change = _step(point, fit).gpu_seconds_per_item / _step(first, fit).gpu_seconds_per_item
            name = f"{point.name} on {point.gpu.name}, {first.scenario.gpus} to {point.scenario.gpus} GPUs"
            yield _without_range("scaling", name, 1 / point.seconds, float(1 / (first.seconds * change)))


def predict_layouts() -> Iterator[Prediction]:
    """Yield the predictions of each layout's memory and speed, the first picks, and the cost of scaling out."""
    fit_without = cache(fit_pretraining)
    for run in METRICS["layout memory"].runs():
        yield predict("layout memory", run, fit_without(run.group))

    fastest = {}
    for (model, gpus), rivals in groupby(layouts(), attrgetter("group", "scenario.gpus")):
        steps = [(run, _step(run, fit_without(model))) for run in rivals]
        if not any(run.seconds for run, _ in steps):
            continue
        best, best_step = min((pair for pair in steps if pair[0].seconds), key=lambda pair: pair[0].seconds)
        fastest[model, gpus] = best
        for run, step in steps:
            if run.seconds and not run.flag:
                ratio = float(best_step.seconds / step.seconds)
                yield _without_range("layout speed", run.name, 100 * best.seconds / run.seconds, 100 * ratio)
        pick, step = min(
            (pair for pair in steps if pair[1].memory_share <= USABLE_MEMORY),
            key=lambda pair: float(pair[1].seconds),
        )
        name = f"{model} on {gpus} GPUs: {layout_name(step.work, step.layout)}"
        yield _without_range("first pick", name, 1 / best.seconds, pick.seconds and 1 / pick.seconds)

    for (model, gpus), few in fastest.items():
        if gpus == _ONE_NODE:
            # From the model's size and the batch alone.
            fit, size = fit_without(model), float(_step(few, fit_without(model)).work.params)
            plain = few.scenario.edit(
                params=size, tp=None, pp=None, zero=None, micro_batch=None, recompute=None
            )
            before, after = (
                float(bill_of(replace(few, scenario=plain.edit(gpus=count)).resolve(fit)).likely_gpu_hours)
                for count in (_ONE_NODE, _MANY_NODES)
            )
            yield _without_range(
                "scale-out", model, fastest[model, _MANY_NODES].seconds / few.seconds, after / before
            )


def predict_post_training() -> Iterator[Prediction]:
    """Yield the predictions of fine-tuning speed, peak memory and RL step time."""
    fit_without = cache(fit_all)
    for kind in ("fine-tuning", "memory", "rl"):
        for run in METRICS[kind].runs():
            yield predict(kind, run, fit_without(run.group))


def predict_images() -> Iterator[Prediction]:
    """Yield the predictions of image models' speeds."""
    fit_without = cache(partial(fit_images, fit_all()))
    for kind in ("timm", "images"):
        for run in METRICS[kind].runs():
            yield predict(kind, run, fit_without(run.group))


def _step(run: PublishedRun, fit: Fitted) -> TrainingStep:
    step = model_step(run.resolve(fit))
    assert step
    return step


def _without_range(kind: str, name: str, reported: float, predicted: float) -> Prediction:
    return Prediction(kind, name, reported, predicted, predicted, predicted)
