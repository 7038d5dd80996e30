"""Compares a request that has not been sent with what a ledger already holds."""

import json
from collections.abc import Sequence
from hashlib import sha256

from costcore.estimator.pricing import with_price
from costcore.planning.sweep import PricedSweep
from flopsheet.ledger.balances import Balance
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import UNASSIGNED
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import sent_requests
from flopsheet.requests.budget_checks import replaced_plans, without_plans
from flopsheet.requests.estimates import RequestEstimate
from flopsheet.requests.pricing import PricedRequest, price_request
from flopsheet.requests.request import Request, standalone_sweep
from flopsheet.requests.reviews import Review, review_priced
from flopsheet.requests.sent_requests import SentRequest, Status


def work_digest(request: Request) -> str:
    """Return a hash that is equal for the same work in the same project, whatever its purpose is called."""
    runs = [with_price(run.edit(past_runs=None, learn=None)) for run in request.runs_as_priced]
    parts = [part.model_dump_json(exclude_defaults=True) for part in [*runs, *request.sweeps]]
    project = (request.project or UNASSIGNED).casefold()
    return sha256(json.dumps([project, *parts]).encode()).hexdigest()[:32]


def sent_before(ledger: Ledger, request: Request) -> list[SentRequest]:
    """Return the requests that were made from the same work, latest first."""
    where = "id IN (SELECT request FROM drafts WHERE digest = ?) ORDER BY last_event DESC LIMIT 5"
    return sent_requests.select(ledger, where, work_digest(request))


def review_in(ledger: Ledger, request: Request, as_new: bool = False) -> Review:
    """Review a draft against the ledger's allocations.

    An open approval of the same work does not count against the draft, unless it is about to be sent `as_new`.
    """
    priced = price_request(request)
    project = ledger.spelling(request.project or UNASSIGNED)
    return review_priced(priced, project, _funds_without_own(ledger, priced, project, as_new))


def balance_without_sweeps(ledger: Ledger, project: str, sweeps: Sequence[PricedSweep]) -> Balance:
    """Return the project's balance for this month, without these sweeps if they are already planned or approved."""
    project = ledger.known_project(project)
    priced = price_request(Request.build(project=project, sweeps=list(map(standalone_sweep, sweeps))))
    return _funds_without_own(ledger, priced, project).month_balance(Month.of(ledger.today()), project)


def _funds_without_own(ledger: Ledger, priced: PricedRequest, project: str, as_new: bool = False) -> Funds:
    """Return the funds without the plans for this work and, unless `as_new`, without its latest open approval."""
    approved = [
        sent.id
        for sent in sent_before(ledger, priced.request)
        if sent.status is Status.APPROVED and not as_new
    ]
    plans = replaced_plans(ledger.open_plans(), RequestEstimate.of(priced, []), project, ledger.today())
    return without_plans(Funds.of(ledger, without=approved[:1]), plans)
