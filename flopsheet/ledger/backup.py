"""Backs up and restores a whole ledger: entries, edits, allocations, requests and import history."""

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
from flopsheet.ledger.database import Database, version_by_layout
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.schema import MIGRATIONS
from flopsheet.team.actors import LAB


def back_up(ledger: Ledger, path: Path) -> None:
    """Copy the ledger to a new file. The copy is consistent even while others write."""
    ledger.actor.require_lead("copy the whole ledger", LAB)
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and was not changed. Choose a new name.")
    with ledger.reading() as connection:
        ledger.database.check(connection)
        copies.write_copy(connection, path)


def backup_bytes(ledger: Ledger) -> bytes:
    """Return the bytes of a backup, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "backup.db")
        back_up(ledger, path)
        return path.read_bytes()


def restore(ledger: Ledger, content: bytes | BinaryIO, name: str) -> Path | None:
    """Replace the ledger's contents with a backup, atomically. Return the path of the previous ledger's copy, if any.

    That copy is made under the same lock, so a concurrent write ends up in one file or the other.
    """
    ledger.actor.require_lead("restore a backup", LAB)
    path = ledger.database.path
    # Beside the ledger, because the system's temporary folder is often small or in memory.
    parent = path.parent if path and path.parent.is_dir() else None
    try:
        with tempfile.TemporaryDirectory(prefix=".flopsheet-", dir=parent) as folder:
            backup = Path(folder, "backup.db")
            with backup.open("wb") as file:
                shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
            _check_backup(backup, name)
            previous = _move_if_damaged(ledger.database)
            with closing(sqlite3.connect(backup)) as source, ledger.writing() as connection:
                if path and _has_rows(connection):
                    previous = copies.copy_locked_ledger(path, copies.name_before_restore(path))
                _replace_rows(connection, source)
    except OSError as error:
        raise InputError(f"{name} cannot be restored: {error.strerror}. Nothing was changed.") from None
    ledger.database.shrink()
    return previous


def _tables(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return [name for (name,) in connection.execute(query)]


def _has_rows(connection: sqlite3.Connection) -> bool:
    return any(
        connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in _tables(connection)
    )


def _replace_rows(connection: sqlite3.Connection, source: sqlite3.Connection) -> None:
    # Triggers forbid deleting a request's history, but the copy that was set aside has all of it.
    triggers = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for trigger, _ in triggers:
        connection.execute(f"DROP TRIGGER {trigger}")
    # The id counters come last, because every insert changes them.
    for table in [*_tables(source), "sqlite_sequence"]:
        rows = source.execute(f"SELECT * FROM {table}")
        connection.execute(f"DELETE FROM {table}")
        connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
    for _, statement in triggers:
        connection.execute(statement)


def _check_backup(copy: Path, name: str) -> None:
    """Raise an `InputError` unless the file is a complete ledger. Opening it also migrates an older one."""
    invalid = InputError(f"{name} is not a complete backup of a Flopsheet ledger. Nothing was changed.")
    if not copy.stat().st_size:
        raise invalid
    database = Database(copy)
    try:
        with database.reading() as connection:
            database.check(connection)
            is_complete = version_by_layout(connection) == len(MIGRATIONS)
    except InputError as error:
        first_sentence = str(error).replace(str(copy), name).partition(". ")[0]
        raise InputError(f"{first_sentence}. Nothing was changed.") from None
    if not is_complete:
        raise invalid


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
        previous = path.rename(copies.name_before_restore(path))
        path.touch(atomic.PRIVATE)
        atomic.copy_permissions(previous, path)
        return previous
    return None
