"""All of a ledger's allocations against all that draws on them, read at one moment."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from costcore.base import display
from costcore.formulas import Array
from costcore.planning.sweep import exceeds
from flopsheet.budget import allocations, commitments
from flopsheet.budget.balances import Allocation, Balance
from flopsheet.budget.calendar import Month
from flopsheet.budget.commitments import Kind, Span
from flopsheet.budget.entries import SECONDS_PER_DAY, Ceiling, day_of
from flopsheet.budget.ledger import Ledger
from flopsheet.budget.money import Unit
from flopsheet.team.actors import LAB

PACE_DAYS = 30  # A lump sum's pace is that of the last month.
_NOTHING = np.zeros((0, len(Span._fields)))


@dataclass(frozen=True)
class Limit:
    """What a run has to fit into."""

    free: float
    unit: Unit = Unit.USD
    title: str = ""  # of the allocation. With none, it is a figure that someone typed.
    share: float = 1.0  # of the run, which falls within it
    before: float = 0.0  # and the share that is run before it begins

    def most_usd(self, usd: float, gpu_hours: float) -> float:
        """The most that this run could cost and still fit. One that is cut keeps its pace, and ends sooner."""
        free_usd = self.free * (1 if self.unit is Unit.USD else usd / gpu_hours)
        if not exceeds(self.share * usd, free_usd):
            return free_usd / self.share
        return self.before * usd + max(free_usd, 0) if self.before else free_usd


@dataclass(frozen=True)
class Funds:
    today: date
    spans: dict[str, Array]  # by project, and all of them under LAB
    ceilings: list[Ceiling]
    lump_sums: list[Allocation]  # in the order in which they expire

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
            days = [today - timedelta(PACE_DAYS), *(each.first for each in lumps)]
            spans = commitments.load(
                connection, today, min(Month.of(min(days)), since or Month.of(today)), without
            )
            ceilings = allocations.ceilings(connection)
        return cls(today, {**spans, LAB: np.vstack([_NOTHING, *spans.values()])}, ceilings, lumps)

    def with_approval(self, project: str, first: date, days: int, usd: float, gpu_hours: float) -> "Funds":
        span = Span(Kind.APPROVED, commitments.day_number(first), days, usd, gpu_hours)
        more = {scope: np.vstack([self.spans.get(scope, _NOTHING), span]) for scope in (project, LAB)}
        return replace(self, spans=self.spans | more)

    def by_day(self, project: str, unit: Unit, first: date, last: date) -> Array:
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
        gone = Month.of(ceiling.first).days_gone(self.today)
        trend = np.where(np.arange(ceiling.days) >= gone, pace((spent - foreseen)[:gone]), 0.0)
        return Balance(ceiling, self.today, spent, reserved, approved, trend, gone)

    def lump_balances(self) -> list[Balance]:
        pools = dict.fromkeys((each.project, each.unit) for each in self.lump_sums)
        return [balance for pool in pools for balance in self._pool(*pool)]

    def _pool(self, project: str, unit: Unit) -> Iterator[Balance]:
        """Lump sums of one project and unit add up. The one that expires first is drawn on first."""
        lumps = [each for each in self.lump_sums if (each.project, each.unit) == (project, unit)]
        if not lumps:
            return
        first, last = min(each.first for each in lumps), lumps[-1].last
        pace_days = min((self.today - first).days + 1, PACE_DAYS) if first <= self.today else PACE_DAYS
        recent = self.by_day(project, unit, self.today - timedelta(pace_days - 1), self.today)
        spent, _, reserved, approved = self.by_day(project, unit, first, last)
        is_ahead = np.arange(len(spent)) > (self.today - first).days
        undrawn = np.array(
            [spent, reserved, approved, is_ahead * pace(recent[Kind.SPENT] - recent[Kind.FORESEEN])]
        )
        windows = [slice((each.first - first).days, (each.last - first).days + 1) for each in lumps]
        for place, (lump, window) in enumerate(zip(lumps, windows, strict=True)):
            is_shared = np.zeros(len(spent), dtype=bool)
            for later in windows[place + 1 :]:
                is_shared[later] = True
            drawn = _drawn(undrawn[:, window], is_shared[window], lump.amount)
            undrawn[:, window] -= drawn
            hands_over = bool(undrawn[:, window].round(6).any())
            yield Balance(lump, self.today, drawn[0], drawn[1], drawn[2], drawn[3], pace_days, hands_over)

    def limits(self, project: str, first: date, days: int) -> list[Limit]:
        """Every allocation that a run on these days would draw on: its project's, and the lab's."""
        last, scopes = first + timedelta(days - 1), dict.fromkeys((project, LAB))
        found = [
            Limit(
                self.month_balance(each).free,
                each.unit,
                each.title,
                _days_within(each, first, last) / days,
                max((each.first - first).days, 0) / days,
            )
            for month in Month.of(first).until(Month.of(last))
            for each in self.monthly(month)
            if each.project in scopes
        ]
        for scope, unit in product(scopes, Unit):
            found += _pool_limits(list(self._pool(scope, unit)), first, last)
        return found

    def days_unfunded(self, project: str, first: date, days: int) -> int:
        """Those of a run that no allocation covers, where lump sums are what pays."""
        last, scopes = first + timedelta(days - 1), (project, LAB)
        lumps = [each for each in self.lump_sums if each.project in scopes]
        if not lumps:
            return 0
        monthly = (each for month in Month.of(first).until(Month.of(last)) for each in self.monthly(month))
        is_funded = np.zeros(days, dtype=bool)
        for each in (*lumps, *(each for each in monthly if each.project in scopes)):
            is_funded[max((each.first - first).days, 0) : max((each.last - first).days + 1, 0)] = True
        return int((~is_funded).sum())


def pace(daily: Array) -> float:
    return max(float(daily.sum()), 0.0) / max(len(daily), 1)


def _drawn(wanted: Array, is_shared: NDArray[np.bool_], amount: float) -> Array:
    """All that it alone can pay for; then, while it lasts, what a later one could. Spend goes before promises."""
    drawn, room = wanted * ~is_shared, amount
    for place, row in enumerate(wanted):
        room -= drawn[place].sum()
        shared = np.diff(
            np.minimum((row * is_shared).cumsum(), max(room - drawn[place + 1 : 3].sum(), 0)), prepend=0
        )
        drawn[place] += shared
        room -= shared.sum()
    return drawn


def _days_within(allocation: Allocation, first: date, last: date) -> int:
    return max((min(allocation.last, last) - max(allocation.first, first)).days + 1, 0)


def _pool_limits(pool: list[Balance], first: date, last: date) -> Iterator[Limit]:
    """Each stretch of the run must fit into the lump sums that reach it. The whole run comes first."""
    pool = [each for each in pool if _days_within(each.allocation, first, last)]
    edges = {day for each in pool for day in (each.allocation.first, each.allocation.last + timedelta(1))}
    cuts = sorted({min(max(day, first), last + timedelta(1)) for day in edges})
    for start, end in sorted(combinations(cuts, 2), key=lambda pair: pair[0] - pair[1]):
        reaching = [each for each in pool if _days_within(each.allocation, start, end - timedelta(1))]
        covered = np.zeros((end - start).days, dtype=bool)
        for each in (each.allocation for each in reaching):
            covered[max((each.first - start).days, 0) : (each.last - start).days + 1] = True
        if reaching:
            title = display.listing([each.allocation.title for each in reaching], 3)
            days = (last - first).days + 1
            yield Limit(
                sum(each.free for each in reaching),
                reaching[0].allocation.unit,
                title,
                int(covered.sum()) / days,
                (start - first).days / days,
            )
