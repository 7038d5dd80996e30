"""A request's estimate as plain data. Each revision stores one, so that no later catalog or refit changes it."""

from dataclasses import replace
from datetime import date
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from costcore.base import display
from costcore.base.calculation import Step
from costcore.formulas import Array
from costcore.planning.plan import Stage
from flopsheet.advice.plan import plan_table
from flopsheet.advice.plan_basis import basis_sections
from flopsheet.files.report import Section
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.pace import Pace
from flopsheet.ledger.spans import whole_days
from flopsheet.requests.pricing import PricedRequest
from flopsheet.requests.request import stated_inputs, workload_name
from flopsheet.requests.run_checks import Finding


class RequestEstimate(BaseModel):
    """What a request asks for and will likely cost. It is stored in ledgers, so a new field needs a default.

    A planned entry of the ledger has only the six amounts.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    asked_usd: float
    asked_gpu_hours: float
    likely_usd: float
    likely_gpu_hours: float
    low_usd: float
    high_usd: float
    machine_hours: float | None = None  # on CPU machines, both asked for and likely
    machine_usd: float | None = None  # the part of `asked_usd` that is for them
    flat_usd: float | None = None  # the part of `asked_usd` that is not for compute
    hours_range: tuple[float, float] | None = None  # the 80% range of its GPU-hours, if they have no price
    days: int = 1  # over which its cost is spread
    pace: Pace | None = None  # unless it is the same on all of those days
    starts: date | None = None
    own_budget_usd: float | None = None  # what the requester says is left
    own_allocation: float | None = None  # the same in GPU-hours
    expected_payoff_usd: float | None = None
    kinds: str = "a planned amount"  # such as "GRPO and a sweep"
    findings: list[Finding] = []  # all but those about the budget, which changes
    parts: list[tuple[str, float]] = []  # the name and USD of each stage, and of the whole request
    working: list[Step] = []
    asked_for: Section = Section("The request", ["A planned amount, with no stages behind it."])
    basis: list[Section] = []

    @classmethod
    def of(cls, priced: PricedRequest, findings: list[Finding]) -> Self:
        """Record the estimate of a priced request."""
        request, timeline, hours = priced.plan, priced.stated_timeline, priced.hours_range
        has_start = request.start or any(stage.start for stage in request.stages)
        return cls(
            asked_usd=priced.asked_usd,
            asked_gpu_hours=priced.asked_gpu_hours,
            likely_usd=priced.cost_usd,
            likely_gpu_hours=priced.gpu_hours,
            low_usd=priced.cost_range.low,
            high_usd=priced.cost_range.high,
            machine_hours=priced.machine_hours or None,
            machine_usd=priced.part_of_asked(priced.machine_usd),
            flat_usd=priced.part_of_asked(priced.flat_usd),
            hours_range=None if priced.has_price else (hours.low, hours.high),
            days=whole_days(timeline.wall_hours),
            pace=_pace(priced),
            starts=timeline.first_day if has_start else None,
            own_budget_usd=priced.budget_usd,
            own_allocation=priced.allocation_gpu_hours,
            expected_payoff_usd=request.expected_payoff_usd,
            kinds=display.listing(list(dict.fromkeys(map(_kind, request.stages))), 4),
            findings=[replace(finding, edit={}) for finding in findings],
            parts=[
                *(
                    (stage.name, round(stage.cost_usd / _rerun_factor(stage.stage), 2))
                    for stage in priced.stages
                ),
                (request.name, round(priced.at_stake_usd, 2)),
            ],
            working=[replace(step, origin=None) for step in priced.calculation],
            asked_for=_request_section(priced),
            basis=basis_sections(priced),
        )

    def first_day(self, today: date) -> date:
        """Return the day on which it would start if it were approved today."""
        return max(self.starts or today, today)

    @property
    def usd_per_gpu_hour(self) -> float:
        """The average price of the GPU-hours asked for, or 0 if there are none."""
        if not self.asked_gpu_hours:
            return 0.0
        return max(self.asked_usd - (self.machine_usd or 0) - (self.flat_usd or 0), 0) / self.asked_gpu_hours

    @property
    def has_price(self) -> bool:
        """Whether it is counted in dollars. If its GPUs have no price, it is counted in GPU-hours."""
        return self.hours_range is None

    def share_of_asked(self, usd: float, gpu_hours: float) -> float:
        """Return an amount as a fraction of what it asks for, in the unit that it is counted in."""
        if not self.has_price:
            return gpu_hours / self.asked_gpu_hours
        return usd / (self.asked_usd or 1)

    def show(self, usd: float, gpu_hours: float) -> str:
        """Format an exact amount in the unit that it is counted in."""
        return FundUnit.USD.show(usd) if self.has_price else FundUnit.GPU_HOURS.show(gpu_hours)

    @property
    def asked(self) -> str:
        """The amount asked for, as text."""
        return self.show(self.asked_usd, self.asked_gpu_hours)

    @property
    def asked_in_full(self) -> str:
        """The dollars and the hours asked for, such as "$300 (150 GPU-hours)"."""
        if not self.asked_usd:
            return self.asked_hours
        if not self.has_price:
            return f"{self.asked_hours} and {display.usd_exact(self.asked_usd)}"
        return f"{display.usd_exact(self.asked_usd)} ({self.asked_hours})"

    @property
    def usd_per_machine_hour(self) -> float:
        """The average price of its hours on CPU machines, or 0 if there are none."""
        return (self.machine_usd or 0) / (self.machine_hours or 1)

    @property
    def asked_hours(self) -> str:
        """The GPU-hours and machine-hours asked for, as text."""
        return display.billed_hours(self.asked_gpu_hours, self.machine_hours, FundUnit.GPU_HOURS.show)

    @property
    def payoff_per_usd(self) -> float | None:
        """The expected payoff per dollar at stake. Asking for less than the likely cost does not raise it."""
        if not self.has_price or not self.asked_usd:
            return None
        return self.expected_payoff_usd and self.expected_payoff_usd / max(self.asked_usd, self.likely_usd)

    @property
    def cost_range(self) -> str:
        """The 80% range as text, or "" if the cost has no range."""
        low, high = display.usd(self.low_usd), display.usd(self.high_usd)
        if self.hours_range:
            low, high = map(display.count, self.hours_range)
        return f"{low} to {high}" if low != high else ""

    @property
    def likely(self) -> str:
        """The likely amount, in the unit that it is counted in."""
        return display.usd(self.likely_usd) if self.has_price else display.gpu_hours(self.likely_gpu_hours)

    @property
    def likely_cost(self) -> str:
        """The likely cost with its range, such as "$1,370 (80% range $1,110 to $1,870)"."""
        if self.cost_range:
            return f"{self.likely} (80% range {self.cost_range})"
        return self.likely


def _kind(stage: Stage) -> str:
    if stage.cost_usd is not None:
        return "a flat cost"
    if stage.run and stage.is_single_run:
        return workload_name(stage.run) or "a run"
    return "a ladder" if stage.sizes else "a sweep"


def _rerun_factor(stage: Stage) -> float:
    """Return a single run's allowance for failures as a factor, which its own estimate leaves out."""
    return 1 + stage.failed_share if stage.is_single_run else 1


def _pace(priced: PricedRequest) -> Pace | None:
    """Return how the spending falls on the request's days, or None if that is even."""
    timeline = priced.stated_timeline
    days = whole_days(timeline.wall_hours)
    if days == 1 or len(priced.stages) == 1:
        return None
    done = timeline.share_done([*range(24, 24 * days, 24), np.inf])

    def shares(amounts: Array) -> list[float]:
        """Return each day's share of the stages' amounts."""
        daily: list[float] = np.diff(amounts / (amounts.sum() or 1) @ done, prepend=0).round(13).tolist()
        return daily

    return Pace(
        usd=tuple(shares(priced.by_stage("cost_usd"))),
        gpu_hours=tuple(shares(priced.by_stage("gpu_hours"))),
        is_dated=any(stage.start for stage in priced.plan.stages),
    )


def _request_section(priced: PricedRequest) -> Section:
    request = priced.plan
    facts: tuple[Any, ...] = (
        ("Data", request.invented, lambda _: "example data"),
        ("In all", priced.gpu_hours or None, display.gpu_hours),
        ("Project", request.project, str),
        ("Starts on", request.start, str),
        ("Asked for", request.requested_gpu_hours, display.gpu_hours),
        ("Deadline", request.deadline, display.duration),
        ("Payoff", request.payoff_usd, display.usd),
        ("Chance of success", request.payoff_probability, display.percent),
        ("Break-even chance", priced.break_even_probability, display.percent),
    )
    summary = " ".join(f"{name}: {show(value)}." for name, value, show in facts if value is not None)
    inputs = [
        f"{stage.name}, as stated: {stated_inputs(stage.stage.run)}"
        for stage in priced.stages
        if stage.stage.run and stage.estimates
    ]
    return Section("The request", [summary, *inputs], table=plan_table(priced))
