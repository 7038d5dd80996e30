"""The Queue page's results, with the two policies side by side."""

from datetime import datetime, timedelta
from functools import partial

import pandas as pd
import streamlit as st

from costcore.base import display
from costcore.base.example_data import EXAMPLE_PREFIX, with_example_column
from flopsheet.queue.jobs import QueuedJob
from flopsheet.queue.own_run import PolicyComparison, simulate_options
from flopsheet.queue.simulation import WAIT_REASONS, JobOutcome, Simulation
from pages.queue.charts import build_timeline, build_wait_chart
from pages.ui import layout, session
from pages.ui.layout import Metric

_MAX_JOBS_LISTED = 2000
_CENTURY_HOURS = 876_000
_JOB_LABELS = {"job_id": "Job", "team": "Team", "priority": "Priority", "gpus": "GPUs", "reason": "Reason"}
_HOUR_LABELS = {
    "submit_hours": "Submit (hours)",
    "wait_hours": "Wait (hours)",
    "finish_hours": "Finish (hours)",
}


def show_headline(comparison: PolicyComparison, usd_per_gpu_hour: float) -> None:
    """Show the answer, the four metrics and any warnings."""
    a, b = comparison.simulations.values()
    layout.answer(_get_example_label() + comparison.summarize())
    layout.metrics(
        Metric(
            "Mean wait, B", display.duration(b.mean_wait_hours), f"A: {display.duration(a.mean_wait_hours)}"
        ),
        Metric(
            "Utilization, B",
            display.percent(b.utilization),
            f"A: {display.percent(a.utilization)}",
            "The share of the pool's GPU time that was in use.",
        ),
        Metric(
            "Idle, B",
            display.usd(b.idle_gpu_hours * usd_per_gpu_hour),
            f"A: {display.usd(a.idle_gpu_hours * usd_per_gpu_hour)}",
            "Idle GPU-hours at the sidebar's price.",
        ),
        Metric(
            "Lost to preemption, B",
            display.usd(b.lost_gpu_hours * usd_per_gpu_hour),
            f"A: {display.usd(a.lost_gpu_hours * usd_per_gpu_hour)}",
            "Work since the last checkpoint, which has to be repeated.",
        ),
    )
    # The answer already says if the user's own run can never start.
    layout.warnings(dict.fromkeys(a.list_warnings(comparison.own_job) + b.list_warnings(comparison.own_job)))
    if session.app_state().queue.pool_is_assumed:
        layout.warnings(["The pool is assumed to be as large as its largest job. Enter its real size below."])
    if _get_example_label():
        layout.caption(
            "This cluster and its jobs are examples. Upload your own jobs under 'The workload', below."
        )


def show_tabs(comparison: PolicyComparison, jobs: list[QueuedJob]) -> None:
    """Show the Timeline, Waits and Your options tabs."""
    views = {
        "Timeline": lambda: _show_timelines(comparison),
        "Waits": lambda: _show_waits(comparison.simulations),
        "Your options": lambda: _show_options(jobs),
    }
    layout.tabs("queue", views, renamed={"Every job": "Waits"})


def _get_example_label() -> str:
    return "" if session.app_state().queue.trace else EXAMPLE_PREFIX


def _show_timelines(comparison: PolicyComparison) -> None:
    a, b = comparison.simulations.values()
    end_hours = max(a.finish_hours + b.finish_hours, default=0)
    for side, simulation, column in zip("AB", (a, b), st.columns(2, gap="medium"), strict=True):
        with column:
            layout.chart(
                build_timeline(side, simulation, comparison.own_job, end_hours).with_example_label(
                    _get_example_label()
                )
            )
    layout.caption("This is a simplified scheduler. 'Show calculation' lists what it ignores.")


def _show_waits(simulations: dict[str, Simulation]) -> None:
    groupings = {"team": lambda job: job.team, "priority": lambda job: f"priority {job.priority:g}"}
    for (grouping, key), column in zip(groupings.items(), st.columns(2, gap="medium"), strict=True):
        wait_hours = {side: simulation.mean_wait_by(key) for side, simulation in simulations.items()}
        with column:
            layout.chart(build_wait_chart(grouping, wait_hours).with_example_label(_get_example_label()))
    a, b = simulations.values()
    totals_a, totals_b = _format_totals(a), _format_totals(b)
    rows = [(label, totals_a[label], totals_b[label]) for label in totals_a]
    layout.text_table(("Metric", f"A: {a.rules.name}", f"B: {b.rules.name}"), rows)
    layout.expander("Every job", lambda: _show_jobs(simulations))


def _format_totals(simulation: Simulation) -> dict[str, str]:
    return {
        **{
            f"Jobs that waited: {reason}": f"{simulation.wait_reasons.count(reason):,}"
            for reason in WAIT_REASONS
        },
        "Preemptions": f"{simulation.preemptions:,}",
        "Work done": display.gpu_hours(simulation.gpu_hours),
        "Idle": display.gpu_hours(simulation.idle_gpu_hours),
        "Lost": display.gpu_hours(simulation.lost_gpu_hours),
    }


def _show_jobs(simulations: dict[str, Simulation]) -> None:
    side = st.segmented_control("Policy", list(simulations), default="B", required=True, key="queue.listed")
    columns = simulations[side].as_columns()
    longest_waits = pd.DataFrame(columns).sort_values("wait_hours", ascending=False, kind="stable")
    st.dataframe(
        longest_waits.head(_MAX_JOBS_LISTED).rename(columns=_JOB_LABELS | _HOUR_LABELS),
        hide_index=True,
        column_config=dict.fromkeys(_HOUR_LABELS.values(), st.column_config.NumberColumn(format="%.1f")),
    )
    layout.caption(
        "Longest wait first. A job is outranked when a higher priority heads the queue, or when GPUs are free but "
        "other jobs come first."
    )
    layout.csv_download(
        with_example_column(columns, _get_example_label()), f"jobs-{side}", "Every job as CSV"
    )


def _show_options(jobs: list[QueuedJob]) -> None:
    queue, result = session.app_state().queue, session.result()
    for side, switches in queue.policies.items():
        outcomes = session.cached(
            f"queue options {side}",
            (queue, result.run),
            partial(simulate_options, queue, switches, jobs, result),
        )
        layout.text_table(
            (
                f"Your run under {side}",
                "Starts after",
                "Why it waits",
                "Preemptions",
                "Finishes, if submitted now",
            ),
            [(name, *_format_outcome(outcome)) for name, outcome in outcomes.items()],
        )


def _format_outcome(outcome: JobOutcome | None) -> tuple[str, ...]:
    if outcome is None:
        return "never", "", "", ""
    date = "over a century away"
    if outcome.finish_hours <= _CENTURY_HOURS:
        date = f"{datetime.now() + timedelta(hours=outcome.finish_hours):%d %b %Y}".lstrip("0")
    finish = f"{date} ({display.duration(outcome.finish_hours)})"
    return display.duration(outcome.start_hours), outcome.wait_reason, str(outcome.preemptions), finish
