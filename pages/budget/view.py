"""What the Budget page shows, given the user's selection."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.ledger.balances import Balance
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.state.budget_view import BudgetView
from flopsheet.team.actors import LAB


@dataclass(frozen=True)
class View:
    """One month of a ledger, with the selected balance."""

    ledger: Ledger
    month: Month
    balance: Balance  # a project's or the lab's dollars for the month, or one of `others`
    projects: dict[str, Balance]  # each project's dollars for the month
    allocations: list[Balance]  # every allocation that applies in the month or later
    others: dict[str, Balance]  # by key, those that are lump sums or in GPU-hours
    example_mark: str  # the prefix for answers and charts, or "" for the user's own ledger

    @classmethod
    def of(cls, ledger: Ledger, funds: Funds, month: Month, selection: BudgetView, is_example: bool) -> Self:
        """Return the view for a selection. A project or allocation that the ledger lacks is ignored."""
        projects, allocations = funds.project_balances(month), funds.balances(month)
        others = {
            balance.allocation.key: balance
            for balance in allocations
            if balance.allocation.name or balance.allocation.unit is not FundUnit.USD
        }
        balance = others.get(selection.allocation or "") or projects.get(selection.project or "")
        if selection.allocation is None and selection.project is None and len(others) == len(allocations):
            # With no monthly ceiling in dollars, the page opens on another allocation.
            balance = max(allocations, key=lambda balance: balance.is_at_risk, default=None)
        balance = balance or funds.month_balance(month, LAB)
        return cls(
            ledger, month, balance, projects, allocations, others, EXAMPLE_PREFIX if is_example else ""
        )

    @property
    def project(self) -> str | None:
        """The selected project, or None for all of them."""
        return self.balance.allocation.project or None

    @property
    def shows_other(self) -> bool:
        """Whether the selection is one of `others`, rather than a month's dollars."""
        return self.balance.allocation.key in self.others

    @property
    def first_at_risk(self) -> Balance | None:
        """Of the selected project's allocations, or of all, the one that is exceeded first."""
        at_risk = [
            balance
            for balance in self.allocations
            if balance.is_at_risk and self.project in (None, balance.allocation.project)
        ]
        return min(at_risk, key=lambda balance: balance.runs_out_on or date.max, default=None)
