"""The open plans that a request's approval takes the place of, so that the same work is not counted twice."""

from collections.abc import Iterable
from datetime import date

from flopsheet.ledger.entries import StoredEntry
from flopsheet.requests.costing import Costing

Part = tuple[str, float]  # a name, and dollars to the cent


def parts_of(costing: Costing) -> list[Part]:
    """As a plan of each would read: of a run, of a sweep, or of the whole."""
    return [
        *((run.subject, round(run.likely.cost_usd, 2)) for run in costing.runs),
        *((each.sweep.name, round(each.cost_usd, 2)) for each in costing.sweeps),
        (costing.request.purpose, round(costing.at_stake_usd, 2)),
    ]


def replaced(
    plans: Iterable[StoredEntry], project: str, parts: list[Part], first_day: date
) -> list[StoredEntry]:
    """One for each part at most. Of equal ones, it is the nearest to the day on which the request starts."""
    found: dict[Part, StoredEntry] = {}
    for plan in sorted(plans, key=lambda each: abs(each.entry.day - first_day)):
        part, is_open = (plan.entry.name, plan.entry.cost_usd), plan.actual_usd is None
        if is_open and part in parts and plan.entry.project.casefold() == project.casefold():
            found.setdefault(part, plan)
    return list(found.values())
