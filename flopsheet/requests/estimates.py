"""A request's estimate as plain data. Each revision stores one, so that no later catalog or refit changes it."""

from dataclasses import replace
from datetime import date
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.sums import usd_split
from costcore.catalog import prices
from costcore.estimator.cautions import Caution
from costcore.estimator.steps import Key
from flopsheet.files.report import Section
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.spans import whole_days
from flopsheet.requests.pricing import PricedRequest
from flopsheet.requests.request import stated_inputs, workload_name
from flopsheet.requests.run_checks import Finding

_CAUTIONS = (Caution.OUTSIDE_DATA, Caution.DATA_LOADER)
_ASSUMPTIONS = (
    Key.RUN_TIME,
    Key.FULL_TIME,
    Key.SPEED,
    Key.LEARNED,
    Key.MFU,
    Key.PRICE,
    Key.INTERRUPTIONS,
    Key.SEQUENCE,
    Key.BATCH,
    Key.PRECISION,
    Key.GPUS,
    Key.DOWNTIME,
    Key.RESPONSE_CAP,
    Key.STEP_TIME,
    Key.LAYOUT,
)


class RequestEstimate(BaseModel):
    """What a request asks for and will likely cost. It is stored in ledgers, so a new field needs a default.

    A plan has only the six amounts.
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
    days: int = 1  # over which its cost is spread
    starts: date | None = None
    own_budget_usd: float | None = None  # what the requester says is left
    expected_payoff_usd: float | None = None
    kinds: str = "a plan"  # such as "GRPO and a sweep"
    findings: list[Finding] = []  # all but those about the budget, which changes
    parts: list[tuple[str, float]] = []  # the name and USD of each run, each sweep, and the whole request
    working: list[Step] = []
    asked_for: Section = Section("The request", ["A planned amount, with no run or sweep behind it."])
    basis: list[Section] = []

    @classmethod
    def of(cls, priced: PricedRequest, findings: list[Finding]) -> Self:
        """Record the estimate of a priced request."""
        request = priced.request
        kinds = [workload_name(run.run) or "a run" for run in priced.runs]
        if priced.sweeps:
            kinds.append("sweeps" if len(priced.sweeps) > 1 else "a sweep")
        return cls(
            asked_usd=priced.asked_usd,
            asked_gpu_hours=priced.asked_gpu_hours,
            likely_usd=priced.cost_usd,
            likely_gpu_hours=priced.gpu_hours,
            low_usd=priced.total("cost_usd", "low"),
            high_usd=priced.total("cost_usd", "high"),
            machine_hours=priced.machine_hours or None,
            machine_usd=priced.asked_machine_usd or None,
            # Sweeps run beside the runs, so they add no days.
            days=whole_days(priced.wall_hours * (1 + request.rerun_allowance)),
            starts=request.starts,
            own_budget_usd=request.budget,
            expected_payoff_usd=priced.expected_payoff_usd,
            kinds=display.listing(list(dict.fromkeys(kinds))),
            findings=[replace(finding, edit={}) for finding in findings],
            parts=[
                *((run.subject, round(run.likely.cost_usd, 2)) for run in priced.runs),
                *((sweep.sweep.name, round(sweep.cost_usd, 2)) for sweep in priced.sweeps),
                (request.purpose, round(priced.at_stake_usd, 2)),
            ],
            working=[replace(step, origin=None) for step in priced.calculation],
            asked_for=_request_section(priced),
            basis=_basis_sections(priced),
        )

    def first_day(self, today: date) -> date:
        """Return the day on which it would start if it were approved today."""
        return max(self.starts or today, today)

    @property
    def usd_per_gpu_hour(self) -> float:
        """The average price of the GPU-hours asked for, or 0 if there are none."""
        if not self.asked_gpu_hours:
            return 0.0
        return (self.asked_usd - (self.machine_usd or 0)) / self.asked_gpu_hours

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
        return self.expected_payoff_usd and self.expected_payoff_usd / max(self.asked_usd, self.likely_usd)

    @property
    def cost_range(self) -> str:
        """The 80% range as text, or "" if the cost has no range."""
        low, high = display.usd(self.low_usd), display.usd(self.high_usd)
        return f"{low} to {high}" if low != high else ""

    @property
    def likely_cost(self) -> str:
        """The likely cost with its range, such as "$1,370 (80% range $1,110 to $1,870)"."""
        if self.cost_range:
            return f"{display.usd(self.likely_usd)} (80% range {self.cost_range})"
        return display.usd(self.likely_usd)


def _request_section(priced: PricedRequest) -> Section:
    request = priced.request
    facts: tuple[Any, ...] = (
        ("Data", request.invented, lambda _: "example data"),
        ("Project", request.project, str),
        ("Starts on", request.starts, str),
        ("Asked for", request.requested_gpu_hours, display.gpu_hours),
        ("Deadline", request.deadline, display.duration),
        ("Capacity", request.capacity, str),
        ("Payoff", request.payoff_usd, display.usd),
        ("Chance of success", request.payoff_probability, display.percent),
        ("Break-even chance", priced.break_even_probability, display.percent),
    )
    summary = " ".join(f"{name}: {show(value)}." for name, value, show in facts if value is not None)
    inputs = [f"{run.subject}, as stated: {stated_inputs(run.run)}" for run in priced.runs]
    return Section("The request", [summary, *inputs], table=_item_table(priced))


def _item_table(priced: PricedRequest) -> list[tuple[str, ...]]:
    """Return a header, and a row for each run, the allowance for reruns, and each sweep."""

    def hours(gpu_hours: float, machine_hours: float) -> str:
        """Return the hours as text, with their unit unless the whole column is GPU-hours."""
        return (
            display.billed_hours(gpu_hours, machine_hours)
            if priced.machine_hours
            else display.count(gpu_hours)
        )

    items = []
    for run in priced.runs:
        name = f"{run.subject}, {run.hardware}"
        if run.run.terms == "spot":
            name += " on spot"
        run_hours = hours(run.likely.gpu_hours, run.billed_hours - run.likely.gpu_hours)
        items.append((name, run_hours, display.duration(run.likely.wall_hours), run.likely.cost_usd))
    allowance = priced.request.rerun_allowance
    if allowance and priced.runs:
        gpu_hours = sum(run.likely.gpu_hours for run in priced.runs)
        rerun_hours = hours(allowance * gpu_hours, allowance * priced.on_cpus.wall_hours)
        rerun_usd = allowance * sum(run.likely.cost_usd for run in priced.runs)
        items.append((f"Allowance for reruns, {display.percent(allowance)}", rerun_hours, "", rerun_usd))
    for sweep in priced.sweeps:
        name = f"{sweep.sweep.name}, {display.plural(sweep.runs, 'run')}"
        items.append((name, hours(sweep.gpu_hours, sweep.machine_hours), "", sweep.cost_usd))
    costs = [usd for *_, usd in items]
    cost_texts = [display.usd(costs[0])]
    if len(costs) > 1:
        # They must add up to the total that is shown beside them.
        cost_texts = usd_split(sum(costs), *costs[:-1], exact=(0,))[1:]
    rows = [
        (name[0].upper() + name[1:], item_hours, wall_time, cost)
        for (name, item_hours, wall_time, _), cost in zip(items, cost_texts, strict=True)
    ]
    return [("Item", "Hours" if priced.machine_hours else "GPU-hours", "Wall time", "Likely cost"), *rows]


def _basis_sections(priced: PricedRequest) -> list[Section]:
    """Return the memo's sections on assumptions and sources."""
    assumptions = []
    for run in priced.runs:
        steps = [
            f"{step.name} {step.result} ({step.origin.brief})"
            for step in run.steps(*_ASSUMPTIONS)
            if step.origin
        ]
        assumptions += ["; ".join(steps) + ".", *map(run.cautions.get, _CAUTIONS)]
    for sweep in priced.sweeps:
        per_run = display.billed_hours(sweep.gpu_hours / sweep.runs, sweep.machine_hours / sweep.runs)
        assumptions.append(
            f"{sweep.sweep.name}: {per_run} per run at "
            f"{display.rate(sweep.usd_per_hour, sweep.billed_unit)}. {sweep.sweep.note}"
        )
    assumptions.append(
        "Runs go one after another, and sweeps run in parallel. Storage, network fees and staff time are not included."
    )
    sources = ["The hours and prices that the request states."]
    modeled = [run.run for run in priced.runs if not run.run.is_only_timed]
    if modeled:
        evidence = display.listing(list(dict.fromkeys(run.kind.evidence for run in modeled)))
        sources = [
            "FLOPs and MFU as in PaLM (arXiv 2204.02311); interruptions by Daly 2006; memory by ZeRO and "
            "Korthikanti et al. (arXiv 2205.05198).",
            f"The default speed and the 80% range are fitted to published {evidence} runs: see Flopsheet's "
            "Accuracy page.",
        ]
    if any(not run.run.card.is_cpu for run in priced.runs):
        sources.append(prices.CREDIT)
    return [
        Section("Assumptions", bullets=list(dict.fromkeys(filter(None, assumptions)))),
        Section("Sources", bullets=sources),
    ]
