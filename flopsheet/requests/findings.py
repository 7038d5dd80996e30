"""Checks a priced request as a whole: its hours, deadline, payoff and allowance for reruns."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from costcore.base import display
from costcore.planning.odds import exceeds
from flopsheet.requests.pilot import check_pilot
from flopsheet.requests.pricing import PricedRequest
from flopsheet.requests.run_checks import ON_TIME_CONFIDENCE, Finding, count_on_time, run_checks

# The hours asked for may differ from the estimate by this factor, or by its 80% range if that is wider.
HOURS_TOLERANCE = 1.25
_MONTH_HOURS = 730


def check_request(priced: PricedRequest, budget_usd: float | None = None) -> list[Finding]:
    """Return the findings about the request itself. `budget_usd` only decides whether a pilot is advised."""
    findings = [
        replace(finding, problem=priced.prefix_for(run) + finding.problem)
        for run in priced.runs
        for check in run_checks(priced.deadline_for(run), priced.show_cost)
        for finding in check(run)
    ]
    return [
        *findings,
        *_check_hours(priced),
        *_check_deadline(priced),
        *_check_sweep_time(priced),
        *_check_pace(priced),
        *_check_payoff(priced),
        *check_pilot(priced, budget_usd),
        *_check_allowance(priced),
        *_check_spot_sweeps(priced),
    ]


def _check_hours(priced: PricedRequest) -> Iterator[Finding]:
    asked, likely = priced.asked_gpu_hours, priced.gpu_hours
    low = min(priced.hours_range.low, likely / HOURS_TOLERANCE)
    high = max(priced.hours_range.high, likely * HOURS_TOLERANCE)
    if not low <= asked <= high:
        yield Finding(
            "request_mismatch",
            "warning",
            f"It asks for {display.gpu_hours(asked)}, {display.times(asked / likely)} the estimate of "
            f"{display.count(likely)}.",
            f"Ask for {display.count(low)} to {display.count(high)}, or explain what the estimate misses.",
        )


def _check_deadline(priced: PricedRequest) -> Iterator[Finding]:
    deadline, chance = priced.plan.deadline, priced.chance_on_time
    if deadline is None or chance >= ON_TIME_CONFIDENCE:
        return
    counts = [count_on_time(run, hours) for run in priced.timed_runs if (hours := priced.deadline_for(run))]
    safe_deadline = display.duration(priced.wall_range[1])
    timed = [stage.stage for stage in priced.stages if stage.sweeps and stage.pace_is_stated]
    if any(stage.start for stage in priced.plan.stages):
        remedy = f"Allow {safe_deadline}, or start the last stages sooner."
    elif not (counts and all(stage.is_single_run for stage in timed)):
        remedy = f"Allow {safe_deadline}, or run more at a time."
    elif all(counts):
        remedy = f"Use {display.listing([f'{count:,}' for count in counts])} GPUs, or allow {safe_deadline}."
    elif any(run.run.is_only_timed for run in priced.runs):
        remedy = f"Allow {safe_deadline}, or time the run on faster hardware."
    elif any(run.run.kind.generates for run in priced.runs):
        remedy = f"More GPUs barely shorten generation: allow {safe_deadline}, or use fewer steps or shorter responses."
    else:
        remedy = (
            f"No rentable count of these GPUs is fast enough: allow {safe_deadline}, or choose a faster GPU."
        )
    problem = (
        f"It will likely take {display.duration(priced.wall_hours)}, so the chance of finishing in "
        f"{display.duration(deadline)} is {display.chance(chance)}."
    )
    yield Finding("deadline_at_risk", "warning", problem, remedy)


def _check_sweep_time(priced: PricedRequest) -> Iterator[Finding]:
    """Warn if the stages that do not state their pace would miss the deadline on the others' hardware."""
    deadline, runs = priced.plan.deadline, priced.timed_runs
    if not (deadline and runs):
        return
    on_cpu = all(run.run.card.is_cpu for run in runs)
    device = "machine" if on_cpu else "GPU"
    sweep_hours = sum(
        sweep.billed_hours for sweep in priced.sweeps if sweep.on_cpu == on_cpu and not sweep.pace_is_stated
    )
    count = max(run.gpus for run in runs)
    combined_hours = priced.wall_hours + sweep_hours / count
    if priced.wall_hours <= deadline < combined_hours:
        yield Finding(
            "deadline_at_risk",
            "warning",
            f"On the same {display.plural(count, device)}, the runs and sweeps take "
            f"{display.duration(combined_hours)}, which misses the deadline.",
            f"Give the sweeps {display.plural(math.ceil(sweep_hours / deadline), device)} of their own, or "
            f"use more {device}s for both.",
        )


def _check_pace(priced: PricedRequest) -> Iterator[Finding]:
    """Yield a finding if it matters how many runs go at once, and the request does not say."""
    unstated = [stage for stage in priced.stages if not stage.pace_is_stated and stage.estimates]
    deadline, one_at_a_time = priced.plan.deadline or math.inf, priced.timeline(date.today()).wall_hours
    if not unstated or one_at_a_time <= min(deadline, _MONTH_HOURS):
        return
    longest = max(run.likely.wall_hours for stage in unstated for run in stage.estimates)
    if longest > deadline:
        problem = f"One of its runs alone takes {display.duration(longest)}, which misses the deadline."
        yield Finding("deadline_at_risk", "warning", problem, "Allow more time, or make each run faster.")
    problem = (
        f"It is checked as if all runs of {display.listing([stage.name for stage in unstated], 3)} went at once. "
        f"One at a time, it takes {display.duration(one_at_a_time)}."
    )
    yield Finding("pace_not_stated", "note", problem, "Say how many runs go at a time.")


def _check_payoff(priced: PricedRequest) -> Iterator[Finding]:
    break_even, expected_usd = priced.break_even_probability, priced.plan.expected_payoff_usd
    cost = display.usd(priced.cost_usd)
    if break_even and exceeds(break_even, 1):
        problem = f"Its payoff is below its cost of {cost} even if success is certain."
        yield Finding("poor_payoff", "warning", problem, "Make it cheaper.")
    elif break_even and expected_usd is not None and exceeds(priced.cost_usd, expected_usd):
        problem = f"Its expected payoff of {display.usd(expected_usd)} is below its cost of {cost}."
        remedy = (
            f"It breaks even at a {display.percent(break_even)} chance of success: try a cheaper pilot first."
        )
        yield Finding("poor_payoff", "warning", problem, remedy)


def _check_allowance(priced: PricedRequest) -> Iterator[Finding]:
    has_spare_hours = priced.asked_gpu_hours > HOURS_TOLERANCE * priced.gpu_hours
    only_single_runs = all(stage.is_single_run and not stage.failed_share for stage in priced.plan.stages)
    if only_single_runs and not (priced.plan.margin or has_spare_hours):
        problem = "It has no allowance for hyperparameter search or reruns, which most runs need."
        rerun = priced.show_cost(sum(run.likely.cost_usd for run in priced.runs))
        remedy = f"Add a sweep or a margin: one full rerun costs {rerun}."
        yield Finding("no_search_allowance", "note", problem, remedy)


def _check_spot_sweeps(priced: PricedRequest) -> Iterator[Finding]:
    on_spot = any(run.run.terms == "spot" for run in priced.runs)
    if on_spot and priced.has_price and any(stage.price for stage in priced.plan.stages):
        problem = (
            "A sweep with its own price keeps that price on spot, because a sweep names no GPU to look up."
        )
        yield Finding("sweep_not_on_spot", "note", problem, "Type its spot price on the Sweep page.")
