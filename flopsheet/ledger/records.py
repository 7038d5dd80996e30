"""The ledger's records, inside a transaction, with the totals kept in step.

Each version of a job or charge that an import brought is a record, under a key that they share. None is
rewritten, though `archive.py` stores identical ones once and packs superseded ones away.
A correction by hand is one more record of that key, which lists the columns that it has `fixed`.
`elected` decides what counts, from the records alone, and so anything can be undone in any order.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from flopsheet.ledger import archive, repeats, totals
from flopsheet.ledger.entries import BY_HAND, COLUMNS, DELETED, FIXABLE, GONE, STORED

NOTHING_FIXED = "key"  # in `fixed`, for a correction whose changes were all withdrawn
SET_ASIDE = f"fixed != '' OR kind = '{GONE}'"  # in the words of their index
IS_DELETED = f"""({SET_ASIDE}) AND import_id IS NULL AND instr(fixed, '{DELETED}')
    AND key IN (SELECT key FROM entries AS base WHERE base.key = entries.key AND base.fixed = '')"""
_CHUNK = 50_000
_NUMBERS = (
    "id",
    "import_id",
    "key",
    "progress",
    "start",
    "finish",
    "gpu_ms",
    "cents",
    "pico",
    "line",
    "seconds_left",
)
_TYPES = {**dict.fromkeys(STORED, "str"), **dict.fromkeys(_NUMBERS, "int64"), "actual_usd": "float64"}
_LOADED = f"id, coalesce(import_id, {BY_HAND}) AS import_id, {', '.join(STORED)}"


def _chunks(
    connection: sqlite3.Connection, columns: str, where: str, values: Sequence[Any]
) -> Iterator[pd.DataFrame]:
    cursor = connection.execute(f"SELECT {columns} FROM entries WHERE {where}", values)
    names = [name for name, *_ in cursor.description]
    while True:
        rows = cursor.fetchmany(_CHUNK)
        yield pd.DataFrame(rows, columns=names).astype({name: _TYPES[name] for name in names})
        if len(rows) < _CHUNK:
            return


def load(connection: sqlite3.Connection, where: str, *values: Any) -> pd.DataFrame:
    return pd.concat(_chunks(connection, _LOADED, where, values), ignore_index=True)


def load_leading(connection: sqlite3.Connection, where: str, *values: Any) -> pd.DataFrame:
    """What the files say of each key: its most advanced record, even where that is corrected or gone."""
    leads = f"""fixed = '' AND (is_current OR key IN (
            SELECT key FROM entries WHERE {SET_ASIDE}) AND id = (
            SELECT id FROM entries AS rival WHERE rival.key = entries.key AND fixed = ''
            ORDER BY progress DESC, import_id LIMIT 1))"""
    return load(connection, f"({where}) AND {leads}", *values)


def count_where(connection: sqlite3.Connection, sign: int, where: str, *values: Any) -> None:
    """Adds the current entries that match to the totals, or takes them out."""
    for chunk in _chunks(
        connection, ", ".join([*COLUMNS, "request", "seconds_left"]), f"is_current AND {where}", values
    ):
        totals.count_in(connection, chunk, sign)


def hold(connection: sqlite3.Connection, keys: "Sequence[int] | pd.Series[int]") -> None:
    """Puts keys where SQL can ask for `key IN held`."""
    connection.execute("CREATE TEMP TABLE IF NOT EXISTS held (key INTEGER PRIMARY KEY)")
    connection.execute("DELETE FROM held")
    connection.execute(
        "INSERT OR IGNORE INTO held SELECT value FROM json_each(?)", (str(np.sort(keys).tolist()),)
    )


def elected(rivals: pd.DataFrame) -> pd.DataFrame:
    """What counts of each key: its most advanced record, under its latest correction."""
    is_correction = rivals["fixed"] != ""
    ranked = rivals[~is_correction].sort_values(["progress", "import_id"], ascending=[False, True])
    leading = ranked.drop_duplicates("key").loc[lambda rows: rows["kind"] != GONE]
    if not is_correction.any():
        return leading
    leading = leading.set_index("key", drop=False)
    corrections = (
        rivals[is_correction & rivals["key"].isin(leading.index)]
        .assign(is_own=lambda rows: rows["import_id"] == BY_HAND)
        .sort_values(["is_own", "import_id"])
        .drop_duplicates("key", keep="last")
        .set_index("key")
    )
    corrected = leading.loc[corrections.index].assign(id=corrections["id"], fixed=corrections["fixed"])
    for name in FIXABLE:
        corrected[name] = corrections[name].where(_fixes(corrections, name), corrected[name])
    return pd.concat(
        [leading.drop(corrections.index), corrected[~_fixes(corrected, DELETED)]], ignore_index=True
    )


def _fixes(corrections: pd.DataFrame, name: str) -> "pd.Series[bool]":
    return corrections["fixed"].str.contains(rf"\b{name}\b")


@contextmanager
def electing(connection: sqlite3.Connection, keys: "Sequence[int] | pd.Series[int]") -> Iterator[None]:
    """Around any change to the records of these keys."""
    hold(connection, keys)
    count_where(connection, -1, "key IN held")
    connection.execute("UPDATE entries SET is_current = 0 WHERE key IN held AND is_current")
    yield
    current = elected(load(connection, "key IN held"))
    connection.executemany("UPDATE entries SET is_current = 1 WHERE id = ?", zip(current["id"].tolist()))
    connection.executemany(
        f"UPDATE entries SET {' = ?, '.join(STORED)} = ? WHERE id = ?",
        current.loc[current["fixed"] != "", [*STORED, "id"]].astype(object).to_numpy().tolist(),
    )
    totals.count_in(connection, current, 1)


def correct(
    connection: sqlite3.Connection,
    entry_ids: Sequence[int],
    changes: Mapping[str, Any],
    deleted: bool = False,
    anew: bool = False,
) -> None:
    """Each entry becomes its key's correction by hand, so it keeps its id. What it was stays, as a copy.

    Its earlier changes stay too, unless it is corrected `anew`.
    """
    query = "SELECT id, key, fixed, import_id FROM entries WHERE id IN (SELECT value FROM json_each(?))"
    found = connection.execute(query, (json.dumps(entry_ids),)).fetchall()
    listed = f"import_id, {', '.join(STORED)}"
    copies = []
    with electing(connection, [key for _, key, _, _ in found]):
        for entry_id, _, fixed, import_id in found:
            if import_id or not fixed:
                copy = connection.execute(
                    f"INSERT INTO entries (is_current, {listed}) SELECT 0, {listed} FROM entries WHERE id = ?",
                    (entry_id,),
                )
                copies.append((entry_id, copy.lastrowid or 0))
            names = {*(() if anew else fixed.split()), *changes} - {DELETED, NOTHING_FIXED}
            names |= {DELETED} if deleted else set()
            values = {**changes, "import_id": None, "fixed": " ".join(sorted(names)) or NOTHING_FIXED}
            connection.execute(
                f"UPDATE entries SET {' = ?, '.join(values)} = ? WHERE id = ?", (*values.values(), entry_id)
            )
    repeats.move(connection, copies)


def brought_by(connection: sqlite3.Connection, import_ids: Sequence[int]) -> pd.DataFrame:
    """Return the key, kind, cents and `fixed` of each record that these imports brought, archived or not."""
    names = ["key", "kind", "cents", "fixed"]
    if not import_ids:
        return pd.DataFrame(columns=names)
    repeated, owners = repeats.repeated_by(connection, import_ids), set(import_ids)
    rows = connection.execute(
        f"""SELECT {", ".join(names)} FROM entries
        WHERE import_id IN (SELECT value FROM json_each(?)) OR id IN (SELECT value FROM json_each(?))""",
        (json.dumps(import_ids), json.dumps(list(repeated))),
    ).fetchall()
    rows += [
        (record.key, record.kind, record.cents, record.fixed)
        for record in archive.archived(connection)
        if record.import_id in owners or record.id in repeated
    ]
    return pd.DataFrame(rows, columns=names)


class Remaining(NamedTuple):
    """The entries of an undone import that still count, because other imports have them too."""

    entries: int
    import_ids: list[int]


def remove_import(connection: sqlite3.Connection, import_id: int, check: Callable[..., None]) -> Remaining:
    """Undo an import. Where another import also has a job, its most advanced record becomes the current one.

    First, `check` is given every project whose figures may change.
    """
    brought = brought_by(connection, [import_id])
    with archive.unpacked(connection):
        hold(connection, brought["key"])
        check(*_affected_projects(connection, import_id))
        shared = connection.execute(
            """SELECT key FROM entries WHERE import_id = ? AND EXISTS (
                SELECT 1 FROM entries AS rival WHERE rival.key = entries.key AND rival.id != entries.id)""",
            (import_id,),
        )
        with electing(connection, [key for (key,) in shared]):
            repeats.hand_over(connection, import_id)
            count_where(connection, -1, "import_id = ?", import_id)
            connection.execute("DELETE FROM entries WHERE import_id = ?", (import_id,))
    for table in ("ceilings", "lump_sums"):
        connection.execute(f"DELETE FROM {table} WHERE import_id = ?", (import_id,))
    connection.execute("DELETE FROM imports WHERE id = ?", (import_id,))
    hold(connection, brought["key"][brought["kind"] != GONE])
    counts = connection.execute(
        """SELECT import_id, count(*) FROM entries WHERE key IN held AND fixed = '' AND import_id IS NOT NULL
        AND key IN (SELECT key FROM entries WHERE key IN held AND is_current) GROUP BY import_id ORDER BY 1"""
    ).fetchall()
    return Remaining(sum(count for _, count in counts), [other for other, _ in counts])


def _affected_projects(connection: sqlite3.Connection, import_id: int) -> list[str]:
    """Return the projects of the `held` keys, of their requests, and of the import's allocations."""
    query = """SELECT project FROM entries WHERE key IN held
        UNION SELECT project FROM requests WHERE id IN (SELECT request FROM entries WHERE key IN held)
        UNION SELECT project FROM ceilings WHERE import_id = :id
        UNION SELECT project FROM lump_sums WHERE import_id = :id"""
    return [project for (project,) in connection.execute(query, {"id": import_id})]
