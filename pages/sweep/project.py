"""Connects the Sweep page to the ledger: the project's balance, and sending sweeps for approval."""

from flopsheet.ledger.balances import Balance
from flopsheet.requests.drafts import balance_without
from flopsheet.state.app_state import AppState
from flopsheet.state.request_sources import request_for_sweeps, sweep_stages
from pages.shared.sending import USUAL_FIELDS, Sender
from pages.ui import backend, session

SENDER = Sender(
    "send.sweeps",
    lambda: request_for_sweeps(session.app_state()),
    USUAL_FIELDS,
)


def project_balance(app_state: AppState) -> Balance | None:
    """Return the project's balance for this month without these sweeps, or None if the ledger lacks the project."""
    ledger = backend.ledger()
    if not app_state.project or ledger.spelling(app_state.project) not in ledger.projects():
        return None
    return balance_without(ledger, app_state.project, sweep_stages(app_state))
