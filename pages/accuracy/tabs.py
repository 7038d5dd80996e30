"""The published runs, and the tables behind the estimates."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from costcore import Estimate
from costcore.base import display
from costcore.catalog import prices, rows
from flopsheet.calibration.evidence import PublishedRun
from flopsheet.calibration.post_training_scores import Scored
from flopsheet.calibration.scores import Prediction, Scores
from pages.accuracy import charts
from pages.ui import layout


def pretraining(
    pairs: Sequence[tuple[PublishedRun, Prediction]], scores: Scores, own: Estimate | None
) -> None:
    layout.text(scores.bias_sentence)
    layout.chart(charts.predicted_against_reported(pairs, own))
    layout.expander("Every run", lambda: every_run(pairs))


def post_training(*measures: Scored) -> None:
    for scores in measures:
        name = scores.measure.name
        layout.text(f"{name}. {scores.sentence}")
        layout.chart(charts.misses(scores))
        layout.expander("Every run", partial(_every_measurement, scores), key=name)


def _every_measurement(scores: Scored) -> None:
    layout.table(
        [
            {
                "Model": row.name,
                "By": row.org,
                "Set-up": row.setup,
                f"Measured {scores.measure.unit}": display.rounded(ours.reported),
                "Predicted": display.rounded(ours.predicted),
                "Our error": 100 * ours.error,
                "Flag": row.flag,
                "Reported in": row.source,
            }
            for row, ours in scores.pairs
        ],
        column_config={"Our error": st.column_config.NumberColumn(format="%+.0f%%")},
    )


def every_run(pairs: Sequence[tuple[PublishedRun, Prediction]]) -> None:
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
    layout.text(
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
    whole_projects()
