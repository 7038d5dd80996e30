"""A whole ledger in one file: entries, corrections, allocations, requests, and the imports that can be undone."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from costcore.base.errors import InputError
from flopsheet.budget.database import Database
from flopsheet.budget.ledger import Ledger
from flopsheet.team.actors import LAB

MAX_BACKUP_BYTES = 2 * 10**9
_TABLES = (
    "imports",
    "entries",
    "totals",
    "ceilings",
    "lump_sums",
    "requests",
    "revisions",
    "events",
    "drafts",
    "launches",
    "price_lists",
    "sqlite_sequence",
)


def backup_of(ledger: Ledger) -> bytes:
    """A ledger file of its own, whole even while others write."""
    ledger.actor.must_lead("copy the whole ledger", LAB)
    with ledger.reading() as connection:
        ledger.database.check(connection)
        return connection.serialize()


def restore(ledger: Ledger, content: bytes, name: str) -> Path | None:
    """Puts a backup in the ledger's place, all or nothing. Returns where the ledger as it was is kept."""
    ledger.actor.must_lead("restore a backup", LAB)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "backup.db")
        copy.write_bytes(content)
        _check(copy, name)
        kept = _set_aside(ledger)
        with closing(sqlite3.connect(copy)) as source, ledger.writing() as connection:
            # History cannot be deleted, but the whole of it can be set aside.
            triggers = connection.execute(
                "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
            ).fetchall()
            for trigger, _ in triggers:
                connection.execute(f"DROP TRIGGER {trigger}")
            for table in _TABLES:
                rows = source.execute(f"SELECT * FROM {table}")
                connection.execute(f"DELETE FROM {table}")
                connection.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows
                )
            for _, statement in triggers:
                connection.execute(statement)
    return kept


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


def _set_aside(ledger: Ledger) -> Path | None:
    path = ledger.database.path
    if path is None or not path.exists():
        return None
    names = (path.with_name(f"{path.name}.before-restore-{number}.bak") for number in range(1, 10**6))
    kept = next(each for each in names if not each.exists())
    try:
        try:
            kept.write_bytes(backup_of(ledger))
        except InputError:
            # A damaged file is the usual reason to restore. It is kept as it is.
            if not ledger.database.is_damaged:
                raise
            path.rename(kept)
    except OSError as error:
        raise InputError(f"{kept} cannot be written: {error.strerror}. Nothing was changed.") from None
    return kept
