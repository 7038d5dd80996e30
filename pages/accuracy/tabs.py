"""The tabs of published runs and of data sources."""

from functools import partial

import streamlit as st

from costcore import Estimate
from costcore.base import display
from costcore.catalog import prices, rows
from flopsheet.calibration.published_runs import baseline_gpu_hours
from flopsheet.calibration.scores import Score, describe_scores, stored_scores
from pages.accuracy.charts import build_score_chart
from pages.ui import layout

ERROR_COLUMN = st.column_config.NumberColumn(format="%+.0f%%")


def show_scores(*kinds: str, own_estimate: Estimate | None = None) -> None:
    """Show the summary, chart and table of each metric."""
    scores = stored_scores()
    descriptions = describe_scores(scores)
    for kind in kinds:
        score = scores[kind]
        layout.text(descriptions[kind])
        layout.chart(build_score_chart(score, own_estimate))
        key = "Every run" if kind == "run" else score.metric.name
        layout.expander("Every run", partial(_show_runs, score), key=key)


def show_layouts() -> None:
    """Show the evidence for memory and speed in a parallel layout, and for the cost of more GPUs."""
    descriptions = describe_scores(stored_scores())
    layout.text(" ".join(descriptions[kind] for kind in ("first pick", "scale-out", "scaling")))
    layout.caption(
        "The layouts are from Hugging Face's Ultra-Scale Playbook (Apache-2.0): one cluster of H100s, up to 256 of "
        "them. Context and expert parallelism are derived from their traffic, and have almost no measurements."
    )
    show_scores("layout memory", "layout speed", "tuned")


def show_images() -> None:
    """Show the evidence for the speed of image models."""
    layout.caption(
        "Audio models and adapters have no measurements. They use the same constants, with a wider range."
    )
    show_scores("images", "timm")


def _show_runs(score: Score) -> None:
    table = []
    for run, prediction in zip(score.runs, score.predictions, strict=True):
        row = {
            "Run": run.name,
            "By": run.org,
            "Setup": run.setup,
            f"Reported {score.metric.unit}": display.rounded(prediction.reported),
            "Predicted": display.rounded(prediction.predicted),
            "Error": 100 * (prediction.ratio - 1),
        }
        if score.metric.has_range:
            row["80% range"] = f"{display.count(prediction.low)} to {display.count(prediction.high)}"
        if run.gpu_hours:
            row["6ND error"] = 100 * (baseline_gpu_hours(run.gpu, run.scenario) / run.gpu_hours - 1)
        table.append(row | {"Note": run.flag or run.quality, "Source": run.source})
    number = st.column_config.NumberColumn(format="localized")
    formats = {
        "Reported GPU-hours": number,
        "Predicted": number,
        "Error": ERROR_COLUMN,
        "6ND error": ERROR_COLUMN,
    }
    layout.table(table, column_config=formats)


def show_sources() -> None:
    """Show the catalog's tables with their dates, and published costs of whole projects."""
    layout.text_table(
        ("Table", "Rows", "Date", "Source"),
        [
            (row["holds"], f"{len(rows(row['table'])):,}", row["dated"], row["source"])
            for row in rows("tables")
        ],
    )
    st.caption(
        f"In the catalog's files, each row names its source. {prices.CREDIT} [Source]({prices.CREDIT_URL})"
    )
    layout.text(
        "Hyperparameter search and reruns can cost far more than the final run. Sharir et al. estimated these costs "
        "in 2020, at list prices. They are third-party estimates, and Flopsheet is not calibrated to them."
    )
    layout.text_table(
        ("Model", "One run", "Whole project"),
        [
            (
                f"{row['model']} {display.count(float(row['params']))} parameters",
                display.usd(float(row["run_usd"])),
                display.usd(float(row["project_usd"])),
            )
            for row in rows("reference_costs")
        ],
    )
