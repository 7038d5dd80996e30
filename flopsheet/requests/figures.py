"""A revision's figures as they stood when it was sent. No later catalog or refit moves them."""

from dataclasses import replace
from datetime import date
from typing import Self

from pydantic import BaseModel, ConfigDict

from costcore.base import display
from costcore.base.calculation import Step
from costcore.planning.sweep import exceeds
from flopsheet.files.report import Section
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.spans import whole_days
from flopsheet.requests.budget_checks import Ask, gaps, over_budget
from flopsheet.requests.costing import Costing
from flopsheet.requests.findings import findings_for, gravest_first
from flopsheet.requests.memo import basis_sections, request_section
from flopsheet.requests.plans import Part, parts_of
from flopsheet.requests.run_checks import Finding


class Figures(BaseModel):
    """Stored in ledgers: a new field needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    asked_usd: float
    asked_gpu_hours: float
    likely_usd: float
    likely_gpu_hours: float
    low_usd: float
    high_usd: float
    days: int
    starts: date | None
    own_budget_usd: float | None
    expected_payoff_usd: float | None
    kinds: str
    findings: list[Finding]  # all but those about money, which moves
    parts: list[Part]
    working: list[Step]
    asked_for: Section
    basis: list[Section]

    @classmethod
    def of(cls, costing: Costing) -> Self:
        request = costing.request
        return cls(
            asked_usd=costing.amount_usd,
            asked_gpu_hours=request.requested_gpu_hours or costing.gpu_hours,
            likely_usd=costing.cost_usd,
            likely_gpu_hours=costing.gpu_hours,
            low_usd=costing.total("cost_usd", "low"),
            high_usd=costing.total("cost_usd", "high"),
            days=costing.days,
            starts=request.starts,
            own_budget_usd=request.budget,
            expected_payoff_usd=costing.expected_payoff_usd,
            kinds=costing.kinds,
            findings=[replace(each, edit={}) for each in findings_for(costing, None)],
            parts=parts_of(costing),
            working=[replace(step, origin=None) for step in costing.working],
            asked_for=request_section(costing),
            basis=basis_sections(costing),
        )

    def ask_of(self, project: str) -> Ask:
        days = whole_days(24 * self.days * min(self.asked_gpu_hours / self.likely_gpu_hours, 1))
        return Ask(project, self.asked_usd, self.asked_gpu_hours, days, self.starts, self.own_budget_usd)

    def findings_against(self, ask: Ask, funds: Funds) -> list[Finding]:
        """With those about today's money. As in a review, asking for less than it will cost does not make it fit."""
        what, stake = "It takes", ask
        if exceeds(self.likely_gpu_hours, self.asked_gpu_hours):
            what, stake = "It will likely cost", ask.times(self.likely_gpu_hours / self.asked_gpu_hours)
            stake = replace(stake, days=min(stake.days, self.days))
        limit = stake.limit_in(funds)
        over = over_budget(what, stake.usd, stake.gpu_hours, limit) if limit else ()
        return gravest_first([*over, *gaps(ask, funds), *self.findings])

    @property
    def usd_per_gpu_hour(self) -> float:
        return self.asked_usd / self.asked_gpu_hours

    @property
    def payoff_per_usd(self) -> float | None:
        """A request that asks for less than it will cost does not rank higher for that."""
        payoff = self.expected_payoff_usd
        return None if payoff is None else payoff / max(self.asked_usd, self.likely_usd)

    @property
    def cost_range(self) -> str:
        low, high = display.usd(self.low_usd), display.usd(self.high_usd)
        return f"{low} to {high}" if low != high else ""
