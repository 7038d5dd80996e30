"""Storing and removing records, inside a transaction, with the totals kept in step."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from costcore.budget import totals
from costcore.budget.entries import COLUMNS, Batch

_LISTED = ", ".join(COLUMNS)
_CHUNK = 50_000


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
    insert = f"INSERT INTO entries (import_id, is_current, {_LISTED}) VALUES ({import_id}, ?{', ?' * len(COLUMNS)})"
    for start in range(0, len(frame), _CHUNK):
        rows = slice(start, start + _CHUNK)
        columns = [is_current.iloc[rows].astype(int), *(frame[name].iloc[rows] for name in COLUMNS)]
        connection.executemany(insert, zip(*(column.to_numpy().tolist() for column in columns), strict=True))
        if progress:
            progress(start / len(frame))
    totals.count_in(connection, frame if is_current.all() else frame[is_current], 1)
    return outcome_of(is_new, is_later, import_id)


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
