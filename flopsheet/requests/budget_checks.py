"""Checks an amount against the allocations that would pay for it."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from costcore.base import display
from costcore.base.sums import usd_split
from costcore.planning.odds import exceeds
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.entries import StoredEntry
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import whole_days
from flopsheet.requests.estimates import RequestEstimate
from flopsheet.requests.run_checks import Finding


class Demand(NamedTuple):
    """An amount that a project would spend evenly over consecutive days."""

    project: str
    first_day: date
    days: int
    usd: float
    gpu_hours: float

    def scaled(self, fraction: float) -> "Demand":
        """Return a fraction of the demand. It keeps its daily rate, so it ends sooner."""
        days = whole_days(24 * self.days * fraction)
        return self._replace(days=days, usd=self.usd * fraction, gpu_hours=self.gpu_hours * fraction)

    def tightest_limit(self, funds: Funds) -> Headroom | None:
        """Return the headroom of the allocation that allows the least, or None if none applies."""
        limits = funds.limits(self.project, self.first_day, self.days)
        if not self.gpu_hours:
            limits = [limit for limit in limits if limit.unit is FundUnit.USD]
        return min(limits, key=lambda limit: limit.most_usd(self.usd, self.gpu_hours), default=None)


def asked_demand(estimate: RequestEstimate, project: str, today: date) -> Demand:
    """Return what a request asks for. If that is less than its likely hours, it covers fewer days."""
    days = estimate.days
    if estimate.asked_gpu_hours < estimate.likely_gpu_hours:
        days = whole_days(24 * days * estimate.asked_gpu_hours / estimate.likely_gpu_hours)
    return Demand(project, estimate.first_day(today), days, estimate.asked_usd, estimate.asked_gpu_hours)


def replaced_plans(
    plans: list[StoredEntry], estimate: RequestEstimate, project: str, today: date
) -> list[StoredEntry]:
    """Return the open plans that approving a request would replace, so that the same work does not count twice.

    Such a plan has the name and exact cost of a run, a sweep or the whole request. Of several equal plans, only
    the one nearest to the request's start is replaced.
    """
    by_part: dict[tuple[str, float], StoredEntry] = {}
    for plan in sorted(plans, key=lambda plan: (abs(plan.entry.day - estimate.first_day(today)), plan.id)):
        part = (plan.entry.name, plan.entry.cost_usd)
        if part in estimate.parts and plan.entry.project.casefold() == project.casefold():
            by_part.setdefault(part, plan)
    return list(by_part.values())


def without_plans(funds: Funds, plans: list[StoredEntry]) -> Funds:
    """Return the funds as they would be without these open plans."""
    for plan in plans:
        entry = plan.entry
        funds = funds.with_approval(entry.project, entry.day, 1, -entry.cost_usd, -entry.gpu_hours)
    return funds


def check_limit(demand: Demand, limit: Headroom | None, subject: str) -> Iterator[Finding]:
    """Yield a blocking finding if the demand exceeds the limit. `subject` opens it, such as "It takes"."""
    if limit is None:
        return
    most_usd = limit.most_usd(demand.usd, demand.gpu_hours)
    if not exceeds(demand.usd, most_usd):
        return
    needed = limit.share * getattr(demand, limit.unit)
    needed_text = limit.unit.show(round(needed, 2))
    shortfall = limit.unit.show(round(needed - limit.free, 2))
    if limit.unit is FundUnit.USD:
        needed_text, _, shortfall = usd_split(needed, limit.free, exact=(1,))
    problem = f"{subject} {needed_text}, and {limit.summary}."
    if limit.unit is not FundUnit.USD or limit.share < 1:
        problem = f"{subject} {display.usd(demand.usd)}. The allocation must cover {needed_text}, but {limit.summary}."
    remedy = f"Raise the budget by {shortfall}, or start later."
    if most_usd > 0:
        fitting = display.usd(most_usd)
        if demand.gpu_hours:
            fitting = display.gpu_hours(demand.gpu_hours * most_usd / demand.usd)
        remedy = f"Cut it to {fitting}, or raise the budget by {shortfall}."
    yield Finding("over_budget", "blocking", problem, remedy)
