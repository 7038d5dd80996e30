"""Plans: approved requests that give only an amount and a day, with no run or sweep behind them.

A plan counts against allocations, is matched to jobs and is closed like any other request. This module lets the
`ledger` commands and the CSV export also treat it as an entry of the kind "planned", with an entry's id.
For that, the document of each revision holds the columns of an entry. Its `progress` rises with each edit, so that
an older export never overwrites a newer one.
"""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flopsheet.ledger import money
from flopsheet.ledger.entries import EDITABLE_COLUMNS, MANUAL, OPTIONAL_COLUMNS, STORED, Batch
from flopsheet.ledger.requests import RequestWriter

_FROM_DOCUMENT = ", ".join(
    f"json_extract(document, '$.{name}') AS {name}" for name in STORED if name not in ("actual_usd", "fixed")
)
# A subquery with the columns of the `entries` table. A withdrawn plan looks like a deleted entry.
AS_ENTRIES = f"""(SELECT plan_id AS id, requests.id AS plan_request, status != 'withdrawn' AS is_current,
    CASE status WHEN 'closed' THEN spent_usd END AS actual_usd, '' AS fixed, {_FROM_DOCUMENT},
    status = 'approved' AND NOT (spent_usd OR reserved_usd) AS is_open,
    json_remove(document, '$.progress') != (SELECT json_remove(document, '$.progress') FROM revisions AS original
        WHERE original.request = requests.id AND original.number = 1) AS is_edited
    FROM requests JOIN revisions ON request = requests.id AND number = revision WHERE plan_id IS NOT NULL)"""


def add(writer: RequestWriter, record: dict[str, Any], import_id: int | None = MANUAL) -> int:
    """Store a new plan, and return its id, which comes from the same counter as the ids of entries."""
    execute = writer.connection.execute
    execute(
        "INSERT INTO sqlite_sequence SELECT 'entries', 0 WHERE 'entries' NOT IN (SELECT name FROM sqlite_sequence)"
    )
    execute("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'entries'")
    plan_id: int = execute("SELECT seq FROM sqlite_sequence WHERE name = 'entries'").fetchone()[0]
    request_id = writer.create()
    writer.update(request_id, plan_id=plan_id, status="approved")
    _add_revision(writer, request_id, OPTIONAL_COLUMNS | {"source": ""} | record, "approved", import_id)
    return plan_id


def revise(writer: RequestWriter, request_id: str, changes: dict[str, Any] | None) -> None:
    """Add a revision that changes some columns. With None for `changes`, go back to the first revision."""
    sql = "SELECT document FROM revisions WHERE request = ? ORDER BY number"
    revisions = [json.loads(document) for (document,) in writer.connection.execute(sql, (request_id,))]
    record = revisions[0] if changes is None else revisions[-1] | changes
    record["progress"] = revisions[-1]["progress"] + 1
    _add_revision(writer, request_id, record, "revised", MANUAL)


def set_withdrawn(writer: RequestWriter, request_id: str, is_withdrawn: bool) -> None:
    """Withdraw a plan, or give it back the status that it had before."""
    sql = """SELECT CASE WHEN ? THEN 'withdrawn' ELSE action END FROM events
        WHERE request = ? AND action IN ('approved', 'closed') ORDER BY id DESC"""
    (status,) = writer.connection.execute(sql, (is_withdrawn, request_id)).fetchone()
    writer.set_status(request_id, status)


def split_plans(batch: Batch) -> tuple[Batch, list[dict[str, Any]]]:
    """Return the batch without its plans, and the plans' columns. Only a ledger's own export has any."""
    is_plan = batch.frame["kind"] == "planned"
    if not is_plan.any():
        return batch, []
    # Earlier releases marked an edited plan as corrected, and did not raise its rank.
    ranks = batch.frame["progress"] + (batch.frame["fixed"] != "")
    planned = batch.frame.assign(progress=ranks).drop(columns="fixed")[is_plan].astype(object)
    records: list[Any] = planned.where(planned.notna(), None).to_dict("records")
    return replace(batch, frame=batch.frame[~is_plan].reset_index(drop=True)), records


def store_imported(
    writer: RequestWriter, record: dict[str, Any], import_id: int | None, check_rights: Callable[..., None]
) -> None:
    """Add a plan from an export, or update it if it is open, is not newer and was not edited in this ledger."""
    check_rights(record["project"])
    execute = writer.connection.execute
    differs = " OR ".join(f"{name} IS NOT :{name}" for name in ("progress", *EDITABLE_COLUMNS))
    sql = f"""SELECT id, plan_request, project, is_open AND progress <= :progress AND ({differs}) AND id NOT IN (
        SELECT plan_id FROM plan_imports WHERE import_id = {MANUAL}) FROM {AS_ENTRIES} WHERE key = :key"""
    existing = execute(sql, record).fetchone()
    if existing is None:
        has_become_spend = execute("SELECT 1 FROM entries WHERE key = :key AND is_current", record).fetchone()
        if not has_become_spend:
            add(writer, record, import_id)
        return
    plan_id, request_id, project, should_update = existing
    check_rights(project)
    execute("INSERT OR IGNORE INTO plan_imports VALUES (?, ?)", (plan_id, import_id))
    if should_update:
        _add_revision(writer, request_id, record, "revised", import_id)


def remove_imported(
    connection: sqlite3.Connection, import_id: int, check_rights: Callable[..., None]
) -> None:
    """Remove the plans that came only from this import."""
    connection.execute("DELETE FROM plan_imports WHERE import_id = ?", (import_id,))
    orphans = "requests WHERE plan_id IS NOT NULL AND plan_id NOT IN (SELECT plan_id FROM plan_imports)"
    for (project,) in connection.execute(f"SELECT project FROM {orphans}"):
        check_rights(project)
    connection.execute(f"DELETE FROM {orphans}")


def _add_revision(
    writer: RequestWriter, request_id: str, record: dict[str, Any], action: str, import_id: int | None
) -> None:
    """Store an entry's columns as the plan's next revision. A plan that was matched elsewhere arrives closed."""
    matched_usd = record.pop("actual_usd", None)
    usd = float(money.joined(record["cents"], record["pico"]))
    gpu_hours = record["gpu_ms"] / money.MS_PER_HOUR
    figures = dict.fromkeys(("asked_usd", "likely_usd", "low_usd", "high_usd"), usd)
    figures |= {"asked_gpu_hours": gpu_hours, "likely_gpu_hours": gpu_hours}
    writer.add_revision(request_id, json.dumps(record), json.dumps(figures))
    writer.update(
        request_id,
        project=record["project"],
        purpose=record["name"] or "Plan",
        start=record["start"],
        asked_usd=usd,
        approved_usd=usd,
        approved_gpu_hours=gpu_hours,
    )
    writer.add_event(request_id, action, usd=usd, gpu_hours=gpu_hours)
    if matched_usd is not None:
        writer.update(request_id, matched_usd=matched_usd)
        writer.set_status(request_id, "closed")
    sql = "INSERT OR IGNORE INTO plan_imports SELECT plan_id, ? FROM requests WHERE id = ?"
    writer.connection.execute(sql, (import_id, request_id))
