"""Storing allocations: monthly ceilings, and lump sums between two days."""

import sqlite3
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from costcore.base.errors import InputError
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import BY_HAND, Ceiling, LumpSum, scope_name
from flopsheet.ledger.money import FundUnit

_LUMP_SUM = "name, project, unit, amount, first, last"
_LONGEST_STEM = 190  # of a name, to leave room for a number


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


class CeilingRows(NamedTuple):
    """The stored rows of one project's ceiling in one unit. Comparing two shows whether it has changed."""

    project: str
    unit: FundUnit
    rows: tuple[tuple[str, int | None, int], ...]  # from_month, cents, import_id

    @property
    def summary(self) -> str:
        """Return each amount with its first month, such as `$500 a month from March 2026`."""
        amounts = {month: cents for month, cents, _ in self.rows}
        parts = [
            ("no ceiling" if cents is None else f"{self.unit.show(cents / 100)} a month")
            + (f" from {Month.parse(month).name}" if month else "")
            for month, cents in amounts.items()
        ]
        return ", then ".join(parts) or "no ceiling"


def ceiling_rows(connection: sqlite3.Connection, project: str, unit: FundUnit) -> CeilingRows:
    query = """SELECT from_month, cents, import_id FROM ceilings WHERE project = ? AND unit = ?
        ORDER BY from_month, import_id = 0, import_id"""
    return CeilingRows(project, unit, tuple(connection.execute(query, (project, unit))))


def check_unchanged(connection: sqlite3.Connection, seen: CeilingRows) -> None:
    """Refuse to go on if someone has changed the ceiling since it was `seen`."""
    now = ceiling_rows(connection, seen.project, seen.unit)
    if now != seen:
        raise InputError(
            f"Someone has just changed this ceiling: {scope_name(now.project)} now has {now.summary}. "
            "Nothing was saved."
        )


def put_ceiling_rows(connection: sqlite3.Connection, stored: CeilingRows) -> None:
    """Replace a ceiling's stored rows."""
    scope = (stored.project, stored.unit)
    connection.execute("DELETE FROM ceilings WHERE project = ? AND unit = ?", scope)
    connection.executemany(
        "INSERT INTO ceilings (project, unit, from_month, cents, import_id) VALUES (?, ?, ?, ?, ?)",
        [(*scope, *row) for row in stored.rows],
    )


def lump_sums(connection: sqlite3.Connection) -> dict[int, LumpSum]:
    """Return the lump sums by id, earliest to expire first. Identical rows come from imports, and count once."""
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


def numbered(connection: sqlite3.Connection, lump: LumpSum) -> LumpSum:
    """Return the lump sum, as `Grant (2)` if the ledger has an identical `Grant`, so that both count."""
    stored = [dict(other) for other in lump_sums(connection).values()]
    candidate, number = lump, 1
    while dict(candidate) in stored:
        number += 1
        candidate = lump.edit(name=f"{lump.name[:_LONGEST_STEM]} ({number})")
    return candidate


def take_lump_sum(connection: sqlite3.Connection, lump_id: int) -> LumpSum:
    if (lump := lump_sums(connection).get(lump_id)) is None:
        raise InputError(f"The ledger has no lump sum {lump_id}.")
    query = f"DELETE FROM lump_sums WHERE ({_LUMP_SUM}) = (SELECT {_LUMP_SUM} FROM lump_sums WHERE id = ?)"
    connection.execute(query, (lump_id,))
    return lump
