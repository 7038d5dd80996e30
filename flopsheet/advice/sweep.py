"""Sentences and calculation steps for sweeps."""

from costcore.base.calculation import Step
from costcore.base.display import count, percent, plural, precise, usd_exact
from costcore.base.sums import usd_split
from costcore.planning.sweep import MONTH_DAYS, PricedSweep, Sweep, SweepMonth

EVEN_PACE = f"assumed: the sweeps run at an even pace through a {MONTH_DAYS}-day month"


def describe_trim(sweep: Sweep) -> str:
    """Return the run count and the trimmed axes, such as "24 runs: lr 5 → 3, seed 3 → 2"."""
    runs = plural(sweep.kept_runs, "run")
    cuts = [f"{axis.name} {axis.count:,} → {axis.kept:,}" for axis in sweep.axes if axis.kept < axis.count]
    if sweep.runs or not cuts:
        return runs
    return f"{runs}: {', '.join(cuts)}"


def format_amounts(month: SweepMonth) -> list[str]:
    """Format the budget, the amount already spent, the cost, and the amount left or over, so that they add up."""
    *amounts, remainder = usd_split(month.budget_usd, month.spent_usd, month.cost_usd, exact=(0, 1))
    return [*amounts, remainder.lstrip("−")]


def describe_month(month: SweepMonth) -> str:
    """Return the sweeps' cost, and what it leaves of the budget."""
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
    return f"{plural(month.runs, 'run')} {verb} {cost}, {share}. {subject} {verdict}."


def sweep_steps(priced: PricedSweep) -> list[Step]:
    """Return the calculation of one sweep's cost."""
    sweep, hours, unit = priced.sweep, precise(priced.billed_hours), f"{priced.billed_unit}s"
    power = "" if priced.exponent == 1 else f"^{precise(priced.exponent)}"
    factors, formula = [axis.kept for axis in sweep.axes] or [1], "product of the axes"
    if sweep.runs:
        factors, formula = [sweep.runs], "stated runs"
    if sweep.repeats > 1:
        factors.append(sweep.repeats)
        formula += " × sweeps"
    return [
        Step(
            f"{sweep.name}: runs",
            plural(priced.runs, "run"),
            formula,
            " × ".join(map("{:,}".format, factors)),
        ),
        Step(
            f"{sweep.name}: {'machine' if priced.on_cpu else 'GPU'} time",
            f"{hours} {unit}",
            f"runs × {unit} per run × data multiplier{power} × (1 + failed share)",
            f"{precise(priced.runs)} × {precise(priced.base_hours)} × {precise(sweep.data_multiplier)}{power} × "
            f"(1 + {precise(sweep.failed_share)})",
            "" if sweep.own_hours else f"{unit} per run are from the run's estimate",
        ),
        Step(
            f"{sweep.name}: cost",
            usd_exact(priced.cost_usd),
            f"{unit} × price",
            f"{hours} × ${precise(priced.usd_per_hour)}",
        ),
    ]


def month_steps(month: SweepMonth) -> list[Step]:
    """Return the calculation of every sweep, and of the budget."""
    budget, spent, cost = map(usd_exact, (month.budget_usd, month.spent_usd, month.cost_usd))
    steps = [
        *(step for priced in month.sweeps for step in sweep_steps(priced)),
        Step("Share of the budget", percent(month.budget_share), "cost / budget", f"{cost} / {budget}"),
        Step(
            "Left", usd_exact(month.left_usd), "budget − already spent − cost", f"{budget} − {spent} − {cost}"
        ),
    ]
    if month.runs_out_on:
        formula = f"{MONTH_DAYS} days × (budget − already spent) / cost, rounded up"
        values = f"{MONTH_DAYS} × ({budget} − {spent}) / {cost}"
        steps.append(Step("The money runs out on", f"day {month.runs_out_on}", formula, values, EVEN_PACE))
    return steps
