"""Slurm accounting as spend: GPU-hours are elapsed time × allocated GPUs."""

from collections.abc import Iterator

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files.questions import Question
from flopsheet.files.table import Table
from flopsheet.ledger.entries import Nature
from flopsheet.ledger.readers import tags
from flopsheet.ledger.readers.usage import FINISHED, Usage, keys_for, outcome_of, records
from flopsheet.slurm.accounting import Jobs, is_sacct, jobs_in
from flopsheet.slurm.layouts import MONEY

# A question about shared GPUs is not worth stopping an import for less than this share of its hours.
_SLIGHT = 0.01


def read(table: Table, is_priced: bool) -> Usage | None:
    """Return sacct's jobs, or None for another table. `is_priced` means that the user chose a cost column."""
    if not is_sacct(table):
        return None
    requests = tags.requests_in(table)
    jobs = jobs_in(table, awaited=requests != "")
    table, times, running = jobs.table, jobs.times, jobs.running
    state, cluster = table.find("State"), table.text(table.find("Cluster"))
    never = table.dates(None)
    start, finish = times.get("Start", never), times.get("End", never).mask(running)
    elapsed = jobs.seconds.astype("int64")
    gpus, left_out = _with_shared_gpus(jobs)
    frame = records(
        table,
        keys_for("sacct", cluster, jobs.ids, times.get("Submit", start)),
        progress=elapsed.where(running, elapsed + FINISHED),
        start=start.mask(start.isna() & finish.isna(), times.get("Submit", never)),
        finish=finish,
        seconds=jobs.seconds,
        project=table.text(table.find("Account")),
        user=table.text(table.find("User")),
        name=table.text(table.find("JobName")),
        outcome=table.parsed(state, outcome_of).astype("str")
        if state
        else table.text(None, "not stated").mask(running, "running"),
        gpu=jobs.held["gpu_type"],
        gpu_hours=jobs.seconds * gpus / 3600,
        unit_hours=jobs.seconds * jobs.held["nodes"] / 3600,
        account=cluster,
        job=jobs.ids,
        request=requests,
        seconds_left=(jobs.limit_seconds - jobs.seconds)
        .where(running)
        .fillna(0)
        .clip(0, 1e9)
        .astype("int64"),
    )
    return Usage(
        table.name,
        "Slurm sacct",
        frame,
        "node",
        jobs.ids.str.replace(r"\+\d+$", "", regex=True).nunique(),
        ignored=jobs.ignored,
        notes=[
            *table.notes,
            *left_out,
            *([] if is_priced else _money_notes(table)),
            *_notes(jobs, running, cluster),
        ],
        nature=Nature.JOBS,
    )


def _with_shared_gpus(jobs: Jobs) -> tuple["pd.Series[float]", list[str]]:
    """Each job's GPUs, parts of one included, and a note on any that are left out."""
    table, held, gpus, notes = jobs.table, jobs.held, jobs.held["gpus"], []
    for kind, units, example in (("shard", "shards", "8"), ("mps", "mps", "100")):
        sharing = (held[kind] > 0) & (jobs.seconds > 0)
        if per_gpu := getattr(table.conventions, f"{units}_per_gpu"):
            gpus = gpus + held[kind] / per_gpu
        elif sharing.any():
            node_seconds = (jobs.seconds * held["nodes"].fillna(1))[sharing].sum()
            if node_seconds > _SLIGHT * (jobs.seconds * held["gpus"]).sum():
                raise Question(
                    f"{table.name}, {table.row_noun} {sharing.idxmax()}: the job holds part of a GPU, as "
                    f"gres/{kind}={held[kind][sharing].iloc[0]:g}, and the file does not say how many make one GPU.",
                    f"{units}_per_gpu",
                    example=example,
                )
            notes.append(
                f"No GPU-hours are counted for {display.plural(sharing.sum(), 'job')} that held part of a GPU, "
                f"for {display.duration(node_seconds / 3600)}. To count them, give the {units} per GPU."
            )
    return gpus, notes


def _money_notes(table: Table) -> Iterator[str]:
    if money := [quoted(column) for column in table.columns if MONEY.search(column)]:
        yield f"Jobs are priced by their GPU-hours. Money that is not counted: {display.listing(money, 5)}."


def _notes(jobs: Jobs, running: "pd.Series[bool]", cluster: "pd.Series[str]") -> Iterator[str]:
    if running.any():
        yield (
            f"Still running: {display.plural(running.sum(), 'job')}. A later export will replace what "
            "they have used so far. Until then, the rest of a time limit counts as reserved."
        )
    if (cut := jobs.held["may_hide_a_type"]).any():
        yield (
            f"AllocTRES is cut short after the first type of GPU in {display.plural(cut.sum(), 'job')}. No job in "
            "the file mixes types, so that type is taken to be all that they held."
        )
    if (none := jobs.held["gpus"] + jobs.held["shard"] + jobs.held["mps"] == 0).any() and not none.all():
        for name in sorted(set(cluster[none & (jobs.seconds > 0)].unique()) - set(cluster[~none].unique()))[
            :5
        ]:
            yield f"No job on {quoted(name)} records a GPU. If it has GPUs, import its jobs in a file of their own."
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
