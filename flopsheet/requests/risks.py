"""Finds the allocations and approvals that are exceeded or forecast to be, for `flopsheet ledger check`."""

from collections.abc import Iterator
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import quoted
from costcore.planning.odds import exceeds
from flopsheet.ledger.balances import sum_days
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import Kind
from flopsheet.requests import sent_requests
from flopsheet.team.actors import LAB

# Our own thresholds: a lump sum gets a reminder when it is this near its end, with this share unused.
EXPIRY_NOTICE_DAYS = 30
EXPIRY_NOTICE_SHARE = 0.1
FORECAST_INSIDE = "forecast_inside"  # the code of a forecast that is reported although it is no risk


class Risk(NamedTuple):
    """One line of `flopsheet ledger check`."""

    code: str
    project: str
    message: str
    request: str | None = None

    @property
    def exceeds_a_limit(self) -> bool:
        """Whether the check fails because of it."""
        return self.code not in ("expires_unused", FORECAST_INSIDE)


def find_risks(ledger: Ledger) -> list[Risk]:
    """Return today's risks, and the forecasts of running requests."""
    funds = Funds.of(ledger)
    return [*_allocation_risks(funds), *_unfunded_approvals(funds), *_request_risks(ledger)]


def _allocation_risks(funds: Funds) -> Iterator[Risk]:
    ceilings = [balance for month in funds.months_ahead for balance in funds.ceiling_balances(month)]
    reported = set()
    for balance in ceilings + funds.lump_balances():
        allocation = balance.allocation
        # A long run may exceed a ceiling month after month. Only the first month is reported.
        if balance.has_ended or allocation.key in reported:
            continue
        expires_soon = allocation.name and (allocation.last - funds.today).days <= EXPIRY_NOTICE_DAYS
        if balance.is_at_risk:
            reported.add(allocation.key)
            code = "overspent" if exceeds(balance.spent, allocation.amount) else "at_risk"
            yield Risk(code, allocation.project, balance.sentence)
        elif expires_soon and balance.unused >= EXPIRY_NOTICE_SHARE * allocation.amount:
            yield Risk("expires_unused", allocation.project, balance.sentence)


def _unfunded_approvals(funds: Funds) -> Iterator[Risk]:
    """Yield the approvals that have outlived their lump sums, since an unlaunched one moves forward every day."""
    if not funds.lump_sums:
        return
    last_month = funds.months_ahead[-1]
    for project in sorted(funds.project_spans.keys() - {LAB}):
        by_kind = funds.by_day(project, FundUnit.USD, funds.today, last_month.last_day)
        daily = by_kind[Kind.RESERVED] + by_kind[Kind.APPROVED]
        usd = sum_days(daily * funds.unfunded(project, funds.today, len(daily)))
        if usd:
            message = f"{project} has {display.usd_exact(usd)} reserved or approved on days that no allocation covers."
            yield Risk("unfunded", project, message)


def _request_risks(ledger: Ledger) -> Iterator[Risk]:
    where = (
        f"status = 'approved' AND (outlook IS NOT NULL OR {sent_requests.IS_GOING_OVER}) ORDER BY last_event"
    )
    for sent in sent_requests.select(ledger, where):
        subject = f"Request {sent.id}, {quoted(sent.purpose)},"
        if sent.overrun:
            yield Risk("request_over", sent.project, f"{subject} {sent.overrun}.", sent.id)
        if sent.forecast:
            code = "forecast_over" if sent.forecast_is_over else FORECAST_INSIDE
            yield Risk(code, sent.project, subject + sent.forecast.removeprefix("It"), sent.id)
