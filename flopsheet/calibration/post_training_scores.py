"""Scores on fine-tunes and RL steps that the constants never saw: each source is left out in turn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.catalog import DATA
from costcore.catalog.fitted import Evidence, Fitted, fitted
from costcore.estimator import kernel
from costcore.estimator.job import Job
from flopsheet.calibration.measured import Measured, fine_tunes, rl_steps
from flopsheet.calibration.post_training import fit_post_training
from flopsheet.calibration.scores import Prediction, fit_without, read_predictions

POST_TRAINING_FILE = DATA / "left_out_post_training.csv"

# What was reported; then the prediction, and the ends of its range.
Figures = tuple[float, float, float, float]


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    rows: Callable[[], list[Measured]]
    figures: Callable[[Measured, Job], Figures]
    evidence: Evidence | None  # None where there is no range


def _times(row: Measured, job: Job, scale: float) -> Figures:
    assert row.seconds
    assert job.items
    priced = kernel.bill(job)
    likely = float(priced.likely_gpu_hours * 3600 / job.items) * scale
    low, high = kernel.range_factors(job, priced)
    return row.seconds * scale, likely, likely * float(low), likely * float(high)


def _step_times(row: Measured, job: Job) -> Figures:
    return _times(row, job, float(row.scenario.data.batch / job.gpus))


def _peaks(row: Measured, job: Job) -> Figures:
    assert row.peak_bytes
    expected = float(sum(job.expected_memory.values())) / 2**30
    return row.peak_bytes / 2**30, expected, expected, expected


MEASURES = {
    "fine-tuning": Measure(
        "Fine-tuning",
        "GPU-hours per billion tokens",
        lambda: [row for row in fine_tunes() if row.seconds],
        lambda row, job: _times(row, job, 1e9 / 3600),
        Evidence.FINE_TUNING,
    ),
    "memory": Measure(
        "Peak memory", "GiB per GPU", lambda: [row for row in fine_tunes() if row.peak_bytes], _peaks, None
    ),
    "rl": Measure("RL", "seconds a step", lambda: list(rl_steps()), _step_times, Evidence.RL),
}


def fit_all(without: str = "") -> Fitted:
    tunes, steps = ([row for row in rows if row.org != without] for rows in (fine_tunes(), rl_steps()))
    return fit_post_training(fit_without(without), tunes, steps)


def predict_post_training() -> list[Prediction]:
    fit_for = cache(fit_all)
    return [
        Prediction(kind, row.name, *measure.figures(row, row.job(fit_for(row.org))))
        for kind, measure in MEASURES.items()
        for row in measure.rows()
    ]


@dataclass(frozen=True)
class Scored:
    measure: Measure
    pairs: Sequence[tuple[Measured, Prediction]]

    @property
    def ordinary(self) -> "Scored":
        """A flag speaks of a run's speed, so all the peaks count."""
        return Scored(
            self.measure, [pair for pair in self.pairs if not (self.measure.evidence and pair[0].flag)]
        )

    @property
    def _ratios(self) -> list[float]:
        return [ours.predicted / ours.reported for _, ours in self.pairs]

    @property
    def median_error(self) -> float:
        return float(np.median(np.abs(np.subtract(self._ratios, 1))))

    @property
    def median_factor(self) -> float:
        return float(np.exp(np.median(np.abs(np.log(self._ratios)))))

    @property
    def median_bias(self) -> float:
        return float(np.median(self._ratios)) - 1

    @property
    def coverage(self) -> float | None:
        return float(np.mean([ours.covered for _, ours in self.pairs])) if self.measure.evidence else None

    @property
    def sources(self) -> int:
        return len({row.org for row, _ in self.pairs})

    @property
    def summary(self) -> str:
        held = f", and the 80% range holds {display.percent(self.coverage)} of them" if self.coverage else ""
        return (
            f"{len(self.pairs)} measurements from {self.sources} sources are missed by a median "
            f"{display.percent(self.median_error)}, or {display.times(self.median_factor)}{held}."
        )

    @property
    def sentence(self) -> str:
        usual = self.ordinary
        lead = f"Each is predicted without its own source's data. {usual.summary}"
        if len(usual.pairs) == len(self.pairs):
            return lead
        return f"{lead} With the speed records, untuned trainers and doubtful figures: {self.summary}"


def scored(predictions: Sequence[Prediction]) -> dict[str, Scored]:
    return {
        kind: Scored(measure, [*zip(measure.rows(), [p for p in predictions if p.kind == kind], strict=True)])
        for kind, measure in MEASURES.items()
    }


@cache
def stored_scores() -> dict[str, Scored]:
    return scored(read_predictions(POST_TRAINING_FILE))


def constants_working() -> Iterator[Step]:
    fit, n = fitted(), display.number
    trainer, rollout, peak = fit.trainer, fit.rollout, fit.peak
    yield Step(
        "A fine-tuning trainer",
        f"products run at {display.percent(trainer.utilisation)} of the peak; a layer takes at least "
        f"{n(1000 * trainer.floor_s)} ms a micro-batch, up to {n(trainer.sharing)}× that on many GPUs and "
        f"{n(trainer.experts)}× with experts",
        source="fitted to ordinary fine-tunes, with what unpacking, updating and offloading a weight cost",
    )
    yield Step(
        "Peak memory",
        f"{n(peak.per_layer)} bytes for each token, layer and unit of width; {n(peak.per_logit)} for each logit; "
        f"{n(peak.per_width / 1e6)} MB of workspace for each unit of width",
        source="fitted to the peaks of fine-tunes; weights, gradients and the optimiser are counted",
    )
    yield Step(
        "An RL step",
        f"{n(1000 * rollout.layer_s)} ms for each layer and new token; scoring and training take "
        f"{n(rollout.trainer_slowdown)}× a fine-tune's time; {n(rollout.fixed_s)} s to hand over",
        source="fitted to published RL steps",
    )
    for evidence, (low, high) in fit.ranges.items():
        yield Step(
            f"The range for {evidence}",
            f"{n(low)} to {n(high)} × likely",
            source="Student's 80% interval around the misses on left-out sources, in logs",
        )
