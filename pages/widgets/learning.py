"""The ledger's finished runs, as the visitor's run learns from them."""

from contextlib import suppress

from costcore import InputError
from costcore.estimator.records import PastRun
from flopsheet.calibration.history import with_closed
from flopsheet.requests import bills
from pages.widgets import books, state


def closed_runs() -> list[PastRun]:
    """None from a ledger that cannot be read. The pages that need it say why."""
    with suppress(InputError):
        ledger = books.ledger()
        return state.remembered("closed runs", bills.edition(ledger), lambda: bills.closed_runs(ledger))
    return []


def learn() -> None:
    state.change(run=with_closed(state.sheet().run, closed_runs()))
