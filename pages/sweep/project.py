"""Connects the Sweep page to the ledger: the project's balance, and sending sweeps for approval."""

from costcore.planning.sweep import price_sweep
from flopsheet.advice.unpriced import estimate_for_sweeps
from flopsheet.ledger.balances import Balance
from flopsheet.requests.drafts import balance_without_sweeps
from flopsheet.state.app_state import AppState
from flopsheet.state.request_sources import request_from_state
from pages.shared.sending import USUAL_FIELDS, Sender
from pages.ui import backend, session

SENDER = Sender(
    "send.sweeps",
    lambda: request_from_state(session.app_state(), with_run=False, with_sweeps=True),
    USUAL_FIELDS,
)


def project_balance(app_state: AppState) -> Balance | None:
    """Return the project's balance for this month without these sweeps, or None if the ledger lacks the project."""
    ledger = backend.ledger()
    if not app_state.project or ledger.spelling(app_state.project) not in ledger.projects():
        return None
    run = estimate_for_sweeps(app_state.sweeps, app_state.run)
    priced = [price_sweep(sweep.without_file(), run) for sweep in app_state.sweeps]
    return balance_without_sweeps(ledger, app_state.project, priced)
