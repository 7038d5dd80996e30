"""Entries to and from the ledger's rows, under the names that it already knows."""

import secrets
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from costcore.base.errors import InputError, quoted
from flopsheet.ledger import archive, money, records, tagging
from flopsheet.ledger.entries import Batch, Entry, StoredEntry, day_of
from flopsheet.team.actors import LAB


def is_id(number: int) -> bool:
    return 0 < number < 2**63


def select(connection: sqlite3.Connection, where: str, *values: Any) -> list[StoredEntry]:
    texts = ("project", "name", "user", "gpu", "outcome", "kind", "request")
    query = f"SELECT id, actual_usd, fixed, start, gpu_ms, cents, pico, {', '.join(texts)} FROM entries WHERE {where}"
    return [
        StoredEntry(
            id_,
            # What an import stored is shown as it is, even where a typed entry would be refused.
            Entry.model_construct(
                day=day_of(start),
                gpu_hours=gpu_ms / money.MS_PER_HOUR,
                cost_usd=float(money.joined(cents, pico)),
                **dict(zip(texts, rest, strict=True)),
            ),
            actual_usd,
            fixed not in ("", records.NOTHING_FIXED),
        )
        for id_, actual_usd, fixed, start, gpu_ms, cents, pico, *rest in connection.execute(query, values)
    ]


def current(connection: sqlite3.Connection, entry_id: int) -> StoredEntry:
    """An id still names its job after a later export has updated it."""
    found = (
        select(connection, "is_current AND key = ?", _key_of(connection, entry_id)) if is_id(entry_id) else []
    )
    if not found:
        raise InputError(f"The ledger has no entry {entry_id}.")
    return found[0]


def _key_of(connection: sqlite3.Connection, entry_id: int) -> int | None:
    if row := connection.execute("SELECT key FROM entries WHERE id = ?", (entry_id,)).fetchone():
        return int(row[0])
    return next((record.key for record in archive.archived(connection) if record.id == entry_id), None)


def as_known(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """With the ledger's own spellings and requests."""
    named, spelling = batch.frame["project"], known_spelling(connection)
    changed = {name: spelling(name) for name in named.unique() if spelling(name) != name}
    replies = dict(batch.origin.replies)
    query = "SELECT source FROM imports WHERE source = ? COLLATE NOCASE LIMIT 1"
    for (known,) in connection.execute(query, (replies.get("source"),)):
        replies["source"] = known
    respelled = replace(
        batch,
        origin=replace(batch.origin, replies=replies),
        file=batch.file.encode(errors="replace").decode(),
        frame=batch.frame.assign(project=named.replace(changed)),
        ceilings=tuple(each._replace(project=spelling(each.project)) for each in batch.ceilings),
        lump_sums=tuple(each.edit(project=spelling(each.project)) for each in batch.lump_sums),
    )
    return tagging.attributed(connection, respelled)


def projects(connection: sqlite3.Connection) -> list[str]:
    query = """SELECT project FROM totals WHERE facet = 'outcome' UNION SELECT project FROM ceilings
        UNION SELECT project FROM entries WHERE kind = 'planned' AND is_current
        UNION SELECT project FROM lump_sums UNION SELECT DISTINCT project FROM requests"""
    return sorted((name for (name,) in connection.execute(query) if name != LAB), key=str.casefold)


def known_spelling(connection: sqlite3.Connection) -> Callable[[str], str]:
    """`LLM` and `llm` are one project, under the spelling that came first."""
    known = {name.casefold(): name for name in projects(connection)}
    return lambda name: known.get(name.casefold(), name)


def row_of(connection: sqlite3.Connection, entry: Entry) -> dict[str, Any]:
    row = entry.stored() | {"project": known_spelling(connection)(entry.project)}
    if entry.request and not connection.execute("SELECT 1 FROM requests WHERE id = :request", row).fetchone():
        raise InputError(f"The ledger has no request {quoted(entry.request)}.", "request")
    return row


def insert(connection: sqlite3.Connection, entry: Entry) -> int:
    row = {**row_of(connection, entry), "key": secrets.randbits(63), "progress": 0, "is_current": 1}
    cursor = connection.execute(f"INSERT INTO entries ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
    records.count_where(connection, 1, "id = ?", cursor.lastrowid)
    return cursor.lastrowid or 0
