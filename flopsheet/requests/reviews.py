"""The review of a request, whether it is a draft or has been sent, and its right-sized version."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import on_gpus, with_pin
from costcore.planning.cuts import cuts_within
from costcore.planning.odds import exceeds
from costcore.planning.sweep_month import SweepMonth
from flopsheet.advice.differences import differences
from flopsheet.advice.sweep import describe_trim
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.entries import UNASSIGNED
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.requests.budget_checks import Demand, asked_demand, check_limit
from flopsheet.requests.estimates import RequestEstimate
from flopsheet.requests.findings import check_request
from flopsheet.requests.pricing import PricedRequest, price_request
from flopsheet.requests.request import Request
from flopsheet.requests.run_checks import SEVERITIES, Finding, count_on_time, run_checks


@dataclass(frozen=True)
class Proposal:
    """The right-sized version of a request."""

    priced: PricedRequest
    changes: list[str]
    saving_usd: float  # against the amount that was asked for; negative if it needs more
    still_blocked: list[str]  # the blocking problems that remain

    @property
    def sentence(self) -> str:
        """The new amount, the saving and the changes."""
        difference = display.usd_exact(abs(self.saving_usd))
        effect = f"saves {difference}" if self.saving_usd >= 0 else f"is {difference} more"
        text = f"Right-sized, it asks for {display.usd_exact(self.priced.asked_usd)}, which {effect}"
        text += f": {'; '.join(self.changes)}."
        if self.still_blocked:
            text += f" It is still blocked: {self.still_blocked[0]}"
        return text


@dataclass(frozen=True)
class Review:
    """A request's estimate, checked against the budget as it is now."""

    estimate: RequestEstimate
    project: str
    funds: Funds | None  # None checks it only against the budget that the request states
    price: Callable[[], PricedRequest]  # called lazily: a sent request keeps its estimate
    fraction: float = 1.0  # of the amount asked for, to check approving less

    @cached_property
    def priced(self) -> PricedRequest:
        """The request at today's prices."""
        return self.price()

    @property
    def today(self) -> date:
        """The day of the review."""
        return self.funds.today if self.funds else date.today()

    @property
    def demand(self) -> Demand:
        """What approving it would commit."""
        return asked_demand(self.estimate, self.project, self.today).scaled(self.fraction)

    @cached_property
    def at_stake(self) -> Demand:
        """The demand, or the likely cost if that is more. Asking for too little does not make a request fit."""
        estimate = self.estimate
        if not exceeds(estimate.likely_gpu_hours, estimate.asked_gpu_hours):
            return self.demand
        likely = self.demand._replace(
            days=estimate.days, usd=estimate.likely_usd, gpu_hours=estimate.likely_gpu_hours
        )
        return likely.scaled(self.fraction)

    @cached_property
    def limit(self) -> Headroom | None:
        """The tightest of the ledger's allocations, or else the budget that the request states."""
        allocation = self.at_stake.tightest_limit(self.funds) if self.funds else None
        if allocation or self.estimate.own_budget_usd is None:
            return allocation
        return Headroom(self.estimate.own_budget_usd)

    @property
    def budget_usd(self) -> float | None:
        """The most that the request could cost and still fit."""
        if self.limit is None:
            return None
        if not self.at_stake.gpu_hours:
            return self.limit.most_usd(self.at_stake.usd, 0)
        # The amount asked for is rounded to the cent, which would distort the price that converts a limit in hours.
        price = self.estimate.likely_usd / self.estimate.likely_gpu_hours
        return self.limit.most_usd(price * self.at_stake.gpu_hours, self.at_stake.gpu_hours)

    @cached_property
    def findings(self) -> list[Finding]:
        """Everything that a reviewer should know, most severe first."""
        findings = [*self._check_budget(), *self.estimate.findings, *self._check_coverage()]
        return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))

    def problems(self, severity: str = "blocking") -> list[str]:
        """Return the problems of one severity. Approving despite a blocking one needs a written reason."""
        return [finding.problem for finding in self.findings if finding.severity == severity]

    @property
    def sentence(self) -> str:
        """The recommendation, the cost and the budget that is left."""
        recommendation = "Approve"
        if self.problems():
            recommendation = (
                f"Do not approve yet ({display.plural(len(self.problems()), 'blocking finding')})"
            )
        elif self.problems("warning"):
            recommendation = f"Approve with care ({display.plural(len(self.problems('warning')), 'warning')})"
        cost = f"will likely cost {self.estimate.likely_cost}"
        if self._asks_for_more:
            cost = f"asks for {display.usd(self.estimate.asked_usd)} and {cost}"
        budget = self.limit.summary if self.limit else "no budget was given"
        return f"{recommendation}. It {cost}; {budget}."

    @property
    def _asks_for_more(self) -> bool:
        return exceeds(self.estimate.asked_gpu_hours, self.estimate.likely_gpu_hours)

    def _check_budget(self) -> Iterator[Finding]:
        subject = "It asks for" if self._asks_for_more or self.fraction < 1 else "It will likely cost"
        demand = self.at_stake
        if self.estimate.machine_hours and self.limit and self.limit.unit is FundUnit.USD:
            # Fewer GPU-hours may not be enough, so the cut is in dollars.
            demand = demand._replace(gpu_hours=0)
        yield from check_limit(demand, self.limit, subject)
        budget_usd, high_usd = self.budget_usd, self.estimate.high_usd * self.fraction
        if budget_usd is None or exceeds(self.at_stake.usd, budget_usd):
            return
        if self.estimate.cost_range and exceeds(high_usd, budget_usd):
            problem = f"It fits the {display.usd(budget_usd)} available, but may cost up to {display.usd(high_usd)}."
            remedy = (
                "Keep some budget in reserve. A measured speed, if it has none yet, would narrow the range."
            )
            yield Finding("budget_tight", "note", problem, remedy)

    def _check_coverage(self) -> Iterator[Finding]:
        """Yield a finding if the ledger has no allocation for the request, or none on some of its days."""
        if self.funds is None:
            return
        project, first_day, days, _, _ = self.demand
        unfunded_days = int(self.funds.unfunded(project, first_day, days).sum())
        has_allocation = self.limit and self.limit.title
        if unfunded_days:
            problem = (
                f"{unfunded_days:,} of its {display.plural(days, 'day')} are outside {project}'s allocations."
            )
            severity = "blocking" if unfunded_days == days else "warning"
            yield Finding(
                "unfunded_days", severity, problem, "Move its start, or add an allocation for those days."
            )
        elif not has_allocation and project == UNASSIGNED and (self.funds.ceilings or self.funds.lump_sums):
            problem = "It names no project, so none of the ledger's allocations limits it."
            yield Finding("no_project", "warning", problem, "Name the project that pays.")
        elif not has_allocation and self.limit:
            problem = f"The ledger has no allocation for {project}, so the budget is the one that the request states."
            yield Finding("no_allocation", "note", problem, "A lead can set one on the Budget page.")

    @cached_property
    def proposal(self) -> Proposal | None:
        """The request with every fix that does not change what is trained, or None if it needs none."""
        before = self.priced
        runs = [_fix_run(run, before.deadline_for(run)) for run in before.runs]
        after = price_request(before.request.edit(runs=[run.run for run in runs]))
        # A limit in GPU-hours says nothing about how many dollars of CPU work to cut.
        if not (after.machine_hours and self.limit and self.limit.unit is FundUnit.GPU_HOURS):
            after = _trim_sweep(after, self.budget_usd)
        changes = [
            change
            for old, new in zip(before.runs, runs, strict=True)
            for change in _describe_changes(old, new)
        ]
        for old, new in zip(before.sweeps, after.sweeps, strict=True):
            if old.runs != new.runs:
                changes.append(f"{new.sweep.name} cut to {describe_trim(new.sweep)}")
        asked = before.request.requested_gpu_hours
        hours_are_wrong = any(
            finding.code in ("request_mismatch", "over_budget") for finding in self.findings
        )
        if asked and (changes or hours_are_wrong):
            gpu_hours = _hours_to_ask(after, self.budget_usd)
            after = replace(after, request=after.request.edit(requested_gpu_hours=gpu_hours))
            if display.rounded(asked) != display.rounded(gpu_hours):
                changes.append(f"GPU-hours asked for {display.count(asked)} → {display.count(gpu_hours)}")
        if not changes:
            return None
        still_blocked = review_priced(after, self.project, self.funds).problems()
        return Proposal(after, changes, round(before.asked_usd - after.asked_usd, 2), still_blocked)

    def as_dict(self) -> dict[str, Any]:
        """Return the review as `flopsheet review` prints it in JSON."""
        priced, estimate = self.priced, self.estimate
        right_sized, saving_usd = None, 0.0
        if self.proposal:
            right_sized = self.proposal.priced.request.model_dump(mode="json", exclude_none=True)
            saving_usd = self.proposal.saving_usd
        return {
            "findings": [finding.as_dict() for finding in self.findings],
            "workloads": [run.run.kind.id for run in priced.runs],
            "gpu_hours": estimate.likely_gpu_hours,
            "machine_hours": estimate.machine_hours,
            "cost_usd": estimate.likely_usd,
            "low_usd": estimate.low_usd,
            "high_usd": estimate.high_usd,
            "budget_usd": self.budget_usd,
            "break_even_probability": priced.break_even_probability,
            "right_sized": right_sized,
            "saving_usd": saving_usd,
            "working": list(map(asdict, priced.calculation)),
        }


def review(request: Request) -> Review:
    """Review a draft against the budget that it states, with no ledger."""
    return review_priced(price_request(request), UNASSIGNED, None)


def review_priced(priced: PricedRequest, project: str, funds: Funds | None) -> Review:
    """Review a priced draft against every allocation that it would draw on."""
    unchecked = Review(RequestEstimate.of(priced, []), project, funds, lambda: priced)
    findings = check_request(priced, unchecked.budget_usd)
    return replace(unchecked, estimate=unchecked.estimate.model_copy(update={"findings": findings}))


def _hours_to_ask(priced: PricedRequest, budget_usd: float | None) -> float:
    """Return the top of the range, or what the budget allows, but at least the likely hours, to three digits."""
    affordable = math.inf
    if budget_usd is not None:
        affordable = budget_usd / priced.cost_usd * priced.gpu_hours
    gpu_hours = max(min(priced.total("gpu_hours", "high"), affordable), priced.gpu_hours)
    step = 10.0 ** (math.floor(math.log10(gpu_hours)) - 2)
    steps = round(gpu_hours / step, 6)
    # Rounding down stays inside the range and the budget, but it must not fall short of the likely hours.
    rounded = display.rounded(math.floor(steps) * step)
    if rounded < priced.gpu_hours:
        rounded = display.rounded(math.ceil(steps) * step)
        if exceeds(rounded, affordable):
            rounded = priced.gpu_hours
    bounds = Request.quantity("requested_gpu_hours")
    return min(max(rounded, bounds.low), bounds.high)


def _describe_changes(old: Estimate, new: Estimate) -> Iterator[str]:
    """Yield the inputs that right-sizing changed. A modeled MFU is left out, since it only follows the GPU count."""
    for row in differences(old, new):
        if row.key == "gpus":
            yield f"{row.name} {old.gpus:,} → {new.gpus:,}"
        elif row.key == "checkpoint_every" or (
            row.key == "mfu" and old.run.stated_speed != new.run.stated_speed
        ):
            yield f"{row.name} {row.before} → {row.after}"


def _fix_run(result: Estimate, deadline_hours: float | None) -> Estimate:
    """Apply the edit of each finding, and then add GPUs if the deadline needs them."""
    for check in run_checks(deadline_hours):
        for edit in [finding.edit for finding in check(result) if finding.edit]:
            result = estimate(with_pin(result.run).edit(**edit))
    needed = deadline_hours and count_on_time(result, deadline_hours)
    if needed and needed > result.gpus:
        return estimate(on_gpus(result.run, needed))
    return result


def _trim_sweep(priced: PricedRequest, budget_usd: float | None) -> PricedRequest:
    """Cut the most expensive sweep, if that alone brings the request within its budget."""
    if not priced.sweeps or budget_usd is None or not exceeds(priced.cost_usd, budget_usd):
        return priced
    costs = [sweep.cost_usd for sweep in priced.sweeps]
    largest = costs.index(max(costs))
    affordable_runs = SweepMonth(priced.sweeps, budget_usd, priced.cost_usd - sum(costs)).affordable_trials(
        largest
    )
    sweeps = list(priced.request.sweeps)
    sweeps[largest] = next(iter(cuts_within(sweeps[largest], affordable_runs)), sweeps[largest])
    return price_request(priced.request.edit(sweeps=sweeps))
