"""Scores predictions of published runs. Each prediction comes from a fit without the run's organization."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.catalog import rows
from costcore.formulas import Array
from flopsheet.calibration.published_runs import (
    PublishedRun,
    baseline_gpu_hours,
    benchmarks,
    fine_tunes,
    image_speeds,
    layouts,
    pretraining_runs,
    rl_steps,
)

# The catalog table that stores the predictions, so that a page need not refit. A test keeps it current.
PREDICTIONS_TABLE = "left_out"


class Metric(NamedTuple):
    """A quantity that is predicted and scored."""

    name: str
    unit: str
    runs: Callable[[], Sequence[PublishedRun]]
    has_range: bool = True


def _runs_with_peers() -> list[PublishedRun]:
    """Return the pretraining runs whose organization published more than one, ordered by organization."""
    counts = Counter(run.org for run in pretraining_runs())
    return sorted((run for run in pretraining_runs() if counts[run.org] > 1), key=lambda run: run.org)


# By the `kind` of their stored predictions. A metric that compares runs with each other lists none.
METRICS = {
    "run": Metric("Pretraining", "GPU-hours", pretraining_runs),
    "scaling": Metric("Strong scaling", "tokens per second", list, has_range=False),
    "helped": Metric(
        "Pretraining, corrected by the organization's other runs", "GPU-hours", _runs_with_peers
    ),
    "fine-tuning": Metric(
        "Fine-tuning", "GPU-hours per billion tokens", lambda: [run for run in fine_tunes() if run.seconds]
    ),
    "memory": Metric(
        "Peak memory", "GiB per GPU", lambda: [run for run in fine_tunes() if run.peak_bytes], has_range=False
    ),
    "rl": Metric("RL", "seconds per step", rl_steps),
    "layout memory": Metric(
        "Peak memory of a layout",
        "GiB per GPU",
        lambda: [run for run in layouts() if run.seconds],
        has_range=False,
    ),
    "layout speed": Metric(
        "Relative speed of the layouts within half of the best",
        "percent of the best speed",
        lambda: [run for run in layouts() if run.seconds and not run.flag],
        has_range=False,
    ),
    "first pick": Metric("First pick", "tokens per second", list, has_range=False),
    "scale-out": Metric("GPU-hours on 256 GPUs against 8", "times", list, has_range=False),
    "tuned": Metric(
        "Tuned benchmarks with a stated layout",
        "tokens per second per GPU",
        lambda: [run for run in benchmarks() if run.scenario.tp and run.scenario.pp],
        has_range=False,
    ),
    "timm": Metric(
        "Image models on one RTX 3090, leaving out each family",
        "images per second",
        lambda: [run for run in image_speeds() if run.fold],
    ),
    "images": Metric(
        "Image models on other GPUs, leaving out each source",
        "images per second per GPU",
        lambda: [run for run in image_speeds() if not run.fold],
    ),
}


class Prediction(NamedTuple):
    """A reported value, with its prediction and 80% range, in the unit of the metric `kind`."""

    kind: str
    name: str
    reported: float
    predicted: float
    low: float
    high: float

    @property
    def ratio(self) -> float:
        """Predicted over reported."""
        return self.predicted / self.reported

    @property
    def is_in_range(self) -> bool:
        """Whether the reported value is inside the range."""
        return self.low <= self.reported <= self.high


@dataclass(frozen=True)
class Score:
    """One metric's predictions, with the run that each predicts."""

    metric: Metric
    predictions: Sequence[Prediction]
    only: Sequence[PublishedRun] | None = None  # the runs, if they are not all of the metric's

    @cached_property
    def runs(self) -> Sequence[PublishedRun]:
        """The run that each prediction is for. They are loaded when first read."""
        return self.metric.runs() if self.only is None else self.only

    def where(self, keep: Callable[[PublishedRun], bool]) -> "Score":
        """Return the score of only the runs that pass a test."""
        mask = list(map(keep, self.runs))
        return Score(self.metric, list(compress(self.predictions, mask)), list(compress(self.runs, mask)))

    @property
    def ordinary(self) -> "Score":
        """The score without flagged runs. Flags are about speed, so metrics with no range keep every run."""
        if not self.metric.has_range:
            return self
        return self.where(lambda run: not run.flag)

    @property
    def ratios(self) -> Array:
        """Predicted over reported, for each run."""
        return np.array([prediction.ratio for prediction in self.predictions])

    @property
    def median_error(self) -> float:
        """The median of |predicted / reported − 1|."""
        return float(np.median(np.abs(self.ratios - 1)))

    @property
    def worst_error(self) -> float:
        """The largest |predicted / reported − 1|."""
        return float(np.max(np.abs(self.ratios - 1)))

    @property
    def median_factor(self) -> float:
        """The median factor by which a prediction is off, in either direction."""
        return float(np.exp(np.median(np.abs(np.log(self.ratios)))))

    @property
    def median_bias(self) -> float:
        """The median of predicted / reported − 1."""
        return float(np.median(self.ratios)) - 1

    @property
    def coverage(self) -> float:
        """The share of reported values that are inside their range."""
        return float(np.mean([prediction.is_in_range for prediction in self.predictions]))

    @property
    def summary(self) -> str:
        """The median error and the coverage, as a sentence."""
        text = f"On {len(self.predictions)} measurements"
        if self.runs:
            text += f" from {display.plural(len({run.org for run in self.runs}), 'organization')}"
        text += f", the median error is {display.percent(self.median_error)} ({display.times(self.median_factor)})"
        if not self.metric.has_range:
            return f"{text}."
        return f"{text}, and {display.percent(self.coverage)} are inside the 80% range."


def score_predictions(predictions: Sequence[Prediction]) -> dict[str, Score]:
    """Return each metric's score, by kind."""
    return {
        kind: Score(metric, [prediction for prediction in predictions if prediction.kind == kind])
        for kind, metric in METRICS.items()
    }


@cache
def stored_scores() -> dict[str, Score]:
    """Return the scores of the last calibration, by kind."""
    return score_predictions(
        [
            Prediction(row.pop("kind"), row.pop("name"), *map(float, row.values()))
            for row in rows(PREDICTIONS_TABLE)
        ]
    )


@cache
def score_baseline() -> Score:
    """Return the score of the textbook estimate, 6ND at 40% MFU, on the pretraining runs."""
    predictions = [
        Prediction("baseline", run.name, run.gpu_hours, baseline_gpu_hours(run.gpu, run.scenario), 0, 0)
        for run in pretraining_runs()
    ]
    return Score(
        Metric("6ND at 40% MFU", "GPU-hours", pretraining_runs, has_range=False),
        predictions,
    )


def describe_scores(scores: dict[str, Score]) -> dict[str, str]:
    """Return a few sentences about each metric, by kind."""
    text = {}
    for kind, score in scores.items():
        text[kind] = f"{score.metric.name}. {score.ordinary.summary}"
        if len(score.ordinary.runs) < len(score.runs):
            text[kind] += (
                " That leaves out speed records, untuned trainers and doubtful values. "
                f"With them: {score.summary}"
            )

    pretraining, baseline = scores["run"], score_baseline()
    a100 = pretraining.where(lambda run: run.gpu.generation == "A100")
    hopper = pretraining.where(lambda run: run.gpu.generation == "H100")
    text["run"] += (
        f" The median bias is {_format_bias(pretraining)} overall, "
        f"{_format_bias(a100)} on A100s and {_format_bias(hopper)} "
        f"on Hopper GPUs. For comparison, 6ND at 40% MFU has a median error of "
        f"{display.percent(baseline.median_error)} and a bias of {_format_bias(baseline)}."
    )
    text["scaling"] += f" The worst error is {display.percent(scores['scaling'].worst_error)}."
    picks = scores["first pick"]
    text["first pick"] = (
        f"Of {len(picks.predictions)} first picks among the measured layouts, {np.count_nonzero(picks.ratios)} really "
        f"ran. The median pick lost {display.percent(picks.median_error)} of the best layout's speed."
    )
    text["scale-out"] = (
        "GPU-hours on 256 GPUs against 8, from size and batch alone: "
        + "; ".join(
            f"{each.name} measured {display.times(each.reported)}, predicted {display.times(each.predicted)}"
            for each in scores["scale-out"].predictions
        )
        + "."
    )
    uncorrected = pretraining.where(lambda run: run in scores["helped"].runs)
    text["helped"] += (
        f" Without the correction, the median error is {display.percent(uncorrected.median_error)}."
    )
    return text


def _format_bias(score: Score) -> str:
    return display.signed(display.percent(round(score.median_bias, 3)))
