"""Storing allocations: monthly ceilings, and lump sums between two days."""

import sqlite3
from collections.abc import Iterable
from datetime import date

from costcore.base.errors import InputError
from flopsheet.budget.entries import BY_HAND, Ceiling, LumpSum
from flopsheet.budget.money import FundUnit

_LUMP_SUM = "name, project, unit, amount, first, last"


def ceilings(connection: sqlite3.Connection) -> list[Ceiling]:
    """Every change of a ceiling, earliest first."""
    query = (
        "SELECT project, from_month, cents, unit FROM ceilings ORDER BY from_month, import_id = 0, import_id"
    )
    found = (
        Ceiling(project, month, cents, FundUnit(unit))
        for project, month, cents, unit in connection.execute(query)
    )
    return list({(each.project, each.from_month, each.unit): each for each in found}.values())


def put_ceilings(
    connection: sqlite3.Connection, changes: Iterable[Ceiling], import_id: int = BY_HAND
) -> None:
    connection.executemany(
        "INSERT OR REPLACE INTO ceilings (project, from_month, cents, unit, import_id) VALUES (?, ?, ?, ?, ?)",
        [(*each, import_id) for each in changes],
    )


def lump_sums(connection: sqlite3.Connection) -> dict[int, LumpSum]:
    """By id, in the order in which they expire. Those that are the same in every way are one, or it would double."""
    query = f"SELECT min(id), {_LUMP_SUM} FROM lump_sums GROUP BY {_LUMP_SUM} ORDER BY last, 1"
    return {
        id_: LumpSum.model_construct(
            name=name,
            project=project,
            unit=FundUnit(unit),
            amount=amount,
            first=date.fromisoformat(first),
            last=date.fromisoformat(last),
        )
        for id_, name, project, unit, amount, first, last in connection.execute(query)
    }


def put_lump_sum(connection: sqlite3.Connection, lump: LumpSum, import_id: int = BY_HAND) -> int:
    """Each import keeps its own copy, so that any can be undone."""
    connection.execute(
        f"""INSERT INTO lump_sums ({_LUMP_SUM}, import_id)
        VALUES (:name, :project, :unit, :amount, :first, :last, :import_id)""",
        {**lump.model_dump(mode="json"), "import_id": import_id},
    )
    return next(id_ for id_, each in lump_sums(connection).items() if dict(each) == dict(lump))


def take_lump_sum(connection: sqlite3.Connection, lump_id: int) -> LumpSum:
    if (lump := lump_sums(connection).get(lump_id)) is None:
        raise InputError(f"The ledger has no lump sum {lump_id}.")
    query = f"DELETE FROM lump_sums WHERE ({_LUMP_SUM}) = (SELECT {_LUMP_SUM} FROM lump_sums WHERE id = ?)"
    connection.execute(query, (lump_id,))
    return lump
