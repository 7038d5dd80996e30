"""A snapshot of a ledger's allocations and of everything that draws on them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import product

import numpy as np
from numpy.typing import NDArray

from costcore.formulas import Array
from flopsheet.ledger import allocations, lump_sums, spans
from flopsheet.ledger.balances import Allocation, Balance, Headroom, sum_days
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import SECONDS_PER_DAY, Ceiling, seconds_to_day
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.pace import Pace, daily_shares, sum_shares
from flopsheet.ledger.spans import Kind
from flopsheet.team.actors import LAB

TREND_DAYS = 30  # A lump sum's forecast continues the average of this many days.
_NO_SPANS = np.zeros((0, len(spans.COLUMNS)))


@dataclass(frozen=True)
class Funds:
    """Allocations and their use, read in one transaction. Every balance and budget check comes from here."""

    today: date
    project_spans: dict[str, Array]  # LAB has those of all projects
    ceilings: list[Ceiling]
    lump_sums: list[Allocation]  # in the order in which they expire
    recorded_until: date  # Spend after this day is not imported yet, so it is forecast.

    @classmethod
    def of(cls, ledger: Ledger, since: Month | None = None, without: Collection[str] = ()) -> "Funds":
        """Read a ledger from this month on, or `since` an earlier one, `without` the requests with these ids."""
        today = ledger.today()
        # A ledger with no imports is kept by hand, and is taken to be up to date.
        sql = """SELECT coalesce(min(?1, max(imported, coalesce(spent, imported))), ?1) FROM
            (SELECT date(max(imported_at)) AS imported FROM imports),
            (SELECT max(label) AS spent FROM totals WHERE facet = 'day' AND month <= ?1 AND label <= ?1)"""
        with ledger.reading() as connection:
            recorded_until = date.fromisoformat(connection.execute(sql, (str(today),)).fetchone()[0])
            lumps = [
                Allocation(str(lump_id), **dict(lump))
                for lump_id, lump in allocations.lump_sums(connection).items()
            ]
            first_needed = min([recorded_until - timedelta(TREND_DAYS), *(lump.first for lump in lumps)])
            by_project = spans.load(
                connection, today, min(Month.of(first_needed), since or Month.of(today)), without
            )
            by_project[LAB] = np.vstack([_NO_SPANS, *by_project.values()])
            return cls(today, by_project, allocations.ceilings(connection), lumps, recorded_until)

    def with_approval(
        self, project: str, first: date, days: int, usd: float, gpu_hours: float, pace: Pace | None = None
    ) -> "Funds":
        """Return the funds as they would be after one more approval. Negative amounts take one out."""
        added = [(Kind.APPROVED, spans.day_number(first), days, usd, gpu_hours)]
        if pace:
            added = [
                (Kind.APPROVED, spans.day_number(first) + day, 1, usd * usd_share, gpu_hours * hours_share)
                for day, (usd_share, hours_share) in enumerate(zip(pace.usd, pace.gpu_hours, strict=True))
            ]
        changed = {
            scope: np.vstack([self.project_spans.get(scope, _NO_SPANS), added]) for scope in (project, LAB)
        }
        return replace(self, project_spans=self.project_spans | changed)

    def by_day(self, project: str, unit: FundUnit, first: date, last: date) -> Array:
        """Return a project's amounts with a row for each Kind and a column for each day."""
        return spans.by_day(self.project_spans.get(project, _NO_SPANS), unit, first, last)

    @property
    def months_ahead(self) -> list[Month]:
        """This month, and each later one up to the last that has anything reserved or approved."""
        _, first, days, *_ = self.project_spans[LAB].T
        today = spans.day_number(self.today)
        last = min((first + days - 1).max(initial=today), today + spans.MAX_DAYS)
        return Month.of(self.today).until(Month.of(seconds_to_day(int(last) * SECONDS_PER_DAY)))

    def _monthly_amounts(self, month: Month) -> dict[tuple[str, FundUnit], float]:
        """Return the ceilings that apply in a month, by project and unit."""
        latest = {
            (ceiling.project, ceiling.unit): ceiling.cents
            for ceiling in self.ceilings
            if ceiling.from_month <= str(month)
        }
        return {scope: cents / 100 for scope, cents in latest.items() if cents is not None}

    def month_balance(self, month: Month, project: str, unit: FundUnit = FundUnit.USD) -> Balance:
        """Return the balance of a project, or of the LAB, in one month. It need not have a ceiling."""
        amount = self._monthly_amounts(month).get((project, unit), math.inf)
        allocation = Allocation(f"{unit}:{project}", project, unit, amount, month.day(1), month.last_day)
        spent, known_work, reserved, approved = self.by_day(project, unit, allocation.first, allocation.last)
        is_recorded = np.arange(month.days) <= (self.recorded_until - allocation.first).days
        trend = np.where(is_recorded, 0.0, _daily_average((spent - known_work)[is_recorded]))
        return Balance(allocation, self.today, spent, reserved, approved, trend, int(is_recorded.sum()))

    def project_balances(self, month: Month) -> dict[str, Balance]:
        """Return the dollar balance of each project that has a ceiling or any use in the month."""
        capped = {project for project, unit in self._monthly_amounts(month) if unit is FundUnit.USD}
        active = {
            project
            for project, unit in product(self.project_spans, FundUnit)
            if self.by_day(project, unit, month.day(1), month.last_day).any()
        }
        return {
            project: self.month_balance(month, project)
            for project in sorted((capped | active) - {LAB}, key=str.casefold)
        }

    def ceiling_balances(self, month: Month) -> list[Balance]:
        """Return the balance of every ceiling that applies in the month."""
        return [self.month_balance(month, *scope) for scope in self._monthly_amounts(month)]

    def lump_balances(self) -> list[Balance]:
        """Return the balance of every lump sum."""
        scopes = dict.fromkeys((lump.project, lump.unit) for lump in self.lump_sums)
        return [balance for scope in scopes for balance in self._pool_balances(*scope)]

    def balances(self, month: Month) -> list[Balance]:
        """Return, by project, the month's ceilings and the lump sums that had not expired before it."""
        lumps = [balance for balance in self.lump_balances() if balance.allocation.last >= month.day(1)]
        return sorted(
            self.ceiling_balances(month) + lumps, key=lambda balance: balance.allocation.project.casefold()
        )

    def _pool_balances(self, project: str, unit: FundUnit) -> list[Balance]:
        """Return the balances of one project's lump sums in one unit, which share its spend."""
        lumps = [lump for lump in self.lump_sums if (lump.project, lump.unit) == (project, unit)]
        if not lumps:
            return []
        first = min(lump.first for lump in lumps)
        recent = self.by_day(
            project, unit, self.recorded_until - timedelta(TREND_DAYS - 1), self.recorded_until
        )
        # Average over the days since the work or the lump sum began, whichever was earlier.
        days_recorded = (self.recorded_until - first).days + 1
        trend_days = TREND_DAYS
        if 0 < days_recorded < TREND_DAYS:
            idle_days = np.flatnonzero(recent[Kind.SPENT]).min(initial=TREND_DAYS)
            trend_days = max(days_recorded, TREND_DAYS - int(idle_days))
        other_work = (recent[Kind.SPENT] - recent[Kind.KNOWN_WORK])[-trend_days:]
        spent, _, reserved, approved = self.by_day(project, unit, first, lumps[-1].last)
        trend = (np.arange(len(spent)) >= days_recorded) * _daily_average(other_work)
        shares = lump_sums.divide_demand(lumps, np.array([spent, reserved, approved, trend]))
        return [
            Balance(lump, self.today, spent, reserved, approved, trend, trend_days)
            for lump, (spent, reserved, approved, trend) in zip(lumps, shares, strict=True)
        ]

    def _ceilings_during(self, project: str, first: date, days: int) -> list[Balance]:
        """Return the balances of the project's and the lab's ceilings in each month that a run touches."""
        return [
            self.month_balance(month, scope, unit)
            for month in Month.of(first).until(Month.of(first + timedelta(days - 1)))
            for scope, unit in self._monthly_amounts(month)
            if scope in (project, LAB)
        ]

    def limits(self, project: str, first: date, days: int, pace: Pace | None = None) -> list[Headroom]:
        """Return the headroom of every allocation that a run on these days would draw on."""
        limits = []
        for balance in self._ceilings_during(project, first, days):
            ceiling = balance.allocation
            window, shares = ceiling.days_from(first), daily_shares(days, pace, ceiling.unit)
            share, before = sum_shares(shares[window]), sum_shares(shares[: window.start])
            other_work = sum_days(balance.daily_trend)
            limits.append(Headroom(balance.free, ceiling.unit, ceiling.title, share, before, other_work))
        for scope, unit in product((project, LAB), FundUnit):
            limits += lump_sums.limits(
                self._pool_balances(scope, unit), self.today, first, daily_shares(days, pace, unit)
            )
        return limits

    def unfunded(self, project: str, first: date, days: int) -> NDArray[np.bool_]:
        """Return which of these days no allocation covers. Without lump sums, every day counts as covered."""
        lumps = [lump for lump in self.lump_sums if lump.project in (project, LAB)]
        is_unfunded = np.full(days, bool(lumps))
        if lumps:
            ceilings = [balance.allocation for balance in self._ceilings_during(project, first, days)]
            for allocation in lumps + ceilings:
                is_unfunded[allocation.days_from(first)] = False
        return is_unfunded


def _daily_average(daily: Array) -> float:
    return max(float(daily.sum()), 0.0) / max(len(daily), 1)
