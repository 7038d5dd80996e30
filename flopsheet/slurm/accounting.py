"""Extract the jobs from an sacct export. Jobs in every state count, and their steps never do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import Progress
from flopsheet.files.durations import parse_duration_seconds, parse_time_limit_minutes
from flopsheet.files.reading import decode_if_text, read_table
from flopsheet.files.table import Table
from flopsheet.slurm.attempts import deduplicate_seconds
from flopsheet.slurm.layouts import EXPORT_ADVICE, FIELDS, read_sacct
from flopsheet.slurm.tres import GPU_RESOURCES, Allocation, gpu_shares, parse_allocation

_ID_COLUMNS = ("JobID", "JobIDRaw")
_ONLY_IN_SACCT = ("AllocGRES", "ReqTRES", "ElapsedRaw", "JobIDRaw", "AllocCPUS", "NNodes", "ExitCode")
_UNFINISHED_STATES = ("RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING")


@dataclass(frozen=True)
class Jobs:
    """The rows of an export that are jobs. Every series has the table's index."""

    table: Table
    ids: "pd.Series[str]"
    times: dict[str, "pd.Series[pd.Timestamp]"]  # Submit, Eligible, Start and End, if the file has them
    seconds: "pd.Series[float]"  # the run time
    limit_seconds: "pd.Series[float]"  # NaN for no limit
    running: "pd.Series[bool]"
    allocations: pd.DataFrame  # a column for each field of Allocation
    ignored: dict[str, int]  # the number of other rows, by kind


def read_sacct_or_table(
    content: bytes | str,
    name: str,
    conventions: Conventions | None,
    expected: Sequence[str],
    progress: Progress | None = None,
) -> Table:
    """Return the table in a file, as `read_table` does, but also read sacct's own layouts."""
    content = decode_if_text(content, name)
    if isinstance(content, str):
        table = read_sacct(content, name, conventions, progress)
        if table:
            return table
    return read_table(content, name, conventions, expected=(*expected, *FIELDS), progress=progress)


def is_sacct(table: Table) -> bool:
    """Return whether a table is an sacct export."""
    has_ids = bool(table.find(*_ID_COLUMNS))
    # A table with its own GPU count or cost is better read by mapping its columns.
    is_plain = not table.find("gpus", "gpu hours", "cost")
    if table.find("AllocTRES"):
        return has_ids or is_plain
    return has_ids and is_plain and bool(table.find(*_ONLY_IN_SACCT))


def extract_jobs(table: Table, awaited: "pd.Series[bool] | bool" = False) -> Jobs:
    """Return the jobs in an sacct table that have started, each attempt counted once.

    Rows that are marked in `awaited` are kept even if they are pending, or are array tasks that were canceled
    before they started.
    """
    has_run_time = table.find("ElapsedRaw", "Elapsed") or (table.find("Start") and table.find("End"))
    if not (has_run_time and table.find("AllocTRES", "AllocGRES")):
        raise InputError(
            f"{table.name} is sacct output without AllocTRES or Elapsed, so its GPU-hours are unknown. {EXPORT_ADVICE}"
        )
    id_column = table.find(*_ID_COLUMNS)
    if not id_column:
        raise InputError(
            f"{table.name} has no JobID, so its jobs cannot be told from their steps. {EXPORT_ADVICE}"
        )
    table, ignored = _select_started_jobs(table, id_column, awaited)
    times = {
        name: table.dates(table.find(name))
        for name in ("Submit", "Eligible", "Start", "End")
        if table.find(name)
    }
    seconds = _run_seconds(table, times)
    running = _in_state(table, *_UNFINISHED_STATES)
    if "End" in times:
        running |= times["End"].isna() & (seconds > 0)
    seconds = deduplicate_seconds(table, id_column, times, seconds, running)
    ignored["repeated records"] = int(seconds.isna().sum())
    if ignored["repeated records"]:
        is_new = seconds.notna()
        table, seconds, running = table.where(is_new), seconds[is_new], running[is_new]
        times = {name: column[is_new] for name, column in times.items()}
    limit_seconds, allocations = _limit_seconds(table), _allocations(table, seconds)
    return Jobs(table, table.frame[id_column], times, seconds, limit_seconds, running, allocations, ignored)


def _select_started_jobs(
    table: Table, id_column: str, awaited: "pd.Series[bool] | bool"
) -> tuple[Table, dict[str, int]]:
    """Return the table without steps, pending jobs and total rows, and how many there were of each."""
    ids = table.frame[id_column]
    # If every id ends in .0, a spreadsheet has formatted them as decimals, and they are not steps.
    if ids.str.endswith(".0").all():
        ids = ids.str.removesuffix(".0")
        table = table.with_column(id_column, ids)
    is_total = ids.str.match(r"(?i)(grand )?total|sum")
    table.reject_rows(~ids.str.match(r"\d") & ~is_total, id_column, "is not a job id")
    is_step = _find_steps(table, id_column) & ~is_total
    # The tasks of an array that have not started share one row, such as `7_[1-9]`.
    is_task_range = ids.str.contains("[", regex=False)
    is_pending = is_task_range | _in_state(table, "PENDING")
    # Without a submit time, the job's later record could not replace this one.
    if table.find("Submit") and (is_pending & awaited).any():
        is_pending &= ~(awaited & (~is_task_range | _in_state(table, "CANCELLED")))
    is_pending &= ~is_step & ~is_total
    jobs = table.where(~(is_step | is_pending | is_total))
    if jobs.frame.empty:
        raise InputError(f"{table.name} has no job that has started. {EXPORT_ADVICE}")
    ignored = {"job steps": is_step, "jobs not yet started": is_pending, "total rows": is_total}
    return jobs, {kind: int(rows.sum()) for kind, rows in ignored.items()}


def _find_steps(table: Table, id_column: str) -> "pd.Series[bool]":
    """Return which rows are job steps. A step's id has a dot, and it has no user or partition."""
    ids, owner_column = table.frame[id_column], table.find("User", "Partition")
    is_step = ids.str.contains(".", regex=False)
    # A truncated id, such as `15715316_97+`, may have lost its dot.
    is_truncated = ids.str.fullmatch(r"[^.\[]*\+")
    if owner_column is None:
        table.reject_rows(
            is_truncated, id_column, f"is truncated, so a job cannot be told from its steps. {EXPORT_ADVICE}"
        )
        return is_step
    has_no_owner = table.text(owner_column) == ""
    # A spreadsheet saves step `7.0` as `7`.
    is_saved_as_job = has_no_owner & ids.str.isdigit()
    if is_saved_as_job.any():
        is_saved_as_job &= ids.isin(ids[~is_saved_as_job])
    return is_step | is_saved_as_job | (is_truncated & has_no_owner)


def _in_state(table: Table, *states: str) -> "pd.Series[bool]":
    return table.text(table.find("State")).str.match(f"(?i){'|'.join(states)}")


def _run_seconds(table: Table, times: dict[str, "pd.Series[pd.Timestamp]"]) -> "pd.Series[float]":
    column = table.require("ElapsedRaw", "Elapsed", "End")
    if table.find("ElapsedRaw"):
        seconds = table.numbers(column)
    elif table.find("Elapsed"):
        seconds = table.parse_cells(column, parse_duration_seconds).astype(float)
    else:
        seconds = (times["End"] - times["Start"]).dt.total_seconds().mask(times["Start"].isna(), 0.0)
        if table.find("Suspended"):
            seconds -= (
                table.parse_cells(table.require("Suspended"), parse_duration_seconds).astype(float).fillna(0)
            )
    table.reject_rows(~seconds.between(0, 1e9), column, "does not give the job's run time")
    return seconds


def _limit_seconds(table: Table) -> "pd.Series[float]":
    column = table.find("TimelimitRaw", "Timelimit")
    if column is None:
        return pd.Series(math.nan, index=table.frame.index)
    return 60 * table.parse_cells(column, _limit_minutes).astype(float)


def _limit_minutes(cell: str) -> int | None:
    try:
        return parse_time_limit_minutes(cell)
    except ValueError:  # Partition_Limit, INVALID or blank
        return None


def _allocations(table: Table, seconds: "pd.Series[float]") -> pd.DataFrame:
    """Return each job's Allocation. `gpus` is NaN for a job that shows only its nodes."""
    column, gres_column = table.require("AllocTRES", "AllocGRES"), table.find("AllocGRES")
    if gres_column and not table.frame[column].str.contains("gres/gpu").any():
        column = gres_column
    cells = table.frame[column]
    # Each distinct cell is parsed once, and a job's energy would make nearly all of them distinct.
    if cells.head(1000).str.contains("energy=", regex=False).any():
        cells = cells.str.replace(r",energy=\d+,", ",", regex=True)
    codes, distinct_cells = pd.factorize(cells)
    first_rows = table.where(~pd.Series(codes, index=cells.index).duplicated())
    distinct = pd.DataFrame(
        first_rows.parse_cells(column, parse_allocation).tolist(), columns=list(Allocation._fields)
    )
    gpus = distinct["gpus"].astype(float)
    # On a cluster whose jobs mix GPU types, a truncated cell may really have lost a type.
    if any(len(gpu_shares(gpu_type)) > 1 for gpu_type in distinct["gpu_type"].unique()):
        gpus = gpus.mask(distinct["may_hide_a_type"])
    is_truncated = gpus.isna() & distinct_cells.str.contains("gres/")
    # No GPUs in any job means that the cluster does not record them. A blank AllocTRES is unknown too.
    if not distinct.assign(gpus=gpus)[list(GPU_RESOURCES.values())].gt(0).any(axis=None):
        gpus = gpus * math.nan
    elif column != gres_column:
        gpus = gpus.where(distinct_cells.str.contains("="))

    allocations = distinct.assign(gpus=gpus).take(codes).set_axis(cells.index)
    nodes_column, lacks_nodes = table.find("NNodes", "AllocNodes"), allocations["nodes"].isna()
    if nodes_column and lacks_nodes.any():
        nodes = pd.to_numeric(table.frame[nodes_column][lacks_nodes], errors="coerce")
        allocations["nodes"] = allocations["nodes"].fillna(nodes)
    allocations["gpus"] = allocations["gpus"].mask(allocations["gpus"].isna() & (seconds == 0), 0)
    is_unknown = allocations["gpus"].isna()
    table.reject_rows(
        is_unknown & is_truncated.to_numpy()[codes], column, f"is truncated within its GPUs. {EXPORT_ADVICE}"
    )
    table.reject_rows(
        is_unknown & ~(allocations["nodes"] > 0),
        column,
        f"does not show the job's GPUs or nodes. {EXPORT_ADVICE}",
    )
    return allocations
