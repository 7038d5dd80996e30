"""The `Ledger` class, through which every read and write goes. It checks the actor's rights each time."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Iterator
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
from flopsheet.ledger import allocations, money, plans, reconciliation, records, requests, reservations, rows
from flopsheet.ledger.allocations import CeilingHistory
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.database import Database, existing_ledger_path, ledger_path
from flopsheet.ledger.entries import (
    STORED,
    STORED_AS,
    Batch,
    Ceiling,
    Conflict,
    Entry,
    LumpSum,
    StoredEntry,
)
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.reconciliation import ImportResult
from flopsheet.ledger.totals import FACETS
from flopsheet.team.actors import Actor, owner

# These answers describe one file, so they are not reused for the next file from the same source.
_PER_FILE_ANSWERS = ("date", "overlap", "source", "sheet", "total_rows", "stray_quotes")
_SET_ALLOCATIONS = "set its allocations"


class Total(NamedTuple):
    """One project's spend on one day, by one user, or with one outcome and GPU type."""

    project: str
    label: str
    gpu: str
    gpu_hours: float
    cost_usd: Decimal


@dataclass(frozen=True)
class Import:
    """A file that was imported, with the number of records that it added and updated."""

    id: int
    file: str
    format: str
    imported_at: str
    added: int
    updated: int
    source: str = ""


@dataclass(frozen=True, kw_only=True)
class UndoneImport(Import):
    """An import that was just undone."""

    still_counted: int  # its records that other imports also contain
    held_by: list[int]  # the ids of those imports

    @property
    def sentence(self) -> str:
        """A confirmation that says which records remain."""
        text = f"Undid import {self.id}, of {self.file}."
        if self.still_counted:
            others = display.listing([f"import {import_id}" for import_id in self.held_by], 5)
            text += f" The ledger keeps {self.still_counted:,} of its records, which are also in {others}."
        return text


class Ledger:
    """A ledger as one person sees it. With no path it lives in memory, private to this object."""

    def __init__(self, path: Path | None = None, clock: Callable[[], datetime] = datetime.now) -> None:
        self.database = Database(path)
        self.clock = clock
        self.actor = owner()

    @classmethod
    def at(cls, path: str | None) -> "Ledger":
        """Open the given file, or the default ledger. The first write creates it."""
        return cls(ledger_path(path))

    @classmethod
    def existing(cls, path: str | None) -> "Ledger":
        """Open the given file, or the default ledger, and reject a path that does not exist."""
        return cls(existing_ledger_path(path))

    def used_by(self, actor: Actor) -> "Ledger":
        """Return the same ledger with that person's rights."""
        if actor == self.actor:
            return self
        ledger = copy(self)
        ledger.actor = actor
        return ledger

    def today(self) -> date:
        """Return the date by the ledger's clock."""
        return self.clock().date()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Open a read transaction."""
        self.actor.require_member()
        with self.database.reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction, and recompute the totals of the requests that it changes."""
        self.actor.require_member()
        with self.database.writing() as connection:
            yield connection
            reservations.recompute_marked(connection)

    def query(self, sql: str, *values: Any) -> list[Any]:
        """Run one statement and return its rows. Inside `writing()`, it is part of that transaction."""
        with self.reading() as connection:
            return connection.execute(sql, values).fetchall()

    # Projects and totals

    def projects(self) -> list[str]:
        """Return the names of the projects that have spend, an allocation or a request."""
        with self.reading() as connection:
            return rows.projects(connection)

    def spelling(self, project: str) -> str:
        """Return a project's name as the ledger spells it. A new name is returned unchanged."""
        return next((name for name in self.projects() if name.casefold() == project.casefold()), project)

    def known_project(self, project: str) -> str:
        """Return a project's name as the ledger spells it, and reject an unknown name."""
        name, projects = self.spelling(project), self.projects()
        if name not in projects:
            listed = display.listing(projects, 20) or "no projects"
            raise InputError(f"The ledger has no project {quoted(project)}. It has {listed}.", "project")
        return name

    def is_empty(self) -> bool:
        """Return whether the ledger has no spend, allocation or request."""
        return not (self.projects() or self.all_ceilings() or self.lump_sums())

    def has_requests(self) -> bool:
        """Return whether any request has been sent."""
        return bool(self.query("SELECT 1 FROM requests LIMIT 1"))

    def months(self) -> list[Month]:
        """Return the months that have spend or a plan, earliest first."""
        sql = f"""SELECT DISTINCT month FROM totals WHERE facet = 'outcome'
            UNION SELECT strftime('%Y-%m', start, 'unixepoch') FROM {plans.AS_ENTRIES} WHERE is_current
            ORDER BY 1"""
        return [Month.parse(month) for (month,) in self.query(sql)]

    def latest_month(self) -> Month:
        """Return the latest month with entries that has begun, or else the current month."""
        current = Month.of(self.today())
        return max((month for month in self.months() if month <= current), default=current)

    def totals(self, facet: str, month: Month | None = None) -> list[Total]:
        """Return spend by project and by `facet`, which is "day", "user" or "outcome"."""
        sql = """SELECT project, label, gpu, total(gpu_ms), sum(cents), sum(pico) FROM totals
            WHERE facet = ?1 AND month BETWEEN coalesce(?2, '0') AND coalesce(?2, '9')
            GROUP BY project, label, gpu"""
        sums = self.query(sql, Choice("A facet", "", FACETS).read(facet), month and str(month))
        return [
            Total(project, label, gpu, gpu_ms / money.MS_PER_HOUR, money.joined(cents, pico))
            for project, label, gpu, gpu_ms, cents, pico in sums
        ]

    # Allocations

    def all_ceilings(self) -> list[Ceiling]:
        """Return every change of a ceiling, earliest first."""
        with self.reading() as connection:
            return allocations.ceilings(connection)

    def ceiling_history(self, project: str, unit: FundUnit = FundUnit.USD) -> CeilingHistory:
        """Return the stored changes of one project's ceiling in one unit."""
        project = self.spelling(project)
        sql = """SELECT from_month, cents, import_id FROM ceilings WHERE project = ? AND unit = ?
            ORDER BY from_month, import_id = 0, import_id"""
        return CeilingHistory(project, unit, tuple(self.query(sql, project, unit)))

    def ceiling_starts(self, project: str, unit: FundUnit = FundUnit.USD) -> Month | None:
        """Return the default first month of a change: this month, or None (all months) for a first ceiling."""
        if self.ceiling_history(project, unit).rows:
            return Month.of(self.today())
        return None

    def set_ceiling(
        self,
        project: str,
        amount: float | None,
        from_month: Month | None = None,
        unit: FundUnit = FundUnit.USD,
        expected: CeilingHistory | None = None,
    ) -> CeilingHistory:
        """Set a monthly ceiling for a project or the LAB, and return its new history.

        An `amount` of None removes the ceiling. With no `from_month`, the change replaces the whole history.
        `expected` is the history that the user saw: if it has changed since, nothing is saved.
        """
        with self.writing() as connection:
            current = self.ceiling_history(project, unit)
            self.actor.require_lead(_SET_ALLOCATIONS, current.project)
            if expected:
                current.check_matches(expected)
            if from_month is None:
                allocations.replace_history(connection, current._replace(rows=()))
            if amount is not None or from_month:
                cents = None if amount is None else round(amount * 100)
                change = Ceiling(current.project, str(from_month or ""), cents, unit)
                allocations.put_ceilings(connection, [change])
            return self.ceiling_history(project, unit)

    def undo_ceiling(self, before: CeilingHistory, after: CeilingHistory) -> None:
        """Restore a ceiling to what it was `before` a change, unless it has changed again."""
        with self.writing() as connection:
            self.actor.require_lead(_SET_ALLOCATIONS, after.project)
            self.ceiling_history(after.project, after.unit).check_matches(after)
            allocations.replace_history(connection, after._replace(rows=before.rows))

    def lump_sums(self) -> dict[int, LumpSum]:
        """Return the lump sums by id, in the order in which they expire."""
        with self.reading() as connection:
            return allocations.lump_sums(connection)

    def add_lump_sum(self, lump: LumpSum) -> int:
        """Add a lump sum and return its id. A duplicate is renamed, such as `Grant (2)`, so that both count."""
        self.actor.require_lead(_SET_ALLOCATIONS, lump.project)
        with self.writing() as connection:
            existing = list(map(dict, self.lump_sums().values()))
            unique = lump.edit(project=self.spelling(lump.project))
            number = 1
            while dict(unique) in existing:
                number += 1
                # A name has 200 characters at most.
                unique = unique.edit(name=f"{lump.name[:190]} ({number})")
            return allocations.put_lump_sum(connection, unique)

    def remove_lump_sum(self, lump_id: int) -> LumpSum:
        """Remove a lump sum, with every imported copy of it, and return it."""
        with self.writing():
            lump = self.lump_sums().get(lump_id)
            if lump is None:
                raise InputError(f"The ledger has no lump sum {lump_id}.")
            self.actor.require_lead(_SET_ALLOCATIONS, lump.project)
            columns = allocations.LUMP_SUM_COLUMNS
            self.query(
                f"DELETE FROM lump_sums WHERE ({columns}) = (SELECT {columns} FROM lump_sums WHERE id = ?)",
                lump_id,
            )
            return lump

    # Entries. A plan is stored as a request, but it is listed and edited by its id like an entry: see `plans.py`.

    def _select(
        self, entries_where: str, plans_where: str, *values: Any, limit: int = -1
    ) -> list[StoredEntry]:
        with self.reading() as connection:
            return rows.select(connection, entries_where, plans_where, values, limit)

    def entries(
        self, month: Month | None, project: str | None = None, search: str = "", limit: int = 200
    ) -> list[StoredEntry]:
        """Return the latest entries and plans that start in the month. `search` looks in names and users."""
        first, last = month.seconds if month else (0, 2**62)
        where = """is_current AND start BETWEEN ?1 AND ?2 AND coalesce(project = ?3, 1)
            AND (?4 = '' OR instr(lower(name || ' ' || user), lower(?4)))"""
        return self._select(where, where, first, last, project, search, limit=limit)

    def entry(self, entry_id: int) -> StoredEntry:
        """Return an entry or plan. An id still finds its job after a later import has updated the job."""
        with self.reading() as connection:
            key = rows.key_for(connection, entry_id)
        matches = self._select("is_current AND key = ?1", "is_current AND key = ?1", key)
        if not matches:
            raise InputError(f"The ledger has no entry {entry_id}.")
        return matches[0]

    def deleted(self, limit: int = 200) -> list[StoredEntry]:
        """Return the entries and plans that were deleted and can be restored."""
        return self._select(records.IS_DELETED, "NOT is_current", limit=limit)

    def open_plans(self) -> list[StoredEntry]:
        """Return the plans that no spend or launch has been counted for."""
        return self._select("0", "is_open")

    def _check_may_change(self, entry: Entry) -> None:
        """Require a lead of the entry's project, and of its request's, whose totals it also changes."""
        with self.reading() as connection:
            request_projects = reservations.request_projects(connection, [entry.request.lower()])
        self.actor.require_lead("change its entries", entry.project, *request_projects)

    def _changeable(self, entry_id: int) -> StoredEntry:
        stored = self.entry(entry_id)
        self._check_may_change(stored.entry)
        return stored

    def _columns(self, entry: Entry) -> dict[str, Any]:
        """Return an entry's columns, after checking the actor's rights and that its request exists."""
        self._check_may_change(entry)
        if entry.request and not self.query("SELECT 1 FROM requests WHERE id = ?", entry.request.lower()):
            raise InputError(f"The ledger has no request {quoted(entry.request)}.", "request")
        return entry.stored() | {"project": self.spelling(entry.project)}

    def request_writer(self, connection: sqlite3.Connection) -> requests.RequestWriter:
        """Return a writer for the request tables, given the connection of a write transaction."""
        return requests.RequestWriter(connection, self.actor, self.clock())

    def add(self, entry: Entry) -> int:
        """Add an entry or plan, and return its id."""
        with self.writing() as connection:
            record = self._columns(entry) | {"key": secrets.randbits(63), "progress": 0}
            if entry.kind == "planned":
                return plans.add(self.request_writer(connection), record)
            return rows.insert(connection, record)

    def update(self, entry_id: int, entry: Entry, opened: Entry | None = None) -> int:
        """Save the fields that differ from the entry as the user `opened` it, so that others' changes stay.

        Returns:
            The entry's id, which is a new one if spend became a plan, or a plan became spend.

        Raises:
            Conflict: Someone else has changed one of the same fields since.
        """
        with self.writing() as connection:
            stored = self._changeable(entry_id)
            columns = self._columns(entry)
            current, original = dict(stored.entry), dict(opened or stored.entry)
            edits = {name: value for name, value in entry if value not in (original[name], current[name])}
            conflicts = [name for name in edits if current[name] != original[name]]
            if conflicts:
                raise Conflict(stored.entry, conflicts)
            changes = {column: columns[column] for name in edits for column in STORED_AS.get(name, [name])}
            if "kind" in edits:
                # Spend and plans are in different tables.
                self.delete(entry_id)
                return self.add(stored.entry.model_copy(update=edits))
            if changes and stored.plan_request:
                plans.revise(self.request_writer(connection), stored.plan_request, changes)
            elif changes:
                records.correct(connection, [stored.id], changes)
        return entry_id

    def revert(self, entry_id: int, opened: Entry | None = None) -> None:
        """Undo every edit, so that the entry follows its imports again.

        Raises:
            Conflict: Someone has changed the entry since the user `opened` it.
        """
        with self.writing() as connection:
            stored = self._changeable(entry_id)
            conflicts = [name for name, value in opened or () if value != getattr(stored.entry, name)]
            if conflicts:
                raise Conflict(stored.entry, conflicts)
            if stored.plan_request:
                plans.revise(self.request_writer(connection), stored.plan_request, None)
            else:
                records.correct(connection, [stored.id], {}, discard_earlier=True)
            self._changeable(entry_id)  # It may have gone back to another project.

    def delete(self, entry_id: int) -> None:
        """Delete an entry or plan. It stays deleted whatever is imported later, until it is restored."""
        with self.writing() as connection:
            self._set_deleted(connection, self.entry(entry_id), True)

    def undelete(self, entry_id: int) -> None:
        """Restore a deleted entry or plan."""
        with self.writing() as connection:
            matches = self._select(
                f"{records.IS_DELETED} AND id = ?1", "NOT is_current AND id = ?1", str(entry_id)
            )
            if not matches:
                raise InputError(f"The ledger has no deleted entry {entry_id}.")
            self._set_deleted(connection, matches[0], False)

    def _set_deleted(self, connection: sqlite3.Connection, stored: StoredEntry, deleted: bool) -> None:
        self._check_may_change(stored.entry)
        if stored.plan_request:
            plans.set_withdrawn(self.request_writer(connection), stored.plan_request, deleted)
        else:
            records.correct(connection, [stored.id], {}, deleted=deleted)

    # Imports

    def all_records(self) -> Iterator[dict[str, Any]]:
        """Yield the columns of every current entry and plan, earliest first."""
        with self.reading() as connection:
            for _, *values in connection.execute(
                f"""SELECT id, {", ".join(STORED)} FROM entries WHERE is_current UNION ALL
                SELECT id, {", ".join(STORED)} FROM {plans.AS_ENTRIES} WHERE is_current ORDER BY start, id"""
            ):
                yield dict(zip(STORED, values, strict=True))

    def imports(self) -> list[Import]:
        """Return the imports, latest first."""
        sql = "SELECT id, file, format, imported_at, added, updated, source FROM imports ORDER BY id DESC"
        return [Import(*row) for row in self.query(sql)]

    def replies_for(self, header_digest: str = "", source: str = "") -> dict[str, str]:
        """Return the latest answers that were given for a source, or for a file with the same header."""
        sql = "SELECT replies FROM imports WHERE look = ? AND look != '' OR source = ? COLLATE NOCASE ORDER BY id"
        return {
            question: answer
            for (replies,) in self.query(sql, header_digest, source)
            for question, answer in json.loads(replies).items()
            if question not in _PER_FILE_ANSWERS
        }

    def preview(self, batch: Batch) -> ImportResult:
        """Return what importing the batch would do, without saving."""
        with self.reading() as connection:
            spend, _ = plans.split_plans(rows.normalize_batch(connection, batch))
            return reconciliation.preview(connection, spend)

    def import_batch(
        self, batch: Batch, progress: Callable[[float], None] | None = None, shown: ImportResult | None = None
    ) -> ImportResult:
        """Import a batch. If a preview was `shown`, save only if the import still does the same."""
        with self.writing() as connection:
            check_rights = partial(self.actor.require_lead, "import its spend")
            spend, planned = plans.split_plans(rows.normalize_batch(connection, batch))
            result = reconciliation.store(connection, spend, progress, self.clock(), check_rights)
            if shown and not result.has_same_effect(shown):
                raise InputError(
                    "The ledger has changed since the preview, so nothing was saved. Check it again."
                )
            for record in planned:
                plans.store_imported(self.request_writer(connection), record, result.import_id, check_rights)
        self.database.shrink()
        return result

    def undo_import(self, import_id: int | None = None) -> UndoneImport:
        """Undo an import, by default the latest."""
        with self.writing() as connection:
            undone = next((item for item in self.imports() if import_id in (None, item.id)), None)
            if undone is None:
                raise InputError(f"The ledger has no import {import_id or 'to undo'}.")
            check_rights = partial(self.actor.require_lead, "undo its imports")
            plans.remove_imported(connection, undone.id, check_rights)
            remaining = records.remove_import(connection, undone.id, check_rights)
        self.database.shrink()
        return UndoneImport(**asdict(undone), still_counted=remaining.entries, held_by=remaining.import_ids)
