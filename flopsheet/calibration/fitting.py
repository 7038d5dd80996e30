"""Fits every constant of the step model, and the 80% ranges. Each set of data decides the constants that it can."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from costcore.catalog import DATA
from costcore.catalog.fitted import Calibration, Coverage, Evidence, Fitted
from costcore.estimator.bill import bill_of
from costcore.formulas import Array
from costcore.formulas.memory import MemoryConstants
from costcore.formulas.rollout import RolloutConstants
from costcore.formulas.step_time import StepConstants
from flopsheet.calibration import published_runs
from flopsheet.calibration.published_runs import PublishedRun
from flopsheet.calibration.regression import Regression, Sample, first_guess

# What measured layouts of dense models in bf16 cannot tell.
_EXPERTS, _ADAPTERS = ("expert_cost", "expert_floor"), ("unpack_traffic", "offload_s")
_LAYOUTS = [name for name in StepConstants._fields if name not in ("fp8_gain", *_EXPERTS, *_ADAPTERS)]
# Fine-tuning trainers have their own overheads, but run much the same kernels on the same networks.
_TRAINER = ("floor_s", "sharded_floor", *_ADAPTERS, "weight_traffic", "activation_traffic")
# Image models have their own layers between products, and each rank also waits for the slowest data loader.
_IMAGES = ("activation_traffic", "stragglers", "congestion")
# A wider range would be of no use in a decision. Coverage is scored with this limit in place.
_MAX_HIGH_OVER_LOW = 2.99
# Fewer runs than this say little about a GPU generation.
_MIN_RUNS_PER_GENERATION = 3


def fit_all(without: str = "") -> Fitted:
    """Return every constant of language models, fitted without one organization's data or one model size's layouts."""
    return _fit_rl(_fit_fine_tuning(fit_pretraining(without), without), without)


def fit_images(fit: Fitted, without: str = "") -> Fitted:
    """Return these constants with those of image models, fitted without one organization or one model family."""
    start = fit.pretraining.step._replace(floor_s=fit.tuned.floor_s)
    speeds = Sample(published_runs.image_speeds(), fit._replace(images=start))
    regression = Regression(speeds, speeds.time_errors, _IMAGES, pulls={"stragglers": 0.1})
    included = speeds.groups != without
    # timm's benchmark has no data loader and one GPU, so the other sources decide the range.
    is_real = included & np.array([not run.fold for run in speeds.runs])
    errors = regression.held_out_errors(start, included, is_real)
    ends = np.exp(_log_percentiles(errors, len(set(speeds.groups[is_real])))).tolist()
    fit = fit._replace(images=regression.solve(start, included))
    return _with_coverage(fit, Evidence.IMAGES, ends, _others(speeds.runs, without))


def fit_pretraining(without: str = "") -> Fitted:
    """Return the constants of tuned and of typical pretraining steps. Whole runs decide only the range."""
    fit = _fit_steps(without if any(run.group == without for run in _step_measurements()) else "")
    runs = _others(published_runs.pretraining_runs(), without)
    errors = np.log([run.gpu_hours / float(bill_of(run.resolve(fit)).likely_gpu_hours) for run in runs])
    ends = _log_percentiles(errors, len({run.group for run in runs}))
    ends *= min(1.0, np.log(_MAX_HIGH_OVER_LOW) / (ends[1] - ends[0]))
    return _with_coverage(fit, Evidence.PRETRAINING, np.exp(ends).tolist(), runs)


def _log_percentiles(log_errors: Array, org_count: int) -> Array:
    """Return the 10th and 90th percentiles, widened as Student's t is for so few organizations."""
    # Weibull's rule: a new error falls below the k-th of n with probability k / (n + 1).
    ends: Array = np.quantile(log_errors, [0.1, 0.9], method="weibull")
    return ends * float(stats.t.ppf(0.9, org_count - 1) / stats.norm.ppf(0.9))


def _step_measurements() -> list[PublishedRun]:
    return [*published_runs.benchmarks(), *published_runs.layouts()]


@cache
def _fit_steps(without: str) -> Fitted:
    guess = Calibration(first_guess(StepConstants), first_guess(MemoryConstants))
    fit = Fitted(guess.step, guess, guess, first_guess(RolloutConstants), guess.step, {})
    benchmarks = Sample(_others(published_runs.benchmarks(), without), fit)
    start = guess.step._replace(fp8_gain=_fp8_gain(without))
    tuned = Regression(benchmarks, benchmarks.time_errors, [*_LAYOUTS, *_EXPERTS]).solve(start)

    ran = Sample([run for run in _others(published_runs.layouts(), without) if run.seconds], fit)
    memory = Regression(ran, ran.memory_errors, MemoryConstants._fields).solve(guess.memory)
    # Many slow layouts are slow for reasons of their own trainer or cluster.
    start = start._replace(**{name: getattr(tuned, name) for name in _EXPERTS})
    step = Regression(ran, ran.time_errors, _LAYOUTS).solve(
        start, np.array([not run.flag for run in ran.runs])
    )
    return fit._replace(tuned=tuned, pretraining=Calibration(step, memory))


def _fp8_gain(without: str) -> float:
    """Return the median speed ratio of the benchmarks that were measured in both fp8 and bf16."""
    table = pd.read_csv(DATA / "throughput.csv")
    setup = ["org", "name", "gpu", "gpus", "seq_len"]
    best = table[table.org != without].pivot_table("measured_tokens_per_second", setup, "precision", "max")
    return float((best.fp8 / best.bf16).median())


def _fit_fine_tuning(fit: Fitted, without: str) -> Fitted:
    runs, start = _others(published_runs.fine_tunes(), without), fit.pretraining.step
    fit = fit._replace(fine_tuning=fit.fine_tuning._replace(step=start))
    peaks = Sample([run for run in runs if run.peak_bytes], fit)
    memory = Regression(peaks, peaks.memory_errors, MemoryConstants._fields).solve(fit.fine_tuning.memory)

    speeds = Sample(
        [run for run in runs if run.seconds], fit._replace(fine_tuning=Calibration(start, memory))
    )
    is_sparse = np.array([run.scenario.is_sparse for run in speeds.runs])
    is_ordinary = np.array([not run.flag for run in speeds.runs]) & ~is_sparse
    dense = Regression(speeds, speeds.time_errors, _TRAINER, pulls={"activation_traffic": 4.0})
    # Nearly all mixtures of experts are flagged, so they set only their own constant.
    step = Regression(speeds, speeds.time_errors, ["expert_floor"]).solve(
        dense.solve(start, is_ordinary), is_sparse
    )
    ordinary = [run for run in speeds.runs if not run.flag]
    ends = prediction_interval(
        dense.held_out_errors(start, is_ordinary), len({run.group for run in ordinary})
    )
    return _with_coverage(
        fit._replace(fine_tuning=Calibration(step, memory)), Evidence.FINE_TUNING, ends, ordinary
    )


def _fit_rl(fit: Fitted, without: str) -> Fitted:
    steps = Sample(_others(published_runs.rl_steps(), without), fit)
    regression = Regression(
        steps, steps.rollout_errors(fit.for_run(Evidence.RL).step), RolloutConstants._fields
    )
    errors = regression.held_out_errors(fit.rollout, np.full(len(steps.runs), True))
    ends = prediction_interval(errors, len(set(steps.groups)))
    return _with_coverage(fit._replace(rollout=regression.solve(fit.rollout)), Evidence.RL, ends, steps.runs)


def prediction_interval(log_errors: Array, org_count: int) -> list[float]:
    """Return Student's 80% prediction interval. These errors cluster by source, so percentiles would be noise."""
    spread = np.sqrt(np.mean(log_errors**2) * (1 + 1 / org_count))
    high = float(np.exp(stats.t.ppf(0.9, org_count - 1) * spread))
    return [1 / high, high]


def _with_coverage(
    fit: Fitted, evidence: Evidence, ends: Sequence[float], runs: Sequence[PublishedRun]
) -> Fitted:
    sizes = [float(shape.active) for run in runs if (shape := run.resolve(fit).shape)]
    counts = Counter(run.gpu.generation for run in runs)
    generations = sorted(name for name in counts if counts[name] >= _MIN_RUNS_PER_GENERATION)
    coverage = Coverage(ends[0], ends[1], generations, min(sizes), max(sizes))
    return fit._replace(coverage=fit.coverage | {evidence: coverage})


def _others(runs: Sequence[PublishedRun], group: str) -> list[PublishedRun]:
    return [run for run in runs if run.group != group]
