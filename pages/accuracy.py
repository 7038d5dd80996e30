"""Accuracy: how far off is the estimate?"""

import streamlit as st

from costcore import Estimate, InputError
from costcore.base import display
from costcore.catalog import prices, rows
from flopsheet.calibration.evidence import published_runs
from flopsheet.calibration.scores import score, stored_predictions
from pages.charts.accuracy import predicted_against_reported
from pages.widgets import layout, state
from pages.widgets.layout import Figure

predictions = stored_predictions()
scores = score(predictions)
pairs = list(zip(published_runs(), predictions, strict=False))


def every_run() -> None:
    whole = st.column_config.NumberColumn(format="localized")
    error = st.column_config.NumberColumn(format="%+.0f%%")
    layout.table(
        [
            {
                "Run": run.name,
                "By": run.org,
                "GPU": run.card.name,
                "Reported GPU-hours": display.rounded(run.gpu_hours),
                "Predicted": display.rounded(ours.predicted),
                "80% range": f"{display.count(ours.low)} to {display.count(ours.high)}",
                "Our error": 100 * ours.error,
                "6ND's error": 100 * run.baseline_error,
                "Hours": f"{run.quality}, steps only" if run.step_time_only else run.quality,
                "Reported in": run.source,
            }
            for run, ours in pairs
        ],
        column_config={
            "Reported GPU-hours": whole,
            "Predicted": whole,
            "Our error": error,
            "6ND's error": error,
        },
    )


def whole_projects() -> None:
    layout.say(
        "Sharir et al. put these figures on training in 2020, at list prices. They are third-party estimates, and "
        "nothing here is calibrated to them. They show that search and reruns can dwarf the final run."
    )
    layout.text_table(
        ("Model", "One run", "The whole project"),
        [
            (
                f"{row['model']} {display.count(float(row['params']))} parameters",
                *(display.usd(float(row[cost])) for cost in ("run_usd", "project_usd")),
            )
            for row in rows("reference_costs")
        ],
    )


def sources() -> None:
    layout.text_table(
        ("Table", "Rows", "Date", "Source"),
        [
            (row["holds"], f"{len(rows(row['table'])):,}", row["dated"], row["source"])
            for row in rows("tables")
        ],
    )
    st.caption(
        f"Each row names its own source in the catalog's files. {prices.CREDIT} [Source]({prices.CREDIT_URL})"
    )


layout.title("How far off is the estimate?")
layout.answer(scores.sentence)
layout.figures(
    Figure(
        "Median error",
        display.percent(scores.median_error),
        f"6ND at 40%: {display.percent(scores.baseline_median_error)}",
    ),
    Figure(
        "Median bias",
        display.signed(f"{display.number(round(100 * scores.median_bias, 1))}%"),
        f"6ND at 40%: {display.percent(scores.baseline_median_bias)}",
        "Below zero, estimates tend to be too low.",
    ),
    Figure(
        "Inside the 80% range", display.percent(scores.coverage), f"Of {display.plural(scores.runs, 'run')}"
    ),
    Figure(
        "Scaling error",
        display.percent(scores.scaling_median_error),
        f"Worst: {display.percent(scores.scaling_worst_error)}",
        "The median miss in speed at other GPU counts, given the first point of a fixed-batch series.",
    ),
    key="figures-fixed",
)
try:
    own: Estimate | None = state.result()
except InputError:
    own = None
layout.tabs(
    "accuracy",
    {
        "Predicted against reported": lambda: layout.chart(predicted_against_reported(pairs, own)),
        "Every run": every_run,
        "Whole projects": whole_projects,
        "Data and dates": sources,
    },
)
layout.working(scores.working)
