"""The review of one request, and the request as it should have been."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import on_gpus, with_pin
from costcore.planning.sweep import SweepMonth, exceeds
from flopsheet.advice.cuts import cuts_within
from flopsheet.advice.differences import differences
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.funds import Funds
from flopsheet.requests.budget_checks import Ask, gaps, left_words
from flopsheet.requests.costing import Costing, cost_request
from flopsheet.requests.findings import findings_for, gravest_first
from flopsheet.requests.request import Request
from flopsheet.requests.run_checks import RUN_CHECKS, Finding, count_on_time


@dataclass(frozen=True)
class Proposal:
    costing: Costing
    changes: list[str]
    saving_usd: float  # against the amount that was asked for; negative if it needs more
    still_blocked: list[Finding]

    @property
    def sentence(self) -> str:
        asked, change = display.usd_exact(self.costing.amount_usd), display.usd_exact(abs(self.saving_usd))
        effect = f"saves {change}" if self.saving_usd >= 0 else f"needs {change} more"
        left = f" It is still blocked: {self.still_blocked[0].problem}" if self.still_blocked else ""
        return f"Right-sized, it asks for {asked}, which {effect}: {'; '.join(self.changes)}.{left}"


@dataclass(frozen=True)
class Review:
    costing: Costing
    budget_usd: float | None
    findings: list[Finding]
    limit: Headroom | None = None  # where `budget_usd` comes from

    @property
    def request(self) -> Request:
        return self.costing.request

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    @property
    def sentence(self) -> str:
        costing = self.costing
        verdict = "Approve"
        if self.count("blocking"):
            verdict = f"Not as it stands ({display.plural(self.count('blocking'), 'blocking finding')})"
        elif self.count("warning"):
            verdict = f"Approve with care ({display.plural(self.count('warning'), 'warning')})"
        spread = f" (80% range {costing.cost_range})" if costing.cost_range else ""
        against = (
            "; no budget was given"
            if self.budget_usd is None
            else f"; {left_words(self.limit or Headroom(self.budget_usd))}"
        )
        asks = ""
        if exceeds(costing.at_stake_usd, costing.cost_usd):
            asks = f" asks for {display.usd(costing.at_stake_usd)} and"
        return f"{verdict}. It{asks} will likely cost {display.usd(costing.cost_usd)}{spread}{against}."

    @cached_property
    def proposal(self) -> Proposal | None:
        """Mends what can be mended without changing what is trained. None if nothing needs it."""
        before = self.costing
        runs = [_mended(run, before.deadline_for(run)) for run in before.runs]
        after = _trimmed(cost_request(self.request.edit(runs=[run.run for run in runs])), self.budget_usd)
        changes = [
            f"{row.name} {old.gpus:,} → {new.gpus:,}"
            if row.key == "gpus"
            else f"{row.name} {row.before} → {row.after}"
            for old, new in zip(before.runs, runs, strict=True)
            for row in differences(old, new)
            if row.key in _edited(old, new)
        ]
        changes += [
            f"{new.sweep.name} cut to {new.sweep.trim_label}"
            for old, new in zip(before.sweeps, after.sweeps, strict=True)
            if old.runs != new.runs
        ]
        asked = self.request.requested_gpu_hours
        if asked and (
            changes or any(each.code in ("request_mismatch", "over_budget") for each in self.findings)
        ):
            hours = _hours_to_ask(after, self.budget_usd)
            after = cost_request(after.request.edit(requested_gpu_hours=hours))
            if display.rounded(asked) != display.rounded(hours):
                changes.append(f"GPU-hours asked for {display.count(asked)} → {display.count(hours)}")
        if not changes:
            return None
        blocking = [
            each for each in findings_for(after, self.budget_usd, self.limit) if each.severity == "blocking"
        ]
        return Proposal(after, changes, round(before.amount_usd - after.amount_usd, 2), blocking)

    def as_dict(self) -> dict[str, Any]:
        costing, proposal = self.costing, self.proposal
        return {
            "findings": [each.as_dict() for each in self.findings],
            "workloads": [run.run.kind.id for run in costing.runs],
            "gpu_hours": costing.gpu_hours,
            "cost_usd": costing.cost_usd,
            "low_usd": costing.total("cost_usd", "low"),
            "high_usd": costing.total("cost_usd", "high"),
            "budget_usd": self.budget_usd,
            "break_even_probability": costing.break_even_probability,
            "right_sized": proposal and proposal.costing.request.model_dump(mode="json", exclude_none=True),
            "saving_usd": proposal.saving_usd if proposal else 0.0,
            "working": [asdict(step) for step in costing.working],
        }


def review(request: Request, left_by_project: Mapping[str, float] | None = None) -> Review:
    """What the reviewer's ledger says is left outranks what the request claims."""
    known = {name.casefold(): usd for name, usd in (left_by_project or {}).items()}
    budget = known.get((request.project or "").casefold(), request.budget)
    costing = cost_request(request)
    return Review(costing, budget, findings_for(costing, budget))


def review_against(costing: Costing, funds: Funds, project: str) -> Review:
    """Against every allocation that it would draw on, over the days that it would run."""
    request = costing.request
    ask = Ask(
        project,
        costing.at_stake_usd,
        costing.at_stake_gpu_hours,
        costing.days,
        request.starts,
        request.budget,
    )
    limit = ask.limit_in(funds)
    budget = limit.most_usd(ask.usd, ask.gpu_hours) if limit else None
    return Review(
        costing, budget, gravest_first([*findings_for(costing, budget, limit), *gaps(ask, funds)]), limit
    )


def _hours_to_ask(costing: Costing, budget_usd: float | None) -> float:
    """The top of the range, so that they rarely run out; less if the budget demands it, down to the likely hours."""
    hours = costing.total("gpu_hours", "high")
    if budget_usd is not None:
        hours = max(min(hours, budget_usd / costing.cost_usd * costing.gpu_hours), costing.gpu_hours)
    step = 10.0 ** (math.floor(math.log10(hours)) - 2)
    bounds = Request.quantity("requested_gpu_hours")
    down, up = (display.rounded(whole(round(hours / step, 6)) * step) for whole in (math.floor, math.ceil))
    up_fits = budget_usd is None or not exceeds(up / costing.gpu_hours * costing.cost_usd, budget_usd)
    # Rounding down stays inside the range and the budget, unless it falls short of the likely hours.
    rounded = down if down >= costing.gpu_hours else up if up_fits else costing.gpu_hours
    return min(max(rounded, bounds.low), bounds.high)


def _edited(old: Estimate, new: Estimate) -> tuple[str, ...]:
    """The figures that right-sizing sets. A modelled MFU only follows the count."""
    speed = ("mfu",) if old.run.stated_speed != new.run.stated_speed else ()
    return ("gpus", *speed, "checkpoint_every")


def _mended(result: Estimate, deadline_hours: float | None) -> Estimate:
    asked_gpus = result.gpus
    for check in RUN_CHECKS:
        for edit in [finding.edit for finding in check(result) if finding.edit]:
            result = estimate(with_pin(result.run).edit(**edit))
    needed = count_on_time(result, deadline_hours) if deadline_hours else None
    if deadline_hours and needed is None and result.gpus < asked_gpus:
        # No count is safe. Fewer GPUs must still not make a run late that was likely on time.
        likely = count_on_time(result, deadline_hours, confidence=0.5)
        needed = likely if likely and likely <= asked_gpus else None
    return estimate(on_gpus(result.run, needed)) if needed and needed > result.gpus else result


def _trimmed(costing: Costing, budget_usd: float | None) -> Costing:
    """Cuts the dearest sweep, if that alone brings the request within its budget."""
    if not costing.sweeps or budget_usd is None or not exceeds(costing.cost_usd, budget_usd):
        return costing
    costs = [each.cost_usd for each in costing.sweeps]
    dearest, sweeps = costs.index(max(costs)), list(costing.request.sweeps)
    room = SweepMonth(costing.sweeps, budget_usd, costing.cost_usd - sum(costs)).affordable_runs(dearest)
    sweeps[dearest] = next(iter(cuts_within(sweeps[dearest], room)), sweeps[dearest])
    return cost_request(costing.request.edit(sweeps=sweeps))
