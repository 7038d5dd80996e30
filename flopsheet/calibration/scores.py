"""Scores on data that the constants never saw: each organisation is left out in turn."""

import csv
import io
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from pathlib import Path

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.catalog import DATA, rows
from costcore.catalog.fitted import Fitted, fitted
from costcore.estimator import kernel
from flopsheet.calibration.benchmarks import BenchmarkColumns, fit_scaling, series_pairs
from flopsheet.calibration.evidence import PublishedRun, benchmarks, published_runs
from flopsheet.calibration.history import past_run
from flopsheet.calibration.runs import fit_constants, job_of

LEFT_OUT_FILE = DATA / "left_out.csv"


@dataclass(frozen=True)
class Prediction:
    """GPU-hours of a whole run, or tokens per second of a point in a strong-scaling series."""

    kind: str
    name: str
    reported: float
    predicted: float
    low: float
    high: float

    @property
    def error(self) -> float:
        return self.predicted / self.reported - 1

    @property
    def covered(self) -> bool:
        return self.low <= self.reported <= self.high


@dataclass(frozen=True)
class Scores:
    runs: int
    median_error: float
    baseline_median_error: float
    median_bias: float
    baseline_median_bias: float
    underestimated: int
    coverage: float
    widest_range: float
    scaling_points: int
    scaling_median_error: float
    scaling_worst_error: float
    a100_bias: float = 0.0
    hopper_bias: float = 0.0
    # Of the runs that have others of their organisation: as those correct them, and as they were without.
    helped_runs: int = 0
    helped_median_error: float = 0.0
    helped_coverage: float = 0.0
    unhelped_median_error: float = 0.0

    @property
    def helped_sentence(self) -> str:
        return (
            f"On {self.helped_runs} published runs, the other runs of the same organisation cut the median miss from "
            f"{display.percent(self.unhelped_median_error)} to {display.percent(self.helped_median_error)}, "
            f"and the range holds {display.percent(self.helped_coverage)} of them."
        )

    @property
    def sentence(self) -> str:
        return (
            f"On {self.runs} published pretraining runs, each predicted without its own organisation's data, "
            f"the median miss is {display.percent(self.median_error)}, "
            f"and the 80% range holds {display.percent(self.coverage)} of them."
        )

    @property
    def bias_sentence(self) -> str:
        biases = (self.median_bias, self.a100_bias, self.hopper_bias, self.baseline_median_bias)
        overall, a100, hopper, baseline = (display.signed(display.percent(round(bias, 3))) for bias in biases)
        return (
            f"The median bias is {overall}: {a100} on A100s and {hopper} on Hopper cards. 6ND at 40% has a bias "
            f"of {baseline}, and a median miss of {display.percent(self.baseline_median_error)}."
        )

    @property
    def working(self) -> list[Step]:
        percent, fit = display.percent, fitted()
        families = ", ".join(f"{family} {percent(mfu)}" for family, mfu in fit.family_mfu.items())
        return [
            Step(
                "Median error",
                percent(self.median_error),
                "median of |predicted / reported − 1|",
                source="every constant is refitted without the run's organisation; a run that reports "
                "step time alone is predicted without restarts or downtime",
            ),
            Step(
                "Median bias",
                percent(self.median_bias),
                "median of (predicted / reported − 1)",
                source=f"{self.underestimated} of {self.runs} runs are underestimated",
            ),
            Step(
                "Inside the range",
                percent(self.coverage),
                "runs inside / runs",
                f"{round(self.coverage * self.runs)} / {self.runs}",
                f"the widest range spans {display.times(self.widest_range)}",
            ),
            Step(
                "Scaling error",
                percent(self.scaling_median_error),
                "median of |predicted / measured speed − 1|",
                source=f"{self.scaling_points} points of fixed-batch series; the worst is "
                f"{percent(self.scaling_worst_error)}",
            ),
            Step(
                "Default MFU on one node",
                f"for a 7B model: {families}",
                source="fitted to whole runs; it falls on a card with less memory bandwidth for each FLOP, "
                "and more so for a small model",
            ),
            Step(
                "Mixtures of experts",
                f"MFU × {display.number(fit.sparse_speed)}^(share of idle weights)",
                source="fitted to whole runs",
            ),
            Step(
                "fp8",
                f"MFU × {display.number(fit.fp8_gain)}",
                source="the median gain of benchmarks run in both precisions",
            ),
            Step(
                "Communication",
                f"{percent(fit.scaling.per_doubling)} and {display.number(1000 * fit.scaling.latency_s)} "
                f"ms a step per doubling, and {percent(fit.scaling.exposed_share)} of the gradient "
                "exchange",
                source="fitted to the scaling series",
            ),
            Step(
                "Caveat",
                "new runs may miss by more",
                source="some dozens of model forms were compared on these same runs before these were kept",
            ),
        ]


def fit_without(org: str) -> Fitted:
    runs = [run for run in published_runs() if run.org != org]
    return fit_constants(runs, [row for row in benchmarks() if row.org != org])


def predict_left_out() -> list[Prediction]:
    """Refit everything without each organisation's runs and benchmarks, then predict them."""
    runs, measured = published_runs(), benchmarks()
    fits = {org: fit_without(org) for org in {run.org for run in runs}}
    predictions = [_predicted("run", run, fits[run.org]) for run in runs]
    pairs = series_pairs(measured, "strong")
    scalings = {
        org: fit_scaling([row for row in measured if row.org != org])
        for org in {first.org for first, _ in pairs}
    }
    for first, later in pairs:
        before, after = BenchmarkColumns.of([first, later]).compute_mfu(scalings[first.org])
        speed = float(later.tokens_per_second * before / after)
        name = f"{first.model} on {first.gpu}, {first.gpus:.0f} to {later.gpus:.0f} GPUs"
        predictions.append(Prediction("scaling", name, later.tokens_per_second, speed, speed, speed))
    return [*predictions, *(each for org in sorted(fits) for each in predict_with_own_runs(org, fits[org]))]


def predict_with_own_runs(org: str, fit: Fitted) -> list[Prediction]:
    """Each of an organisation's runs, as its other runs correct it."""
    own = [run for run in published_runs() if run.org == org]
    past = [past_run(run.name, run.scenario, run.gpu_hours, run.card, fit) for run in own]
    helped = (
        replace(run, scenario=run.scenario.edit(past_runs=[*past[:place], *past[place + 1 :]]))
        for place, run in enumerate(own)
    )
    return [_predicted("helped", run, fit) for run in helped] if len(own) > 1 else []


def _predicted(kind: str, run: PublishedRun, fit: Fitted) -> Prediction:
    job = job_of(run, fit)
    priced = kernel.bill(job)
    hours = [float(priced.likely_gpu_hours * end) for end in (1.0, *kernel.range_factors(job, priced))]
    return Prediction(kind, run.name, run.gpu_hours, *hours)


def to_csv(predictions: list[Prediction]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in fields(Prediction))
    for prediction in predictions:
        writer.writerow(
            f"{cell:.6g}" if isinstance(cell, float) else cell for cell in asdict(prediction).values()
        )
    return text.getvalue()


@cache
def stored_predictions() -> list[Prediction]:
    """The last calibration's predictions, so that a page need not refit. A test keeps them current."""
    return read_predictions(LEFT_OUT_FILE)


def read_predictions(file: Path) -> list[Prediction]:
    return [
        Prediction(row.pop("kind"), row.pop("name"), **{key: float(cell) for key, cell in row.items()})
        for row in rows(file.stem)
    ]


def score(predictions: list[Prediction]) -> Scores:
    runs = [each for each in predictions if each.kind == "run"]
    errors = np.array([each.error for each in runs])
    baseline = np.array([run.baseline_error for run in published_runs()])
    families = np.array([run.card.generation for run in published_runs()])
    scaling = np.abs([each.error for each in predictions if each.kind == "scaling"])
    helped = {each.name: each for each in predictions if each.kind == "helped"}
    return Scores(
        runs=len(runs),
        median_error=float(np.median(np.abs(errors))),
        baseline_median_error=float(np.median(np.abs(baseline))),
        median_bias=float(np.median(errors)),
        baseline_median_bias=float(np.median(baseline)),
        underestimated=int(np.sum(errors < 0)),
        coverage=float(np.mean([each.covered for each in runs])),
        widest_range=max(each.high / each.low for each in runs),
        scaling_points=len(scaling),
        scaling_median_error=float(np.median(scaling)),
        scaling_worst_error=float(np.max(scaling)),
        a100_bias=float(np.median(errors[families == "A100"])),
        hopper_bias=float(np.median(errors[families == "H100"])),
        helped_runs=len(helped),
        helped_median_error=float(np.median([abs(each.error) for each in helped.values()])),
        helped_coverage=float(np.mean([each.covered for each in helped.values()])),
        unhelped_median_error=float(np.median([abs(each.error) for each in runs if each.name in helped])),
    )
