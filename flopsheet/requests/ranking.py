"""Drafts, ranked against one sum, as released for scripts. The dashboard ranks with `inbox.py`."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from costcore.base import display
from flopsheet.planning.sweep import exceeds
from flopsheet.requests.request import Request
from flopsheet.requests.verdict import Review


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
