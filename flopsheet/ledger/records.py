"""Reads and writes the ledger's records inside a transaction, and keeps the totals up to date.

Each imported version of a job or charge is a record, and all versions share a key. Records are never overwritten,
though `archive.py` merges identical ones and archives superseded ones. A manual correction is one more record with
that key, whose `fixed` column lists the columns that it changes. `choose_current` decides what counts from the
records alone, so imports can be undone in any order.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from flopsheet.ledger import archive, totals
from flopsheet.ledger.entries import DELETED, EDITABLE_COLUMNS, GONE, MANUAL, STORED
from flopsheet.ledger.repeats import Repeats, import_mask

NO_EDITS = "key"  # in `fixed`, for a correction whose changes were all reverted
# SQL conditions. The first must match the partial index `set_aside` word for word.
IS_CORRECTION_OR_GONE = f"fixed != '' OR kind = '{GONE}'"
IS_DELETED = f"""({IS_CORRECTION_OR_GONE}) AND import_id IS NULL AND instr(fixed, '{DELETED}')
    AND key IN (SELECT key FROM entries AS base WHERE base.key = entries.key AND base.fixed = '')"""
HAS_KEY = "key IN (SELECT value FROM json_each(?))"  # its parameter is `as_json(keys)`
_HAS_ID = "id IN (SELECT value FROM json_each(?))"

_ROWS_PER_CHUNK = 50_000
_DTYPES = archive.Record.__annotations__ | {"actual_usd": float}
_LOADED_COLUMNS = ("import_id", "id", *STORED)


def _to_frame(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    columns = np.array(rows, object).reshape(-1, len(_LOADED_COLUMNS)).T
    return pd.DataFrame(
        {
            name: pd.Series(column, dtype=_DTYPES[name])
            for name, column in zip(_LOADED_COLUMNS, columns, strict=True)
        }
    )


_NO_RECORDS = _to_frame([])


def as_json(numbers: Iterable[int]) -> str:
    """Return integers as one SQL parameter, since SQLite limits the number of parameters."""
    return json.dumps(np.sort(np.fromiter(numbers, np.int64)).tolist())


def load(connection: sqlite3.Connection, where: str, *values: Any) -> pd.DataFrame:
    """Return the records that match an SQL condition. Manual ones have the `import_id` MANUAL."""
    query = f"SELECT coalesce(import_id, {MANUAL}), id, {', '.join(STORED)} FROM entries WHERE {where}"
    cursor, chunks = connection.execute(query, values), []
    while rows := cursor.fetchmany(_ROWS_PER_CHUNK):
        chunks.append(_to_frame(rows))
    return pd.concat(chunks or [_NO_RECORDS], ignore_index=True)


def load_latest(connection: sqlite3.Connection, where: str, *values: Any) -> pd.DataFrame:
    """Return the highest-ranked uncorrected record of each key, even if it was corrected or removed since."""
    is_latest = f"""fixed = '' AND (is_current OR key IN (
            SELECT key FROM entries WHERE {IS_CORRECTION_OR_GONE}) AND id = (
            SELECT id FROM entries AS other WHERE other.key = entries.key AND fixed = ''
            ORDER BY progress DESC, import_id LIMIT 1))"""
    return load(connection, f"({where}) AND {is_latest}", *values)


def insert(
    connection: sqlite3.Connection, frame: pd.DataFrame, progress: Callable[[float], None] | None
) -> None:
    """Insert records that are not yet current. Call it between `clear_current` and `set_current`."""
    placeholders = ", ".join("?" * len(frame.columns))
    statement = f"INSERT INTO entries (is_current, {', '.join(frame.columns)}) VALUES (0, {placeholders})"
    for start in range(0, len(frame), _ROWS_PER_CHUNK):
        columns = [column.tolist() for _, column in frame[start : start + _ROWS_PER_CHUNK].items()]
        connection.executemany(statement, zip(*columns, strict=True))
        if progress:
            progress(start / len(frame))


def choose_current(records: pd.DataFrame) -> pd.DataFrame:
    """Return what counts for each key: its highest-ranked record, with its latest correction applied."""
    if records.empty:
        return records
    is_correction = records["fixed"] != ""
    ranked = records[~is_correction].sort_values(["progress", "import_id"], ascending=[False, True])
    best = ranked.drop_duplicates("key")
    best = best[best["kind"] != GONE].set_index("key", drop=False)
    corrections = records[is_correction & records["key"].isin(best.index)]
    if corrections.empty:
        return best.reset_index(drop=True)
    # A correction made in this ledger beats any that an export brought.
    corrections = (
        corrections.assign(is_local=corrections["import_id"] == MANUAL)
        .sort_values(["is_local", "import_id"])
        .drop_duplicates("key", keep="last")
        .set_index("key")
    )
    corrected = best.loc[corrections.index].assign(id=corrections["id"], fixed=corrections["fixed"])
    for name in EDITABLE_COLUMNS:
        is_fixed = corrections["fixed"].str.contains(rf"\b{name}\b")
        corrected[name] = corrections[name].where(is_fixed, corrected[name])
    is_deleted = corrected["fixed"].str.contains(DELETED)
    return pd.concat([best.drop(corrections.index), corrected[~is_deleted]], ignore_index=True)


def clear_current(connection: sqlite3.Connection, keys: Iterable[int]) -> None:
    """Stop counting the current records of these keys."""
    where, key_list = f"is_current AND {HAS_KEY}", as_json(keys)
    totals.update(connection, load(connection, where, key_list), -1)
    connection.execute(f"UPDATE entries SET is_current = 0 WHERE {where}", (key_list,))


def set_current(connection: sqlite3.Connection, current: pd.DataFrame) -> None:
    """Count the records that `choose_current` returned, and store the corrected ones' values."""
    connection.execute(
        f"UPDATE entries SET is_current = 1 WHERE {_HAS_ID}", (as_json(current["id"].tolist()),)
    )
    connection.executemany(
        f"UPDATE entries SET {' = ?, '.join(STORED)} = ? WHERE id = ?",
        current.loc[current["fixed"] != "", [*STORED, "id"]].to_numpy(object).tolist(),
    )
    totals.update(connection, current, 1)


@contextmanager
def _changing(connection: sqlite3.Connection, keys: Collection[int]) -> Iterator[None]:
    """Wrap a change to the records of these keys, to choose the current ones again and update the totals."""
    clear_current(connection, keys)
    yield
    set_current(connection, choose_current(load(connection, HAS_KEY, as_json(keys))))


def correct(
    connection: sqlite3.Connection,
    entry_ids: Collection[int],
    changes: Mapping[str, Any],
    deleted: bool = False,
    discard_earlier: bool = False,
) -> None:
    """Apply a manual correction to entries. Each keeps its id, and its original record is kept as a copy.

    Args:
        connection: A write transaction.
        entry_ids: The entries to correct.
        changes: The new values, by column.
        deleted: Whether the entries are deleted from now on.
        discard_earlier: Whether to discard their earlier corrections.
    """
    entries = list(archive.select(connection, _HAS_ID, as_json(entry_ids)))
    columns, repeats = f"import_id, {', '.join(STORED)}", Repeats(connection)
    with _changing(connection, [entry.key for entry in entries]):
        for entry in entries:
            if entry.import_id or not entry.fixed:
                copy = connection.execute(
                    f"INSERT INTO entries (is_current, {columns}) SELECT 0, {columns} FROM entries WHERE id = ?",
                    (entry.id,),
                )
                repeats.add(copy.lastrowid or 0, repeats.pop(entry.id))
            fixed = set(changes)
            if not discard_earlier:
                fixed |= set(entry.fixed.split()) - {DELETED, NO_EDITS}
            if deleted:
                fixed.add(DELETED)
            values = {**changes, "import_id": None, "fixed": " ".join(sorted(fixed)) or NO_EDITS}
            connection.execute(
                f"UPDATE entries SET {' = ?, '.join(values)} = ? WHERE id = ?", (*values.values(), entry.id)
            )
    repeats.save()


def imported_by(connection: sqlite3.Connection, import_ids: Collection[int]) -> Iterator[archive.Record]:
    """Yield the records that these imports contain, archived or not."""
    if import_ids:
        repeated = Repeats(connection).find(import_mask(import_ids))
        for record in chain(archive.select(connection, "import_id"), archive.archived(connection)):
            if record.import_id in import_ids or record.id in repeated:
                yield record


class Remaining(NamedTuple):
    """The entries of an undone import that still count, because other imports contain them too."""

    entries: int
    import_ids: list[int]


def remove_import(connection: sqlite3.Connection, import_id: int, check: Callable[..., None]) -> Remaining:
    """Undo an import. Where other imports contain the same job or charge, their best record becomes current.

    `check` is called first, with every project whose totals may change.
    """
    is_counted = {record.key: record.kind != GONE for record in imported_by(connection, [import_id])}
    with archive.unpacked(connection):
        projects = connection.execute(
            f"""WITH affected AS (SELECT project, request FROM entries WHERE {HAS_KEY})
            SELECT project FROM affected
            UNION SELECT project FROM requests WHERE id IN (SELECT request FROM affected)
            UNION SELECT project FROM ceilings WHERE import_id = ?2
            UNION SELECT project FROM lump_sums WHERE import_id = ?2""",
            (as_json(is_counted), import_id),
        )
        check(*(project for (project,) in projects))
        with _changing(connection, is_counted):
            _reassign_repeats(connection, import_id)
            for table in ("entries", "ceilings", "lump_sums"):
                connection.execute(f"DELETE FROM {table} WHERE import_id = ?", (import_id,))
    connection.execute("DELETE FROM imports WHERE id = ?", (import_id,))
    counts = dict(
        connection.execute(
            f"""SELECT import_id, count(*) FROM entries WHERE fixed = '' AND import_id IS NOT NULL
            AND key IN (SELECT key FROM entries WHERE {HAS_KEY} AND is_current) GROUP BY import_id""",
            (as_json(key for key in is_counted if is_counted[key]),),
        )
    )
    return Remaining(sum(counts.values()), sorted(counts))


def _reassign_repeats(connection: sqlite3.Connection, import_id: int) -> None:
    """Forget an import's repeats, and give each of its own records to the next import that contains it."""
    repeats, own_bit = Repeats(connection), import_mask([import_id])
    for record_id in repeats.find(own_bit):
        repeats.add(record_id, repeats.pop(record_id) & ~own_bit)
    for (record_id,) in connection.execute(
        "SELECT id FROM entries WHERE import_id = ?", (import_id,)
    ).fetchall():
        mask = repeats.pop(record_id)
        if mask:
            lowest_bit = mask & -mask
            repeats.add(record_id, mask ^ lowest_bit)
            next_import = lowest_bit.bit_length() - 1
            connection.execute("UPDATE entries SET import_id = ? WHERE id = ?", (next_import, record_id))
    repeats.save()
