"""The ledger's finished runs, as the visitor's run learns from them."""

from contextlib import suppress

from costcore import InputError
from costcore.estimator.records import PastRun
from flopsheet.calibration.history import with_closed
from flopsheet.requests import bills
from pages.ui import backend, session


def closed_runs() -> list[PastRun]:
    """None from a ledger that cannot be read. The pages that need it say why."""
    with suppress(InputError):
        ledger = backend.ledger()
        return session.cached("closed runs", bills.edition(ledger), lambda: bills.closed_runs(ledger))
    return []


def learn() -> None:
    session.change(run=with_closed(session.app_state().run, closed_runs()))
