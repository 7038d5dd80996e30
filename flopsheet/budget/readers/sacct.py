"""Slurm accounting as spend: GPU-hours are elapsed time × allocated GPUs."""

from collections.abc import Iterator

import pandas as pd

from costcore.base import display
from flopsheet.budget.entries import Nature
from flopsheet.budget.readers.found import FINISHED, Usage, keys_for, outcome_of, records
from flopsheet.slurm.accounting import Jobs, is_sacct, jobs_in
from flopsheet.tables.table import Table


def read(table: Table) -> Usage | None:
    if not is_sacct(table):
        return None
    jobs = jobs_in(table)
    table, times, held = jobs.table, jobs.times, jobs.held
    state = table.find("State")
    outcome = table.parsed(state, outcome_of).astype("str") if state else table.text(None, "not stated")
    running = (outcome == "running") | (times["End"].isna() & (jobs.seconds > 0) if "End" in times else False)
    never = pd.Series(pd.NaT, index=table.frame.index, dtype="datetime64[s]")
    identity = (table.text(table.find("Cluster")), jobs.ids, times.get("Submit", times.get("Start", never)))
    # Two exports pasted into one file: a running record yields to a later one of the same attempt.
    elapsed = jobs.seconds.astype("int64")
    progress = elapsed.where(running, elapsed + FINISHED)
    stale = running & False
    if running.any() and identity[2].notna().any():
        stale = running & (progress < progress.groupby(list(identity), dropna=False).transform("max"))
    start, finish = times.get("Start", never), times.get("End", never).mask(running)
    frame = records(
        table,
        keys_for("sacct", *(part[~stale] for part in identity)),
        progress=progress,
        start=start.mask(start.isna() & finish.isna(), times.get("Submit", never)),
        finish=finish,
        seconds=jobs.seconds,
        project=table.text(table.find("Account")),
        user=table.text(table.find("User")),
        name=table.text(table.find("JobName")),
        outcome=outcome,
        gpu=held["gpu_type"],
        gpu_hours=jobs.seconds * held["gpus"] / 3600,
        unit_hours=jobs.seconds * held["nodes"] / 3600,
        account=identity[0],
        job=jobs.ids,
    )
    whole_jobs = jobs.ids.str.replace(r"\+\d+$", "", regex=True).nunique()
    ignored = {**jobs.ignored, "outdated running records": int(stale.sum())}
    return Usage(
        table.name,
        "Slurm sacct",
        frame,
        "node",
        whole_jobs,
        ignored=ignored,
        notes=list(_notes(jobs, running & ~stale)),
        nature=Nature.JOBS,
    )


def _notes(jobs: Jobs, running: "pd.Series[bool]") -> Iterator[str]:
    if running.any():
        yield (
            f"Still running: {display.plural(running.sum(), 'job')}. A later export will replace what "
            "they have used so far."
        )
    overrun = jobs.seconds > 2 * jobs.limit_seconds + 3600
    if overrun.any():
        first = overrun.to_numpy().argmax()
        yield (
            f"Far past the time limit: {display.plural(overrun.sum(), 'job')}. Job {jobs.ids.iloc[first]} shows "
            f"{display.duration(jobs.seconds.iloc[first] / 3600)} under a limit of "
            f"{display.duration(jobs.limit_seconds.iloc[first] / 3600)}. It is counted as recorded, but is "
            "probably a stale record: edit or delete it."
        )
    if jobs.held["gpu_type"].drop_duplicates().str.contains(r"\dg\.\d+gb").any():
        yield "A MIG slice is counted as one GPU. Give its type a price of its own if your site charges less."
