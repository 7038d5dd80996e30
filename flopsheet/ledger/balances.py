"""Where one allocation stands, and when it runs out or expires."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import quoted
from costcore.formulas import Array
from costcore.planning.sweep import exceeds
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import LumpSum
from flopsheet.ledger.money import FundUnit

WHAT_COUNTS = {
    "Spent": "the ledger's entries in every state; a job is spread over the days that it ran",
    "Reserved": "launches that no import has accounted for, and running jobs up to their time limits",
    "Approved": "approvals that are not yet launched, spread over the days that they will run, and open plans",
}


@dataclass(frozen=True)
class Allocation:
    """A lump sum, or one month of a ceiling."""

    key: str  # the same for every month of a ceiling
    project: str
    unit: FundUnit
    amount: float
    first: date
    last: date
    name: str = ""  # a lump sum's

    @classmethod
    def monthly(cls, project: str, unit: FundUnit, amount: float, month: Month) -> "Allocation":
        return cls(f"{unit}:{project}", project, unit, amount, month.day(1), month.day(month.days))

    @classmethod
    def of(cls, lump_id: int, lump: LumpSum) -> "Allocation":
        return cls(str(lump_id), **dict(lump))

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def days_from(self, day: date) -> slice:
        """Its days, in an array that starts on that one."""
        return slice(max((self.first - day).days, 0), max((self.last - day).days + 1, 0))

    @property
    def title(self) -> str:
        owner = self.project or "the lab"
        if self.name:
            return f"{owner}'s {quoted(self.name)}"
        kind = "ceiling" if self.unit is FundUnit.USD else "GPU-hour ceiling"
        return f"{owner}'s {kind} for {Month.of(self.first).name}"

    @property
    def heading(self) -> str:
        """To start a sentence with. A project keeps its own spelling."""
        return self.title if self.project else f"T{self.title[1:]}"


@dataclass(frozen=True)
class Headroom:
    """What a run has to fit into."""

    free: float
    unit: FundUnit = FundUnit.USD
    title: str = ""  # of the allocation. With none, it is a figure that someone typed.
    share: float = 1.0  # of the run, which falls within it
    before: float = 0.0  # and the share that is run before it begins

    def most_usd(self, usd: float, gpu_hours: float) -> float:
        """The most that this run could cost and still fit. One that is cut keeps its pace, and ends sooner."""
        free_usd = self.free * (1 if self.unit is FundUnit.USD else usd / gpu_hours)
        if not exceeds(self.share * usd, free_usd):
            return free_usd / self.share
        return self.before * usd + max(free_usd, 0) if self.before else free_usd


def long_day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def total(daily: Array) -> float:
    """Without the dust that spreading leaves."""
    return round(float(daily.sum()), 7) + 0.0


def promised(daily: Array) -> float:
    """A share of a request is in whole cents, so that the figures shown together add up."""
    return round(total(daily), 2)


def path_of(spent: Array, expected: Array, days_gone: int, has_ended: bool) -> Array:
    """Use by the end of each day: what is recorded, and then what is `expected` too."""
    daily = spent.copy()
    if not has_ended:
        # What was due on a day that has passed is still to come: tomorrow, or on the last day, today.
        following = min(days_gone, len(daily) - 1)
        daily[following:] += expected[following:]
        daily[following] += expected[:following].sum()
    return np.cumsum(daily)


@dataclass(frozen=True)
class Balance:
    """The arrays hold an amount for each of the allocation's days."""

    allocation: Allocation
    today: date
    daily_spent: Array
    daily_reserved: Array
    daily_approved: Array
    daily_trend: Array  # other work, at its recent pace
    pace_days: int  # over which that pace was taken
    hands_over: bool = False  # another lump sum takes what this one cannot

    @cached_property
    def spent(self) -> float:
        return total(self.daily_spent)

    @cached_property
    def reserved(self) -> float:
        return promised(self.daily_reserved)

    @cached_property
    def approved(self) -> float:
        return promised(self.daily_approved)

    @property
    def free(self) -> float:
        return round(self.allocation.amount - self.spent - self.reserved - self.approved, 6) + 0.0

    @property
    def days_gone(self) -> int:
        return min(max((self.today - self.allocation.first).days + 1, 0), self.allocation.days)

    @property
    def has_ended(self) -> bool:
        return self.today > self.allocation.last

    @cached_property
    def path(self) -> Array:
        expected = self.daily_reserved + self.daily_approved + self.daily_trend
        return path_of(self.daily_spent, expected, self.days_gone, self.has_ended)

    @property
    def forecast(self) -> float:
        return float(self.path[-1])

    @property
    def is_at_risk(self) -> bool:
        """It is passed, or is forecast to be."""
        return exceeds(self.forecast, self.allocation.amount)

    @property
    def unused(self) -> float:
        return max(round(self.allocation.amount - self.forecast, 6), 0.0)

    @property
    def runs_out_on(self) -> date | None:
        if self.unused:
            return None
        # One that is used up exactly runs out on the day of its last cent.
        line = self.allocation.amount * (1 + 1e-9) if self.is_at_risk else self.forecast * (1 - 1e-9)
        return self.allocation.first + timedelta(int(np.argmax(self.path >= line)))

    @property
    def outlook(self) -> str:
        unit, last = self.allocation.unit, long_day(self.allocation.last)
        if (day := self.runs_out_on) is None:
            if self.has_ended:
                return f"expired on {last} with {unit.show(self.unused)} unused"
            return f"expires on {last} with about {unit.about(self.unused)} unused"
        verb = "ran" if self.spent >= self.allocation.amount else "runs"
        over = self.forecast - self.allocation.amount
        if not self.is_at_risk:
            ending = ", and the next lump sum takes over" if self.hands_over else ""
        elif self.has_ended:
            ending = f", and ended {unit.show(over)} over"
        else:
            ending = f", and is heading for {unit.about(over)} over"
        return f"{verb} out on {long_day(day)}{ending}"

    @property
    def sentence(self) -> str:
        show = self.allocation.unit.show
        amount = show(self.allocation.amount)
        state = f"Free now: {self.allocation.unit.bare(self.free)} of {amount}"
        if self.free < 0:
            state = f"What is spent, reserved or approved passes its {amount} by {show(-self.free)}"
        return f"{self.allocation.heading} {self.outlook}. {state}."

    @property
    def working(self) -> list[Step]:
        show, amounts = self.allocation.unit.show, (self.spent, self.reserved, self.approved)
        steps = counted_steps(map(show, amounts))
        values = " − ".join(map(show, (self.allocation.amount, *amounts)))
        shared = (
            "where lump sums overlap, the one that expires first is drawn on first"
            if self.allocation.name
            else ""
        )
        steps.append(
            Step("Free", show(self.free), "allocation − spent − reserved − approved", values, shared)
        )
        if not self.has_ended:
            values = " + ".join(map(show, (*amounts, total(self.daily_trend))))
            formula = "spent + reserved + approved + other work"
            steps.append(Step("Forecast", show(self.forecast), formula, values, pace_basis(self.pace_days)))
        return steps


def counted_steps(amounts: Iterable[str]) -> list[Step]:
    """What is spent, reserved and approved, each with what it counts."""
    parts = zip(WHAT_COUNTS.items(), amounts, strict=True)
    return [Step(name, amount, source=source) for (name, source), amount in parts]


def pace_basis(days: int) -> str:
    if not days:
        return "other work is not forecast until a day of its month is recorded"
    return (
        f"assumed: work outside requests and running jobs goes on at its average of the last "
        f"{display.plural(days, 'recorded day')}"
    )
