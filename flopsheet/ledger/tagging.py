"""Gives an import's records to the requests that they were launched for."""

import sqlite3
from dataclasses import replace

import pandas as pd

from flopsheet.ledger.entries import SECONDS_PER_DAY, UNASSIGNED, Batch, Nature
from flopsheet.ledger.holds import PART_OF_A_JOB
from flopsheet.ledger.matching import WIDEST_ZONE_GAP

# Slurm uses a job's id again in time, so one that starts this long after its launch is another job.
_LONGEST_QUEUE = 90 * SECONDS_PER_DAY


def attributed(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """Tagged spend goes to its request's project, where it was reserved, unless the user named a project."""
    frame = batch.frame
    ids = frame["request"] if "request" in frame else pd.Series("", index=frame.index, dtype="str")
    launched, under_others = _by_job_id(connection, frame.assign(tag=ids))
    # A script that is used again may still have an old tag in its name.
    ids = launched.mask(launched == "", ids)
    batch = replace(
        batch, others_jobs=tuple(frame["job"][under_others & (ids == "")]) if under_others.any() else ()
    )
    if (ids == "").all():
        return batch
    projects = ids.map(dict(connection.execute("SELECT id, project FROM requests")))
    is_known = projects.notna()
    frame = frame.assign(request=ids.where(is_known, ""))
    if "project" not in batch.origin.replies and batch.origin.nature is not Nature.EXPORT:
        frame["project"] = frame["project"].mask(is_known & (projects != UNASSIGNED), projects).astype("str")
    return replace(batch, frame=frame, unknown_tags=tuple(ids[~is_known & (ids != "")].unique()))


def _by_job_id(
    connection: sqlite3.Connection, frame: pd.DataFrame
) -> tuple["pd.Series[str]", "pd.Series[bool]"]:
    """Many sites do not keep a job's comment, so the guard also notes the id that sbatch gave.

    Each record's request, and whether it has such an id under another user, as another cluster's job may.
    """
    launches = pd.read_sql("SELECT request, job, cluster, user, at FROM launches WHERE job != ''", connection)
    if launches.empty or "job" not in frame:
        return pd.Series("", index=frame.index, dtype="str"), pd.Series(False, index=frame.index)
    jobs = frame[["start", "user", "account", "tag"]].assign(
        job=frame["job"].str.replace(PART_OF_A_JOB, "", regex=True), row=frame.index
    )
    pairs = jobs.merge(launches, on="job", suffixes=("", "_launch"))
    is_its = (pairs["start"] - pairs["at"]).between(-WIDEST_ZONE_GAP, _LONGEST_QUEUE) & (
        (pairs["account"] == "") | (pairs["cluster"] == "") | (pairs["account"] == pairs["cluster"])
    )
    is_others = is_its & (pairs["user"] != "") & (pairs["user"] != pairs["user_launch"])
    # Two clusters may have given the same id. Then the tag decides, or else the later launch.
    ranked = pairs.assign(agrees=pairs["tag"] == pairs["request"])[is_its & ~is_others].sort_values(
        ["agrees", "at"]
    )
    found = ranked.drop_duplicates("row", keep="last").set_index("row")["request"]
    return found.reindex(frame.index, fill_value="").astype("str"), frame.index.to_series().isin(
        pairs["row"][is_others]
    )
