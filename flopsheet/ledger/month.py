"""The month on which the Budget page opens."""

from datetime import date

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.ledger import Ledger


def opening_month(ledger: Ledger, _today: date) -> Month:
    """Return `ledger.latest_month()`."""
    return ledger.latest_month()
