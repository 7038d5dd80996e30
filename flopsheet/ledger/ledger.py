"""The ledger: ceilings, planned and actual spend, and imports."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict, dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice
from flopsheet.ledger import allocations, holds, money, reconciliation, records, rows
from flopsheet.ledger.allocations import CeilingRows
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.database import Database, existing_ledger_path, ledger_path
from flopsheet.ledger.entries import (
    COLUMNS_OF,
    PROJECT,
    STORED,
    Batch,
    Ceiling,
    Conflict,
    Entry,
    LumpSum,
    StoredEntry,
    seconds_of,
)
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.reconciliation import ImportResult
from flopsheet.ledger.totals import FACETS
from flopsheet.team.actors import LAB, Actor, owner

# Answers that say nothing of a source's next file.
_OF_ONE_FILE = ("date", "overlap", "source", "sheet", "total_rows", "stray_quotes")
_CHANGE, _ALLOCATE = "change its entries", "set its allocations"
UNTAGGED_SINCE = "is_current AND kind = 'actual' AND request = '' AND project = ? AND start >= ?"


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
    source: str = ""


@dataclass(frozen=True, kw_only=True)
class UndoneImport(Import):
    still_counted: int  # its entries that other imports have too
    held_by: list[int]  # those imports

    @property
    def sentence(self) -> str:
        undone = f"Undid import {self.id}, of {self.file}."
        if not self.still_counted:
            return undone
        others = display.listing([str(import_id) for import_id in self.held_by], 5)
        holders = f"import {others} still holds" if len(self.held_by) == 1 else f"imports {others} still hold"
        return f"{undone} The ledger keeps {self.still_counted:,} of its records, which {holders}."


class Ledger:
    def __init__(self, path: Path | None = None, clock: Callable[[], datetime] = datetime.now) -> None:
        """With no path, the ledger lives in memory and is private to this object."""
        self.database, self.clock, self.actor = Database(path), clock, owner()

    def used_by(self, actor: Actor) -> "Ledger":
        """The same ledger, with that person's rights. Every read and write checks them."""
        theirs = self if actor == self.actor else copy(self)
        theirs.actor = actor
        return theirs

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        self.actor.must_be_a_member()
        with self.database.reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        self.actor.must_be_a_member()
        with self.database.writing() as connection:
            yield connection
            holds.settle(connection)

    def _may_change(self, connection: sqlite3.Connection, entry: Entry) -> None:
        """An entry also moves the figures of its request."""
        self.actor.must_lead(_CHANGE, entry.project, *holds.projects_of(connection, [entry.request.lower()]))

    def _changeable(self, connection: sqlite3.Connection, entry_id: int) -> StoredEntry:
        stored = rows.current(connection, entry_id)
        self._may_change(connection, stored.entry)
        return stored

    def today(self) -> date:
        return self.clock().date()

    @classmethod
    def at(cls, path: str | None) -> "Ledger":
        """The given file, or the one in the user's data folder."""
        return cls(ledger_path(path))

    @classmethod
    def existing(cls, path: str | None) -> "Ledger":
        """For whatever would take a mistyped path for an empty ledger, and so give a wrong answer."""
        return cls(existing_ledger_path(path))

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()

    # Reading

    def projects(self) -> list[str]:
        with self.reading() as connection:
            return rows.projects(connection)

    def is_empty(self) -> bool:
        return not (self.projects() or self.all_ceilings() or self.lump_sums())

    def has_requests(self) -> bool:
        return bool(self._rows("SELECT 1 FROM requests LIMIT 1"))

    def spelling(self, project: str) -> str:
        with self.reading() as connection:
            return rows.known_spelling(connection)(project)

    def known_project(self, project: str) -> str:
        """In the ledger's spelling. One that it has never heard of is refused."""
        known = {name.casefold(): name for name in self.projects()}
        if project.casefold() not in known:
            listed = display.listing(list(known.values()), 20) or "no projects"
            raise InputError(f"The ledger has no project {quoted(project)}. It has {listed}.", "project")
        return known[project.casefold()]

    def months(self) -> list[Month]:
        query = """SELECT DISTINCT month FROM totals WHERE facet = 'outcome'
            UNION SELECT strftime('%Y-%m', start, 'unixepoch') FROM entries
            WHERE kind = 'planned' AND is_current ORDER BY 1"""
        return [Month.parse(month) for (month,) in self._rows(query)]

    def totals(self, facet: str, month: Month | None = None) -> list[Total]:
        """`facet` is day, user or outcome."""
        found = self._rows(
            """SELECT project, label, gpu, total(gpu_ms), sum(cents), sum(pico) FROM totals
            WHERE facet = ? AND month BETWEEN ? AND ? GROUP BY project, label, gpu""",
            Choice("A facet", "", tuple(FACETS)).read(facet),
            *([str(month)] * 2 if month else ["0", "9"]),
        )
        return [
            Total(project, label, gpu, gpu_ms / money.MS_PER_HOUR, money.joined(cents, pico))
            for project, label, gpu, gpu_ms, cents, pico in found
        ]

    def ceilings(self, month: Month) -> dict[str, float]:
        """The projects' own, in dollars."""
        own = (each for each in self.all_ceilings() if each.project != LAB and each.unit is FundUnit.USD)
        latest = {each.project: each.cents for each in own if each.from_month <= str(month)}
        return {project: cents / 100 for project, cents in latest.items() if cents is not None}

    def all_ceilings(self) -> list[Ceiling]:
        """Every change of a ceiling, earliest first."""
        with self.reading() as connection:
            return allocations.ceilings(connection)

    def ceiling_rows(self, project: str, unit: FundUnit) -> CeilingRows:
        with self.reading() as connection:
            return allocations.ceiling_rows(connection, rows.known_spelling(connection)(project), unit)

    def lump_sums(self) -> dict[int, LumpSum]:
        with self.reading() as connection:
            return allocations.lump_sums(connection)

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
        with self.reading() as connection:
            return rows.current(connection, entry_id)

    def deleted(self, limit: int = 200) -> list[StoredEntry]:
        """What was deleted by hand, and can be put back."""
        with self.reading() as connection:
            return rows.select(connection, f"{records.IS_DELETED} ORDER BY start DESC LIMIT ?", limit)

    def _entries(self, where: str, *values: Any) -> list[StoredEntry]:
        with self.reading() as connection:
            return rows.select(connection, f"is_current AND {where}", *values)

    def candidates(self, plan: StoredEntry, limit: int = 200) -> dict[str, float]:
        """What each job name in the plan's project has cost since the plan's day."""
        costs = self.untagged_jobs(plan.entry.project, plan.entry.day)
        return dict(
            sorted(costs.items(), key=lambda each: each[0] != plan.entry.name)[: limit if limit > 0 else None]
        )

    def untagged_jobs(self, project: str, since: date) -> dict[str, float]:
        """What each job name has cost, dearest first, without what a request already counts."""
        query = f"SELECT name, sum(cents), sum(pico) FROM entries WHERE {UNTAGGED_SINCE} GROUP BY name ORDER BY 2 DESC"
        return {
            name: float(money.joined(*cost)) for name, *cost in self._rows(query, project, seconds_of(since))
        }

    def imports(self) -> list[Import]:
        query = "SELECT id, file, format, imported_at, added, updated, source FROM imports ORDER BY id DESC"
        return [Import(*row) for row in self._rows(query)]

    def replies_for(self, look: str = "", source: str = "") -> dict[str, str]:
        """What was answered last for a source, or for a file that looks alike."""
        query = "SELECT replies FROM imports WHERE look = ? AND look != '' OR source = ? COLLATE NOCASE ORDER BY id"
        replies = (json.loads(each) for (each,) in self._rows(query, look, source))
        return {key: reply for each in replies for key, reply in each.items() if key not in _OF_ONE_FILE}

    def all_records(self) -> Iterator[dict[str, Any]]:
        with self.reading() as connection:
            for row in connection.execute(
                f"SELECT {', '.join(STORED)} FROM entries WHERE is_current ORDER BY start, id"
            ):
                yield dict(zip(STORED, row, strict=True))

    # Writing

    def set_ceiling(self, project: str, usd: float | None, from_month: Month | None = None) -> None:
        """For every month, or from one month until the next change. None lifts the ceiling."""
        self.allocate_monthly(PROJECT.read(project), FundUnit.USD, usd, from_month)

    def allocate_monthly(
        self,
        project: str,
        unit: FundUnit,
        amount: float | None,
        from_month: Month | None,
        seen: CeilingRows | None = None,
    ) -> CeilingRows:
        """Set a ceiling in either unit, for a project or the LAB, and return its new rows.

        `seen` is the ceiling that the user was shown. If it has changed since, nothing is saved.
        """
        with self.writing() as connection:
            project = rows.known_spelling(connection)(project)
            self.actor.must_lead(_ALLOCATE, project)
            if seen:
                allocations.check_unchanged(connection, seen._replace(project=project))
            if from_month is None:
                allocations.put_ceiling_rows(connection, CeilingRows(project, unit, ()))
            if amount is not None or from_month:
                cents = None if amount is None else round(amount * 100)
                allocations.put_ceilings(connection, [Ceiling(project, str(from_month or ""), cents, unit)])
            return allocations.ceiling_rows(connection, project, unit)

    def undo_ceiling(self, before: CeilingRows, after: CeilingRows) -> None:
        """Put a ceiling back as it was `before` a change, unless it has changed again."""
        with self.writing() as connection:
            self.actor.must_lead(_ALLOCATE, after.project)
            allocations.check_unchanged(connection, after)
            allocations.put_ceiling_rows(connection, after._replace(rows=before.rows))

    def ceiling_starts(self, project: str, unit: FundUnit = FundUnit.USD) -> Month | None:
        """Unless the user says: a project's first ceiling holds for every month, and a change from this one."""
        had = {(each.project.casefold(), each.unit) for each in self.all_ceilings()}
        return Month.of(self.today()) if (project.strip().casefold(), unit) in had else None

    def add_lump_sum(self, lump: LumpSum) -> int:
        """Add it to any others, and return its id. One that is identical to another gets a number in its name."""
        self.actor.must_lead(_ALLOCATE, lump.project)
        with self.writing() as connection:
            spelled = lump.edit(project=self.spelling(lump.project))
            return allocations.put_lump_sum(connection, allocations.numbered(connection, spelled))

    def remove_lump_sum(self, lump_id: int) -> LumpSum:
        with self.writing() as connection:
            lump = allocations.take_lump_sum(connection, lump_id)
            self.actor.must_lead(_ALLOCATE, lump.project)
            return lump

    def add(self, entry: Entry) -> int:
        with self.writing() as connection:
            self._may_change(connection, entry)
            return rows.insert(connection, entry)

    def plan(self, entry: Entry) -> int:
        """Adds planned spend, in place of an open plan of that name in that project and month.

        That is as released, for scripts. Flopsheet itself never knows a thing by its name: see `add`.
        """
        with self.writing() as connection:
            for earlier in rows.select(
                connection,
                "is_current AND kind = 'planned' AND actual_usd IS NULL AND start BETWEEN ? AND ? "
                "AND project = ? AND name = ?",
                *(*Month.of(entry.day).seconds, rows.known_spelling(connection)(entry.project), entry.name),
            ):
                self.delete(earlier.id)
            return self.add(entry.edit(kind="planned", outcome="not stated"))

    def update(self, entry_id: int, entry: Entry, opened: Entry | None = None) -> None:
        """Writes what differs from the entry as it was `opened`, so others' changes stay, and so do exact times.

        Raises Conflict where someone has changed the same field since.
        """
        with self.writing() as connection:
            stored = self._changeable(connection, entry_id)
            self._may_change(connection, entry)
            now, opened = dict(stored.entry), opened or stored.entry
            mine = {name: value for name, value in entry if value not in (getattr(opened, name), now[name])}
            if clashes := [name for name in mine if now[name] != getattr(opened, name)]:
                raise Conflict(stored.entry, clashes)
            after = rows.row_of(connection, entry)
            if mine:
                columns = [column for name in mine for column in COLUMNS_OF.get(name, [name])]
                records.correct(connection, [stored.id], {name: after[name] for name in columns})

    def revert(self, entry_id: int, opened: Entry | None = None) -> None:
        """Withdraw every edit, so that the entry follows its files again.

        Raises Conflict where someone has changed it since it was `opened`.
        """
        with self.writing() as connection:
            stored = self._changeable(connection, entry_id)
            if clashes := [name for name, value in opened or () if value != getattr(stored.entry, name)]:
                raise Conflict(stored.entry, clashes)
            records.correct(connection, [stored.id], {}, anew=True)
            self._changeable(connection, entry_id)  # It may have gone back to another project.

    def delete(self, entry_id: int) -> None:
        """It stays deleted whatever is imported, until it is put back."""
        with self.writing() as connection:
            records.correct(connection, [self._changeable(connection, entry_id).id], {}, deleted=True)

    def undelete(self, entry_id: int) -> None:
        with self.writing() as connection:
            found = rows.is_id(entry_id) and rows.select(
                connection, f"{records.IS_DELETED} AND id = ?", entry_id
            )
            if not found:
                raise InputError(f"The ledger has no deleted entry {entry_id}.")
            self._may_change(connection, found[0].entry)
            records.correct(connection, [entry_id], {})

    def match(self, plan_id: int, actual_usd: float | None) -> None:
        """Records what a plan really cost, after which it no longer counts as planned. None reopens it."""
        with self.writing() as connection:
            plan = self._changeable(connection, plan_id)
            if plan.entry.kind != "planned":
                raise InputError(f"Entry {plan_id} is actual spend, not a plan.")
            records.correct(connection, [plan.id], {"actual_usd": actual_usd})

    def match_jobs(self, plan_id: int, names: Collection[str]) -> None:
        """Matches a plan to the cost of the jobs that carried it out."""
        costs = self.candidates(self.entry(plan_id), limit=-1)
        if missing := [name for name in names if name not in costs]:
            listed = display.listing(missing, last="or")
            raise InputError(f"The plan's project has no job named {listed} since the plan's day.")
        self.match(plan_id, sum(costs[name] for name in set(names)))

    def preview(self, batch: Batch) -> ImportResult:
        with self.reading() as connection:
            return reconciliation.preview(connection, rows.as_known(connection, batch))

    def import_batch(
        self, batch: Batch, progress: Callable[[float], None] | None = None, shown: ImportResult | None = None
    ) -> ImportResult:
        """With the preview that was `shown`, it saves only if it still adds, updates and replaces the same records."""
        with self.writing() as connection:
            check = partial(self.actor.must_lead, "import its spend")
            result = reconciliation.store(
                connection, rows.as_known(connection, batch), progress, self.clock(), check
            )
            if shown and not result.does_the_same_as(shown):
                raise InputError("What the import would do has changed, so nothing was saved. Look again.")
        self.database.shrink()
        return result

    def undo_import(self, import_id: int | None = None) -> UndoneImport:
        """Undo an import, by default the latest."""
        missing = "no import to undo" if import_id is None else f"no import {import_id}"
        with self.writing() as connection:
            undone = next((found for found in self.imports() if import_id in (None, found.id)), None)
            if undone is None:
                raise InputError(f"The ledger has {missing}.")
            check = partial(self.actor.must_lead, "undo its imports")
            remaining = records.remove_import(connection, undone.id, check)
        self.database.shrink()
        return UndoneImport(**asdict(undone), still_counted=remaining.entries, held_by=remaining.import_ids)


def _seconds(month: Month | None) -> tuple[int, int]:
    return month.seconds if month else (0, 2**62)
