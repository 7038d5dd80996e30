"""Jobs with several records: which are attempts that add up, and which tell of one attempt again."""

import pandas as pd

from flopsheet.files.table import Table
from flopsheet.slurm.layouts import EXPORT

_JOB = ["Cluster", "User", "JobID", "JobIDRaw"]


def counted_once(
    table: Table,
    times: dict[str, "pd.Series[pd.Timestamp]"],
    seconds: "pd.Series[float]",
    running: "pd.Series[bool]",
) -> "pd.Series[float]":
    """Each record's seconds that no other record holds. NaN for one that is wholly a repeat."""
    id_column = table.need("JobID", "JobIDRaw")
    table = table.where(table.frame[id_column].duplicated(keep=False))
    if table.frame.empty:
        return seconds
    rows = pd.DataFrame({name: table.text(table.find(name)) for name in (*_JOB, "State", EXPORT)})
    rows = rows.assign(Submit=times.get("Submit"), Start=times.get("Start"))
    rows = rows.assign(seconds=seconds, running=running, resized=rows["State"].str.upper() == "RESIZING")
    # A cut id may stand for several tasks.
    rows["named"] = ~table.frame[id_column].str.endswith("+")
    rows = rows[~_repeats(rows)]
    named = rows[rows["named"] & (rows["seconds"] > 0)]
    table.refuse(
        named.groupby([*_JOB, "seconds"])[EXPORT].transform("first").ne(named[EXPORT]),
        id_column,
        "is in two exports with one length and different times, as if their time zones differ. "
        "Import each export on its own",
    )
    once = seconds.copy()
    once[table.frame.index] = (rows["seconds"] - _before_resizing(rows)).reindex(table.frame.index)
    return once


def _repeats(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Of the records of one attempt, the most advanced counts."""
    attempt = rows.groupby([*_JOB, "Submit", "Start", "resized"], dropna=False).ngroup()
    advance = rows["seconds"].where(rows["running"], rows["seconds"] + rows["seconds"].max() + 1)
    best = advance.groupby(attempt).transform("idxmax")
    known = rows["named"] & (rows["Submit"].notna() | rows["Start"].notna() & ~rows["resized"])
    # Where attempts cannot be told apart, one export's records are all kept, and another's can only repeat them.
    twin = rows.groupby([attempt, advance, EXPORT]).cumcount()
    copied = pd.concat([attempt, advance, twin], axis=1).duplicated()
    outdated = rows["running"] & (rows[EXPORT] != rows[EXPORT].loc[best].to_numpy())
    return copied | best.ne(rows.index.to_series()) & (known | outdated)


def _before_resizing(rows: pd.DataFrame) -> "pd.Series[float]":
    """After a resize, a record may keep the job's first Start, and so include the records before it."""
    ordered = rows.sort_values(["seconds", "resized"], ascending=[True, False])
    earlier = ordered["seconds"].where(ordered["resized"])
    return (
        earlier.groupby([ordered[name] for name in (*_JOB, "Start")])
        .shift()
        .fillna(0)
        .reindex(rows.index)
        .fillna(0)
    )
