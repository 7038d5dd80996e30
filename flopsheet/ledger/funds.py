"""All of a ledger's allocations against all that draws on them, read at one moment."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import product

import numpy as np
from numpy.typing import NDArray

from costcore.formulas import Array
from flopsheet.ledger import allocations
from flopsheet.ledger import lump_sums as pools
from flopsheet.ledger import spans as commitments
from flopsheet.ledger.balances import Allocation, Balance, Headroom
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import SECONDS_PER_DAY, Ceiling, StoredEntry, day_of
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import Kind, Span
from flopsheet.team.actors import LAB

PACE_DAYS = 30  # A lump sum's pace is that of the last month.
_NOTHING = np.zeros((0, len(Span._fields)))


@dataclass(frozen=True)
class Funds:
    today: date
    spans: dict[str, Array]  # by project, and all of them under LAB
    ceilings: list[Ceiling]
    lump_sums: list[Allocation]  # in the order in which they expire
    recorded_until: date  # spend after this day is not imported yet, so it is forecast

    @classmethod
    def of(
        cls,
        ledger: Ledger,
        today: date | None = None,
        since: Month | None = None,
        without: Collection[int | str] = (),
    ) -> "Funds":
        """For this month onward, or `since` an earlier one. `without` holds ids of plans and requests."""
        today = today or ledger.today()
        with ledger.reading() as connection:
            lumps = [Allocation.of(*each) for each in allocations.lump_sums(connection).items()]
            recorded_until = _recorded_until(connection, today)
            days = [recorded_until - timedelta(PACE_DAYS), *(each.first for each in lumps)]
            spans = commitments.load(
                connection, today, min(Month.of(min(days)), since or Month.of(today)), without
            )
            ceilings = allocations.ceilings(connection)
        return cls(
            today, {**spans, LAB: np.vstack([_NOTHING, *spans.values()])}, ceilings, lumps, recorded_until
        )

    def with_approval(self, project: str, first: date, days: int, usd: float, gpu_hours: float) -> "Funds":
        span = Span(Kind.APPROVED, commitments.day_number(first), days, usd, gpu_hours)
        more = {scope: np.vstack([self.spans.get(scope, _NOTHING), span]) for scope in (project, LAB)}
        return replace(self, spans=self.spans | more)

    def without_plans(self, plans: list[StoredEntry]) -> "Funds":
        funds = self
        for plan in (each.entry for each in plans):
            funds = funds.with_approval(plan.project, plan.day, 1, -plan.cost_usd, -plan.gpu_hours)
        return funds

    def by_day(self, project: str, unit: FundUnit, first: date, last: date) -> Array:
        """A row for each Kind."""
        return commitments.by_day(self.spans.get(project, _NOTHING), unit, first, last)

    @property
    def months_ahead(self) -> list[Month]:
        """This month, and each later one up to the last that anything is committed to."""
        ends = self.spans[LAB][:, 1] + self.spans[LAB][:, 2] - 1
        horizon = commitments.day_number(self.today) + commitments.MOST_DAYS
        last = day_of(int(min(ends.max(initial=0), horizon)) * SECONDS_PER_DAY)
        return Month.of(self.today).until(Month.of(max(last, self.today)))

    def monthly(self, month: Month) -> list[Allocation]:
        latest = {
            (each.project, each.unit): each.cents for each in self.ceilings if each.from_month <= str(month)
        }
        return [
            Allocation.monthly(*key, cents / 100, month) for key, cents in latest.items() if cents is not None
        ]

    def balances(self, month: Month) -> list[Balance]:
        """The month's ceilings, and the lump sums that had not expired before it."""
        lumps = [each for each in self.lump_balances() if each.allocation.last >= month.day(1)]
        found = [*map(self.month_balance, self.monthly(month)), *lumps]
        return sorted(found, key=lambda each: each.allocation.project.casefold())

    def month_balance(self, ceiling: Allocation) -> Balance:
        spent, foreseen, reserved, approved = self.by_day(
            ceiling.project, ceiling.unit, ceiling.first, ceiling.last
        )
        gone = Month.of(ceiling.first).days_gone(self.recorded_until)
        trend = np.where(np.arange(ceiling.days) >= gone, pace((spent - foreseen)[:gone]), 0.0)
        return Balance(ceiling, self.today, spent, reserved, approved, trend, gone)

    def lump_balances(self) -> list[Balance]:
        pools = dict.fromkeys((each.project, each.unit) for each in self.lump_sums)
        return [balance for pool in pools for balance in self._pool(*pool)]

    def _pool(self, project: str, unit: FundUnit) -> list[Balance]:
        lumps = [each for each in self.lump_sums if (each.project, each.unit) == (project, unit)]
        if not lumps:
            return []
        first, until = min(each.first for each in lumps), self.recorded_until
        recent = self.by_day(project, unit, until - timedelta(PACE_DAYS - 1), until)
        # Work that began before a new lump sum goes on under it. Before either began, there is no pace to take.
        at_work = PACE_DAYS - np.flatnonzero(recent[Kind.SPENT]).min(initial=PACE_DAYS)
        age = (until - first).days + 1 if first <= until else PACE_DAYS
        pace_days = min(max(age, int(at_work)), PACE_DAYS)
        recent = recent[:, -pace_days:]
        spent, _, reserved, approved = self.by_day(project, unit, first, lumps[-1].last)
        is_ahead = np.arange(len(spent)) > (until - first).days
        trend = is_ahead * pace(recent[Kind.SPENT] - recent[Kind.FORESEEN])
        return list(
            pools.balances(lumps, np.array([spent, reserved, approved, trend]), self.today, pace_days)
        )

    def _ceilings_of_a_run(self, project: str, first: date, days: int) -> list[Allocation]:
        months = Month.of(first).until(Month.of(first + timedelta(days - 1)))
        return [each for month in months for each in self.monthly(month) if each.project in (project, LAB)]

    def limits(self, project: str, first: date, days: int) -> list[Headroom]:
        """Every allocation that a run on these days would draw on: its project's, and the lab's."""
        found = []
        for each in self._ceilings_of_a_run(project, first, days):
            window = each.days_from(first)
            share, before = (min(window.stop, days) - window.start) / days, window.start / days
            found.append(Headroom(self.month_balance(each).free, each.unit, each.title, share, before))
        for scope, unit in product((project, LAB), FundUnit):
            found += pools.limits(self._pool(scope, unit), self.today, first, days)
        return found

    def unfunded(self, project: str, first: date, days: int) -> NDArray[np.bool_]:
        """Which of these days no allocation covers. None do, unless lump sums are what pays."""
        lumps = [each for each in self.lump_sums if each.project in (project, LAB)]
        is_unfunded = np.full(days, bool(lumps))
        for each in (*lumps, *self._ceilings_of_a_run(project, first, days)) if lumps else ():
            is_unfunded[each.days_from(first)] = False
        return is_unfunded


def _recorded_until(connection: sqlite3.Connection, today: date) -> date:
    """Return the day of the latest import or of any later spend. A ledger that is kept by hand is current."""
    imported, spent = connection.execute(
        """SELECT (SELECT date(max(imported_at)) FROM imports),
        (SELECT max(label) FROM totals WHERE facet = 'day' AND month <= ? AND label <= ?)""",
        (str(Month.of(today)), str(today)),
    ).fetchone()
    if imported is None:
        return today
    return min(date.fromisoformat(max(imported, spent or imported)), today)


def pace(daily: Array) -> float:
    return max(float(daily.sum()), 0.0) / max(len(daily), 1)
