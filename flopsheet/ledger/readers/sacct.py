"""Reads Slurm accounting as spend. GPU-hours are elapsed time × allocated GPUs."""

from collections.abc import Iterator

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files.questions import Question
from flopsheet.files.table import Table
from flopsheet.ledger.entries import RecordType
from flopsheet.ledger.readers import keys, tags
from flopsheet.ledger.readers.usage import Usage, parse_outcome
from flopsheet.slurm.accounting import Jobs, extract_jobs, is_sacct
from flopsheet.slurm.layouts import MONEY_COLUMN

# Jobs on shared GPUs stop an import with a question only above this fraction of its GPU-hours.
_NEGLIGIBLE_FRACTION = 0.01
# Slurm's ways to share a GPU, each with the option that says how many make one GPU, and a typical value.
_SHARED_GPUS = (("shard", "shards_per_gpu", "8"), ("mps", "mps_per_gpu", "100"))


def read(table: Table, has_cost_column: bool) -> Usage | None:
    """Return the jobs, or None if the table is in another format."""
    if not is_sacct(table):
        return None
    requests = tags.read_requests(table)
    jobs = extract_jobs(table, awaited=requests != "")
    table, is_running = jobs.table, jobs.running
    start, finish = (jobs.times.get(name, table.dates(None)) for name in ("Start", "End"))
    finish, submit = finish.mask(is_running), jobs.times.get("Submit", start)
    cluster = table.text(table.find("Cluster"))
    outcome = table.text(None, "not stated").mask(is_running, "running")
    if table.find("State"):
        outcome = table.parse_cells(table.require("State"), parse_outcome)
    gpus, shared_gpu_notes = _count_gpus(jobs)
    seconds_left = (jobs.limit_seconds - jobs.seconds).where(is_running).fillna(0)
    frame = table.frame[[]].assign(
        key=keys.make_unique(keys.hash_rows("sacct", cluster, jobs.ids, submit)),
        progress=keys.rank_progress(jobs.seconds, is_running),
        start=start.mask(start.isna() & finish.isna(), submit),
        finish=finish,
        seconds=jobs.seconds,
        project=table.text(table.find("Account")),
        user=table.text(table.find("User")),
        name=table.text(table.find("JobName")),
        outcome=outcome,
        gpu=jobs.allocations["gpu_type"],
        gpu_hours=jobs.seconds * gpus / 3600,
        unit_hours=jobs.seconds * jobs.allocations["nodes"] / 3600,
        account=cluster,
        job=jobs.ids,
        request=requests.loc[table.frame.index],
        seconds_left=seconds_left.clip(0, 1e9).astype("int64"),
    )
    notes = [*table.notes, *shared_gpu_notes, *_warnings(jobs, cluster)]
    money = [quoted(column) for column in table.columns if MONEY_COLUMN.search(column)]
    if money and not has_cost_column:
        notes.append(f"Jobs are priced by GPU-hours. Money that is not counted: {display.listing(money, 5)}.")
    # The components of a heterogeneous job, `7+0` and `7+1`, are one job.
    job_count = jobs.ids.str.replace(r"\+\d+$", "", regex=True).nunique()
    return Usage(
        table.name, "Slurm sacct", RecordType.JOBS, frame, job_count, ignored=jobs.ignored, notes=notes
    )


def _count_gpus(jobs: Jobs) -> tuple["pd.Series[float]", list[str]]:
    """Return each job's GPU count including shared GPUs, and notes on shared GPUs that are not counted."""
    table, allocated = jobs.table, jobs.allocations
    gpus, notes = allocated["gpus"], []
    for resource, option, example in _SHARED_GPUS:
        per_gpu = getattr(table.conventions, option)
        is_sharing = (allocated[resource] > 0) & (jobs.seconds > 0)
        if per_gpu:
            gpus = gpus + allocated[resource] / per_gpu
        elif is_sharing.any():
            node_seconds = (jobs.seconds * allocated["nodes"].fillna(1))[is_sharing].sum()
            if node_seconds > _NEGLIGIBLE_FRACTION * (jobs.seconds * allocated["gpus"]).sum():
                line = is_sharing.index[is_sharing][0]
                raise Question(
                    f"{table.name}, {table.location(line)}: the job uses part of a GPU "
                    f"(gres/{resource}={allocated[resource][line]:g}). How many of those make one GPU?",
                    option,
                    example=example,
                )
            notes.append(
                f"No GPU-hours are counted for {display.plural(is_sharing.sum(), 'job')} that used part of a GPU "
                f"for {display.duration(node_seconds / 3600)}. To count them, give the {option.replace('_', ' ')}."
            )
    return gpus, notes


def _warnings(jobs: Jobs, cluster: "pd.Series[str]") -> Iterator[str]:
    """Yield a note on each thing that may make the GPU-hours incomplete or wrong."""
    allocated = jobs.allocations
    running = jobs.running.sum()
    if running:
        yield (
            f"Still running: {display.plural(running, 'job')}. A later export will update the usage. "
            "Until then, the rest of each time limit counts as reserved."
        )
    truncated = allocated["may_hide_a_type"].sum()
    if truncated:
        yield (
            f"AllocTRES is cut short after the first GPU type in {display.plural(truncated, 'job')}. "
            "No job in the file mixes types, so these are assumed to use only that type."
        )
    has_gpus = allocated["gpus"] + allocated["shard"] + allocated["mps"] != 0
    if has_gpus.any():
        without_gpus = set(cluster[jobs.seconds > 0].unique()) - set(cluster[has_gpus].unique())
        for name in sorted(without_gpus)[:5]:
            yield f"No job on {quoted(name)} records a GPU. If it has GPUs, import its jobs in a separate file."
    is_stale = jobs.seconds > 2 * jobs.limit_seconds + 3600
    if is_stale.any():
        line = is_stale.index[is_stale][0]
        yield (
            f"Far past the time limit: {display.plural(is_stale.sum(), 'job')}. Job {jobs.ids[line]} shows "
            f"{display.duration(jobs.seconds[line] / 3600)} with a limit of "
            f"{display.duration(jobs.limit_seconds[line] / 3600)}. It is counted as recorded, but is "
            "probably a stale record: edit or delete it."
        )
    if allocated["gpu_type"].str.contains(r"\dg\.\d+gb").any():
        yield "A MIG slice is counted as one GPU. Give its type its own price if your site charges less."
