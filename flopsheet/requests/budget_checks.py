"""Checks an amount against the allocations that would pay for it."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from costcore.base import display
from costcore.base.sums import usd_split
from costcore.planning.odds import exceeds
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.entries import StoredEntry
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.pace import Pace
from flopsheet.ledger.spans import whole_days
from flopsheet.requests.estimates import RequestEstimate
from flopsheet.requests.run_checks import Finding


class Demand(NamedTuple):
    """An amount that a project would spend over consecutive days: evenly, unless it has a `pace`."""

    project: str
    first_day: date
    days: int
    usd: float
    gpu_hours: float
    pace: Pace | None = None

    def scaled(self, fraction: float) -> "Demand":
        """Return a fraction of the demand. At an even pace it keeps its daily rate, so it ends sooner."""
        days = self.days if self.pace else whole_days(24 * self.days * fraction)
        return self._replace(days=days, usd=self.usd * fraction, gpu_hours=self.gpu_hours * fraction)

    def limits(self, funds: Funds) -> list[Headroom]:
        """Return the headroom of every allocation that it draws on."""
        limits = funds.limits(self.project, self.first_day, self.days, self.pace)
        return [limit for limit in limits if limit.share and getattr(self, limit.unit)]

    def tightest(self, limits: Iterable[Headroom]) -> Headroom | None:
        """Return the limit that allows the least, or None if there is none."""
        return min(limits, key=self.most_share, default=None)

    def most_share(self, limit: Headroom) -> float:
        """Return the largest multiple of the demand that fits a limit."""
        return limit.most_share(self.usd, self.gpu_hours)


def asked_demand(estimate: RequestEstimate, project: str, today: date) -> Demand:
    """Return what a request asks for. If that is less than its likely hours, it covers fewer days."""
    days, first_day, pace = estimate.days, estimate.first_day(today), estimate.pace
    if pace:
        pace = pace.delayed((first_day - (estimate.starts or first_day)).days)
        days = len(pace.usd)
    elif estimate.asked_gpu_hours < estimate.likely_gpu_hours:
        days = whole_days(24 * days * estimate.asked_gpu_hours / estimate.likely_gpu_hours)
    return Demand(project, first_day, days, estimate.asked_usd, estimate.asked_gpu_hours, pace)


def replaced_plans(
    plans: list[StoredEntry], estimate: RequestEstimate, project: str, today: date
) -> list[StoredEntry]:
    """Return the planned entries that approving a request would replace, so that the same work does not count twice.

    Such an entry has the name and exact cost of a stage or the whole request. Of several equal entries, only
    the one nearest to the request's start is replaced.
    """
    parts = {(name.casefold(), usd) for name, usd in estimate.parts if usd}
    by_part: dict[tuple[str, float], StoredEntry] = {}
    for plan in sorted(plans, key=lambda plan: (abs(plan.entry.day - estimate.first_day(today)), plan.id)):
        part = (plan.entry.name.casefold(), plan.entry.cost_usd)
        if part in parts and plan.entry.project.casefold() == project.casefold():
            by_part.setdefault(part, plan)
    return list(by_part.values())


def without_plans(funds: Funds, plans: list[StoredEntry]) -> Funds:
    """Return the funds as they would be without these planned entries."""
    for plan in plans:
        entry = plan.entry
        funds = funds.with_approval(entry.project, entry.day, 1, -entry.cost_usd, -entry.gpu_hours)
    return funds


def check_limit(demand: Demand, limit: Headroom | None, subject: str) -> Iterator[Finding]:
    """Yield a blocking finding if the demand exceeds the limit. `subject` opens it, such as "It takes"."""
    if limit is None or not exceeds(1, demand.most_share(limit)):
        return
    needed = limit.share * getattr(demand, limit.unit)
    needed_text = limit.unit.show(round(needed, 2))
    shortfall = limit.unit.show(round(needed - limit.free, 2))
    if limit.unit is FundUnit.USD:
        needed_text, _, shortfall = usd_split(needed, limit.free, exact=(1,))
    problem = f"{subject} {needed_text}, and {limit.summary}."
    if limit.share < 1 or (limit.unit is FundUnit.GPU_HOURS and demand.usd):
        whole = display.usd(demand.usd) if demand.usd else display.gpu_hours(demand.gpu_hours)
        problem = f"{subject} {whole}. The allocation must cover {needed_text}, but {limit.summary}."
    remedy = f"Raise the budget by {shortfall}, or start later."
    if demand.most_share(limit) > 0:
        remedy = f"Cut it to {_describe_cut(demand, limit)}, or raise the budget by {shortfall}."
    yield Finding("over_budget", "blocking", problem, remedy)


def check_forecast(demand: Demand, limits: list[Headroom]) -> Iterator[Finding]:
    """Yield a warning if Budget's forecast of other work leaves no room for the demand."""
    limit = min(limits, key=lambda limit: demand.most_share(limit.after_other_work), default=None)
    if limit is None or not exceeds(1, demand.most_share(limit.after_other_work)):
        return
    about, left = limit.unit.about, limit.after_other_work
    excess = limit.share * getattr(demand, limit.unit) - left.free
    problem = (
        f"Other work is forecast to take {about(limit.other_work)} more of {limit.title}, so with this request it "
        f"would end {about(excess)} over."
    )
    remedy = "Start later, raise the budget, or stop other work."
    if demand.most_share(left) > 0:
        remedy = f"Cut it to {_describe_cut(demand, left)}, start later, or raise the budget."
    yield Finding("over_forecast", "warning", problem, remedy)


def _describe_cut(demand: Demand, limit: Headroom) -> str:
    fitting = demand.scaled(demand.most_share(limit))
    return display.gpu_hours(fitting.gpu_hours) if demand.gpu_hours else display.usd(fitting.usd)
