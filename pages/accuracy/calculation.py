"""How accuracy is scored, and the fitted constants, as the lines of "Show calculation"."""

from collections.abc import Iterator

from costcore.base.calculation import Step
from costcore.base.display import number, percent, times
from costcore.catalog import rows
from costcore.catalog.fitted import Fitted, fitted
from flopsheet.calibration.scores import stored_scores


def list_steps() -> list[Step]:
    """Return the pretraining scores with their formulas, then every fitted constant."""
    pretraining, scaling, fit = stored_scores()["run"], stored_scores()["scaling"], fitted()
    run_count = len(pretraining.runs)
    widest = max(prediction.high / prediction.low for prediction in pretraining.predictions)
    return [
        Step(
            "Median error",
            percent(pretraining.median_error),
            "median of |predicted / reported − 1|",
            source="every constant is refitted without the run's organization; a run that reports only "
            "step time is predicted without restarts or downtime",
        ),
        Step(
            "Median bias",
            percent(pretraining.median_bias),
            "median of (predicted / reported − 1)",
            source=f"{sum(pretraining.ratios < 1)} of {run_count} runs are underestimated",
        ),
        Step(
            "Inside the range",
            percent(pretraining.coverage),
            "runs inside / runs",
            f"{round(pretraining.coverage * run_count)} / {run_count}",
            f"the widest range spans {times(widest)}",
        ),
        Step(
            "Scaling error",
            percent(scaling.median_error),
            "median of |predicted / measured speed − 1|",
            source=f"{len(scaling.predictions)} points of fixed-batch series; "
            f"the worst is {percent(scaling.worst_error)}",
        ),
        *_constant_steps(fit),
        *(
            Step(
                f"Range for {evidence}",
                f"{number(coverage.low)} to {number(coverage.high)} × likely",
                source="from the log errors on held-out organizations, widened by Student's t",
            )
            for evidence, coverage in fit.coverage.items()
        ),
        Step(
            "Caveat",
            "errors on new runs may be larger",
            source="dozens of candidate models were compared on these same runs",
        ),
    ]


def _constant_steps(fit: Fitted) -> Iterator[Step]:
    """Yield each constant with its meaning, its bounds and its value in each set that has it."""
    sets = {
        "tuned": fit.tuned._asdict(),
        "pretraining": fit.pretraining.step._asdict() | fit.pretraining.memory._asdict(),
        "fine-tuning": fit.fine_tuning.step._asdict() | fit.fine_tuning.memory._asdict(),
        "RL": fit.rollout._asdict(),
    }
    for row in rows("constants"):
        name, unit = row["name"], row["unit"]
        values = [f"{kind} {number(round(each[name], 6))}" for kind, each in sets.items() if name in each]
        yield Step(
            row["meaning"],
            f"{', '.join(values)} ({unit})",
            source=f"fitted between {row['low']} and {row['high']}",
        )
