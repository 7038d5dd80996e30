"""Keeps the `entries` table from growing when the same records are imported again.

`compact` merges identical records (see `repeats.py`). It moves records that a later export superseded, such as
those of a running job, to a compressed archive with a row for each week. Only undoing an import brings them back.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from flopsheet.ledger.repeats import Repeats, import_mask

_SECONDS_PER_WEEK = 7 * 86_400


class Record(NamedTuple):
    """A row of `entries`. The fields from `key` on come from the imported file."""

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
        """Return the values that make two records identical. For a correction, only its changed columns matter."""
        if self.fixed:
            return self.fixed, self.line, *(getattr(self, name, None) for name in self.fixed.split())
        return self[3:]


_COLUMNS = ", ".join(Record._fields)
_INSERT = f"INSERT INTO entries ({_COLUMNS}) VALUES ({', '.join('?' * len(Record._fields))})"


def select(connection: sqlite3.Connection, where: str, *values: object) -> Iterator[Record]:
    """Yield the rows of `entries` that match an SQL condition."""
    return map(Record._make, connection.execute(f"SELECT {_COLUMNS} FROM entries WHERE {where}", values))


def archived(connection: sqlite3.Connection) -> Iterator[Record]:
    """Yield every record in the archive."""
    for (content,) in connection.execute("SELECT content FROM archive"):
        yield from _decode(content)


def compact(connection: sqlite3.Connection) -> None:
    """Merge identical imported records, and archive superseded ones. No total changes."""
    repeats, superseded_by_week = Repeats(connection), defaultdict(list)

    def merge(identical: Iterable[Record]) -> Record:
        """Keep one record, preferably the current one, assign it to the earliest import, and return it."""
        *duplicates, survivor = sorted(identical, key=lambda record: (record.is_current, -record.import_id))
        first, *later = sorted(record.import_id for record in (survivor, *duplicates))
        for duplicate in duplicates:
            repeats.add(survivor.id, repeats.pop(duplicate.id) | import_mask(later))
            connection.execute("DELETE FROM entries WHERE id = ?", (duplicate.id,))
        if first == survivor.import_id:
            return survivor
        connection.execute("UPDATE entries SET import_id = ? WHERE id = ?", (first, survivor.id))
        return survivor._replace(import_id=first)

    def deduplicate(records: Iterable[Record]) -> list[Record]:
        """Merge the identical records, and return one of each."""
        groups = defaultdict(list)
        for record in records:
            groups[record.content].append(record)
        return [merge(group) for group in groups.values()]

    for (key,) in connection.execute("SELECT key FROM entries GROUP BY key HAVING count(*) > 1").fetchall():
        records = list(select(connection, "key = ? AND import_id IS NOT NULL ORDER BY import_id, id", key))
        # The latest correction counts, so only consecutive ones can be merged.
        for _, corrections in groupby((record for record in records if record.fixed), attrgetter("content")):
            merge(corrections)
        versions = deduplicate(record for record in records if not record.fixed)
        versions.sort(key=attrgetter("is_current", "progress"), reverse=True)
        for record in versions[1:]:
            superseded_by_week[record.start // _SECONDS_PER_WEEK].append(record)
            connection.execute("DELETE FROM entries WHERE id = ?", (record.id,))
    for week, superseded in superseded_by_week.items():
        for (content,) in connection.execute("SELECT content FROM archive WHERE week = ?", (week,)):
            superseded += _decode(content)
        connection.execute(
            "INSERT OR REPLACE INTO archive VALUES (?, ?)", (week, _encode(deduplicate(superseded)))
        )
    repeats.save()


@contextmanager
def unpacked(connection: sqlite3.Connection) -> Iterator[None]:
    """Move the archived records into `entries` for the `with` block, and archive them again afterward."""
    _unpack(connection)
    yield
    compact(connection)


def expand_plans(connection: sqlite3.Connection) -> None:
    """Give every import its own row for each planned entry, since migration 6 reads only the `entries` table."""
    _unpack(connection)
    repeats = Repeats(connection)
    for plan in list(select(connection, "kind = 'planned'")):
        mask = repeats.pop(plan.id)
        import_ids = [import_id for import_id in range(mask.bit_length()) if mask >> import_id & 1]
        connection.executemany(_INSERT, [(None, import_id, 0, *plan[3:]) for import_id in import_ids])
    repeats.save()


def _unpack(connection: sqlite3.Connection) -> None:
    connection.executemany(_INSERT, archived(connection))
    connection.execute("DELETE FROM archive")


def _encode(records: list[Record]) -> bytes:
    """Return compressed JSON with a list for each column. Sorting puts similar records together."""
    columns = zip(*sorted(records, key=attrgetter("start", "key", "id")), strict=True)
    return zlib.compress(json.dumps(dict(zip(Record._fields, columns, strict=True))).encode())


def _decode(content: bytes) -> list[Record]:
    columns = json.loads(zlib.decompress(content))
    return list(map(Record, *(columns[name] for name in Record._fields)))
