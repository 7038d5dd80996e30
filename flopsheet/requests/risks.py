"""What a person should be told about a ledger today."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import quoted
from costcore.planning.sweep import exceeds
from flopsheet.ledger.balances import promised
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.outlook import ROUNDING, Outlook
from flopsheet.ledger.spans import Kind
from flopsheet.team.actors import LAB

# Our own lines: a lump sum is worth a reminder when it is this near its end, with this share unused.
EXPIRY_NOTICE_DAYS, WORTH_USING = 30, 0.1
INSIDE = "forecast_inside"  # news of a running request, and no risk
# `overrun` or an outlook's `excess`, for a query on requests.
IS_OVER = f"""max(spent_usd + reserved_usd - approved_usd,
    spent_gpu_hours + reserved_gpu_hours - approved_gpu_hours,
    coalesce(json_extract(outlook, '$.usd') - approved_usd, 0),
    coalesce(json_extract(outlook, '$.gpu_hours') - approved_gpu_hours, 0)) >= {ROUNDING}"""


class Risk(NamedTuple):
    code: str
    project: str
    message: str
    request: str | None = None

    @property
    def passes_a_limit(self) -> bool:
        return self.code not in ("expires_unused", INSIDE)


def risks_in(ledger: Ledger) -> list[Risk]:
    funds = Funds.of(ledger)
    return [*_of_allocations(funds), *_unfunded(funds), *_of_requests(ledger)]


def _of_allocations(funds: Funds) -> Iterator[Risk]:
    monthly = [funds.month_balance(each) for month in funds.months_ahead for each in funds.monthly(month)]
    told = set()
    for balance in (each for each in (*monthly, *funds.lump_balances()) if not each.has_ended):
        allocation = balance.allocation
        is_ending = allocation.name and (allocation.last - funds.today).days <= EXPIRY_NOTICE_DAYS
        # A long run may break a ceiling month after month. The first says it.
        if balance.is_at_risk and allocation.key not in told:
            told.add(allocation.key)
            code = "overspent" if exceeds(balance.spent, allocation.amount) else "at_risk"
            yield Risk(code, allocation.project, balance.sentence)
        elif is_ending and balance.unused >= WORTH_USING * allocation.amount:
            yield Risk("expires_unused", allocation.project, balance.sentence)


def _unfunded(funds: Funds) -> Iterator[Risk]:
    """An approval that waits moves on with the calendar, and may so outlive its grant."""
    month = funds.months_ahead[-1]
    for project in sorted(funds.spans.keys() - {LAB}) if funds.lump_sums else ():
        ahead = funds.by_day(project, FundUnit.USD, funds.today, month.day(month.days))[Kind.RESERVED :].sum(
            axis=0
        )
        if usd := promised(ahead * funds.unfunded(project, funds.today, len(ahead))):
            told = f"{project} has {display.usd_exact(usd)} reserved or approved on days that no allocation covers."
            yield Risk("unfunded", project, told)


def _of_requests(ledger: Ledger) -> Iterator[Risk]:
    query = """SELECT id, project, purpose, outlook, approved_usd, spent_usd, reserved_usd, approved_gpu_hours,
        spent_gpu_hours, reserved_gpu_hours FROM requests WHERE status = 'approved' ORDER BY last_event"""
    with ledger.reading() as connection:
        rows = connection.execute(query).fetchall()
    for id_, project, purpose, stored, *amounts in rows:
        found, approved = {"request_over": overrun(amounts[:3], amounts[3:])}, amounts[::3]
        if outlook := stored and Outlook.model_validate_json(stored):
            found["forecast_over" if outlook.excess(*approved) else INSIDE] = outlook.words(*approved)
        for code, words in found.items():
            if words:
                yield Risk(code, project, f"Request {id_}, {quoted(purpose)}, {words}.", id_)


def overrun(usd: Sequence[float], gpu_hours: Sequence[float]) -> str:
    """How a request passes its approval, if it does. Each holds what is approved, spent and reserved."""
    return _overrun(FundUnit.USD, *usd) or _overrun(FundUnit.GPU_HOURS, *gpu_hours)


def _overrun(unit: FundUnit, approved: float, spent: float, reserved: float) -> str:
    if (over := spent + reserved - approved) < ROUNDING:
        return ""
    if not reserved:
        return f"is over its {unit.show(approved)} by {unit.show(over)}"
    parts = display.listing([f"{unit.show(spent)} spent", f"{unit.show(reserved)} reserved"])
    return f"is heading for {unit.show(over)} over its {unit.show(approved)}, with {parts}"
