"""Jobs for the queue: a plain job table, or an sacct export."""

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files.conventions import Conventions
from flopsheet.files.headings import heading
from flopsheet.files.table import Table
from flopsheet.files.text import one_spelling
from flopsheet.queue.jobs import MAX_JOBS, QueuedJob
from flopsheet.queue.workloads import JobList
from flopsheet.slurm.accounting import is_sacct, jobs_in, table_of
from flopsheet.slurm.layouts import ADVICE

_COLUMNS = ("job_id", "team", "group", "submit_s", "duration_s", "gpus", "priority")


def read_jobs(content: bytes | str, name: str, conventions: Conventions | None = None) -> JobList:
    table = table_of(content, name, conventions, _COLUMNS)
    if len(table.frame) > MAX_JOBS:
        raise InputError(f"{name} has more than {MAX_JOBS:,} jobs, the limit for the queue.")
    rows = table if is_sacct(table) else table.without_totals()
    frame = _from_sacct(rows) if is_sacct(table) else _from_table(rows)
    with_gpus = frame[frame["gpus"] > 0].astype({"gpus": "int64"})
    if with_gpus.empty:
        raise InputError(f"{name} has no job that used a GPU.")
    with_gpus["submit"] = (with_gpus["submit"] - with_gpus["submit"].min()) / 3600
    with_gpus["duration"] /= 3600
    with_gpus["team"] = one_spelling(with_gpus["team"])
    jobs = list(map(QueuedJob, *(with_gpus[field].to_numpy().tolist() for field in QueuedJob._fields[:6])))
    skipped = len(frame) - len(jobs)
    notes = [f"Left out: {display.plural(skipped, 'job')} with no GPUs."] if skipped else []
    if totals := len(table.frame) - len(rows.frame):
        notes.append(f"Left out: {display.plural(totals, 'total row')}.")
    return JobList(name, jobs, [*table.notes, *notes])


def _priority(table: Table) -> "pd.Series[float] | float":
    column = table.find("priority")
    return table.numbers(column).fillna(0) if column else 0.0


def _from_table(table: Table) -> pd.DataFrame:
    wanted = (("job_id",), ("team", "group"), ("submit_s",), ("duration_s",), ("gpus",))
    if missing := [quoted(names[0]) for names in wanted if not table.find(*names)]:
        raise InputError(
            f"{table.name} has no column {display.listing(missing, last='or')}. It needs job_id, team, gpus, and "
            f"submit_s and duration_s as numbers of seconds. It has {display.listing(table.columns, 20)}."
        )
    ids, team = table.text(table.need("job_id")), table.text(table.need("team", "group"), "no team")
    figures = {}
    for field, name in (("submit", "submit_s"), ("duration", "duration_s"), ("gpus", "gpus")):
        column = table.need(name)
        if heading(column).words - {field, "s", "sec", "seconds", "total", column.lower()}:
            raise InputError(
                f"{table.name}: column {quoted(column)} says more than {name}. If it means that, rename it."
            )
        figures[field] = table.numbers(column)
        table.refuse(~figures[field].between(0, 1e11), column, "must be a number from 0 to 1e11")
    table.refuse(figures["gpus"] % 1 != 0, table.need("gpus"), "is not a whole number of GPUs")
    return pd.DataFrame({"name": ids, "team": team, **figures, "priority": _priority(table)})


def _from_sacct(table: Table) -> pd.DataFrame:
    found = jobs_in(table)
    table, gpus = found.table, found.held["gpus"]
    if gpus.isna().any() or "Submit" not in found.times:
        raise InputError(f"{table.name} needs Submit times and GPUs in AllocTRES to be replayed. {ADVICE}")
    # A job that waits for a dependency joins the queue when it becomes eligible.
    joined = found.times.get("Eligible", found.times["Submit"]).fillna(found.times["Submit"])
    table.refuse(joined.isna(), table.need("Submit"), "is not a time")
    submit = (joined - joined.min()).dt.total_seconds()
    team = table.text(table.find("Account", "User"), "no team")
    return pd.DataFrame(
        {
            "name": found.ids,
            "team": team,
            "submit": submit,
            "duration": found.seconds,
            "gpus": gpus,
            "priority": _priority(table),
        }
    )
