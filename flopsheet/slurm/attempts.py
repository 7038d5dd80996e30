"""Deduplicate jobs that have several records: separate attempts add up, and repeats of one attempt count once."""

import pandas as pd

from flopsheet.files.table import Table
from flopsheet.slurm.layouts import EXPORT_COLUMN

_JOB_KEY = ["Cluster", "User", "JobID", "JobIDRaw"]


def deduplicate_seconds(
    table: Table,
    id_column: str,
    times: dict[str, "pd.Series[pd.Timestamp]"],
    seconds: "pd.Series[float]",
    running: "pd.Series[bool]",
) -> "pd.Series[float]":
    """Return each record's run time without the part that other records cover. A full repeat becomes NaN."""
    table = table.where(table.frame[id_column].duplicated(keep=False))
    if table.frame.empty:
        return seconds
    records = pd.DataFrame({name: table.text(table.find(name)) for name in _JOB_KEY}).assign(
        export=table.text(table.find(EXPORT_COLUMN)),
        submit=times.get("Submit"),
        start=times.get("Start"),
        seconds=seconds,
        running=running,
        resized=table.text(table.find("State")).str.upper() == "RESIZING",
        has_full_id=~table.frame[id_column].str.endswith("+"),  # a truncated id may stand for several tasks
    )
    records = records[~_find_repeats(records)]
    identified = records[records["has_full_id"] & (records["seconds"] > 0)]
    first_export = identified.groupby([*_JOB_KEY, "seconds"])["export"].transform("first")
    table.reject_rows(
        first_export != identified["export"],
        id_column,
        "is in two exports with the same duration but different times, so their time zones may differ. "
        "Import each export on its own",
    )
    own_seconds = records["seconds"] - _seconds_before_resize(records)
    result = seconds.copy()
    result[table.frame.index] = own_seconds.reindex(table.frame.index)
    return result


def _find_repeats(records: pd.DataFrame) -> "pd.Series[bool]":
    """Return which records repeat an attempt. The one that counts is finished, or else has run longest."""
    attempt = records.groupby([*_JOB_KEY, "submit", "start", "resized"], dropna=False).ngroup()
    # A finished record ranks above every running one.
    progress = records["seconds"] + ~records["running"] * (records["seconds"].max() + 1)
    latest = progress.groupby(attempt).transform("idxmax")
    has_time = records["submit"].notna() | (records["start"].notna() & ~records["resized"])
    is_identified = records["has_full_id"] & has_time
    is_outdated = records["running"] & (records["export"] != records["export"].loc[latest].to_numpy())
    # When attempts cannot be told apart, equal records within one export all count. Another export repeats them.
    occurrence = records.groupby([attempt, progress, "export"]).cumcount()
    is_copy = pd.concat([attempt, progress, occurrence], axis=1).duplicated()
    is_latest = latest == records.index
    is_repeat: pd.Series[bool] = is_copy | (~is_latest & (is_identified | is_outdated))
    return is_repeat


def _seconds_before_resize(records: pd.DataFrame) -> "pd.Series[float]":
    """Return the run time that a record shares with the one before it, when a resized job keeps its first Start."""
    ordered = records.sort_values(["seconds", "resized"], ascending=[True, False])
    ordered["seconds"] = ordered["seconds"].where(ordered["resized"])
    return ordered.groupby([*_JOB_KEY, "start"])["seconds"].shift().reindex(records.index).fillna(0)
