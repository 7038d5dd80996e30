"""Assigns imported records to the requests that they were launched for."""

import json
import sqlite3
from dataclasses import replace
from decimal import Decimal

import pandas as pd

from flopsheet.ledger import money
from flopsheet.ledger.entries import OPTIONAL_COLUMNS, SECONDS_PER_DAY, UNASSIGNED, Batch, RecordType
from flopsheet.ledger.matching import WIDEST_ZONE_GAP
from flopsheet.ledger.reservations import TASK_SUFFIX

# Slurm reuses job ids, so a job that starts this long after a launch is a different job.
_MAX_QUEUE_SECONDS = 90 * SECONDS_PER_DAY


def assign_to_requests(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """Return the batch with every stored column, and with each record assigned to its request.

    A request's spend goes to the project where it was reserved, unless the user named a project.
    """
    frame = pd.DataFrame({**OPTIONAL_COLUMNS, **batch.frame})
    launches = _match_launches(connection, frame)
    is_other_user = (launches["user"] != "") & (launches["user"] != launches["launch_user"])
    # Two clusters may have given out the same id. Then the tag decides, or else the later launch.
    ranked = launches.assign(has_tag=launches["request"] == launches["launch_request"])[~is_other_user]
    launched = ranked.sort_values(["has_tag", "at"]).groupby("row")["launch_request"].last()
    # A launch beats a tag, because a script that is used again may still have an old tag in its name.
    ids = launched.reindex(frame.index).fillna(frame["request"]).astype("str")

    projects = ids.map(dict(connection.execute("SELECT id, project FROM requests")))
    is_known = projects.notna()
    frame["request"] = ids.where(is_known, "")
    if "unit_hours" in frame:
        _price_cpu_jobs(connection, frame)
    if "project" not in batch.origin.replies and batch.origin.record_type is not RecordType.EXPORT:
        frame["project"] = frame["project"].mask(is_known & (projects != UNASSIGNED), projects).astype("str")
    return replace(
        batch,
        frame=frame,
        unknown_tags=tuple(ids[~is_known & (ids != "")].unique()),
        other_users_jobs=tuple(frame["job"][frame.index.isin(launches["row"][is_other_user]) & (ids == "")]),
    )


def _price_cpu_jobs(connection: sqlite3.Connection, frame: pd.DataFrame) -> None:
    """Give each job that has no GPUs and no cost its node-hours × its request's price per machine-hour."""
    query = """SELECT id, json_extract(figures, '$.machine_usd') / json_extract(figures, '$.machine_hours')
        FROM requests JOIN revisions ON request = id AND number = revision
        WHERE id IN (SELECT value FROM json_each(?))"""
    jobs = frame[(frame["request"] != "") & (frame[["gpu_ms", "cents", "pico"]] == 0).all(axis=1)]
    prices = dict(connection.execute(query, (json.dumps(jobs["request"].unique().tolist()),)))
    costs = (
        (jobs["unit_hours"] * jobs["request"].map(prices).astype(float)).dropna().clip(upper=money.MAX_USD)
    )
    amounts = [money.split(Decimal(f"{usd:.6f}")) for usd in costs]
    frame.loc[costs.index, ["cents", "pico"]] = pd.DataFrame(amounts, costs.index, ["cents", "pico"], "int64")


def _match_launches(connection: sqlite3.Connection, frame: pd.DataFrame) -> pd.DataFrame:
    """Return each pair of a record and a guarded launch with its job id, at a plausible time and cluster.

    Many sites do not keep a job's comment, so the guard also records the id that sbatch returned.
    """
    query = "SELECT request AS launch_request, user AS launch_user, job, cluster, at FROM launches WHERE job != ''"
    jobs = frame[["start", "user", "account", "request"]].assign(
        job=frame["job"].str.replace(TASK_SUFFIX, "", regex=True), row=frame.index
    )
    pairs = jobs.merge(pd.read_sql(query, connection), on="job")
    is_in_time = (pairs["start"] - pairs["at"]).between(-WIDEST_ZONE_GAP, _MAX_QUEUE_SECONDS)
    is_same_cluster = (
        (pairs["account"] == "") | (pairs["cluster"] == "") | (pairs["account"] == pairs["cluster"])
    )
    return pairs[is_in_time & is_same_cluster]
