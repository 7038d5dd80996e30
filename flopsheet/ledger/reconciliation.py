"""Previews or stores an import, and reports what it does in the same words for the page and the command."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.ledger import importing, money, records, reservations, totals
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import DELETED, GONE, Batch, RecordType, seconds_to_day
from flopsheet.ledger.importing import ImportPlan
from flopsheet.ledger.overlap import REVISABLE

Line = tuple[str, str]  # a label and its value


class MonthChange(NamedTuple):
    """A month's spend before and after an import."""

    month: Month
    before_usd: Decimal
    after_usd: Decimal


class Reconciliation(NamedTuple):
    """How a file's records relate to the ledger's."""

    source: str = ""
    lines: Sequence[Line] = ()
    replaced: int = 0
    replaced_usd: Decimal = Decimal(0)
    removed: int = 0  # the replaced records that the file no longer has
    months: Sequence[MonthChange] = ()


@dataclass(frozen=True)
class ImportResult:
    """The number of a file's records that are new, update the ledger, or are already in it."""

    added: int
    updated: int
    skipped: int
    import_id: int | None = None  # None for a preview
    reconciliation: Reconciliation = field(default=Reconciliation(), compare=False)

    @property
    def sentence(self) -> str:
        """Return the counts as one line of text."""
        removed = f" Removed: {self.reconciliation.removed:,}." if self.reconciliation.removed else ""
        return f"New: {self.added:,}. Updated: {self.updated:,}.{removed} Already in the ledger: {self.skipped:,}."

    def has_same_effect(self, other: "ImportResult") -> bool:
        """Return whether both add and update as many records, and replace the same amount."""
        has_same_counts = (self.added, self.updated) == (other.added, other.updated)
        return has_same_counts and self.reconciliation.replaced_usd == other.reconciliation.replaced_usd


def preview(connection: sqlite3.Connection, batch: Batch) -> ImportResult:
    """Return what importing the batch would do, and write nothing."""
    return _reconcile(connection, importing.plan_import(connection, batch), None)


def store(
    connection: sqlite3.Connection,
    batch: Batch,
    progress: Callable[[float], None] | None,
    now: datetime,
    check: Callable[..., None],
) -> ImportResult:
    """Import the batch. Before anything is written, `check` is called with every project that it affects."""
    plan = importing.plan_import(connection, batch)
    result = _reconcile(connection, plan, plan.import_id)
    projects, requests = (
        {*plan.rows[name].unique(), *plan.before[name].unique()} for name in ("project", "request")
    )
    projects |= {allocation.project for allocation in batch.allocations}
    check(*sorted(projects), *reservations.request_projects(connection, requests))
    importing.save(connection, plan, now, progress)
    return result


def _reconcile(connection: sqlite3.Connection, plan: ImportPlan, import_id: int | None) -> ImportResult:
    """Return what the plan does, as counts and as lines of text."""
    before, months = plan.before, _month_changes(connection, plan)
    removed = int(before["key"].isin(plan.removed["key"]).sum())
    replaces = _amount(before)
    if removed:
        replaces += f", including {removed:,} that the file no longer has"
    is_new, is_update = plan.rows["is_new"], plan.rows["is_update"]
    skipped = plan.rows[~is_new & ~is_update]
    lines = [
        *_file_lines(plan.batch),
        ("Source", _describe_source(plan)),
        ("New", _amount(plan.rows[is_new])),
        ("Already in the ledger", _describe_skipped(plan, skipped)),
        ("Replaces", replaces),
        *_request_lines(plan),
        *_unchanged_lines(connection, plan),
        *(
            (month.name, f"{_usd(before_usd)} before, {_usd(after_usd)} after")
            for month, before_usd, after_usd in months
        ),
    ]
    reconciliation = Reconciliation(plan.source, lines, len(before), money.total(before), removed, months)
    return ImportResult(int(is_new.sum()), int(is_update.sum()), len(skipped), import_id, reconciliation)


def _month_changes(connection: sqlite3.Connection, plan: ImportPlan) -> list[MonthChange]:
    """Return the months whose spend changes, or else the file's first month."""
    sql = "SELECT month, sum(cents), sum(pico) FROM totals WHERE facet = 'outcome' GROUP BY month"
    spent_pico = Counter(
        {month: cents * money.PICO_PER_CENT + pico for month, cents, pico in connection.execute(sql)}
    )
    change_pico = totals.pico_by_month(plan.after)
    change_pico.subtract(totals.pico_by_month(plan.before))
    months = sorted(month for month in change_pico if change_pico[month])
    if not months and len(plan.rows):
        months = [str(Month.of(seconds_to_day(plan.batch.period[0])))]
    return [
        MonthChange(
            Month.parse(month),
            money.joined(0, spent_pico[month]),
            money.joined(0, spent_pico[month] + change_pico[month]),
        )
        for month in months
    ]


def _usd(amount: Decimal) -> str:
    return display.usd_exact(float(amount))


def _amount(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "nothing"
    return f"{_usd(money.total(rows))} in {display.plural(len(rows), 'record')}"


def _file_lines(batch: Batch) -> Iterator[Line]:
    stated = "not stated"
    if batch.stated_usd is not None:
        gap = round(batch.stated_usd - batch.cost_usd, 2)
        direction = "more" if gap > 0 else "less"
        comparison = f"{_usd(abs(gap))} {direction} than counted" if gap else "as counted"
        stated = f"{_usd(batch.stated_usd)}, {comparison}"
    yield "Total in the file", stated
    counted = f"{_amount(batch.frame)}, with {display.gpu_hours(batch.gpu_hours)}"
    if batch.allocations:
        counted += f", and {display.plural(len(batch.allocations), 'allocation')}"
    yield "Counted", counted
    left_out = "; ".join(f"{reason} ({count:,})" for reason, count in batch.ignored.items())
    yield "Left out", left_out or "nothing"


def _describe_source(plan: ImportPlan) -> str:
    if plan.batch.origin.record_type is RecordType.EXPORT:
        return "as named in the export"
    if plan.overlaps:
        return f"the same as {display.listing([quoted(overlap.source) for overlap in plan.overlaps])}"
    return f"{quoted(plan.source)}, counted separately from other sources"


def _describe_skipped(plan: ImportPlan, skipped: pd.DataFrame) -> str:
    """Return what the ledger has for the records that stay unchanged, and how the file differs."""
    if skipped.empty:
        return "nothing"
    stored = pd.concat([overlap.old for overlap in plan.overlaps]).loc[skipped.index]
    differences = []
    if (stored["cents"] != skipped["cents"]).any():
        differences.append(f"at {_usd(money.total(skipped))}")
    projects = skipped["project"][stored["project"] != skipped["project"]].unique()
    if len(projects):
        differences.append(f"in {display.listing([quoted(project) for project in projects], 3)}")
    if not differences:
        return _amount(stored)
    return (
        f"{_amount(stored)}, left unchanged. The file has them {' and '.join(differences)}. "
        "To use the file's values, set the overlap to 'replace'"
    )


def _request_lines(plan: ImportPlan) -> Iterator[Line]:
    tagged = plan.rows[plan.rows["request"] != ""]
    if len(tagged):
        ids, projects = (display.listing(list(tagged[name].unique()), 4) for name in ("request", "project"))
        yield "Spent for requests", f"{_amount(tagged)}, for {ids}, counted in {projects}"
    if plan.batch.other_users_jobs:
        yield (
            "Not counted for a request",
            f"Job {display.listing(plan.batch.other_users_jobs, 5, 'or')} has the id of a guarded launch, but another "
            "user and no tag. If it is that launch, edit the entry to add the request",
        )
    if plan.batch.unknown_tags:
        tags = display.listing([quoted(tag) for tag in plan.batch.unknown_tags], 5)
        yield "Tags that name no request", f"{tags}, whose records count as ordinary spend"


def _unchanged_lines(connection: sqlite3.Connection, plan: ImportPlan) -> Iterator[Line]:
    """Return lines for the source's records that the file does not cover, and for manual edits."""
    groups = {}
    if plan.batch.origin.record_type in REVISABLE and plan.overlaps:
        # A row deleted from the start or the end of a table looks like one that the file does not cover.
        others = pd.concat([overlap.unmatched for overlap in plan.overlaps])
        groups["Kept, though not in this file"] = others[
            (others["kind"] != GONE) & ~others["key"].isin(plan.removed["key"])
        ]
    edits = records.load(connection, f"({records.IS_CORRECTION_OR_GONE}) AND import_id IS NULL")
    is_deleted, is_in_file = edits["fixed"].str.contains(DELETED), edits["key"].isin(plan.rows["key"])
    is_edited = ~is_deleted & (edits["fixed"] != records.NO_EDITS)
    is_removed = edits["key"].isin(plan.removed["key"][plan.removed["kind"] != GONE])
    groups["Stays deleted"] = edits[is_deleted & is_in_file]
    groups["Stays as edited"] = edits[is_edited & is_in_file]
    groups["Edited, but removed"] = edits[is_edited & is_removed]
    return ((label, _amount(rows)) for label, rows in groups.items() if len(rows))
