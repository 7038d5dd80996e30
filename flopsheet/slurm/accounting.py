"""The jobs in an sacct export: those in every state, and never their steps."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.slurm import layouts
from flopsheet.slurm.layouts import ADVICE
from flopsheet.slurm.tres import Allocation, allocation
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.delimited import Progress
from flopsheet.tables.durations import elapsed_seconds, time_limit_minutes
from flopsheet.tables.table import MAX_TABLE_BYTES, Table, read_table
from flopsheet.tables.text import decode
from flopsheet.tables.workbook import is_workbook

_ONLY_IN_SACCT = (
    "AllocTRES",
    "AllocGRES",
    "ReqTRES",
    "ElapsedRaw",
    "JobIDRaw",
    "AllocCPUS",
    "NNodes",
    "ExitCode",
)


@dataclass(frozen=True)
class Jobs:
    """The rows that are jobs, with what both the ledger and the queue need of them."""

    table: Table
    ids: "pd.Series[str]"
    times: dict[str, "pd.Series[pd.Timestamp]"]  # Submit, Eligible, Start and End, where the file has them
    seconds: "pd.Series[float]"
    limit_seconds: "pd.Series[float]"
    held: pd.DataFrame  # the fields of Allocation
    ignored: dict[str, int]


def table_of(
    content: bytes | str,
    name: str,
    conventions: Conventions | None,
    expected: Sequence[str],
    progress: Progress | None = None,
) -> Table:
    """Any table, sacct's own layouts included."""
    if isinstance(content, str) or not is_workbook(content, name):
        content = decode(content, name, MAX_TABLE_BYTES)
        if (table := layouts.read(content, name, conventions, progress)) is not None:
            return table
    return read_table(content, name, conventions, expected=(*expected, *layouts.FIELDS), progress=progress)


def is_sacct(table: Table) -> bool:
    # A table with its own GPU count or cost is better served by the column mapping.
    own_figures = table.find("gpus", "gpu hours", "cost") and not table.find("AllocTRES")
    return bool(table.find("JobID", "JobIDRaw") and table.find(*_ONLY_IN_SACCT) and not own_figures)


def jobs_in(table: Table) -> Jobs:
    id_column, resources = table.need("JobID", "JobIDRaw"), table.find("AllocGRES", "AllocTRES")
    if (
        table.find("AllocGRES")
        and (tres := table.find("AllocTRES"))
        and table.frame[tres].str.contains("gres/gpu").any()
    ):
        resources = tres
    if resources is None or not (
        table.find("ElapsedRaw", "Elapsed") or (table.find("Start") and table.find("End"))
    ):
        raise InputError(
            f"{table.name} is sacct output without AllocTRES or Elapsed, so its GPU-hours are unknown. {ADVICE}"
        )
    ids = (
        table.frame[id_column].str.removesuffix(".0")
        if _resaved_as_floats(table, id_column)
        else table.frame[id_column]
    )
    is_total = ~ids.str.match(r"\d") & ids.str.match(r"(?i)(grand )?total|sum")
    table.refuse(~ids.str.match(r"\d") & ~is_total, id_column, "is not a job id")
    is_step = ids.str.contains(".", regex=False) | _steps_that_lost_their_dot(table, id_column)
    waiting = ~is_step & (
        ids.str.contains("[", regex=False)
        | table.text(table.find("State")).str.upper().str.startswith("PENDING")
    )
    ignored = {
        "job steps": int(is_step.sum()),
        "jobs not yet started": int(waiting.sum()),
        "total rows": int(is_total.sum()),
    }
    kept = ~(is_step | waiting | is_total)
    table = table.where(kept)
    if table.frame.empty:
        raise InputError(f"{table.name} has no job that has started. {ADVICE}")
    times = {
        name: table.dates(column)
        for name in ("Submit", "Eligible", "Start", "End")
        if (column := table.find(name))
    }
    codes, distinct = pd.factorize(table.parsed(resources, allocation))
    held = (
        pd.DataFrame(list(distinct), columns=list(Allocation._fields)).take(codes).set_axis(table.frame.index)
    )
    if nodes := table.find("NNodes", "AllocNodes"):
        held["nodes"] = held["nodes"].fillna(
            pd.to_numeric(table.frame[nodes].where(held["nodes"].isna()), errors="coerce")
        )
    seconds = _seconds(table, times)
    # A cluster that records no GPUs is not an idle one.
    if not (held["gpus"] > 0).any():
        held["gpus"] = math.nan
    held["gpus"] = held["gpus"].mask(seconds == 0, held["gpus"].fillna(0))
    table.refuse(
        held["gpus"].isna() & ~(held["nodes"] > 0),
        resources,
        f"does not show the job's GPUs or nodes. {ADVICE}",
    )
    return Jobs(table, ids[kept], times, seconds, _limit_seconds(table), held, ignored)


def _resaved_as_floats(table: Table, id_column: str) -> bool:
    """If every id ends in .0, they are numbers that a spreadsheet padded, not steps."""
    return bool(table.frame[id_column].str.endswith(".0").all())


def _steps_that_lost_their_dot(table: Table, id_column: str) -> "pd.Series[bool]":
    """A cut id such as `15715316_97+` may be a job or its step. Only jobs have a user and a partition."""
    cut = table.frame[id_column].str.endswith("+") & ~table.frame[id_column].str.contains(r"[.\[]")
    if column := table.find("User", "Partition"):
        return cut & (table.frame[column] == "")
    table.refuse(cut, id_column, f"is cut short, so a job cannot be told from its steps. {ADVICE}")
    return cut


def _seconds(table: Table, times: dict[str, "pd.Series[pd.Timestamp]"]) -> "pd.Series[float]":
    if column := table.find("ElapsedRaw"):
        seconds = table.numbers(column)
    elif column := table.find("Elapsed"):
        seconds = table.parsed(column, elapsed_seconds).astype(float)
    else:
        column = table.need("End")
        seconds = (times["End"] - times["Start"]).dt.total_seconds().mask(times["Start"].isna(), 0.0)
    table.refuse(~seconds.between(0, 1e9), column, "does not give the time that the job has run")
    return seconds


def _limit_seconds(table: Table) -> "pd.Series[float]":
    def seconds(cell: str) -> float:
        with suppress(ValueError):  # Partition_Limit, INVALID or blank
            return 60.0 * (time_limit_minutes(cell) or math.nan)
        return math.nan

    column = table.find("TimelimitRaw", "Timelimit")
    return (
        table.parsed(column, seconds).astype(float)
        if column
        else pd.Series(math.nan, index=table.frame.index)
    )
