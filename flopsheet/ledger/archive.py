"""Stops the `entries` table from growing when the same records are imported again.

`compact` merges identical records (see `repeats.py`). It moves those that a later export superseded, such as a
running job's, to an archive of compressed weeks. Only undoing an import can make them count again.
"""

import json
import sqlite3
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from flopsheet.ledger import repeats

_WEEK = 7 * 86_400


class Record(NamedTuple):
    """A row of `entries`. Its fields from `key` on are what the file said."""

    id: int
    import_id: int
    is_current: int
    key: int
    progress: int
    kind: str
    start: int
    finish: int
    project: str
    user: str
    outcome: str
    name: str
    gpu: str
    gpu_ms: int
    cents: int
    pico: int
    actual_usd: float | None
    source: str
    account: str
    job: str
    line: int
    fixed: str
    request: str
    seconds_left: int

    @property
    def content(self) -> tuple[object, ...]:
        """Return what two records must share to be stored as one. Of a correction, only its fixed columns count."""
        if self.fixed:
            return self.fixed, self.line, *(getattr(self, name, None) for name in self.fixed.split())
        return self[3:]


_COLUMNS = ", ".join(Record._fields)


def archived(connection: sqlite3.Connection) -> Iterator[Record]:
    """Yield every record in the archive."""
    for (content,) in connection.execute("SELECT content FROM archive"):
        yield from _decode(content)


def compact(connection: sqlite3.Connection, where: str = "1") -> None:
    """Merge and archive the imported records of the keys that `where` selects. No total changes."""
    merges, leaving, weeks = _Merges(connection), array("q"), defaultdict(list)
    rows = connection.execute(
        f"SELECT {_COLUMNS} FROM entries WHERE import_id IS NOT NULL AND {where} ORDER BY key"
    )
    for _, rivals in groupby(map(Record._make, rows), attrgetter("key")):
        in_order = sorted(rivals, key=attrgetter("import_id", "id"))
        versions = merges.distinct(record for record in in_order if not record.fixed)
        # The latest correction counts, so only neighbors can be merged.
        for _, run in groupby((record for record in in_order if record.fixed), attrgetter("content")):
            merges.merge(list(run))
        versions.sort(key=lambda record: (-record.is_current, -record.progress))
        for record in versions[1:]:
            weeks[record.start // _WEEK].append(record)
            leaving.append(record.id)
    merges.store()
    merges = _Merges(connection)
    for week, superseded in weeks.items():
        row = connection.execute("SELECT content FROM archive WHERE week = ?", (week,)).fetchone()
        kept = merges.distinct([*(_decode(row[0]) if row else ()), *superseded])
        connection.execute("INSERT OR REPLACE INTO archive VALUES (?, ?)", (week, _encode(kept)))
    connection.executemany("DELETE FROM entries WHERE id = ?", zip(leaving))
    merges.store()


@contextmanager
def unpacked(connection: sqlite3.Connection) -> Iterator[None]:
    """Move the archived records into `entries` during the `with` block, and archive them again afterward."""
    connection.execute("CREATE TEMP TABLE unpacked (key INTEGER PRIMARY KEY)")
    for record in archived(connection):
        connection.execute(
            f"INSERT INTO entries ({_COLUMNS}) VALUES ({', '.join('?' * len(record))})", record
        )
        connection.execute("INSERT OR IGNORE INTO unpacked VALUES (?)", (record.key,))
    connection.execute("DELETE FROM archive")
    yield
    compact(connection, "key IN unpacked")
    connection.execute("DROP TABLE unpacked")


class _Merges:
    """Identical records to be stored as one. They are collected first, since a query is still reading them."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.dropped, self.kept_for = array("q"), array("q")
        self.masks: dict[int, int] = {}
        self.owners: list[tuple[int, int]] = []

    def distinct(self, records: Iterable[Record]) -> list[Record]:
        """Merge the identical ones, and return one of each."""
        groups = defaultdict(list)
        for record in records:
            groups[record.content].append(record)
        return [self.merge(group) for group in groups.values()]

    def merge(self, identical: list[Record]) -> Record:
        """Return the record to keep, preferring the current one. It is assigned to the earliest import."""
        if len(identical) == 1:
            return identical[0]
        kept = max(identical, key=attrgetter("is_current"))
        first, *later = sorted(record.import_id for record in identical)
        self.masks[kept.id] = self.masks.get(kept.id, 0) | repeats.mask_of(later)
        if first != kept.import_id:
            self.owners.append((first, kept.id))
        self.dropped.extend(record.id for record in identical if record is not kept)
        self.kept_for.extend([kept.id] * len(later))
        return kept._replace(import_id=first)

    def store(self) -> None:
        self.connection.executemany("DELETE FROM entries WHERE id = ?", zip(self.dropped))
        self.connection.executemany("UPDATE entries SET import_id = ? WHERE id = ?", self.owners)
        repeats.move(self.connection, zip(self.dropped, self.kept_for, strict=True))
        repeats.add(self.connection, self.masks)


def _encode(records: list[Record]) -> bytes:
    """Return zlib of a JSON object of columns. A key's records are adjacent, since they differ little."""
    columns = zip(*sorted(records, key=attrgetter("start", "key", "id")), strict=True)
    return zlib.compress(json.dumps(dict(zip(Record._fields, columns, strict=True))).encode())


def _decode(content: bytes) -> list[Record]:
    columns = json.loads(zlib.decompress(content))
    return list(map(Record, *(columns[name] for name in Record._fields)))
