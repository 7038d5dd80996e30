"""Sentences and calculation steps for sweeps."""

from collections.abc import Callable

from costcore.base.calculation import Step
from costcore.base.display import chance, count, day, duration, percent, plural, precise, usd, usd_exact
from costcore.base.sums import usd_split
from costcore.planning.odds import Range, exceeds
from costcore.planning.payoff import Payoff
from costcore.planning.sweep import PricedSweep, Sweep
from costcore.planning.sweep_month import SweepMonth
from costcore.planning.timeline import Timeline

SHARED_ERRORS = "an error in speed affects all runs on one GPU type together, so it does not average out"


def describe_trim(sweep: Sweep) -> str:
    """Return the count and the trimmed axes, such as "24 runs: lr 5 → 3, seed 3 → 2"."""
    trials = count_trials(sweep, sweep.kept_runs)
    cuts = [f"{axis.name} {axis.count:,} → {axis.kept:,}" for axis in sweep.axes if axis.kept < axis.count]
    if sweep.runs or not cuts:
        return trials
    return f"{trials}: {', '.join(cuts)}"


def count_trials(sweep: Sweep, trials: int) -> str:
    """Return a number of the sweep's trials as text. They are called runs unless each has several."""
    return plural(trials, "trial" if sweep.per_trial else "run")


def format_range(total: Range, show: Callable[[float], str] = usd) -> str:
    """Return text such as "$1,110 to $1,870", or "" if the total has no range."""
    return f"{show(total.low)} to {show(total.high)}" if total.is_uncertain else ""


def format_amounts(month: SweepMonth) -> list[str]:
    """Format the budget, the amount already spent, the cost, and the amount left or over, so that they add up."""
    *amounts, remainder = usd_split(month.budget_usd, month.spent_usd, month.cost_usd, exact=(0, 1))
    return [*amounts, remainder.lstrip("−")]


def range_in_parentheses(total: Range, show: Callable[[float], str] = usd) -> str:
    """Return text such as " (80% range $1,110 to $1,870)", or "" if the total has no range."""
    return f" (80% range {format_range(total, show)})" if total.is_uncertain else ""


def describe_month(month: SweepMonth) -> str:
    """Return the sweeps' cost, what it leaves of the budget, and the chance of exceeding the budget."""
    budget, spent, cost, remainder = format_amounts(month)
    share = f"{percent(month.budget_share)} of the {budget} monthly budget"
    if month.budget_share >= 2:
        share = f"{count(month.budget_share)} months of a {budget} budget"
    subject, verdict = "That", f"leaves {remainder}"
    if month.spent_usd:
        subject = f"After the {spent} already spent, that"
    if not month.fits:
        verdict = f"is {remainder} over"
    verb = "costs" if month.runs == 1 else "cost"
    cost += range_in_parentheses(month.cost_range)
    sentence = f"{plural(month.runs, 'run')} {verb} {cost}, {share}. {subject} {verdict}."
    if month.cost_range.is_uncertain:
        sentence += f" The chance of exceeding the budget is {chance(month.over_budget_probability)}."
    return sentence


def describe_finish(timeline: Timeline) -> str:
    """Return a phrase such as "takes 10 days, until 3 April 2026"."""
    until = f", until {day(timeline.last_day)}" if timeline.last_day else ""
    return f"takes {duration(timeline.wall_hours)}{until}"


def describe_schedule(month: SweepMonth) -> str:
    """Return how long the sweeps take if they start on their first day, and what the busiest month costs."""
    first, *others = month.sweeps
    pace = "One sweep after another"
    if not others:
        devices = plural(first.parallel * first.gpus_per_run, "machine" if first.on_cpu else "GPU")
        assumed = "" if first.pace_is_stated else " (assumed)"
        pace = f"With {plural(first.parallel, 'run')} at a time{assumed}, on {devices}"
    sentence = f"{pace}, the work {describe_finish(month.timeline)}."
    if len(month.timeline.months) > 1:
        months, busiest = len(month.timeline.months), usd(month.usd_by_month.max())
        sentence += f" Its cost falls in {months:,} calendar months, with {busiest} in the busiest."
    if not month.cost_range.is_uncertain and any(priced.run for priced in month.sweeps):
        sentence += " A run whose time you gave has no range, so neither has its sweep."
    return sentence


def describe_payoff(payoff: Payoff, cost_usd: float) -> str:
    """Return whether the work is worth its likely cost, or "" if no payoff is given."""
    break_even, expected = payoff.break_even_probability(cost_usd), payoff.expected_payoff_usd
    if break_even is None:
        return ""
    if exceeds(break_even, 1):
        return f"The payoff is below the cost of {usd(cost_usd)} even if success is certain."
    sentence = f"It breaks even at a {percent(break_even)} chance of success."
    if expected is not None:
        gain, _, difference = usd_split(expected, cost_usd)
        verdict = f"{difference} more" if expected >= cost_usd else f"{difference.lstrip('−')} less"
        sentence += f" At your chance, the expected payoff is {gain}, which is {verdict} than the cost."
    return sentence


def payoff_steps(payoff: Payoff, cost_usd: float) -> list[Step]:
    """Return the calculation of the break-even probability and the expected payoff, as far as they are given."""
    if payoff.payoff_usd is None:
        return []
    gain, break_even = usd_exact(payoff.payoff_usd), percent(cost_usd / payoff.payoff_usd)
    steps = [
        Step("Break-even probability", break_even, "likely cost / payoff", f"{usd_exact(cost_usd)} / {gain}")
    ]
    if payoff.expected_payoff_usd is not None:
        values = f"{gain} × {percent(payoff.payoff_probability or 0)}"
        steps.append(
            Step("Expected payoff", usd_exact(payoff.expected_payoff_usd), "payoff × chance", values)
        )
    return steps


def sweep_steps(priced: PricedSweep, name: str = "") -> list[Step]:
    """Return the calculation of one sweep's runs, hours and, if it has a price, its cost."""
    sweep, hours, unit = priced.sweep, precise(priced.billed_hours), f"{priced.billed_unit}s"
    name = name or sweep.name
    counts, count_formula = [axis.kept for axis in sweep.axes] or [1], "product of the axes"
    if sweep.runs:
        counts, count_formula = [sweep.runs], "stated trials" if sweep.per_trial else "stated runs"
    for axis in sweep.per_trial:
        counts.append(axis.kept)
        count_formula += f" × {axis.name}"
    if sweep.repeats > 1:
        counts.append(sweep.repeats)
        count_formula += " × sweeps"

    power = "" if priced.exponent == 1 else f"^{precise(priced.exponent)}"
    factors = {"runs": precise(priced.runs), f"{unit} per run": precise(priced.base_hours)}
    if sweep.data_multiplier != 1:
        factors[f"data multiplier{power}"] = precise(sweep.data_multiplier) + power
    if sweep.first_fold:
        factors[f"mean of (a fold's data / the last fold's){power}"] = precise(priced.fold_factor)
    if sweep.failed_share:
        factors["(1 + failed share)"] = f"(1 + {precise(sweep.failed_share)})"
    steps = [
        Step(
            f"{name}: {'machine' if priced.on_cpu else 'GPU'} time",
            f"{hours} {unit}",
            " × ".join(factors),
            " × ".join(factors.values()),
            f"{unit} per run are from the run's estimate" if priced.run else "",
        )
    ]
    if sweep.axes or priced.runs > 1:
        values = " × ".join(map("{:,}".format, counts))
        steps.insert(0, Step(f"{name}: runs", plural(priced.runs, "run"), count_formula, values))
    if priced.usd_per_hour:
        values = f"{hours} × ${precise(priced.usd_per_hour)}"
        steps.append(Step(f"{name}: cost", usd_exact(priced.cost_usd), f"{unit} × price", values))
    return steps


def wall_time_step(priced: PricedSweep, name: str = "") -> Step:
    """Return the calculation of one sweep's duration."""
    return Step(
        f"{name or priced.sweep.name}: wall time",
        f"{precise(priced.wall_hours)} hours",
        "(runs / runs at a time, rounded up) × a run's mean wall hours",
        f"{priced.waves:,} × {precise(priced.hours_per_run / priced.gpus_per_run)}",
        "at least the time of the last fold" if priced.sweep.first_fold else "",
    )


def range_steps(total: Range, limit: float | None, show: Callable[[float], str] = usd_exact) -> list[Step]:
    """Return the calculation of a total's range and of its chance of exceeding a limit, if it has a range."""
    if not total.is_uncertain:
        return []
    formula = (
        "the errors at each end of the runs' ranges, added within a GPU type and in quadrature across types"
    )
    steps = [Step("80% range", format_range(total, show), formula, source=f"assumed: {SHARED_ERRORS}")]
    if limit is not None:
        values = f"P({show(total.known)} + {show(total.likely - total.known)} × error > {show(limit)})"
        steps.append(
            Step(
                "Chance of exceeding the budget",
                chance(total.chance_above(limit)),
                "P(known part + estimated part × error > budget)",
                values,
                "the error is log-normal, from the 80% range",
            )
        )
    return steps


def share_step(month: SweepMonth) -> Step:
    """Return the calculation of the sweeps' share of the budget."""
    values = f"{usd_exact(month.cost_usd)} / {usd_exact(month.budget_usd)}"
    return Step("Share of the budget", percent(month.budget_share), "cost / budget", values)


def month_steps(month: SweepMonth) -> list[Step]:
    """Return the calculation of every sweep, and of the budget if there is one."""
    steps = [step for priced in month.sweeps for step in (*sweep_steps(priced), wall_time_step(priced))]
    if not month.has_budget:
        return steps + range_steps(month.cost_range, None)
    values = " − ".join(map(usd_exact, (month.budget_usd, month.spent_usd, month.cost_usd)))
    return [
        *steps,
        share_step(month),
        Step("Left", usd_exact(month.left_usd), "budget − already spent − cost", values),
        *range_steps(month.cost_range, month.available_usd),
    ]
