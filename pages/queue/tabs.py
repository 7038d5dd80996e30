"""Two policies side by side."""

from datetime import datetime
from functools import partial

import streamlit as st

from costcore import Estimate
from costcore.base import display
from costcore.base.example_data import marked_columns
from flopsheet.queue.fate import Fate, sentence, what_ifs
from flopsheet.queue.jobs import QueuedJob
from flopsheet.queue.outcome import REASONS
from flopsheet.queue.workloads import JobList
from pages.queue.charts import timeline, waits
from pages.ui import layout, session
from pages.ui.layout import Figure

Fates = dict[str, Fate]
_JOBS_LISTED = 2000
_JOB_LABELS = {"job_id": "Job", "team": "Team", "priority": "Priority", "gpus": "GPUs", "reason": "Reason"}
_HOUR_LABELS = {
    "submit_hours": "Submit (hours)",
    "wait_hours": "Wait (hours)",
    "finish_hours": "Finish (hours)",
}


def headline(fates: Fates, workload: JobList, result: Estimate) -> None:
    a, b = (fate.outcome for fate in fates.values())
    layout.answer(workload.mark + sentence(fates["A"], fates["B"]))
    price = result.usd_per_gpu_hour
    layout.figures(
        Figure(
            "Mean wait, B", display.duration(b.mean_wait_hours), f"A: {display.duration(a.mean_wait_hours)}"
        ),
        Figure(
            "Utilisation, B",
            display.percent(b.utilization),
            f"A: {display.percent(a.utilization)}",
            "The share of the pool's GPU time that was in use.",
        ),
        Figure(
            "Idle, B",
            display.usd(b.idle_usd(price)),
            f"A: {display.usd(a.idle_usd(price))}",
            "Idle GPU-hours at the sidebar's price.",
        ),
        Figure(
            "Lost to preemption, B",
            display.usd(b.lost_usd(price)),
            f"A: {display.usd(a.lost_usd(price))}",
            "Work since the last checkpoint, done twice.",
        ),
    )
    layout.warnings(dict.fromkeys(warning for fate in fates.values() for warning in fate.of_others))
    if session.app_state().queue.pool_is_assumed:
        layout.warnings(["The pool is assumed to be as large as its largest job. Type its real size below."])
    if workload.is_invented:
        layout.caption("This cluster and its jobs are invented. Upload your own under 'The workload', below.")


def draw(fates: Fates, workload: JobList, result: Estimate) -> None:
    views = {
        "Timeline": lambda: _timelines(fates, workload.mark),
        "Waits": lambda: _waits(fates, workload.mark),
        "Your options": lambda: _options(workload.jobs, result),
    }
    layout.tabs("queue", views, renamed={"Every job": "Waits"})


def _timelines(fates: Fates, mark: str) -> None:
    until = max(fate.outcome.span[1] for fate in fates.values())
    for (side, fate), column in zip(fates.items(), st.columns(2, gap="medium"), strict=True):
        with column:
            layout.chart(timeline(side, fate, until).marked(mark))
    layout.caption("A model of a scheduler, not a real one: the working says what it leaves out.")


def _waits(fates: Fates, mark: str) -> None:
    by_team = {side: fate.outcome.mean_wait_by(lambda job: job.team) for side, fate in fates.items()}
    by_priority = {
        side: {
            f"priority {level:g}": hours
            for level, hours in fate.outcome.mean_wait_by(lambda job: job.priority).items()
        }
        for side, fate in fates.items()
    }
    left, right = st.columns(2, gap="medium")
    with left:
        layout.chart(waits("team", by_team).marked(mark))
    with right:
        layout.chart(waits("priority", by_priority).marked(mark))
    outcomes = [fate.outcome for fate in fates.values()]
    rows = [
        (f"Jobs that waited: {reason}", *(f"{each.reasons.count(reason):,}" for each in outcomes))
        for reason in REASONS
    ]
    rows.append(("Preemptions", *(f"{each.preemptions:,}" for each in outcomes)))
    for label, figure in (("Work done", "gpu_hours"), ("Idle", "idle_gpu_hours"), ("Lost", "lost_gpu_hours")):
        rows.append((label, *(display.gpu_hours(getattr(each, figure)) for each in outcomes)))
    layout.text_table(
        ("Figure", *(f"{side}: {fate.outcome.rules.name}" for side, fate in fates.items())), rows
    )
    layout.expander("Every job", lambda: _jobs(fates, mark))


def _options(jobs: list[QueuedJob], result: Estimate) -> None:
    queue, now = session.app_state().queue.edit(joins=True), datetime.now()
    for side, switches in zip("AB", (queue.first, queue.second), strict=True):
        fates = session.cached(
            f"what_ifs.{side}", (queue, result.run), partial(what_ifs, queue, switches, jobs, result)
        )
        rows = [
            (name, "never", "", "", "")
            if fate.index is None
            else (
                name,
                display.duration(fate.starts_after),
                fate.reason,
                str(fate.preemptions),
                f"{fate.finish_date(now)} ({display.duration(fate.ends_after)})",
            )
            for name, fate in fates.items()
        ]
        layout.text_table(
            (f"Your run under {side}", "Starts after", "Why it waits", "Preempted", "Done, if sent now"), rows
        )


def _jobs(fates: Fates, mark: str) -> None:
    side = st.segmented_control("Under policy", list(fates), default="B", required=True, key="queue.listed")
    columns = fates[side].outcome.per_job()
    order = sorted(range(len(columns["job_id"])), key=columns["wait_hours"].__getitem__, reverse=True)[
        :_JOBS_LISTED
    ]
    labels = _JOB_LABELS | _HOUR_LABELS
    layout.table(
        [{labels[name]: values[row] for name, values in columns.items()} for row in order],
        column_config=dict.fromkeys(_HOUR_LABELS.values(), st.column_config.NumberColumn(format="%.1f")),
    )
    layout.caption(
        "Longest wait first. Outranked: a higher priority heads the queue, or GPUs are free and other jobs come first."
    )
    layout.csv_download(marked_columns(columns, mark), f"jobs-{side}", "Every job as CSV")
