"""Sentences and calculation steps for scaling up a pilot."""

from costcore.base.calculation import Step
from costcore.base.display import precise, times, usd, usd_exact
from costcore.base.example_data import example_prefix
from costcore.base.sums import usd_split
from costcore.planning.scale_up import Forecast


def describe_forecast(forecast: Forecast) -> str:
    """Return the scaled-up cost, compared with the straight-line guess."""
    plan = forecast.plan
    cost, _, gap = usd_split(forecast.cost_usd, forecast.straight_usd)
    comparison = "exactly"
    if plan.k > 1:
        comparison = f"{gap} more than"
    elif plan.k < 1:
        comparison = f"{gap.lstrip('−')} less than"
    pilots = plan.pilots if forecast.follows_fit else ()
    names = [f"the pilot at {times(pilot.scale)}" for pilot in pilots]
    mark = example_prefix(names, [pilot.invented for pilot in pilots])
    return (
        f"{mark}At k = {plan.k:.2f}, scaling a {usd(plan.pilot_usd)} pilot {times(plan.scale)} costs {cost}, "
        f"which is {comparison} the straight-line guess."
    )


def describe_evidence(forecast: Forecast) -> str:
    """Return what k is based on, and how far the forecast extrapolates."""
    plan, fit = forecast.plan, forecast.fit
    if fit is None:
        return (
            f"k is an assumption, and the project is {times(plan.scale)} the size of the pilot. "
            "Add two or more pilots of different scales to fit it."
        )
    text = f"{fit.pilots} pilots"
    examples = sum(bool(pilot.invented) for pilot in plan.pilots)
    if examples:
        text += f", {examples} of them example data,"
    text += f" fit k = {fit.k:.2f}"
    if fit.k_interval:
        text += " (80% interval {:.2f} to {:.2f})".format(*fit.k_interval)
    if forecast.cost_interval:
        text += ", which puts the cost between {} and {}.".format(*map(usd, forecast.cost_interval))
    elif forecast.follows_fit:
        text += "; a third would give an interval."
    else:
        text += ". The curve uses your own k and pilot cost, not that fit, so it has no interval."
    if plan.scale <= fit.largest_scale:
        return f"{text} The project is no larger than the largest pilot."
    return f"{text} The project is {times(plan.scale / fit.largest_scale)} the size of the largest pilot."


def forecast_steps(forecast: Forecast) -> list[Step]:
    """Return the calculation of the forecast."""
    plan = forecast.plan
    pilot, cost, guess = map(usd_exact, (plan.pilot_usd, forecast.cost_usd, forecast.straight_usd))
    k, scale = precise(plan.k), precise(plan.scale)
    parts = f"{precise(forecast.compute_part)} + {precise(round(forecast.tuning_part, 9))}"
    source = "assumed; this is not a scaling-law exponent"
    if forecast.follows_fit:
        source = "a least-squares fit to the pilots, on log axes"
    budget = f"{cost} / {usd_exact(forecast.budget_usd)}"
    return [
        Step("Exponent k", k, "compute part + tuning part", parts, source),
        Step("Cost", cost, "pilot × scale^k", f"{pilot} × {scale}^{k}"),
        Step("Straight-line guess", guess, "pilot × scale", f"{pilot} × {scale}"),
        Step("Gap", usd_exact(forecast.gap_usd), "cost − guess", f"{cost} − {guess}"),
        Step("Budget used", f"{precise(forecast.months)} months", "cost / monthly budget", budget),
    ]
