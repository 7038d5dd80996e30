"""Everything that a reviewer should know about a request, the gravest first."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from costcore.base import display
from costcore.planning.sweep import exceeds
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.money import FundUnit
from flopsheet.requests.budget_checks import over_budget
from flopsheet.requests.costing import Costing
from flopsheet.requests.pilot import pilot_finding
from flopsheet.requests.run_checks import ON_TIME_CONFIDENCE, RUN_CHECKS, Finding, count_on_time

# Hours asked for may stray this far from the estimate, or as far as its 80% range if that is wider.
HOURS_TOLERANCE = 1.25
_ORDER = ("blocking", "warning", "note")


def findings_for(costing: Costing, budget_usd: float | None, limit: Headroom | None = None) -> list[Finding]:
    """`budget_usd` is the most that it may cost. Where an allocation says so, `limit` is that one."""
    found = [] if budget_usd is None else [*_budget(costing, budget_usd, limit or Headroom(budget_usd))]
    for number, run in enumerate(costing.runs, start=1):
        lead = f"Run {number}: " if len(costing.runs) > 1 else ""
        found += [replace(each, problem=lead + each.problem) for check in RUN_CHECKS for each in check(run)]
    found += [
        *_hours(costing),
        *_deadline(costing),
        *_sweep_time(costing),
        *_payoff(costing),
        *pilot_finding(costing, budget_usd),
        *_allowance(costing),
    ]
    return gravest_first([*found, *_spot(costing)])


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _ORDER.index(finding.severity))


def blocking_problems(findings: Iterable[Finding]) -> list[str]:
    """Return the problems that an approval needs a written reason to pass."""
    return [finding.problem for finding in findings if finding.severity == "blocking"]


def _budget(costing: Costing, budget: float, limit: Headroom) -> Iterator[Finding]:
    stake, high = costing.at_stake_usd, costing.total("cost_usd", "high")
    if exceeds(stake, budget):
        what = "The hours asked for cost" if stake > costing.cost_usd else "It will likely cost"
        yield from over_budget(what, stake, costing.at_stake_gpu_hours, limit)
    elif exceeds(high, budget):
        room = "left" if limit.share == 1 and limit.unit is FundUnit.USD else "that its allocation allows"
        problem = (
            f"It fits the {display.usd(budget)} {room}, but the top of its range is {display.usd(high)}."
        )
        remedy = "A measured speed would narrow the range."
        if all(run.run.speed_is_measured for run in costing.runs):
            remedy = "Keep some in reserve for downtime."
        yield Finding("budget_tight", "note", problem, remedy)


def _hours(costing: Costing) -> Iterator[Finding]:
    asked, likely = costing.request.requested_gpu_hours, costing.gpu_hours
    low = min(costing.total("gpu_hours", "low"), likely / HOURS_TOLERANCE)
    high = max(costing.total("gpu_hours", "high"), likely * HOURS_TOLERANCE)
    if asked and not low <= asked <= high:
        problem = (
            f"It asks for {display.gpu_hours(asked)}, {display.times(asked / likely)} the estimate "
            f"of {display.count(likely)}."
        )
        yield Finding(
            "request_mismatch",
            "warning",
            problem,
            f"Ask for {display.count(low)} to {display.count(high)}, or say what the estimate misses.",
        )


def _deadline(costing: Costing) -> Iterator[Finding]:
    deadline = costing.request.deadline
    chance = min(map(costing.chance_on_time, costing.runs), default=1.0)
    if deadline is None or chance >= ON_TIME_CONFIDENCE:
        return
    counts = [count_on_time(run, costing.deadline_for(run) or deadline) for run in costing.runs]
    later = display.duration(sum(run.high.wall_hours for run in costing.runs))
    remedy = f"No count of this GPU is fast enough: allow {later}, or choose a faster GPU."
    if any(run.run.kind.generates for run in costing.runs):
        remedy = (
            f"More GPUs barely shorten generation: allow {later}, or take fewer steps or shorter responses."
        )
    if all(counts):
        remedy = f"Use {display.listing([f'{count:,}' for count in counts])} GPUs, or allow {later}."
    problem = (
        f"It likely takes {display.duration(costing.wall_hours)}, so the chance of finishing in "
        f"{display.duration(deadline)} is {display.chance(chance)}."
    )
    yield Finding("deadline_at_risk", "warning", problem, remedy)


def _sweep_time(costing: Costing) -> Iterator[Finding]:
    """A request does not say what its sweeps run on. If they share the runs' GPUs, they share the deadline too."""
    deadline, hours = costing.request.deadline, sum(each.gpu_hours for each in costing.sweeps)
    if not (deadline and hours and costing.runs):
        return
    gpus = max(run.gpus for run in costing.runs)
    if costing.wall_hours <= deadline < (together := costing.wall_hours + hours / gpus):
        problem = (
            f"On the same {display.plural(gpus, 'GPU')}, the runs and sweeps take "
            f"{display.duration(together)}, past the deadline."
        )
        remedy = (
            f"Give the sweeps {display.plural(math.ceil(hours / deadline), 'GPU')} of their own, or "
            "use more for both."
        )
        yield Finding("deadline_at_risk", "warning", problem, remedy)


def _payoff(costing: Costing) -> Iterator[Finding]:
    expected, even = costing.expected_payoff_usd, costing.break_even_probability
    if even is None or (even <= 1 if expected is None else not exceeds(costing.cost_usd, expected)):
        return
    cost = display.usd(costing.cost_usd)
    problem = f"Its payoff is below its cost of {cost} even if it is certain."
    if expected is not None:
        problem = f"Its expected payoff of {display.usd(expected)} is below its cost of {cost}."
    remedy = f"It breaks even at a {display.percent(even)} chance of success: try a cheaper pilot first."
    yield Finding(
        "poor_payoff",
        "warning",
        problem,
        remedy if even <= 1 else "No chance of success breaks even: make it cheaper.",
    )


def _allowance(costing: Costing) -> Iterator[Finding]:
    request = costing.request
    if (
        not request.sweeps
        and not request.rerun_allowance
        and costing.at_stake_usd <= HOURS_TOLERANCE * costing.cost_usd
    ):
        problem = "It has no allowance for search or reruns, and first attempts rarely stand."
        remedy = f"Add a sweep or an allowance: one full rerun costs {display.usd(costing.cost_usd)}."
        yield Finding("no_search_allowance", "note", problem, remedy)


def _spot(costing: Costing) -> Iterator[Finding]:
    if costing.request.capacity == "spot" and any(each.sweep.price for each in costing.sweeps):
        problem = (
            "Spot changes no sweep that has its own price, since a sweep names no GPU to look one up for."
        )
        yield Finding("sweep_not_on_spot", "note", problem, "Give the sweep its spot price, on Sweep.")
