"""Writing a million records into SQLite quickly."""

import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

_CHUNK = 50_000
_ROWS_A_STATEMENT = 500


def insert(
    connection: sqlite3.Connection, frame: pd.DataFrame, progress: Callable[[float], None] | None
) -> None:
    """Binding a value costs as much as storing it, so a column of one value is bound once to a statement."""
    if frame.empty:
        return
    varying = [name for name in frame.columns if not _is_constant(frame[name])] or [frame.columns[0]]
    constant = [name for name in frame.columns if name not in varying]
    shared = _values(frame.iloc[:1], constant)
    # Before 3.32, SQLite binds at most 999 values to a statement.
    room = connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) - len(shared)
    size = min(_ROWS_A_STATEMENT, room // len(varying)) * len(varying)
    row = f"({', '.join('?' * len(varying))})"
    head = f"INSERT INTO entries ({', '.join([*constant, *varying])}) SELECT {'?, ' * len(constant)}* FROM"
    starts = range(0, len(frame), _CHUNK)
    with _indexes_rebuilt(connection, len(frame)), ThreadPoolExecutor(1) as worker:
        # SQLite lets other threads run, so the next chunk is made ready meanwhile.
        def ready(start: int) -> Callable[[], list[Any]]:
            return worker.submit(_values, frame.iloc[start : start + _CHUNK], varying).result

        upcoming = ready(0)
        for start in starts:
            values, upcoming = upcoming(), ready(start + _CHUNK)
            for first in range(0, len(values), size):
                part = values[first : first + size]
                rows = ", ".join([row] * (len(part) // len(varying)))
                connection.execute(f"{head} (VALUES {rows})", shared + part)
            if progress:
                progress(start / len(frame))


def _is_constant(column: "pd.Series[Any]") -> bool:
    first = column.iloc[0]
    return all(
        (part.isna() if pd.isna(first) else part == first).all() for part in (column.iloc[:100], column)
    )


def _values(frame: pd.DataFrame, names: list[str]) -> list[Any]:
    """Row after row, as Python's own types."""
    values: list[Any] = [None] * (len(frame) * len(names))
    for place, name in enumerate(names):
        if frame[name].dtype.kind in "if":
            values[place :: len(names)] = frame[name].tolist()
        else:
            codes, distinct = pd.factorize(frame[name], use_na_sentinel=False)
            values[place :: len(names)] = np.asarray(distinct, dtype=object)[codes].tolist()
    return values


@contextmanager
def _indexes_rebuilt(connection: sqlite3.Connection, new_rows: int) -> Iterator[None]:
    """When a file is as large as the ledger, sorting once is far faster than keeping indexes up row by row."""
    (stored,) = connection.execute("SELECT count(*) FROM entries").fetchone()
    query = """SELECT name, sql FROM sqlite_master JOIN pragma_index_list('entries') USING (name)
        WHERE NOT partial"""
    indexes = connection.execute(query).fetchall() if new_rows > max(stored / 3, _CHUNK) else []
    for name, _ in indexes:
        connection.execute(f"DROP INDEX {name}")
    yield
    if indexes:
        # SQLite sorts on several threads only what does not fit in its cache.
        connection.execute("PRAGMA threads = 2")
        connection.execute("PRAGMA cache_size = -4000")
    for _, statement in indexes:
        connection.execute(statement)
