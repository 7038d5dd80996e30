"""Copies of a ledger's file: made in constant memory, whole or absent, and private to whoever makes them."""

import os
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

from costcore.base.errors import InputError
from flopsheet.files import atomic


def write_copy(source: sqlite3.Connection, path: Path) -> None:
    """Copy a database to a new file. The source must not be in a write transaction."""
    try:
        with (
            atomic.replacing(path, atomic.PRIVATE) as temporary,
            closing(sqlite3.connect(temporary)) as target,
        ):
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)
    except (OSError, sqlite3.OperationalError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{path} cannot be written: {cause}. Nothing was changed.") from None


def set_aside(ledger: Path, copy: Path) -> Path:
    """Copy a ledger whose write lock the caller holds and has not used yet. Return the copy's path."""
    with closing(sqlite3.connect(ledger)) as source:
        write_copy(source, copy)
    return copy


def name_before_restore(ledger: Path) -> Path:
    """Return the first unused of `ledger.db.before-restore-1.bak`, `-2.bak` and so on."""
    names = (Path(f"{ledger}.before-restore-{number}.bak") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def name_before_migration(ledger: Path, version: int) -> Path:
    """Return the first unused of `ledger.db.v4.bak`, `.v4-2.bak` and so on."""
    names = (Path(f"{ledger}.v{version}{f'-{number}' if number > 1 else ''}.bak") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
