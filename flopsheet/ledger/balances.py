"""The balance of one allocation: what is spent, reserved, approved and free, and when it runs out."""

import math
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import quoted
from costcore.formulas import Array
from costcore.planning.odds import exceeds
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import scope_name
from flopsheet.ledger.money import FundUnit

TABLE_HEADER: tuple[str, ...] = ("For", "Allocation", "Spent", "Reserved", "Approved", "Free", "Outlook")
DEFINITIONS = {
    "Spent": "the ledger's entries, whatever their outcome; a job is spread over the days that it ran",
    "Reserved": "launches that no import has shown yet, and running jobs up to their time limits",
    "Approved": "approvals and planned entries that are not launched yet, spread over the days that they will run",
}


@dataclass(frozen=True)
class Allocation:
    """A lump sum, or one month of a ceiling. A month with no ceiling has an infinite amount."""

    key: str  # a lump sum's id, or the same text for every month of a ceiling
    project: str
    unit: FundUnit
    amount: float
    first: date
    last: date
    name: str = ""  # only a lump sum has one

    @property
    def days(self) -> int:
        """The number of days that it covers."""
        return (self.last - self.first).days + 1

    def days_from(self, day: date) -> slice:
        """Return its days as a slice of a daily array that starts on `day`."""
        return slice(max((self.first - day).days, 0), max((self.last - day).days + 1, 0))

    @property
    def title(self) -> str:
        """Its name in a sentence, such as "llm's ceiling for March 2026"."""
        owner = self.project or "the lab"
        if self.name:
            return f"{owner}'s {quoted(self.name)}"
        noun = "ceiling"
        if self.amount == math.inf:
            noun = "spend"
        elif self.unit is FundUnit.GPU_HOURS:
            noun = "GPU-hour ceiling"
        return f"{owner}'s {noun} for {Month.of(self.first).name}"

    @property
    def heading(self) -> str:
        """The title at the start of a sentence. A project's name keeps its own capitalization."""
        if self.project:
            return self.title
        return f"T{self.title[1:]}"


@dataclass(frozen=True)
class Headroom:
    """What an allocation has free for a run, and how the run's days overlap it."""

    free: float
    unit: FundUnit = FundUnit.USD
    title: str = ""  # of the allocation; empty for a budget that the requester typed
    share: float = 1.0  # the fraction of the run that falls within the allocation
    before: float = 0.0  # the fraction of the run that is done before the allocation begins
    other_work: float = 0.0  # how much of `free` the forecast gives to work outside requests

    @property
    def after_other_work(self) -> "Headroom":
        """The headroom that the forecast leaves."""
        return replace(self, free=round(self.free - self.other_work, 6), other_work=0.0)

    def most_share(self, usd: float, gpu_hours: float) -> float:
        """Return the largest multiple of this run that fits. A run that is cut ends sooner."""
        needed = usd if self.unit is FundUnit.USD else gpu_hours
        if not (needed and self.share):
            return math.inf
        if not exceeds(self.share * needed, self.free):
            return self.free / (self.share * needed)
        if self.before:
            return self.before + max(self.free, 0) / needed
        return self.free / needed

    @property
    def summary(self) -> str:
        """What is left, as a clause: "$500 is left in llm's ceiling for March 2026"."""
        if self.free < 0:
            return f"{self.title} is already overcommitted by {self.unit.show(-self.free)}"
        verb = "is" if self.unit is FundUnit.USD else "are"
        if not self.title:
            return f"{self.unit.about(self.free)} {verb} left"
        return f"{self.unit.show(self.free)} {verb} left in {self.title}"


def sum_days(daily: Array, decimals: int = 2) -> float:
    """Return the sum of daily amounts, by default to the cent, so that values shown together add up."""
    # The first rounding removes the error that spreading an amount over days leaves. Adding 0.0 removes -0.0.
    return round(round(float(daily.sum()), 7), decimals) + 0.0


@dataclass(frozen=True)
class Balance:
    """An allocation and what draws on it. Each array has one amount for each of its days, in its unit."""

    allocation: Allocation
    today: date
    daily_spent: Array
    daily_reserved: Array
    daily_approved: Array
    daily_trend: Array  # other work, continued at its recent average
    trend_days: int  # the number of days behind that average

    @property
    def limit(self) -> float | None:
        """The allocation's amount, or None for a month with no ceiling."""
        return self.allocation.amount if self.allocation.amount < math.inf else None

    @cached_property
    def spent(self) -> float:
        """The total of the ledger's entries."""
        return sum_days(self.daily_spent, 7)

    @cached_property
    def reserved(self) -> float:
        """The total that is launched and not yet spent."""
        return sum_days(self.daily_reserved)

    @cached_property
    def approved(self) -> float:
        """The total that is approved and not yet launched."""
        return sum_days(self.daily_approved)

    @property
    def committed(self) -> float:
        """Spent + reserved + approved."""
        return self.spent + self.reserved + self.approved

    @property
    def free(self) -> float:
        """The amount minus what is committed. It is negative if the allocation is overcommitted."""
        return round(self.allocation.amount - self.committed, 6) + 0.0

    @property
    def days_elapsed(self) -> int:
        """The number of its days up to and including today."""
        return min(max((self.today - self.allocation.first).days + 1, 0), self.allocation.days)

    @property
    def has_ended(self) -> bool:
        """Whether its last day is over."""
        return self.today > self.allocation.last

    @cached_property
    def cumulative(self) -> Array:
        """The use by the end of each day: recorded up to today, and forecast after that."""
        daily = self.daily_spent.copy()
        if not self.has_ended:
            expected = self.daily_reserved + self.daily_approved + self.daily_trend
            # What was expected on a past day is still to come, so it moves to tomorrow, or to the last day.
            tomorrow = min(self.days_elapsed, len(daily) - 1)
            daily[tomorrow:] += expected[tomorrow:]
            daily[tomorrow] += expected[:tomorrow].sum()
        return np.cumsum(daily)

    @property
    def forecast(self) -> float:
        """The expected use by the end of its last day."""
        return float(self.cumulative[-1])

    @property
    def is_at_risk(self) -> bool:
        """Whether the allocation is exceeded, or is forecast to be."""
        return exceeds(self.forecast, self.allocation.amount)

    @property
    def unused(self) -> float:
        """The amount that is forecast to expire unused."""
        return max(round(self.allocation.amount - self.forecast, 6), 0.0)

    @property
    def runs_out_on(self) -> date | None:
        """The day on which it is exceeded or exactly used up, or None if some of it will be left."""
        if self.unused:
            return None
        threshold = self.forecast * (1 - 1e-9)
        if self.is_at_risk:
            threshold = self.allocation.amount * (1 + 1e-9)
        return self.allocation.first + timedelta(int(np.argmax(self.cumulative >= threshold)))

    @property
    def outlook(self) -> str:
        """How it ends, as a clause: "runs out on 25 March 2026, and is forecast to go $650 over"."""
        unit = self.allocation.unit
        if self.limit is None:
            if self.has_ended:
                return f"came to {unit.show(self.spent)}"
            return f"is forecast to reach {unit.about(self.forecast)}"
        day = self.runs_out_on or self.allocation.last
        on_day = f"on {display.day(day)}"
        if self.unused and self.has_ended:
            return f"expired {on_day} with {unit.show(self.unused)} unused"
        if self.unused:
            return f"expires {on_day} with about {unit.about(self.unused)} unused"
        verb = "ran" if self.spent >= self.limit else "runs"
        if not self.is_at_risk:
            return f"{verb} out {on_day}"
        if self.has_ended:
            return f"{verb} out {on_day}, and ended {unit.show(self.forecast - self.limit)} over"
        return f"{verb} out {on_day}, and is forecast to go {unit.about(self.forecast - self.limit)} over"

    @property
    def sentence(self) -> str:
        """The outlook, and what is free."""
        show = self.allocation.unit.show
        if self.limit is None:
            status = "It has no ceiling"
        elif self.free < 0:
            status = (
                f"Spent, reserved and approved amounts exceed its {show(self.limit)} by {show(-self.free)}"
            )
        else:
            status = f"Free now: {self.allocation.unit.bare(self.free)} of {show(self.limit)}"
        return f"{self.allocation.heading} {self.outlook}. {status}."

    @property
    def table_row(self) -> tuple[str, ...]:
        """Its row in a table of balances, under TABLE_HEADER."""
        allocation, unit = self.allocation, self.allocation.unit
        amount, free = "no ceiling", ""
        if self.limit is not None:
            amount, free = unit.show(self.limit), unit.bare(self.free)
        name = f"{allocation.name or Month.of(allocation.first).name}: {amount}"
        committed = map(unit.bare, (self.spent, self.reserved, self.approved))
        return scope_name(allocation.project), name, *committed, free, self.outlook

    @property
    def calculation(self) -> list[Step]:
        """The steps behind its values."""
        show = self.allocation.unit.show
        amounts = [show(self.spent), show(self.reserved), show(self.approved)]
        steps = [
            Step(name, amount, source=DEFINITIONS[name])
            for name, amount in zip(DEFINITIONS, amounts, strict=True)
        ]
        if self.limit is not None:
            values = " − ".join([show(self.limit), *amounts])
            rule = "where lump sums overlap, the one that expires first is used first"
            steps.append(
                Step("Free", show(self.free), "allocation − spent − reserved − approved", values, rule)
            )
        if not self.has_ended:
            values = " + ".join([*amounts, show(sum_days(self.daily_trend))])
            basis = (
                "assumed: work outside requests and running jobs continues at its average over the last "
                f"{display.plural(self.trend_days, 'recorded day')}"
            )
            formula = "spent + reserved + approved + other work"
            steps.append(Step("Forecast", show(self.forecast), formula, values, basis))
        return steps
