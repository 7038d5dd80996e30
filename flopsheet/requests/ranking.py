"""Several requests, ranked against what the month has left."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from costcore.base import display
from costcore.planning.sweep import exceeds
from flopsheet.budget.entries import UNASSIGNED, Entry
from flopsheet.requests.request import Request
from flopsheet.requests.verdict import Review, review


@dataclass(frozen=True)
class Ranked:
    review: Review
    payoff_per_usd: float | None
    funded: bool
    decision: str


def rank(
    reviews: Sequence[Review],
    left_usd: float,
    left_by_project: Mapping[str, float] | None = None,
    approved: Collection[Request] = (),
) -> list[Ranked]:
    """Funds the best expected payoff per dollar first, while the month and each project have room.

    What is `approved` is already planned, and so already out of what is left.
    """

    def yield_of(each: Review) -> float | None:
        expected = each.costing.expected_payoff_usd
        return None if expected is None else expected / each.costing.at_stake_usd

    projects = {name.casefold(): usd for name, usd in (left_by_project or {}).items()}
    ranked = []
    for each in sorted(reviews, key=lambda each: (yield_of(each) is None, -(yield_of(each) or 0))):
        stake, project = each.costing.at_stake_usd, (each.request.project or "").casefold()
        room = min(left_usd, projects.get(project, math.inf))
        codes = {finding.code: finding for finding in each.findings if finding.code != "over_budget"}
        blocker = next(
            (finding for finding in codes.values() if finding.severity == "blocking"),
            codes.get("poor_payoff"),
        )
        smaller = each.proposal
        fits = smaller and not smaller.still_blocked and not exceeds(smaller.costing.at_stake_usd, room)
        hint = (
            f" Right-sized to {display.usd(smaller.costing.at_stake_usd)}, it fits."
            if smaller and fits
            else ""
        )
        funded = False
        if each.request in approved:
            decision = "Approved, and planned in the ledger."
        elif blocker:
            decision = f"Send back. {blocker.problem}{hint if blocker.severity == 'blocking' else ''}"
        elif exceeds(stake, room):
            whose = f"{each.request.project} has left" if room < left_usd else "is left"
            decision = (
                f"Wait: it is {display.usd(stake - room)} more than {whose} ({display.usd(room)}).{hint}"
            )
        else:
            funded = True
            left_usd -= stake
            projects[project] = projects.get(project, math.inf) - stake
            decision = f"Fund: {display.usd(left_usd)} is then left."
        ranked.append(Ranked(each, yield_of(each), funded, decision))
    return ranked


@dataclass(frozen=True)
class Ranking:
    ranked: list[Ranked]
    left_usd: float
    already_approved: int

    @property
    def to_fund_usd(self) -> float:
        return sum(each.review.costing.at_stake_usd for each in self.ranked if each.funded)

    @property
    def left_afterwards_usd(self) -> float:
        return self.left_usd - self.to_fund_usd

    @property
    def amounts_shown(self) -> list[str]:
        """What is left, what is to be funded, and what is left afterwards."""
        return display.usd_split(self.left_usd, self.to_fund_usd, exact=(0,))

    @property
    def sentence(self) -> str:
        funded, undecided = sum(each.funded for each in self.ranked), len(self.ranked) - self.already_approved
        left, cost, _ = self.amounts_shown
        text = f"Of the {left} left, fund {funded} of {undecided}, for {cost}."
        return f"{text} Already approved: {self.already_approved}." if self.already_approved else text


def rank_month(
    requests: Sequence[Request],
    plans: Sequence[Entry],
    left_by_project: Mapping[str, float],
    budget_usd: float,
    spent_usd: float,
) -> Ranking:
    """A request that is among the month's plans is approved. The budget counts only when no project has a ceiling."""
    planned = {(plan.project.casefold(), plan.name): plan.cost_usd for plan in plans}
    names = {each: ((each.project or UNASSIGNED).casefold(), each.purpose) for each in requests}
    approved = [each for each in requests if names[each] in planned]
    if left_by_project:
        left_usd = sum(max(usd, 0) for usd in left_by_project.values())
    else:
        left_usd = budget_usd - spent_usd - sum(planned[names[each]] for each in approved)
    reviews = [review(each, left_by_project) for each in requests]
    return Ranking(rank(reviews, left_usd, left_by_project, approved), left_usd, len(approved))
