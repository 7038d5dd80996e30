"""Reads the jobs to simulate from a plain job table or an sacct export."""

from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files.conventions import Conventions
from flopsheet.files.headings import parse_heading
from flopsheet.files.table import Table
from flopsheet.files.text import unify_spellings
from flopsheet.files.totals import drop_total_rows
from flopsheet.queue.jobs import MAX_JOBS, QueuedJob
from flopsheet.slurm.accounting import extract_jobs, is_sacct, read_sacct_or_table
from flopsheet.slurm.layouts import EXPORT_ADVICE

_COLUMNS = ("job_id", "team", "group", "submit_s", "duration_s", "gpus", "priority")
_REQUIRED_COLUMNS = (("job_id",), ("team", "group"), ("submit_s",), ("duration_s",), ("gpus",))


class JobList(NamedTuple):
    """The jobs in a file, with notes on how it was read."""

    jobs: list[QueuedJob]
    notes: list[str]


def read_jobs(content: bytes | str, name: str, conventions: Conventions | None = None) -> JobList:
    """Return the jobs that used a GPU, with times in hours from the first submission."""
    table = read_sacct_or_table(content, name, conventions, _COLUMNS)
    if len(table.frame) > MAX_JOBS:
        raise InputError(f"{name} has more than {MAX_JOBS:,} jobs, the limit for the queue.")
    total_rows = 0
    if is_sacct(table):
        frame = _read_sacct(table)
    else:
        frame = _read_plain_table(drop_total_rows(table))
        total_rows = len(table.frame) - len(frame)
    used = frame[frame["gpus"] > 0]
    if used.empty:
        raise InputError(f"{name} has no job that used a GPU.")
    columns = (
        used["name"],
        unify_spellings(used["team"]),
        (used["submit_s"] - used["submit_s"].min()) / 3600,
        used["duration_s"] / 3600,
        used["gpus"].astype("int64"),
        used["priority"],
    )
    jobs = list(map(QueuedJob, *(column.to_numpy().tolist() for column in columns)))
    notes = list(table.notes)
    if len(used) < len(frame):
        notes.append(f"Left out: {display.plural(len(frame) - len(used), 'job')} with no GPUs.")
    if total_rows:
        notes.append(f"Left out: {display.plural(total_rows, 'total row')}.")
    return JobList(jobs, notes)


def _read_plain_table(table: Table) -> pd.DataFrame:
    missing = [quoted(names[0]) for names in _REQUIRED_COLUMNS if not table.find(*names)]
    if missing:
        raise InputError(
            f"{table.name} has no column {display.listing(missing, last='or')}. It needs job_id, team, gpus, and "
            f"submit_s and duration_s as numbers of seconds. It has {display.listing(table.columns, 20)}."
        )
    frame = _start_frame(table, table.text(table.require("job_id")), table.require("team", "group"))
    for name in ("submit_s", "duration_s", "gpus"):
        column = table.require(name)
        # A header such as `Duration_s (min)` or `GPUs (per node)` would change the meaning.
        expected_words = {name.removesuffix("_s"), "s", "sec", "seconds", "total", column.lower()}
        if parse_heading(column).words - expected_words:
            raise InputError(
                f"{table.name}: column {quoted(column)} may not mean {name}. If it does, rename it to {name}."
            )
        frame[name] = table.numbers(column)
        table.reject_rows(~frame[name].between(0, 1e11), column, "must be a number from 0 to 1e11")
    table.reject_rows(frame["gpus"] % 1 != 0, table.require("gpus"), "is not a whole number of GPUs")
    return frame


def _read_sacct(table: Table) -> pd.DataFrame:
    records = extract_jobs(table)
    table, gpus = records.table, records.allocations["gpus"]
    if gpus.isna().any() or "Submit" not in records.times:
        raise InputError(
            f"{table.name} needs Submit times and GPUs in AllocTRES to be replayed. {EXPORT_ADVICE}"
        )
    # A job that waits for a dependency joins the queue when it becomes eligible.
    queued = records.times.get("Eligible", records.times["Submit"]).fillna(records.times["Submit"])
    table.reject_rows(queued.isna(), table.require("Submit"), "is not a time")
    frame = _start_frame(table, records.ids, table.find("Account", "User"))
    return frame.assign(
        submit_s=(queued - queued.min()).dt.total_seconds(), duration_s=records.seconds, gpus=gpus
    )


def _start_frame(table: Table, names: "pd.Series[str]", team_column: str | None) -> pd.DataFrame:
    """Return each job's name, team and priority."""
    frame = pd.DataFrame({"name": names, "team": table.text(team_column, "no team"), "priority": 0.0})
    if column := table.find("priority"):
        frame["priority"] = table.numbers(column).fillna(0)
    return frame
