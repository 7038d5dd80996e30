"""The jobs in an sacct export: those in every state, and never their steps."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.archives import unpack
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import Progress
from flopsheet.files.durations import elapsed_seconds, time_limit_minutes
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table
from flopsheet.files.text import decode, is_parquet
from flopsheet.files.workbook import is_workbook
from flopsheet.slurm import layouts
from flopsheet.slurm.attempts import counted_once
from flopsheet.slurm.layouts import ADVICE
from flopsheet.slurm.tres import SHARED, Tres, allocation, gpu_shares

_ONLY_IN_SACCT = (
    *("AllocTRES", "AllocGRES", "ReqTRES", "ElapsedRaw"),
    *("JobIDRaw", "AllocCPUS", "NNodes", "ExitCode"),
)
_UNFINISHED = ("RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING")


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

    @property
    def running(self) -> "pd.Series[bool]":
        return _running(self.table, self.times, self.seconds)


def table_of(
    content: bytes | str,
    name: str,
    conventions: Conventions | None,
    expected: Sequence[str],
    progress: Progress | None = None,
) -> Table:
    """Any table, sacct's own layouts included."""
    if isinstance(content, bytes):
        content = unpack(content, name, MAX_TABLE_BYTES)
    if isinstance(content, str) or not (is_workbook(content, name) or is_parquet(content)):
        content = decode(content, name, MAX_TABLE_BYTES)
        if (table := layouts.read(content, name, conventions, progress)) is not None:
            return table
    return read_table(content, name, conventions, expected=(*expected, *layouts.FIELDS), progress=progress)


def is_sacct(table: Table) -> bool:
    # A table with its own GPU count or cost is better served by the column mapping.
    own_figures = table.find("gpus", "gpu hours", "cost") and not table.find("AllocTRES")
    with_ids = table.find("JobID", "JobIDRaw") and table.find(*_ONLY_IN_SACCT) and not own_figures
    return bool(with_ids or (table.find("AllocTRES") and not table.find("gpus", "gpu hours", "cost")))


def jobs_in(table: Table, awaited: "pd.Series[bool] | bool" = False) -> Jobs:
    """A row that is `awaited` is a job before it starts, and so are an array's tasks that were cancelled first."""
    timed = table.find("ElapsedRaw", "Elapsed") or (table.find("Start") and table.find("End"))
    if not (timed and table.find("AllocTRES", "AllocGRES")):
        raise InputError(
            f"{table.name} is sacct output without AllocTRES or Elapsed, so its GPU-hours are unknown. {ADVICE}"
        )
    if not table.find("JobID", "JobIDRaw"):
        raise InputError(f"{table.name} has no JobID, so its jobs cannot be told from their steps. {ADVICE}")
    table, ignored = _started_jobs(table, awaited)
    times = {
        name: table.dates(column)
        for name in ("Submit", "Eligible", "Start", "End")
        if (column := table.find(name))
    }
    seconds = _seconds(table, times)
    seconds = counted_once(table, times, seconds, _running(table, times, seconds))
    if repeats := int(seconds.isna().sum()):
        table, seconds = table.where(seconds.notna()), seconds.dropna()
        times = {name: moments[seconds.index] for name, moments in times.items()}
    ids, ignored["repeated records"] = table.frame[table.need("JobID", "JobIDRaw")], repeats
    return Jobs(table, ids, times, seconds, _limit_seconds(table), _held(table, seconds), ignored)


def _started_jobs(table: Table, awaited: "pd.Series[bool] | bool") -> tuple[Table, dict[str, int]]:
    """And the number of rows of each other kind."""
    id_column = table.need("JobID", "JobIDRaw")
    # If every id ends in .0, they are numbers that a spreadsheet padded, not steps.
    if (ids := table.frame[id_column]).str.endswith(".0").all():
        table = replace(table, frame=table.frame.assign(**{id_column: ids.str.removesuffix(".0")}))
    odd = table.where(~table.frame[id_column].str.isdigit())
    ids = odd.frame[id_column]
    is_total = ids.str.match(r"(?i)(grand )?total|sum")
    odd.refuse(~ids.str.match(r"\d") & ~is_total, id_column, "is not a job id")
    is_step = ~is_total & (ids.str.contains(".", regex=False) | _steps_that_lost_their_dot(odd, id_column))
    total, step, unsplit = (
        marked.reindex(table.frame.index, fill_value=False)
        for marked in (is_total, is_step, ids.str.contains("[", regex=False))
    )
    step |= _steps_saved_as_numbers(table, id_column)
    waiting = unsplit | _in_state(table, ("PENDING",))
    # With no time of submission, the job's later record would not take this one's place.
    if table.find("Submit") and (waiting & awaited).any():
        waiting &= ~(awaited & (~unsplit | _in_state(table, ("CANCELLED",))))
    waiting &= ~step & ~total
    kinds = {"job steps": step, "jobs not yet started": waiting, "total rows": total}
    table = table.where(~(step | waiting | total))
    if table.frame.empty:
        raise InputError(f"{table.name} has no job that has started. {ADVICE}")
    return table, {kind: int(rows.sum()) for kind, rows in kinds.items()}


def _in_state(table: Table, states: tuple[str, ...]) -> "pd.Series[bool]":
    if column := table.find("State"):
        return table.parsed(column, lambda state: state.upper().startswith(states)).astype(bool)
    return pd.Series(False, index=table.frame.index)


def _running(
    table: Table, times: dict[str, "pd.Series[pd.Timestamp]"], seconds: "pd.Series[float]"
) -> "pd.Series[bool]":
    return _in_state(table, _UNFINISHED) | (times["End"].isna() & (seconds > 0) if "End" in times else False)


def _held(table: Table, seconds: "pd.Series[float]") -> pd.DataFrame:
    column = table.need("AllocTRES", "AllocGRES")
    if (old := table.find("AllocGRES")) and not table.frame[column].str.contains("gres/gpu").any():
        column = old
    cells = table.frame[column]
    # A job's energy would make nearly every cell distinct, and each distinct cell is parsed.
    if cells.head(1000).str.contains("energy=", regex=False).any():
        cells = cells.str.replace(r",energy=\d+,", ",", regex=True)
    codes, distinct = pd.factorize(cells)
    firsts = pd.Series(codes, index=cells.index).drop_duplicates().index
    kinds = pd.DataFrame(
        replace(table, frame=table.frame.loc[firsts]).parsed(column, allocation).tolist(),
        columns=list(Tres._fields),
    ).astype({"gpus": float})
    if any(len(gpu_shares(gpu)) > 1 for gpu in kinds["gpu_type"].unique()):
        kinds["gpus"] = kinds["gpus"].mask(kinds["may_hide_a_type"])
    cut_in_gpus = kinds["gpus"].isna() & distinct.str.contains("gres/")
    # A cluster that records no GPUs is not an idle one, and a job that ran held something.
    if not kinds[["gpus", *SHARED]].gt(0).any(axis=None):
        kinds["gpus"] = math.nan
    elif column != old:
        kinds["gpus"] = kinds["gpus"].where(distinct.str.contains("="))
    held = kinds.take(codes).set_axis(cells.index)
    if (nodes := table.find("NNodes", "AllocNodes")) and (lacking := held["nodes"].isna()).any():
        held["nodes"] = held["nodes"].fillna(pd.to_numeric(table.frame[nodes][lacking], errors="coerce"))
    held["gpus"] = held["gpus"].mask(seconds == 0, held["gpus"].fillna(0))
    unknown = held["gpus"].isna()
    table.refuse(unknown & cut_in_gpus.to_numpy()[codes], column, f"is cut short among its GPUs. {ADVICE}")
    table.refuse(unknown & ~(held["nodes"] > 0), column, f"does not show the job's GPUs or nodes. {ADVICE}")
    return held


def _steps_that_lost_their_dot(table: Table, id_column: str) -> "pd.Series[bool]":
    """A cut id such as `15715316_97+` may be a job or its step. Only jobs have a user and a partition."""
    cut = table.frame[id_column].str.endswith("+") & ~table.frame[id_column].str.contains(r"[.\[]")
    if column := table.find("User", "Partition"):
        return cut & (table.frame[column] == "")
    table.refuse(cut, id_column, f"is cut short, so a job cannot be told from its steps. {ADVICE}")
    return cut


def _steps_saved_as_numbers(table: Table, id_column: str) -> "pd.Series[bool]":
    """A spreadsheet saves step `7.0` as `7`. Only the job itself has a user."""
    nameless = table.text(table.find("User", "Partition"), "") == ""
    if nameless.all() or not (nameless := nameless & table.frame[id_column].str.isdigit()).any():
        return nameless & False
    return nameless & table.frame[id_column].isin(table.frame[id_column][~nameless])


def _seconds(table: Table, times: dict[str, "pd.Series[pd.Timestamp]"]) -> "pd.Series[float]":
    if column := table.find("ElapsedRaw"):
        seconds = table.numbers(column)
    elif column := table.find("Elapsed"):
        seconds = table.parsed(column, elapsed_seconds).astype(float)
    else:
        column = table.need("End")
        seconds = (times["End"] - times["Start"]).dt.total_seconds().mask(times["Start"].isna(), 0.0)
        if suspended := table.find("Suspended"):
            seconds -= table.parsed(suspended, elapsed_seconds).astype(float).fillna(0)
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
