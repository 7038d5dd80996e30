"""A whole ledger in one file: entries, corrections, allocations, requests, and the imports that can be undone."""

import io
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from costcore.base.errors import InputError
from flopsheet.files import atomic
from flopsheet.ledger import copies
from flopsheet.ledger.database import Database
from flopsheet.ledger.ledger import Ledger
from flopsheet.team.actors import LAB


def back_up(ledger: Ledger, path: Path) -> None:
    """Copy the ledger to a new file, which is whole even while others write."""
    ledger.actor.must_lead("copy the whole ledger", LAB)
    if os.path.lexists(path):
        raise InputError(f"{path} is already there, and was left as it is. Choose a new name.")
    with ledger.reading() as connection:
        ledger.database.check(connection)
        copies.write_copy(connection, path)


def backup_of(ledger: Ledger) -> bytes:
    """Return the bytes of a backup, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        back_up(ledger, path := Path(folder, "backup.db"))
        return path.read_bytes()


def restore(ledger: Ledger, content: bytes | BinaryIO, name: str) -> Path | None:
    """Put a backup in the ledger's place, all or nothing. Return where the ledger as it was is kept.

    It is set aside under the same lock, so a concurrent write ends up in one file or the other.
    """
    ledger.actor.must_lead("restore a backup", LAB)
    path = ledger.database.path
    # Beside the ledger, because the system's temporary folder is often small or in memory.
    beside = path.parent if path and path.parent.is_dir() else None
    try:
        with tempfile.TemporaryDirectory(prefix=".flopsheet-", dir=beside) as folder:
            backup = Path(folder, "backup.db")
            with backup.open("wb") as file:
                shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
            _check(backup, name)
            kept = _move_if_damaged(ledger.database)
            with closing(sqlite3.connect(backup)) as source, ledger.writing() as connection:
                if path and _has_rows(connection):
                    kept = copies.set_aside(path, copies.name_before_restore(path))
                _replace_rows(connection, source)
    except OSError as error:
        raise InputError(f"{name} cannot be restored: {error.strerror}. Nothing was changed.") from None
    ledger.database.shrink()
    return kept


def _tables(connection: sqlite3.Connection) -> list[str]:
    """Return the ledger's tables, with that of the id counters last, since every insert changes it."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return [*(name for (name,) in connection.execute(query)), "sqlite_sequence"]


def _has_rows(connection: sqlite3.Connection) -> bool:
    return any(
        connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in _tables(connection)
    )


def _replace_rows(connection: sqlite3.Connection, source: sqlite3.Connection) -> None:
    # Triggers forbid deleting a request's history, but the whole of it has been set aside.
    triggers = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for trigger, _ in triggers:
        connection.execute(f"DROP TRIGGER {trigger}")
    for table in _tables(source):
        rows = source.execute(f"SELECT * FROM {table}")
        connection.execute(f"DELETE FROM {table}")
        connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
    for _, statement in triggers:
        connection.execute(statement)


def _check(copy: Path, name: str) -> None:
    """Opening it also brings an older backup up to date."""
    refusal = InputError(f"{name} is not a whole backup of a Flopsheet ledger. Nothing was changed.")
    if not copy.stat().st_size:
        raise refusal
    try:
        with (database := Database(copy)).reading() as connection:
            database.check(connection)
            is_ours = Database.is_laid_out_as_ours(connection)
    except InputError as error:
        raise InputError(
            f"{str(error).replace(str(copy), name).partition('. ')[0]}. Nothing was changed."
        ) from None
    if not is_ours:
        raise refusal


def _move_if_damaged(database: Database) -> Path | None:
    """Move a damaged ledger aside as it is, leave an empty one with its permissions, and return where it went."""
    if database.path is None:
        return None
    # A new object checks the file again, and it may have been damaged since this one did.
    probe = Database(database.path)
    try:
        with probe.reading() as connection:
            probe.check(connection)
    except InputError:
        if not probe.is_damaged:
            raise
        path = database.path.resolve()
        kept = path.rename(copies.name_before_restore(path))
        path.touch(atomic.PRIVATE)
        atomic.copy_permissions(kept, path)
        return kept
    return None
