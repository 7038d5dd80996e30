"""Where each project stands in a month, and where it is heading."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.formulas import Array
from costcore.planning.sweep import exceeds
from flopsheet.ledger.balances import counted_steps, pace_basis, path_of, promised, total
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import scope_name
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import Kind
from flopsheet.team.actors import LAB


@dataclass(frozen=True)
class Standing:
    """One project, or all of them together. The arrays hold dollars for each day of the month."""

    name: str
    month: Month
    days_gone: int
    ceiling_usd: float | None
    daily_spend: Array
    daily_plans: Array  # approvals that are not yet launched, and open plans
    gpu_hours: float
    daily_reserved: Array = field(default_factory=lambda: np.zeros(1))
    foreseen_usd: float = 0.0  # of requests and running jobs, which the daily average leaves out
    has_ended: bool = False
    days_recorded: int = 0  # those of `days_gone` whose spend is in the ledger

    @property
    def spent_usd(self) -> float:
        return total(self.daily_spend)

    @property
    def reserved_usd(self) -> float:
        return promised(self.daily_reserved)

    @property
    def planned_usd(self) -> float:
        return promised(self.daily_plans)

    @property
    def committed_usd(self) -> float:
        return self.spent_usd + self.reserved_usd + self.planned_usd

    @property
    def remaining_usd(self) -> float | None:
        return None if self.ceiling_usd is None else self.ceiling_usd - self.committed_usd

    @property
    def days_left(self) -> int:
        return self.month.days - self.days_gone

    @property
    def usd_per_day(self) -> float:
        other_work = float(self.daily_spend[: self.days_recorded].sum()) - self.foreseen_usd
        return max(other_work, 0.0) / max(self.days_recorded, 1)

    @cached_property
    def path(self) -> Array:
        """Spend by the end of each day: recorded so far, then the daily average and all that is committed."""
        trend = (np.arange(self.month.days) >= self.days_recorded) * self.usd_per_day
        expected = self.daily_reserved + self.daily_plans + trend
        return path_of(self.daily_spend, expected, self.days_gone, self.has_ended)

    @property
    def forecast_usd(self) -> float:
        return float(self.path[-1])

    @property
    def breaks_on(self) -> date | None:
        if self.ceiling_usd is None or not exceeds(self.forecast_usd, self.ceiling_usd):
            return None
        return self.month.day(
            next(day for day, usd in enumerate(self.path, 1) if exceeds(usd, self.ceiling_usd))
        )

    @property
    def verdict(self) -> str:
        if self.ceiling_usd is None:
            return "has no ceiling"
        ceiling = f"its {display.usd_exact(self.ceiling_usd)} ceiling"
        if (day := self.breaks_on) is None:
            return f"{'stayed' if self.has_ended else 'should stay'} under {ceiling}"
        verb = "broke" if exceeds(self.spent_usd, self.ceiling_usd) else "is at risk of breaking"
        return f"{verb} {ceiling} on {day.day} {day:%B}"

    @property
    def sentence(self) -> str:
        ahead = "" if self.has_ended else f", heading for {display.usd(self.forecast_usd)}"
        return f"{self.name} {self.verdict}: {display.usd_exact(self.spent_usd)} spent in {self.month.name}{ahead}."

    @property
    def working(self) -> list[Step]:
        usd = display.usd_exact
        amounts = list(map(usd, (self.spent_usd, self.reserved_usd, self.planned_usd)))
        steps = counted_steps(amounts)
        if self.ceiling_usd is not None and self.remaining_usd is not None:
            values = " − ".join([usd(self.ceiling_usd), *amounts])
            steps.append(
                Step("Free", usd(self.remaining_usd), "ceiling − spent − reserved − approved", values)
            )
        if not self.has_ended:
            days = self.month.days - self.days_recorded
            values = " + ".join([*amounts, f"{usd(self.usd_per_day)} × {days}"])
            formula = "spent + reserved + approved + daily average × days not yet recorded"
            steps.append(
                Step("Forecast", usd(self.forecast_usd), formula, values, pace_basis(self.days_recorded))
            )
        return steps


@dataclass(frozen=True)
class MonthReport:
    month: Month
    days_gone: int
    projects: dict[str, Standing]
    lab_ceiling_usd: float | None = None
    has_ended: bool = False

    @cached_property
    def overall(self) -> Standing:
        """Its ceiling is the lab's, or else the sum of the projects' if every one has its own."""
        every, nothing = self.projects.values(), np.zeros(self.month.days)
        ceilings = [each.ceiling_usd for each in every if each.ceiling_usd is not None]
        summed = sum(ceilings) if ceilings and len(ceilings) == len(every) else None
        return Standing(
            "All projects" if self.lab_ceiling_usd is None else scope_name(LAB),
            self.month,
            self.days_gone,
            summed if self.lab_ceiling_usd is None else self.lab_ceiling_usd,
            sum((each.daily_spend for each in every), nothing),
            sum((each.daily_plans for each in every), nothing),
            sum(each.gpu_hours for each in every),
            sum((each.daily_reserved for each in every), nothing),
            sum(each.foreseen_usd for each in every),
            self.has_ended,
            max((each.days_recorded for each in every), default=0),
        )

    @property
    def remaining_by_project(self) -> dict[str, float]:
        return {
            name: each.remaining_usd for name, each in self.projects.items() if each.remaining_usd is not None
        }

    @property
    def remaining_usd(self) -> float | None:
        """Of the lab's ceiling, or else over the projects that have one."""
        if self.lab_ceiling_usd is not None:
            return self.overall.remaining_usd
        left = self.remaining_by_project
        return sum(left.values()) if left else None

    @property
    def over(self) -> list[Standing]:
        """The projects that break their ceiling, the soonest first."""
        return sorted(
            (each for each in self.projects.values() if each.breaks_on),
            key=lambda each: each.breaks_on or date.max,
        )

    @property
    def sentence(self) -> str:
        capped = [each for each in self.projects.values() if each.ceiling_usd is not None]
        over = self.over
        spent = f"{display.usd_exact(self.overall.spent_usd)} is spent in {self.month.name}"
        if self.lab_ceiling_usd is not None and (self.overall.breaks_on or not over):
            return self.overall.sentence
        if not capped:
            return f"{spent}. No project has a monthly ceiling in dollars."
        if not over:
            return (
                f"{spent}, and every project with a ceiling "
                f"{'stayed' if self.has_ended else 'should stay'} under it."
            )
        others = f" Also over by the month's end: {display.listing([each.name for each in over[1:]], 3)}."
        return f"{spent}, and {over[0].name} {over[0].verdict}.{others if len(over) > 1 else ''}"


def month_report(
    ledger: Ledger, month: Month, today: date, without_plans: Collection[tuple[str, str]] = ()
) -> MonthReport:
    """`without_plans` holds the (project, name) of plans that the caller is pricing afresh."""
    named = {(project.casefold(), name) for project, name in without_plans}
    plans = ledger.plans(month) if named else []
    without = [each.id for each in plans if (each.entry.project.casefold(), each.entry.name) in named]
    return report_of(Funds.of(ledger, today, month, without), month)


def report_of(funds: Funds, month: Month) -> MonthReport:
    gone, has_ended = month.days_gone(funds.today), month < Month.of(funds.today)
    recorded = month.days_gone(funds.recorded_until)
    ceilings = {each.project: each.amount for each in funds.monthly(month) if each.unit is FundUnit.USD}
    projects = {}
    for name in sorted({*funds.spans, *ceilings} - {LAB}, key=str.casefold):
        usd, hours = (funds.by_day(name, unit, month.day(1), month.day(month.days)) for unit in FundUnit)
        if name in ceilings or usd.any() or hours.any():
            projects[name] = Standing(
                *(name, month, gone, ceilings.get(name), usd[Kind.SPENT], usd[Kind.APPROVED]),
                gpu_hours=total(hours[Kind.SPENT]),
                daily_reserved=usd[Kind.RESERVED],
                foreseen_usd=total(usd[Kind.FORESEEN, :recorded]),
                has_ended=has_ended,
                days_recorded=recorded,
            )
    return MonthReport(month, gone, projects, ceilings.get(LAB), has_ended)


def this_month(ledger: Ledger, without_plans: Collection[tuple[str, str]] = ()) -> MonthReport:
    today = ledger.today()
    return month_report(ledger, Month.of(today), today, without_plans)


def opening_month(ledger: Ledger, today: date) -> Month:
    """The latest month with entries that has begun, or else this one."""
    return max((month for month in ledger.months() if month <= Month.of(today)), default=Month.of(today))


def ceiling_sentence(
    ledger: Ledger, project: str, from_month: Month | None, unit: FundUnit = FundUnit.USD
) -> str:
    """What holds for a project, from one month on."""
    told = [
        ("no ceiling" if each.cents is None else f"a ceiling of {unit.show(each.cents / 100)} a month")
        + (f" from {Month.parse(each.from_month).name}" if each.from_month else "")
        for each in ledger.all_ceilings()
        if (each.project.casefold(), each.unit) == (project.strip().casefold(), unit)
        and each.from_month >= str(from_month or "")
    ]
    return f"{scope_name(project)} has {display.listing(told) or 'no ceiling'}."


def standing_of(ledger: Ledger, project: str, without: Collection[int | str] = ()) -> Standing:
    """This month, `without` the plans and requests that have these ids."""
    name, month = ledger.known_project(project), Month.of(ledger.today())
    report, nothing = report_of(Funds.of(ledger, without=without), month), np.zeros(month.days)
    return report.projects.get(name) or Standing(name, month, report.days_gone, None, nothing, nothing, 0)
