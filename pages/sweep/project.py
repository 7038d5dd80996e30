"""The sweeps and the ledger: their project's month, and sending them for approval."""

from costcore.planning.sweep import price_sweep
from flopsheet.advice.unpriced import estimate_for
from flopsheet.ledger.month import Standing
from flopsheet.requests.drafts import standing_beside
from flopsheet.state.app_state import Sheet
from flopsheet.state.request_sources import request_from_sheet
from pages.shared.sending import USUAL_FIELDS, Sender
from pages.ui import backend, session

SENDER = Sender(
    "send.sweeps", lambda: request_from_sheet(session.sheet(), with_run=False, with_sweeps=True), USUAL_FIELDS
)


def standing(sheet: Sheet) -> Standing | None:
    """None for no project, or a new one."""
    ledger = backend.ledger()
    if not sheet.project or ledger.spelling(sheet.project) not in ledger.projects():
        return None
    run = estimate_for(sheet.sweeps, sheet.run)
    priced = [price_sweep(sweep.without_file(), run) for sweep in sheet.sweeps]
    return standing_beside(ledger, sheet.project, priced)
