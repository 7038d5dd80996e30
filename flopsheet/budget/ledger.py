"""The ledger: ceilings, planned and actual spend, and imports."""

import secrets
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.inputs import Choice
from flopsheet.budget import money, records
from flopsheet.budget.calendar import Month
from flopsheet.budget.database import Database, default_path
from flopsheet.budget.entries import COLUMNS, PROJECT, Batch, Entry, StoredEntry, day_of
from flopsheet.budget.records import ImportResult
from flopsheet.budget.totals import FACETS


class Total(NamedTuple):
    """One project's spend on one day, by one user, or with one outcome and GPU type."""

    project: str
    label: str
    gpu: str
    gpu_hours: float
    cost_usd: Decimal


@dataclass(frozen=True)
class Import:
    id: int
    file: str
    format: str
    imported_at: str
    added: int
    updated: int


class Ledger:
    def __init__(self, path: Path | None = None) -> None:
        """With no path, the ledger lives in memory and is private to this object."""
        self.database = Database(path)

    @classmethod
    def at(cls, path: str | None) -> "Ledger":
        """The given file, or the one in the user's data folder."""
        return cls(Path(path).expanduser() if path else default_path())

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self.database.reading() as connection:
            return connection.execute(query, values).fetchall()

    # Reading

    def projects(self) -> list[str]:
        with self.database.reading() as connection:
            return _projects(connection)

    def months(self) -> list[Month]:
        query = """SELECT DISTINCT month FROM totals WHERE facet = 'outcome'
            UNION SELECT strftime('%Y-%m', start, 'unixepoch') FROM entries WHERE kind = 'planned' ORDER BY 1"""
        return [Month.parse(month) for (month,) in self._rows(query)]

    def totals(self, facet: str, month: Month | None = None) -> list[Total]:
        """`facet` is day, user or outcome."""
        rows = self._rows(
            """SELECT project, label, gpu, total(gpu_ms), sum(cents), sum(pico) FROM totals
            WHERE facet = ? AND month BETWEEN ? AND ? GROUP BY project, label, gpu""",
            Choice("A facet", "", tuple(FACETS)).read(facet),
            *([str(month)] * 2 if month else ["0", "9"]),
        )
        return [
            Total(project, label, gpu, gpu_ms / money.MS_PER_HOUR, money.joined(cents, pico))
            for project, label, gpu, gpu_ms, cents, pico in rows
        ]

    def ceilings(self, month: Month) -> dict[str, float]:
        rows = self._rows(
            "SELECT project, cents FROM ceilings WHERE from_month <= ? ORDER BY from_month", str(month)
        )
        return {project: cents / 100 for project, cents in dict(rows).items() if cents is not None}

    def plans(self, month: Month | None = None) -> list[StoredEntry]:
        return self._entries(
            "kind = 'planned' AND start BETWEEN ? AND ? ORDER BY start, id", *_seconds(month)
        )

    def entries(
        self, month: Month | None, project: str | None = None, search: str = "", limit: int = 200
    ) -> list[StoredEntry]:
        """The latest entries that start in the month; `search` looks in names and users."""
        return self._entries(
            """start BETWEEN ? AND ? AND (? IS NULL OR project = ?)
            AND (? = '' OR instr(lower(name || ' ' || user), lower(?))) ORDER BY start DESC, id DESC LIMIT ?""",
            *(*_seconds(month), project, project, search, search, limit),
        )

    def entry(self, entry_id: int) -> StoredEntry:
        found = self._entries("id = ?", entry_id) if 0 < entry_id < 2**63 else []
        if not found:
            raise InputError(f"The ledger has no entry {entry_id}.")
        return found[0]

    def _entries(self, where: str, *values: Any) -> list[StoredEntry]:
        texts = ("project", "name", "user", "gpu", "outcome", "kind")
        query = (
            f"SELECT id, actual_usd, start, gpu_ms, cents, pico, {', '.join(texts)} FROM entries "
            f"WHERE is_current AND {where}"
        )
        return [
            StoredEntry(
                id_,
                # What an import stored is shown as it is, even where a typed entry would be refused.
                Entry.model_construct(
                    day=day_of(start),
                    gpu_hours=gpu_ms / money.MS_PER_HOUR,
                    cost_usd=float(money.joined(cents, pico)),
                    **dict(zip(texts, rest, strict=True)),
                ),
                actual_usd,
            )
            for id_, actual_usd, start, gpu_ms, cents, pico, *rest in self._rows(query, *values)
        ]

    def candidates(self, plan: StoredEntry, limit: int = 200) -> dict[str, float]:
        """What each job name in the plan's project has cost since the start of the plan's month."""
        rows = self._rows(
            """SELECT name, sum(cents), sum(pico) FROM entries WHERE is_current AND kind = 'actual' AND project = ?
            AND start >= ? GROUP BY name ORDER BY name = ? DESC, sum(cents) DESC LIMIT ?""",
            *(plan.entry.project, Month.of(plan.entry.day).seconds[0], plan.entry.name, limit),
        )
        return {name: float(money.joined(cents, pico)) for name, cents, pico in rows}

    def imports(self) -> list[Import]:
        return [Import(*row) for row in self._rows("SELECT * FROM imports ORDER BY id DESC")]

    def all_records(self) -> Iterator[dict[str, Any]]:
        with self.database.reading() as connection:
            for row in connection.execute(
                f"SELECT {', '.join(COLUMNS)} FROM entries WHERE is_current ORDER BY start, id"
            ):
                yield dict(zip(COLUMNS, row, strict=True))

    # Writing

    def set_ceiling(self, project: str, usd: float | None, from_month: Month | None = None) -> None:
        """For every month, or from one month on. None lifts the ceiling."""
        start = str(from_month) if from_month else ""
        with self.database.writing() as connection:
            project = _known_spelling(connection)(PROJECT.read(project))
            connection.execute("DELETE FROM ceilings WHERE project = ? AND from_month >= ?", (project, start))
            if usd is not None or start:
                connection.execute(
                    "INSERT INTO ceilings VALUES (?, ?, ?)", (project, start, usd and round(usd * 100))
                )

    def add(self, entry: Entry) -> int:
        with self.database.writing() as connection:
            return _insert(connection, entry)

    def plan(self, entry: Entry) -> int:
        """Adds planned spend, in place of an open plan of that name in that project and month."""
        with self.database.writing() as connection:
            connection.execute(
                "DELETE FROM entries WHERE kind = 'planned' AND actual_usd IS NULL AND start BETWEEN ? "
                "AND ? AND project = ? AND name = ?",
                (*Month.of(entry.day).seconds, _known_spelling(connection)(entry.project), entry.name),
            )
            return _insert(connection, entry.edit(kind="planned", outcome="not stated"))

    def update(self, entry_id: int, entry: Entry) -> None:
        """Writes only what differs, so an imported job keeps its exact times and amounts."""
        before, after = self.entry(entry_id).entry.stored(), entry.stored()
        changed = {name for name in after if after[name] != before[name]}
        changed |= {"cents", "pico"} if changed & {"cents", "pico"} else set()
        with self.database.writing() as connection:
            after["project"] = _known_spelling(connection)(entry.project)
            records.count_where(connection, -1, "id = ?", entry_id)
            for name in changed:
                connection.execute(f"UPDATE entries SET {name} = ? WHERE id = ?", (after[name], entry_id))
            records.count_where(connection, 1, "id = ?", entry_id)

    def delete(self, entry_id: int) -> None:
        self.entry(entry_id)
        with self.database.writing() as connection:
            records.count_where(connection, -1, "id = ?", entry_id)
            connection.execute(
                "DELETE FROM entries WHERE key = (SELECT key FROM entries WHERE id = ?)", (entry_id,)
            )

    def plan_all(self, project: str, items: Sequence[tuple[str, float, float]], day: date) -> float:
        """Plans each name, GPU-hours and cost, and returns the dollars planned. A repeated name is numbered."""
        names = [name for name, _, _ in items]
        entries = [
            Entry.build(
                project=project,
                day=day,
                name=f"{name} ({place + 1})" if name in names[:place] else name,
                gpu_hours=hours,
                cost_usd=round(cost, 2),
            )
            for place, (name, hours, cost) in enumerate(items)
        ]
        for entry in entries:
            self.plan(entry)
        return sum(entry.cost_usd for entry in entries)

    def match(self, plan_id: int, actual_usd: float | None) -> None:
        """Records what a plan really cost, after which it no longer counts as planned. None reopens it."""
        if self.entry(plan_id).entry.kind != "planned":
            raise InputError(f"Entry {plan_id} is actual spend, not a plan.")
        with self.database.writing() as connection:
            connection.execute("UPDATE entries SET actual_usd = ? WHERE id = ?", (actual_usd, plan_id))

    def match_jobs(self, plan_id: int, names: Collection[str]) -> None:
        """Matches a plan to the cost of the jobs that carried it out."""
        costs = self.candidates(self.entry(plan_id), limit=-1)
        if missing := [name for name in names if name not in costs]:
            listed = display.listing(missing, last="or")
            raise InputError(f"The plan's project has no job named {listed} since the plan's month began.")
        self.match(plan_id, sum(costs[name] for name in set(names)))

    def preview(self, batch: Batch) -> ImportResult:
        with self.database.reading() as connection:
            return records.outcome_of(*records.compare(connection, batch.frame))

    def import_batch(self, batch: Batch, progress: Callable[[float], None] | None = None) -> ImportResult:
        with self.database.writing() as connection:
            projects, spelling = batch.frame["project"], _known_spelling(connection)
            known = projects.map({name: spelling(name) for name in projects.unique()})
            return records.store(
                connection, replace(batch, frame=batch.frame.assign(project=known)), progress
            )

    def undo_import(self, import_id: int | None = None) -> Import:
        """By default the latest."""
        undone = next((each for each in self.imports() if import_id in (None, each.id)), None)
        if undone is None:
            raise InputError(
                "The ledger has no import to undo."
                if import_id is None
                else f"The ledger has no import {import_id}."
            )
        with self.database.writing() as connection:
            records.remove_import(connection, undone.id)
        return undone


def _seconds(month: Month | None) -> tuple[int, int]:
    return month.seconds if month else (0, 2**62)


def _projects(connection: sqlite3.Connection) -> list[str]:
    query = """SELECT project FROM totals WHERE facet = 'outcome' UNION SELECT project FROM ceilings
        UNION SELECT project FROM entries WHERE kind = 'planned'"""
    return sorted((name for (name,) in connection.execute(query)), key=str.casefold)


def _known_spelling(connection: sqlite3.Connection) -> Callable[[str], str]:
    """`LLM` and `llm` are one project, under the spelling that came first."""
    known = {name.casefold(): name for name in _projects(connection)}
    return lambda name: known.get(name.casefold(), name)


def _insert(connection: sqlite3.Connection, entry: Entry) -> int:
    row = {**entry.stored(), "key": secrets.randbits(63), "progress": 0, "is_current": 1}
    row["project"] = _known_spelling(connection)(entry.project)
    cursor = connection.execute(f"INSERT INTO entries ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
    records.count_where(connection, 1, "id = ?", cursor.lastrowid)
    return cursor.lastrowid or 0
