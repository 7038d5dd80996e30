"""Recognizes what a format 1 ledger imported.

Format 1 stored no job id, line hash or file digest, and it edited records in place. A migration cannot recover
those without the original files, so these checks run when such a file is imported again.
"""

import sqlite3
from pathlib import PurePath

import pandas as pd

from flopsheet.ledger import records
from flopsheet.ledger.entries import Batch


def is_format_1(stored: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the records that have neither a job id nor a line hash."""
    return (stored["line"] == 0) & (stored["job"] == "")


def is_edited_in_place(stored: pd.DataFrame, incoming: pd.DataFrame) -> "pd.Series[bool]":
    """Mark pairs whose key and rank agree. Those reflect the file's amounts, so any difference is a manual edit."""
    return (
        (stored["line"] == 0)
        & (stored["key"] == incoming["key"])
        & (stored["progress"] == incoming["progress"])
    )


def find_same_file(connection: sqlite3.Connection, batch: Batch) -> list[int]:
    """Return the ids of the format 1 imports with this file's name, row count and total."""
    query = "SELECT id, file FROM imports WHERE digest = '' AND added = ?"
    return [
        import_id
        for import_id, file in connection.execute(query, (len(batch.frame),))
        if PurePath(file).name == PurePath(batch.file).name
        and sum(record.cents for record in records.imported_by(connection, [import_id]) if not record.fixed)
        == batch.frame["cents"].sum()
    ]
