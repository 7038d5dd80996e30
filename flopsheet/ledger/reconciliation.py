"""What an import does to the ledger, told in the same words on the page and on the command line."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.ledger import holds, money, records, totals
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import DELETED, GONE, Batch, Nature, day_of
from flopsheet.ledger.importing import ImportPlan, carry_out, plan_import


class MonthChange(NamedTuple):
    month: Month
    before_usd: Decimal
    after_usd: Decimal


@dataclass(frozen=True)
class Reconciliation:
    source: str = ""
    lines: Sequence[tuple[str, str]] = ()  # what, and how much of it
    replaced: int = 0
    replaced_usd: Decimal = Decimal(0)
    removed: int = 0  # of those replaced, the ones that the file no longer has
    months: Sequence[MonthChange] = ()


@dataclass(frozen=True)
class ImportResult:
    added: int
    updated: int
    skipped: int
    import_id: int | None = None
    reconciliation: Reconciliation = field(default=Reconciliation(), compare=False)

    @property
    def sentence(self) -> str:
        removed = f" Removed: {self.reconciliation.removed:,}." if self.reconciliation.removed else ""
        return f"New: {self.added:,}. Updated: {self.updated:,}.{removed} Already in the ledger: {self.skipped:,}."

    def does_the_same_as(self, other: "ImportResult") -> bool:
        ours, theirs = (
            (each.added, each.updated, each.reconciliation.replaced_usd) for each in (self, other)
        )
        return ours == theirs


def outcome_of(
    is_new: "pd.Series[bool]", is_later: "pd.Series[bool]", import_id: int | None = None
) -> ImportResult:
    return ImportResult(int(is_new.sum()), int(is_later.sum()), int((~is_new & ~is_later).sum()), import_id)


def preview(connection: sqlite3.Connection, batch: Batch) -> ImportResult:
    plan = plan_import(connection, batch)
    return _result(plan, _effect(connection, plan), None)


def store(
    connection: sqlite3.Connection,
    batch: Batch,
    progress: Callable[[float], None] | None,
    now: datetime | None = None,
    check: Callable[..., None] = lambda *_: None,
) -> ImportResult:
    """Before anything is written, `check` is given every project that the import touches."""
    plan = plan_import(connection, batch)
    effect = _effect(connection, plan)
    touched = (name for rows in (plan.rows, effect.leaving) for name in rows["project"].unique())
    requests = (name for rows in (plan.rows, effect.leaving) for name in rows["request"].unique())
    check(*touched, *holds.projects_of(connection, requests), *(each.project for each in batch.allocations))
    carry_out(connection, plan, now or datetime.now(), progress)
    return _result(plan, effect, plan.import_id)


class _Effect(NamedTuple):
    months: Counter[str]  # as they were
    leaving: pd.DataFrame
    arriving: pd.DataFrame
    corrections: pd.DataFrame


def _effect(connection: sqlite3.Connection, plan: ImportPlan) -> _Effect:
    """Holds the election that storing will hold, and writes nothing."""
    records.hold(connection, plan.changing)
    rivals = records.load(connection, "key IN held")
    brought = [plan.rows[plan.rows["key"].isin(plan.changing)], plan.further]
    arriving = records.elected(
        pd.concat([rivals, *(each.assign(id=0, import_id=plan.import_id) for each in brought)])
    )
    corrections = records.load(connection, f"({records.SET_ASIDE}) AND import_id IS NULL")
    months = totals.by_month(connection.execute("SELECT * FROM totals WHERE facet = 'outcome'"))
    return _Effect(months, records.elected(rivals), arriving, corrections)


def _result(plan: ImportPlan, effect: _Effect, import_id: int | None) -> ImportResult:
    months = _months(plan, effect)
    removed = int(effect.leaving["key"].isin(plan.gone["key"]).sum())
    lacking = f", of which the file no longer has {removed:,}" if removed else ""
    lines = [
        *_of_the_file(plan.batch),
        ("Source", _source(plan)),
        ("New", _amount(plan.rows[["kind", "cents", "pico"]][plan.is_new])),
        ("Already in the ledger", _already(plan)),
        ("Replaces", _amount(effect.leaving) + lacking),
        *_for_requests(plan),
        *_beside(plan),
        *_by_hand(plan, effect.corrections),
        *(
            (each.month.name, f"{_usd(each.before_usd)} before, {_usd(each.after_usd)} after")
            for each in months
        ),
    ]
    told = Reconciliation(
        plan.source, lines, len(effect.leaving), money.total(effect.leaving), removed, months
    )
    return replace(outcome_of(plan.is_new, plan.is_later, import_id), reconciliation=told)


def _months(plan: ImportPlan, effect: _Effect) -> list[MonthChange]:
    """Those that change, or else the file's first."""
    sums = [*plan.sums.result(), *totals.sums_of(effect.arriving, 1), *totals.sums_of(effect.leaving, -1)]
    change = {month: pico for month, pico in sorted(totals.by_month(sums).items()) if pico}
    unchanged = {str(Month.of(day_of(plan.batch.period[0]))): 0} if len(plan.rows) else {}
    return [
        MonthChange(
            Month.parse(month),
            money.joined(0, effect.months[month]),
            money.joined(0, effect.months[month] + pico),
        )
        for month, pico in (change or unchanged).items()
    ]


def _usd(amount: Decimal) -> str:
    return display.usd_exact(float(amount))


def _amount(rows: pd.DataFrame) -> str:
    return f"{_usd(money.total(rows))} in {display.plural(len(rows), 'record')}" if len(rows) else "nothing"


def _of_the_file(batch: Batch) -> Iterator[tuple[str, str]]:
    stated = batch.stated_usd
    if stated is None:
        yield "The file's own total", "it states none"
    else:
        gap = (stated - batch.cost_usd).quantize(Decimal("0.01"))
        verdict = f"{_usd(abs(gap))} {'more' if gap > 0 else 'less'} than is counted" if gap else "as counted"
        yield "The file's own total", f"{_usd(stated)}, {verdict}"
    allocations = f", and {display.plural(len(batch.allocations), 'allocation')}" if batch.allocations else ""
    yield "Counted", f"{_amount(batch.frame)}, with {display.gpu_hours(batch.gpu_hours)}{allocations}"
    yield "Left out", "; ".join(f"{what} ({count:,})" for what, count in batch.ignored.items()) or "nothing"


def _source(plan: ImportPlan) -> str:
    if plan.batch.origin.nature is Nature.EXPORT:
        return "those that the export names"
    earlier = list(dict.fromkeys(quoted(each.source) for each, _ in plan.overlaps))
    return (
        f"the same as {display.listing(earlier)}"
        if earlier
        else f"{quoted(plan.source)}, counted beside any other"
    )


def _already(plan: ImportPlan) -> str:
    """At the ledger's figures, which stay."""
    is_skipped = ~plan.is_new & ~plan.is_later
    if not is_skipped.any():
        return "nothing"
    ours = pd.concat([each.ours for each, _ in plan.overlaps]).loc[is_skipped[is_skipped].index]
    theirs = plan.rows[is_skipped]
    others = [f"at {_usd(money.total(theirs))}"] if (ours["cents"] != theirs["cents"]).any() else []
    if (is_moved := ours["project"] != theirs["project"]).any():
        others.append(
            f"in {display.listing([quoted(name) for name in theirs['project'][is_moved].unique()], 3)}"
        )
    if not others:
        return _amount(ours)
    return (
        f"{_amount(ours)}, which stay as they are. The file has them {' and '.join(others)}: "
        "to take that, set its overlap to 'replace'"
    )


def _for_requests(plan: ImportPlan) -> Iterator[tuple[str, str]]:
    tagged = plan.rows.loc[plan.rows["request"] != "", ["kind", "cents", "pico", "request", "project"]]
    if len(tagged):
        ids, projects = (display.listing(list(tagged[name].unique()), 4) for name in ("request", "project"))
        yield "Spent for requests", f"{_amount(tagged)}, for {ids}, counted in {projects}"
    if plan.batch.others_jobs:
        told = (
            "has the id of a guarded launch, but another user and no tag. If it is that one, edit its request"
        )
        yield "Not counted for a request", f"Job {display.listing(plan.batch.others_jobs, 5, 'or')} {told}"
    if plan.batch.unknown_tags:
        names = display.listing([quoted(each) for each in plan.batch.unknown_tags], 5)
        yield "Tags that name no request", f"{names}, whose records count as ordinary spend"


def _beside(plan: ImportPlan) -> Iterator[tuple[str, str]]:
    """A row that was deleted from the top or the end of a table looks like one that the file does not cover."""
    if plan.batch.origin.nature in (Nature.BILL, Nature.TABLE) and plan.overlaps:
        others = pd.concat([each.beside for each, _ in plan.overlaps])
        if len(staying := others[~others["key"].isin(plan.gone["key"])]):
            yield "Not in this file, and stays", f"{_amount(staying)} of that source"


def _by_hand(plan: ImportPlan, corrections: pd.DataFrame) -> Iterator[tuple[str, str]]:
    is_deleted, is_kept = (
        corrections["fixed"].str.contains(DELETED),
        corrections["key"].isin(plan.rows["key"]),
    )
    is_edited = ~is_deleted & (corrections["fixed"] != records.NOTHING_FIXED)
    is_gone = corrections["key"].isin(plan.gone["key"][plan.gone["kind"] != GONE])
    for what, rows in (
        ("Stays deleted", corrections[is_deleted & is_kept]),
        ("Stays as corrected", corrections[is_edited & is_kept]),
        ("Corrected, and removed all the same", corrections[is_edited & is_gone]),
    ):
        if len(rows):
            yield what, _amount(rows)
