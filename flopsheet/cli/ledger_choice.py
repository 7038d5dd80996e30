"""The ledger that a command's `--db` names, opened without loading pandas."""

from pathlib import Path

from costcore.base.errors import InputError, quoted
from flopsheet.budget.database import Database, default_path


def database_at(path: str | None) -> Database:
    """Return the named ledger, or else that of FLOPSHEET_DB or the data folder."""
    return Database(Path(path).expanduser() if path else default_path())


def existing_database(path: str | None) -> Database:
    """Return the same, but refuse a mistyped path, which would give the figures of an empty ledger."""
    if path is not None and not Path(path).expanduser().is_file():
        raise InputError(f"There is no ledger at {path or quoted(path)}.", "db")
    return database_at(path)
