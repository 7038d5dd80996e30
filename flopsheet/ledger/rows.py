"""Converts between entries and the ledger's rows, and respells a batch with the ledger's own names."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flopsheet.ledger import archive, money, plans, records, tagging, totals
from flopsheet.ledger.entries import Batch, Entry, StoredEntry, seconds_to_day

_TEXT_COLUMNS = ("project", "name", "user", "gpu", "outcome", "kind", "request")


def select(
    connection: sqlite3.Connection, entries_where: str, plans_where: str, values: Sequence[Any], limit: int
) -> list[StoredEntry]:
    """Return the entries and the plans that meet their conditions, latest first. Both share numbered parameters."""
    columns = f"id, actual_usd, start, gpu_ms, cents, pico, {', '.join(_TEXT_COLUMNS)}"
    sql = f"""SELECT '', fixed NOT IN ('', '{records.NO_EDITS}'), {columns} FROM entries WHERE {entries_where}
        UNION ALL SELECT plan_request, is_edited, {columns} FROM {plans.AS_ENTRIES} WHERE {plans_where}
        ORDER BY start DESC, id DESC LIMIT {limit:d}"""
    selected = []
    for row in connection.execute(sql, values):
        plan_request, is_edited, entry_id, actual_usd, start, gpu_ms, cents, pico, *texts = row
        # Not validated: an imported row is shown as it is, even if a typed one like it would be rejected.
        entry = Entry.model_construct(
            day=seconds_to_day(start),
            gpu_hours=gpu_ms / money.MS_PER_HOUR,
            cost_usd=float(money.joined(cents, pico)),
            **dict(zip(_TEXT_COLUMNS, texts, strict=True)),
        )
        selected.append(StoredEntry(entry_id, entry, actual_usd, bool(is_edited), plan_request))
    return selected


def key_for(connection: sqlite3.Connection, entry_id: int) -> int | None:
    """Return the key that all versions of an entry share, or None for an unknown id."""
    sql = f"SELECT key FROM {plans.AS_ENTRIES} WHERE id = ?1 UNION ALL SELECT key FROM entries WHERE id = ?1"
    # As text, because SQLite cannot bind an integer of more than 64 bits.
    for (key,) in connection.execute(sql, (str(entry_id),)):
        return int(key)
    return next((record.key for record in archive.archived(connection) if record.id == entry_id), None)


def insert(connection: sqlite3.Connection, record: dict[str, Any]) -> int:
    """Insert an entry that was typed in, add it to the totals, and return its id."""
    sql = f"INSERT INTO entries (is_current, {', '.join(record)}) VALUES (1, :{', :'.join(record)})"
    entry_id = connection.execute(sql, record).lastrowid or 0
    totals.update(connection, records.load(connection, "id = ?", entry_id), 1)
    return entry_id


def projects(connection: sqlite3.Connection) -> list[str]:
    """Return the names of the projects that have spend, an allocation or a request, in alphabetical order."""
    sql = """SELECT project FROM totals WHERE facet = 'outcome' UNION SELECT project FROM ceilings
        UNION SELECT project FROM lump_sums
        UNION SELECT DISTINCT project FROM requests WHERE plan_id IS NULL OR status != 'withdrawn'"""
    return sorted((name for (name,) in connection.execute(sql) if name), key=str.casefold)


def normalize_batch(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """Return the batch with the ledger's spelling of its projects and source, and tagged with its requests."""
    known = {name.casefold(): name for name in projects(connection)}

    def spell(project: str) -> str:
        """Return the spelling that came first, since `LLM` and `llm` are one project."""
        return known.get(project.casefold(), project)

    names = batch.frame["project"]
    renames = {name: spell(name) for name in names.unique() if spell(name) != name}
    replies = dict(batch.origin.replies)
    sql = "SELECT source FROM imports WHERE source = ? COLLATE NOCASE LIMIT 1"
    for (source,) in connection.execute(sql, (replies.get("source"),)):
        replies["source"] = source
    respelled = replace(
        batch,
        origin=replace(batch.origin, replies=replies),
        file=batch.file.encode(errors="replace").decode(),
        frame=batch.frame.assign(project=names.replace(renames)),
        ceilings=tuple(ceiling._replace(project=spell(ceiling.project)) for ceiling in batch.ceilings),
        lump_sums=tuple(lump.edit(project=spell(lump.project)) for lump in batch.lump_sums),
    )
    return tagging.assign_to_requests(connection, respelled)
