"""Loads the ledger's finished runs into the visitor's run, to correct its estimate."""

from contextlib import suppress

from costcore import InputError
from costcore.estimator.records import PastRun
from flopsheet.calibration.history import with_ledger_runs
from flopsheet.requests import bills
from pages.ui import backend, session


def closed_runs() -> list[PastRun]:
    """Return the ledger's finished runs, or none if it cannot be read. Pages that need the ledger show the error."""
    with suppress(InputError):
        ledger = backend.ledger()
        return session.cached("closed runs", bills.cache_key(ledger), lambda: bills.closed_runs(ledger))
    return []


def apply_ledger_runs() -> None:
    """Replace the past runs that came from a ledger with this ledger's."""
    session.change(run=with_ledger_runs(session.app_state().run, closed_runs()))
