"""A request against the money that would pay for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from costcore.base import display
from costcore.base.sums import usd_split
from costcore.planning.sweep import exceeds
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.entries import UNASSIGNED
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import whole_days
from flopsheet.requests.run_checks import Finding


@dataclass(frozen=True)
class Ask:
    """What a request would take, and when."""

    project: str
    usd: float
    gpu_hours: float
    days: int
    starts: date | None = None
    own_budget_usd: float | None = None  # what the requester says is left

    def times(self, factor: float) -> "Ask":
        """More or less of the same run. It keeps its pace, so less of it ends sooner."""
        days = whole_days(24 * self.days * factor)
        return replace(self, usd=self.usd * factor, gpu_hours=self.gpu_hours * factor, days=days)

    def first_day(self, today: date) -> date:
        return max(self.starts or today, today)

    def tightest(self, funds: Funds) -> Headroom | None:
        """Of the ledger's allocations."""
        limits = funds.limits(self.project, self.first_day(funds.today), self.days)
        return min(limits, key=lambda each: each.most_usd(self.usd, self.gpu_hours), default=None)

    def limit_in(self, funds: Funds) -> Headroom | None:
        """The ledger outranks what the request claims."""
        return self.tightest(funds) or (
            None if self.own_budget_usd is None else Headroom(self.own_budget_usd)
        )

    def taken_from(self, funds: Funds) -> Funds:
        return funds.with_approval(
            self.project, self.first_day(funds.today), self.days, self.usd, self.gpu_hours
        )


def left_words(limit: Headroom) -> str:
    amount = (limit.unit.show if limit.title else limit.unit.about)(abs(limit.free))
    if limit.free < 0:
        return f"{limit.title or 'the budget'} is already overcommitted by {amount}"
    return f"{amount} {'is' if limit.unit is FundUnit.USD else 'are'} left" + (
        f" of {limit.title}" if limit.title else ""
    )


def over_budget(what: str, usd: float, gpu_hours: float, limit: Headroom) -> Iterator[Finding]:
    """`what` opens the sentence, and the dollars follow it."""
    most_usd = limit.most_usd(usd, gpu_hours)
    if not exceeds(usd, most_usd):
        return
    needed = limit.share * (usd if limit.unit is FundUnit.USD else gpu_hours)
    need, left, short = (
        limit.unit.show(round(each, 2)) for each in (needed, abs(limit.free), needed - limit.free)
    )
    if limit.unit is FundUnit.USD:
        need, left, short = (each.lstrip("−") for each in usd_split(needed, limit.free, exact=(1,)))
    if limit.unit is FundUnit.USD and limit.share == 1:
        problem = (
            f"{what} {need}, and {left_words(limit) if limit.title or limit.free < 0 else f'{left} is left'}."
        )
    else:
        state = f"has {left} left" if limit.free >= 0 else f"is already overcommitted by {left}"
        problem = f"{what} {display.usd(usd)}, and needs {need} of {limit.title}, which {state}."
    more = f"the {'allocation' if limit.title else 'ceiling'} by {short}"
    remedy = f"Raise {more}, or start later."
    if most_usd > 0:
        remedy = f"Cut it to {display.gpu_hours(gpu_hours * most_usd / usd)}, or raise {more}."
    yield Finding("over_budget", "blocking", problem, remedy)


def gaps(ask: Ask, funds: Funds) -> Iterator[Finding]:
    """Where the ledger has no money for it at all."""
    unfunded = int(funds.unfunded(ask.project, ask.first_day(funds.today), ask.days).sum())
    remedy = "Move its start, or add an allocation for those days."
    if unfunded == ask.days:
        problem = f"Every allocation that {ask.project} can draw on has ended, or not begun, on the days that it runs."
        yield Finding("unfunded_days", "blocking", problem, remedy)
    elif unfunded:
        problem = f"{unfunded:,} of its {ask.days:,} days lie outside every allocation that {ask.project} can draw on."
        yield Finding("unfunded_days", "warning", problem, remedy)
    elif ask.project == UNASSIGNED and (funds.ceilings or funds.lump_sums) and ask.tightest(funds) is None:
        problem = "It names no project, so none of the ledger's allocations limits it."
        yield Finding("no_project", "warning", problem, "Name the project that pays.")
    elif ask.own_budget_usd is not None and ask.tightest(funds) is None:
        problem = (
            f"The ledger has no allocation for {ask.project}, so what is left is the request's own figure."
        )
        yield Finding("no_allocation", "note", problem, "A lead can set one on Budget.")
