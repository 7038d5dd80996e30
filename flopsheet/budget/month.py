"""Where each project stands in a month, and where it is heading."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.working import Step
from costcore.formulas import Array
from costcore.planning.sweep import exceeds
from flopsheet.budget.calendar import Month
from flopsheet.budget.ledger import Ledger


@dataclass(frozen=True)
class Standing:
    """One project, or all of them together. The arrays hold dollars for each day of the month."""

    name: str
    month: Month
    days_gone: int
    ceiling_usd: float | None
    daily_spend: Array
    daily_plans: Array
    gpu_hours: float

    @property
    def spent_usd(self) -> float:
        return float(self.daily_spend.sum())

    @property
    def planned_usd(self) -> float:
        return float(self.daily_plans.sum())

    @property
    def committed_usd(self) -> float:
        return self.spent_usd + self.planned_usd

    @property
    def remaining_usd(self) -> float | None:
        return None if self.ceiling_usd is None else self.ceiling_usd - self.committed_usd

    @property
    def days_left(self) -> int:
        return self.month.days - self.days_gone

    @property
    def usd_per_day(self) -> float:
        return max(float(self.daily_spend[: self.days_gone].sum()), 0.0) / max(self.days_gone, 1)

    @cached_property
    def path(self) -> Array:
        """Spend by the end of each day: recorded so far, then the daily average and the open plans."""
        daily = self.daily_spend.copy()
        daily[self.days_gone :] += self.usd_per_day + self.daily_plans[self.days_gone :]
        if self.days_left:
            # A plan whose day has passed is still to come.
            daily[self.days_gone] += self.daily_plans[: self.days_gone].sum()
        return np.cumsum(daily)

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
            return f"{'should stay' if self.days_left else 'stayed'} under {ceiling}"
        return f"{'broke' if day.day <= self.days_gone else 'is on course to break'} {ceiling} on {day.day} {day:%B}"

    @property
    def sentence(self) -> str:
        ahead = f", heading for {display.usd(self.forecast_usd)}" if self.days_left else ""
        return f"{self.name} {self.verdict}: {display.usd_exact(self.spent_usd)} spent in {self.month.name}{ahead}."

    @property
    def working(self) -> list[Step]:
        spent, planned, rate = map(display.usd_exact, (self.spent_usd, self.planned_usd, self.usd_per_day))
        steps = [
            Step(
                "Spent",
                spent,
                source="the ledger's entries in every state; a job is spread over the days that it ran",
            ),
            Step("Planned", planned, source="plans that are not yet matched to an actual cost"),
        ]
        if self.ceiling_usd is not None and self.remaining_usd is not None:
            values = f"{display.usd_exact(self.ceiling_usd)} − {spent} − {planned}"
            steps.append(
                Step("Remaining", display.usd_exact(self.remaining_usd), "ceiling − spent − planned", values)
            )
        if self.days_left:
            basis = (
                f"assumed: the average of the first {display.plural(self.days_gone, 'day')} goes on, "
                "and plans come on top; days not yet imported count as zero"
            )
            values = f"{spent} + {rate} × {self.days_left} + {planned}"
            steps.append(
                Step(
                    "Forecast",
                    display.usd_exact(self.forecast_usd),
                    "spent + daily average × days left + planned",
                    values,
                    basis,
                )
            )
        return steps


@dataclass(frozen=True)
class MonthReport:
    month: Month
    days_gone: int
    projects: dict[str, Standing]

    @cached_property
    def overall(self) -> Standing:
        """It has a ceiling only if every project has one."""
        every, nothing = self.projects.values(), np.zeros(self.month.days)
        ceilings = [each.ceiling_usd for each in every if each.ceiling_usd is not None]
        return Standing(
            "All projects",
            self.month,
            self.days_gone,
            sum(ceilings) if ceilings and len(ceilings) == len(every) else None,
            sum((each.daily_spend for each in every), nothing),
            sum((each.daily_plans for each in every), nothing),
            sum(each.gpu_hours for each in every),
        )

    @property
    def remaining_by_project(self) -> dict[str, float]:
        return {
            name: each.remaining_usd for name, each in self.projects.items() if each.remaining_usd is not None
        }

    @property
    def remaining_usd(self) -> float | None:
        """Over the projects that have a ceiling."""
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
        if not capped:
            return f"{spent}. No project has a ceiling yet."
        if not over:
            return (
                f"{spent}, and every project with a ceiling "
                f"{'should stay' if self.overall.days_left else 'stayed'} under it."
            )
        others = f" Also over by the month's end: {display.listing([each.name for each in over[1:]], 3)}."
        return f"{spent}, and {over[0].name} {over[0].verdict}.{others if len(over) > 1 else ''}"


def month_report(
    ledger: Ledger, month: Month, today: date, without_plans: Collection[tuple[str, str]] = ()
) -> MonthReport:
    """`without_plans` holds the (project, name) of plans that the caller is pricing afresh."""
    days_gone = today.day if Month.of(today) == month else month.days if month < Month.of(today) else 0
    spend: dict[str, Array] = defaultdict(lambda: np.zeros(month.days))
    plans: dict[str, Array] = defaultdict(lambda: np.zeros(month.days))
    hours: dict[str, float] = defaultdict(float)
    for total in ledger.totals("day", month):
        spend[total.project][int(total.label[-2:]) - 1] += float(total.cost_usd)
        hours[total.project] += total.gpu_hours
    repriced = {(project.casefold(), name) for project, name in without_plans}
    for plan in ledger.plans(month):
        if plan.actual_usd is None and (plan.entry.project.casefold(), plan.entry.name) not in repriced:
            plans[plan.entry.project][plan.entry.day.day - 1] += plan.entry.cost_usd
    ceilings = ledger.ceilings(month)
    names = sorted({*spend, *plans, *ceilings}, key=str.casefold)
    standings = (
        Standing(name, month, days_gone, ceilings.get(name), spend[name], plans[name], hours[name])
        for name in names
    )
    return MonthReport(month, days_gone, {each.name: each for each in standings})


def this_month(ledger: Ledger, without_plans: Collection[tuple[str, str]] = ()) -> MonthReport:
    today = ledger.today()
    return month_report(ledger, Month.of(today), today, without_plans)


def opening_month(ledger: Ledger, today: date) -> Month:
    """The latest month with entries that has begun, or else this one."""
    return max((month for month in ledger.months() if month <= Month.of(today)), default=Month.of(today))


def ceiling_sentence(ledger: Ledger, project: str, from_month: Month | None) -> str:
    """What holds for a project, from one month on."""
    told = [
        (f"a ceiling of {display.usd_exact(each.cents / 100)} a month" if each.cents else "no ceiling")
        + (f" from {Month.parse(each.from_month).name}" if each.from_month else "")
        for each in ledger.all_ceilings()
        if each.project.casefold() == project.strip().casefold() and each.from_month >= str(from_month or "")
    ]
    return f"{project} has {display.listing(told) or 'no ceiling'}."


def standing_of(ledger: Ledger, project: str) -> Standing:
    projects = this_month(ledger).projects
    for name, standing in projects.items():
        if name.casefold() == project.casefold():
            return standing
    known = display.listing(list(projects), 20) or "no projects"
    raise InputError(f"The ledger has no project {quoted(project)} this month. It has {known}.", "project")
