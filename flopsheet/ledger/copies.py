"""Copies a ledger's file in constant memory. A copy is complete or absent, and only its owner can read it."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import chain, count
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
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path} cannot be written: {cause}. Nothing was changed.") from None


def copy_locked_ledger(ledger: Path, copy: Path) -> Path:
    """Copy a ledger, and return the copy's path. The caller must hold the write lock, and not have written yet."""
    with closing(sqlite3.connect(ledger)) as source:
        write_copy(source, copy)
    return copy


def name_before_restore(ledger: Path) -> Path:
    """Return the first unused of `ledger.db.before-restore-1.bak`, `-2.bak` and so on."""
    return _first_unused(f"{ledger}.before-restore-{number}.bak" for number in count(1))


def name_before_migration(ledger: Path, version: int) -> Path:
    """Return the first unused of `ledger.db.v4.bak`, `.v4-2.bak` and so on."""
    numbered = (f"{ledger}.v{version}-{number}.bak" for number in count(2))
    return _first_unused(chain([f"{ledger}.v{version}.bak"], numbered))


def _first_unused(names: Iterable[str]) -> Path:
    return Path(next(name for name in names if not os.path.lexists(name)))
