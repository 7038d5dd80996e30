"""Reads and writes allocations: monthly ceilings, and lump sums between two days."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from costcore.base.errors import InputError
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import MANUAL, Ceiling, LumpSum, scope_name
from flopsheet.ledger.money import FundUnit

LUMP_SUM_COLUMNS = "name, project, unit, amount, first, last"


class CeilingHistory(NamedTuple):
    """The stored changes of one project's ceiling in one unit, earliest first."""

    project: str
    unit: FundUnit
    rows: tuple[tuple[str, int | None, int], ...] = ()  # from_month, cents, import_id

    @property
    def summary(self) -> str:
        """Each amount with its first month, such as "a ceiling of $500 a month from March 2026"."""
        parts = {}
        for month, cents, _ in self.rows:
            parts[month] = "no ceiling"
            if cents is not None:
                parts[month] = f"a ceiling of {self.unit.show(cents / 100)} a month"
            if month:
                parts[month] += f" from {Month.parse(month).name}"
        return ", then ".join(parts.values()) or "no ceiling"

    @property
    def sentence(self) -> str:
        """The summary, with the project's name."""
        return f"{scope_name(self.project)} has {self.summary}."

    def check_matches(self, expected: "CeilingHistory") -> None:
        """Raise an InputError if the ceiling is no longer what the user saw."""
        if self.rows != expected.rows:
            raise InputError(f"Someone has just changed this ceiling. {self.sentence} Nothing was saved.")


def ceilings(connection: sqlite3.Connection) -> list[Ceiling]:
    """Return every change of a ceiling, earliest first. A typed change overrides an imported one."""
    sql = (
        "SELECT project, from_month, cents, unit FROM ceilings ORDER BY from_month, import_id = 0, import_id"
    )
    latest = {
        (project, month, unit): Ceiling(project, month, cents, FundUnit(unit))
        for project, month, cents, unit in connection.execute(sql)
    }
    return list(latest.values())


def put_ceilings(connection: sqlite3.Connection, changes: Iterable[Ceiling], import_id: int = MANUAL) -> None:
    """Store changes of ceilings."""
    connection.executemany(
        "INSERT OR REPLACE INTO ceilings (project, from_month, cents, unit, import_id) VALUES (?, ?, ?, ?, ?)",
        [(*change, import_id) for change in changes],
    )


def replace_history(connection: sqlite3.Connection, history: CeilingHistory) -> None:
    """Replace all the stored changes of one ceiling."""
    project, unit, rows = history
    connection.execute("DELETE FROM ceilings WHERE project = ? AND unit = ?", (project, unit))
    for month, cents, import_id in rows:
        put_ceilings(connection, [Ceiling(project, month, cents, unit)], import_id)


def lump_sums(connection: sqlite3.Connection) -> dict[int, LumpSum]:
    """Return the lump sums by id, earliest to expire first. Identical rows come from imports, and count once."""
    sql = f"SELECT min(id), {LUMP_SUM_COLUMNS} FROM lump_sums GROUP BY {LUMP_SUM_COLUMNS} ORDER BY last, 1"
    return {
        lump_id: LumpSum.build(**dict(zip(LumpSum.model_fields, values, strict=True)))
        for lump_id, *values in connection.execute(sql)
    }


def put_lump_sum(connection: sqlite3.Connection, lump: LumpSum, import_id: int = MANUAL) -> int:
    """Store a lump sum and return its row's id. Each import stores its own copy, so that any can be undone."""
    sql = f"INSERT INTO lump_sums ({LUMP_SUM_COLUMNS}, import_id) VALUES (?, ?, ?, ?, ?, ?, ?)"
    return connection.execute(sql, (*lump.model_dump(mode="json").values(), import_id)).lastrowid or 0
