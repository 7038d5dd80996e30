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
from costcore.planning.odds import TOLERANCE, exceeds
from flopsheet.advice.differences import differences
from flopsheet.advice.sweep import describe_trim
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.entries import UNASSIGNED
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.requests.budget_checks import Demand, asked_demand, check_forecast, check_limit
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
    saving_gpu_hours: float
    still_blocked: list[str]  # the blocking problems that remain

    @property
    def sentence(self) -> str:
        """The new amount, the saving and the changes."""
        show, asked, saving = FundUnit.USD.show, self.priced.asked_usd, self.saving_usd
        if not self.priced.has_price:
            show, asked, saving = FundUnit.GPU_HOURS.show, self.priced.asked_gpu_hours, self.saving_gpu_hours
        effect = f"saves {show(saving)}" if saving >= 0 else f"is {show(-saving)} more"
        text = f"Right-sized, it asks for {show(asked)}, which {effect}"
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
    def _allocations(self) -> list[Headroom]:
        return self.at_stake.limits(self.funds) if self.funds else []

    @cached_property
    def limit(self) -> Headroom | None:
        """The tightest of the ledger's allocations, or else of the limits that the request states."""
        stated = (
            (self.estimate.own_budget_usd, FundUnit.USD),
            (self.estimate.own_allocation, FundUnit.GPU_HOURS),
        )
        own_limits = [Headroom(amount, unit) for amount, unit in stated if amount is not None]
        return self.at_stake.tightest(self._allocations or own_limits)

    @property
    def most_share(self) -> float:
        """The largest multiple of the amount at stake that fits."""
        return self.at_stake.most_share(self.limit) if self.limit else math.inf

    @property
    def budget_usd(self) -> float | None:
        """The most that the request could cost and still fit, or None if nothing limits its cost."""
        if self.limit is None or self.most_share == math.inf or not self.estimate.has_price:
            return None
        usd, estimate = self.at_stake.usd, self.estimate
        if self.limit.unit is FundUnit.GPU_HOURS:
            # The amount asked for is rounded to the cent, which would distort the price that converts the hours.
            usd = self.at_stake.gpu_hours * estimate.likely_usd / estimate.likely_gpu_hours
        return round(self.most_share * usd, 9)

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
        elif any(finding.code == "over_forecast" for finding in self.findings):
            recommendation = "Wait: the forecast has no room for it"
        elif self.problems("warning"):
            recommendation = f"Approve with care ({display.plural(len(self.problems('warning')), 'warning')})"
        cost = f"will likely cost {self.estimate.likely_cost}"
        if self._asks_for_more:
            asked = display.usd(self.estimate.asked_usd) if self.estimate.has_price else self.estimate.asked
            cost = f"asks for {asked} and {cost}"
        budget = self.limit.summary if self.limit else "no budget was given"
        return f"{recommendation}. It {cost}; {budget}."

    @property
    def _asks_for_more(self) -> bool:
        return exceeds(self.estimate.asked_gpu_hours, self.estimate.likely_gpu_hours)

    def _check_budget(self) -> Iterator[Finding]:
        subject = "It asks for" if self._asks_for_more or self.fraction < 1 else "It will likely cost"
        demand = self.at_stake
        if (
            (self.estimate.machine_hours or self.estimate.flat_usd)
            and self.limit
            and self.limit.unit is FundUnit.USD
        ):
            # Fewer GPU-hours may not be enough, so the cut is in dollars.
            demand = demand._replace(gpu_hours=0)
        elif not self.estimate.has_price and self.limit and self.limit.unit is FundUnit.GPU_HOURS:
            demand = demand._replace(usd=0)
        yield from check_limit(demand, self.limit, subject)
        if not exceeds(1, self.most_share):
            yield from check_forecast(self.at_stake, self._allocations)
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
        project, first_day, days, *_ = self.demand
        units = {limit.unit for limit in self.funds.limits(project, first_day, days)}
        if units == {FundUnit.USD} and not self.estimate.has_price:
            problem = (
                f"Its GPUs have no price, so it cannot be checked against the dollars allocated to {project}."
            )
            remedy = "Give it a price, or give the project an allocation in GPU-hours."
            yield Finding("no_price", "blocking", problem, remedy)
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
        stages, changes = list(before.plan.stages), []
        for index, stage in enumerate(before.stages):
            if len(stage.estimates) == 1 and stage.stage.run and not stage.stage.sizes:
                (old,) = stage.estimates
                new = _fix_run(old, before)
                # The estimate may have a stand-in price, so only what the fixes changed is copied back.
                edits = {field: value for field, value in new.run if value != getattr(old.run, field)}
                stages[index] = stage.stage.edit(run=dict(stage.stage.run) | edits)
                changes += [before.prefix_for(old) + change for change in _describe_changes(old, new)]
        changes = list(dict.fromkeys(changes))
        after = price_request(before.plan.edit(stages=stages))
        if self.limit:
            after = _trim_sweep(after, self.limit.unit, self._share_that_fits(after))
        for untrimmed, stage in zip(before.stages, after.stages, strict=True):
            if untrimmed.runs != stage.runs:
                changes.append(f"{stage.name} cut to {describe_trim(stage.stage)}")
        asked = before.plan.requested_gpu_hours
        hours_are_wrong = any(
            finding.code in ("request_mismatch", "over_budget") for finding in self.findings
        )
        if asked and (changes or hours_are_wrong):
            gpu_hours = _hours_to_ask(after, self._share_that_fits(after))
            after = replace(after, plan=after.plan.edit(requested_gpu_hours=gpu_hours))
            if display.rounded(asked) != display.rounded(gpu_hours):
                changes.append(f"GPU-hours asked for {display.count(asked)} → {display.count(gpu_hours)}")
        if not changes:
            return None
        still_blocked = review_priced(after, self.project, self.funds).problems()
        return Proposal(
            after,
            changes,
            round(before.asked_usd - after.asked_usd, 2),
            before.asked_gpu_hours - after.asked_gpu_hours,
            still_blocked,
        )

    def _share_that_fits(self, other: PricedRequest) -> float:
        """Return the largest multiple of another version's likely amount that fits this review's limit."""
        if self.limit is None or self.most_share == math.inf:
            return math.inf
        needed = other.cost_usd if self.limit.unit is FundUnit.USD else other.gpu_hours
        return float(self.most_share * getattr(self.at_stake, self.limit.unit) / needed)

    def as_dict(self) -> dict[str, Any]:
        """Return the review as `flopsheet review` prints it in JSON."""
        priced, estimate = self.priced, self.estimate
        right_sized, saving_usd = None, 0.0
        if self.proposal:
            right_sized = self.proposal.priced.plan.model_dump(mode="json", exclude_none=True)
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
    return with_run_findings(Review(RequestEstimate.of(priced, []), project, funds, lambda: priced))


def with_run_findings(unchecked: Review) -> Review:
    """Return the review with the findings about its runs, which take longer than those about the budget."""
    findings = check_request(unchecked.priced, unchecked.budget_usd)
    return replace(unchecked, estimate=unchecked.estimate.model_copy(update={"findings": findings}))


def _hours_to_ask(priced: PricedRequest, share_that_fits: float) -> float:
    """Return the top of the range, or what the budget allows, but at least the likely hours, to three digits."""
    affordable = share_that_fits * priced.gpu_hours
    gpu_hours = max(min(priced.hours_range.high, affordable), priced.gpu_hours)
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


def _fix_run(result: Estimate, priced: PricedRequest) -> Estimate:
    """Apply the edit of each finding, and then add GPUs if the deadline needs them."""
    deadline_hours = priced.deadline_for(result)
    for check in run_checks(deadline_hours, priced.show_cost):
        for edit in [finding.edit for finding in check(result) if finding.edit]:
            result = estimate(with_pin(result.run).edit(**edit))
    needed = deadline_hours and count_on_time(result, deadline_hours)
    if needed and needed > result.gpus:
        return estimate(on_gpus(result.run, needed))
    return result


def _trim_sweep(priced: PricedRequest, unit: FundUnit, share_that_fits: float) -> PricedRequest:
    """Cut the largest stage of several trials, if that alone brings the request within its limit."""
    amounts = priced.by_stage("cost_usd" if unit is FundUnit.USD else "gpu_hours")
    sweeps = [
        index for index, stage in enumerate(priced.stages) if stage.sweeps and stage.stage.kept_runs > 1
    ]
    largest = max(sweeps, key=amounts.__getitem__, default=None)
    if largest is None or not (amounts[largest] and exceeds(1, share_that_fits)):
        return priced
    stage = priced.plan.stages[largest]
    available = share_that_fits * (1 + TOLERANCE) * amounts.sum() - (amounts.sum() - amounts[largest])
    trials = max(math.floor(stage.kept_runs * available / amounts[largest]), 0)
    return price_request(priced.plan.with_stage(largest, next(iter(cuts_within(stage, trials)), stage)))
