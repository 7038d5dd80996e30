"""Compares a request that has not been sent with what a ledger already holds."""

import json
from collections.abc import Sequence
from hashlib import sha256

from costcore.base.documents import Inputs
from costcore.estimator.pricing import with_price
from costcore.planning.plan import Stage
from flopsheet.ledger.balances import Balance
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import UNASSIGNED
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import sent_requests
from flopsheet.requests.budget_checks import replaced_plans, without_plans
from flopsheet.requests.estimates import RequestEstimate
from flopsheet.requests.import_prices import at_import_prices
from flopsheet.requests.pricing import PricedRequest, price_request
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import Review, with_run_findings
from flopsheet.requests.sent_requests import SentRequest, Status


def work_digest(request: Request) -> str:
    """Return a hash that is equal for the same work in the same project, whatever it is called."""
    parts = [
        _work_of(stage, request.stages[0]).model_dump_json(exclude_defaults=True) for stage in request.stages
    ]
    project = (request.project or UNASSIGNED).casefold()
    return sha256(json.dumps([project, *parts]).encode()).hexdigest()[:32]


def _work_of(stage: Stage, first: Stage) -> Inputs:
    """Return what identifies a stage's work.

    Ledgers hold these digests, so they must not change: a run is only its run, and a sweep that follows the first run
    or needs none is only its sweep.
    """
    run = stage.run and with_price(stage.run.edit(past_runs=None, learn=None))
    if run and stage.is_single_run:
        return run
    follows_first_run = first.is_single_run and stage.run == first.run and not stage.sizes
    return stage.sweep if follows_first_run or (stage.own_hours and stage.price) else stage.edit(run=run)


def sent_before(ledger: Ledger, request: Request) -> list[SentRequest]:
    """Return the requests that were made from the same work, latest first."""
    where = "id IN (SELECT request FROM drafts WHERE digest = ?) ORDER BY last_event DESC LIMIT 5"
    return sent_requests.select(ledger, where, work_digest(request))


def review_in(ledger: Ledger, request: Request, as_new: bool = False) -> Review:
    """Review a draft against the ledger's allocations.

    An open approval of the same work does not count against the draft, unless it is about to be sent `as_new`.
    """
    return with_run_findings(check_budget_in(ledger, request, as_new))


def check_budget_in(ledger: Ledger, request: Request, as_new: bool = False) -> Review:
    """Return a draft's review with only the findings about the budget, which are quick."""
    priced = price_in(ledger, request)
    project, estimate = ledger.spelling(request.project or UNASSIGNED), RequestEstimate.of(priced, [])
    return Review(
        estimate, project, _funds_without_own(ledger, request, estimate, project, as_new), lambda: priced
    )


def price_in(ledger: Ledger, request: Request) -> PricedRequest:
    """Return the request, priced as the ledger's imports will price its jobs."""
    with ledger.reading() as connection:
        return price_request(at_import_prices(connection, request))


def balance_without(ledger: Ledger, project: str, stages: Sequence[Stage]) -> Balance:
    """Return the project's balance for this month, without these stages if they are already planned or approved."""
    project = ledger.known_project(project)
    request = Request.build(project=project, stages=stages)
    funds = _funds_without_own(ledger, request, RequestEstimate.of(price_request(request), []), project)
    return funds.month_balance(Month.of(ledger.today()), project)


def _funds_without_own(
    ledger: Ledger, request: Request, estimate: RequestEstimate, project: str, as_new: bool = False
) -> Funds:
    """Return the funds without this work's planned entries and, unless `as_new`, its latest open approval."""
    approved = [
        sent.id for sent in sent_before(ledger, request) if sent.status is Status.APPROVED and not as_new
    ]
    plans = replaced_plans(ledger.open_plans(), estimate, project, ledger.today())
    return without_plans(Funds.of(ledger, without=approved[:1]), plans)
