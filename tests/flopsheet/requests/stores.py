"""Requests with round amounts, and ledgers with a fixed clock."""

from datetime import datetime

from costcore import Scenario
from costcore.planning.plan import Stage
from costcore.planning.sweep import Sweep
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.request import Request
from flopsheet.requests.store import RequestStore


def store_on(day="2026-03-10", path=None):
    """Return a request store whose clock stands at 09:00 on this day."""
    return RequestStore(Ledger(path, clock=lambda: datetime.fromisoformat(f"{day}T09:00:00")))


def request_of(runs=(), sweeps=(), **fields):
    """Return a request with a stage for each run, and then one for each sweep, which follows the first run."""
    stages = [Stage(run=run) for run in runs]
    stages += [Stage.of_sweep(sweep, runs[0] if runs else None) for sweep in sweeps]
    return Request.build(stages=stages, **fields)


def asking(usd, project="llm", **fields):
    """Return a one-day request for this many dollars, at $2 per GPU-hour."""
    return request_of(project=project, sweeps=[Sweep(runs=1, gpu_hours=usd / 2, price=2)], **fields)


def lasting(days, usd_per_day, project="llm", **fields):
    """Return a request for one GPU over this many days, so that a day is 24 GPU-hours."""
    run = Scenario(gpu_hours=24 * days, gpus=1, price=usd_per_day / 24)
    return request_of(project=project, runs=[run], **fields)


def amounts(store, request_id):
    """Return a request's spent, reserved and unused dollars."""
    ticket = store.get(request_id)
    return ticket.spent_usd, ticket.reserved_usd, ticket.unused_usd
