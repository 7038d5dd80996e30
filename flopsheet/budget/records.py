"""Storing and removing records, inside a transaction, with the totals kept in step."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from flopsheet.budget import totals
from flopsheet.budget.entries import COLUMNS, Batch

_LISTED = ", ".join(COLUMNS)
_CHUNK = 50_000
_ROWS_A_STATEMENT = 60


@dataclass(frozen=True)
class ImportResult:
    added: int
    updated: int
    skipped: int
    import_id: int | None = None

    @property
    def sentence(self) -> str:
        return f"New: {self.added:,}. Updated: {self.updated:,}. Already in the ledger: {self.skipped:,}."


def _chunks(connection: sqlite3.Connection, where: str, values: Sequence[Any]) -> Iterator[pd.DataFrame]:
    cursor = connection.execute(f"SELECT {_LISTED} FROM entries WHERE {where}", values)
    while rows := cursor.fetchmany(_CHUNK):
        yield pd.DataFrame(rows, columns=list(COLUMNS))


def count_where(connection: sqlite3.Connection, sign: int, where: str, *values: Any) -> None:
    """Adds the current entries that match to the totals, or takes them out."""
    for chunk in _chunks(connection, f"is_current AND {where}", values):
        totals.count_in(connection, chunk, sign)


def _hold(connection: sqlite3.Connection, keys: "pd.Series[int]") -> None:
    """Puts keys where SQL can join on them."""
    connection.execute("CREATE TEMP TABLE IF NOT EXISTS held (key INTEGER PRIMARY KEY)")
    connection.execute("DELETE FROM held")
    connection.executemany("INSERT OR IGNORE INTO held VALUES (?)", zip(keys.sort_values().tolist()))


def compare(connection: sqlite3.Connection, frame: pd.DataFrame) -> "tuple[pd.Series[bool], pd.Series[bool]]":
    """Which records are new, and which are further along than the stored one."""
    stored: list[tuple[int, int]] = []
    if connection.execute("SELECT 1 FROM entries LIMIT 1").fetchone():
        _hold(connection, frame["key"])
        stored = connection.execute(
            "SELECT key, progress FROM held CROSS JOIN entries USING (key) WHERE is_current"
        ).fetchall()
    known = pd.DataFrame(stored, columns=["key", "progress"], dtype="int64").set_index("key")["progress"]
    is_new = ~frame["key"].isin(known.index)
    return is_new, ~is_new & (frame["progress"] > known.reindex(frame["key"], fill_value=0).to_numpy())


def outcome_of(
    is_new: "pd.Series[bool]", is_later: "pd.Series[bool]", import_id: int | None = None
) -> ImportResult:
    return ImportResult(int(is_new.sum()), int(is_later.sum()), int((~is_new & ~is_later).sum()), import_id)


def store(
    connection: sqlite3.Connection, batch: Batch, progress: Callable[[float], None] | None
) -> ImportResult:
    frame = batch.frame
    is_new, is_later = compare(connection, frame)
    outcome, is_current = outcome_of(is_new, is_later), is_new | is_later
    if not is_current.any():
        return outcome
    import_id = connection.execute(
        "INSERT INTO imports VALUES (NULL, ?, ?, ?, ?, ?)",
        (
            batch.file.encode(errors="replace").decode(),
            batch.format,
            f"{datetime.now():%Y-%m-%d %H:%M}",
            outcome.added,
            outcome.updated,
        ),
    ).lastrowid
    if outcome.updated:
        _hold(connection, frame["key"][is_later])
        count_where(connection, -1, "key IN held")
        connection.execute("UPDATE entries SET is_current = 0 WHERE key IN held")
    with _indexes_rebuilt(connection, len(frame)):
        _insert(connection, frame.assign(is_current=is_current.astype(int)), import_id, progress)
    totals.count_in(connection, frame if is_current.all() else frame[is_current], 1)
    return outcome_of(is_new, is_later, import_id)


@contextmanager
def _indexes_rebuilt(connection: sqlite3.Connection, new_rows: int) -> Iterator[None]:
    """When a file outnumbers the ledger, sorting once is far faster than keeping the indexes up row by row."""
    (stored,) = connection.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'entries'"
    indexes = connection.execute(query).fetchall() if new_rows > max(stored, _CHUNK) else []
    for name, _ in indexes:
        connection.execute(f"DROP INDEX {name}")
    yield
    connection.execute("PRAGMA threads = 2")
    for _, statement in indexes:
        connection.execute(statement)


def _insert(
    connection: sqlite3.Connection,
    frame: pd.DataFrame,
    import_id: int | None,
    progress: Callable[[float], None] | None,
) -> None:
    names = ["is_current", *COLUMNS]
    row = f"({import_id}{', ?' * len(names)})"
    for start in range(0, len(frame), _CHUNK):
        chunk = frame.iloc[start : start + _CHUNK]
        values: list[Any] = [None] * (len(chunk) * len(names))
        for place, name in enumerate(names):
            codes, distinct = pd.factorize(chunk[name], use_na_sentinel=False)
            values[place :: len(names)] = np.asarray(distinct, dtype=object)[codes].tolist()
        # Many rows to a statement halves SQLite's time.
        size = _ROWS_A_STATEMENT * len(names)
        for first in range(0, len(values), size):
            part = values[first : first + size]
            rows = ", ".join([row] * (len(part) // len(names)))
            connection.execute(f"INSERT INTO entries (import_id, {', '.join(names)}) VALUES {rows}", part)
        if progress:
            progress(start / len(frame))


def remove_import(connection: sqlite3.Connection, import_id: int) -> None:
    """Where another import also holds a job, its most advanced record becomes the current one."""
    count_where(connection, -1, "import_id = ?", import_id)
    keys = connection.execute(
        "SELECT key FROM entries WHERE import_id = ? AND is_current", (import_id,)
    ).fetchall()
    _hold(connection, pd.Series([key for (key,) in keys], dtype="int64"))
    connection.execute("DELETE FROM entries WHERE import_id = ?", (import_id,))
    connection.execute(
        """UPDATE entries SET is_current = 1 WHERE id IN (
            SELECT (SELECT id FROM entries WHERE entries.key = held.key ORDER BY progress DESC, id LIMIT 1)
            FROM held)"""
    )
    count_where(connection, 1, "key IN held")
    connection.execute("DELETE FROM imports WHERE id = ?", (import_id,))
