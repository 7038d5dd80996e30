"""A request that has not been sent, and what a ledger already knows of it."""

import json
from collections.abc import Sequence
from hashlib import sha256

from costcore.estimator.pricing import with_price
from costcore.planning.sweep import PricedSweep
from flopsheet.ledger.entries import UNASSIGNED, StoredEntry
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.month import Standing, standing_of
from flopsheet.requests import plans, tickets
from flopsheet.requests.costing import Costing, cost_request
from flopsheet.requests.request import Request, standing_alone
from flopsheet.requests.tickets import Status, Ticket
from flopsheet.requests.verdict import Review, review_against


def digest_of(request: Request) -> str:
    """Equal for the same work in the same project, whatever it is called. It is never a request's identity."""
    runs = (with_price(run.edit(past_runs=None, learn=None)) for run in request.runs_as_priced)
    parts = [*runs, *request.sweeps]
    work = [
        (request.project or UNASSIGNED).casefold(),
        *(each.model_dump_json(exclude_defaults=True) for each in parts),
    ]
    return sha256(json.dumps(work).encode()).hexdigest()[:32]


def sent_as(ledger: Ledger, request: Request) -> list[Ticket]:
    """The requests that were made from this very work, the latest first."""
    where = "id IN (SELECT request FROM drafts WHERE digest = ?) ORDER BY last_event DESC LIMIT 5"
    with ledger.reading() as connection:
        return tickets.select(connection, where, digest_of(request))


def plans_of(ledger: Ledger, costing: Costing) -> list[StoredEntry]:
    request, today = costing.request, ledger.today()
    first_day = max(request.starts or today, today)
    return plans.replaced(ledger.plans(), request.project or UNASSIGNED, plans.parts_of(costing), first_day)


def own_commitments(ledger: Ledger, costing: Costing) -> list[int | str]:
    """What the ledger already holds of this work, which must not count against it."""
    approved = [each.id for each in sent_as(ledger, costing.request) if each.status is Status.APPROVED]
    return [*(each.id for each in plans_of(ledger, costing)), *approved[:1]]


def standing_beside(ledger: Ledger, project: str, sweeps: Sequence[PricedSweep]) -> Standing:
    """The project's month, without these sweeps if they are already planned or approved."""
    costing = cost_request(Request.build(project=project, sweeps=[standing_alone(each) for each in sweeps]))
    return standing_of(ledger, project, own_commitments(ledger, costing))


def review_in(ledger: Ledger, request: Request) -> Review:
    """Against the ledger's allocations, which outrank what the request claims."""
    costing = cost_request(request)
    funds = Funds.of(ledger, without=own_commitments(ledger, costing))
    return review_against(costing, funds, ledger.spelling(request.project or UNASSIGNED))
