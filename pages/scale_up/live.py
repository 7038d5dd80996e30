"""The live views of the Scale up page: from a pilot, and from the run."""

from functools import partial

from costcore import estimate
from costcore.base.calculation import Step
from costcore.base.display import (
    count,
    percent,
    signed,
    times,
    usd,
    usd_exact,
)
from costcore.base.sums import usd_split
from costcore.planning.cost_scaling import CostScaling
from costcore.planning.scale_up import Forecast, forecast
from flopsheet.advice.scale_up import describe_forecast
from flopsheet.state.app_state import AppState
from pages.scale_up.charts import power_law_chart
from pages.shared.cost_curves import cost_curves
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric


def pilot_view(app_state: AppState) -> LiveView[Forecast]:
    """Return the view of a pilot's cost, scaled up."""
    scaled = forecast(app_state.scale_up, app_state.budget)
    cost, guess, gap = usd_split(scaled.cost_usd, scaled.straight_usd)
    budget_used = percent(scaled.months)
    if scaled.months >= 1:
        budget_used = f"{count(scaled.months)} months"
    metrics = [
        Metric("Scaled cost", cost, f"At {times(scaled.plan.scale)} the pilot", "Pilot cost × scale^k."),
        Metric("Straight-line guess", guess, "If k were 1", "Pilot cost × scale."),
        Metric("Gap", signed(gap), "From the straight-line guess"),
        Metric("Budget used", budget_used, f"Of {usd(scaled.budget_usd)} a month"),
    ]
    return LiveView(scaled, describe_forecast(scaled), metrics, partial(power_law_chart, scaled))


def doubling_view(app_state: AppState) -> LiveView[CostScaling]:
    """Return the view of what a model twice as large costs."""
    result = estimate(app_state.run)
    scaling, cost_usd = CostScaling(result), result.likely.cost_usd
    (fixed_usd, growing_usd), noun = scaling.doubled_usd, scaling.data_name
    answer = (
        f"Doubling {count(scaling.own_size)} parameters raises the cost from {usd(cost_usd)} to {usd(fixed_usd)} "
        f"on the same {noun}, and to {usd(growing_usd)} if the {noun} double too."
    )
    data_help = "After pretraining, the amount of data depends on the task more than on the model's size."
    if result.run.kind.is_pretraining:
        data_help = "A larger model needs more data, so in practice both grow."
    metrics = [
        Metric("This run", usd(cost_usd), f"On {result.hardware}"),
        Metric("Twice the model", usd(fixed_usd), f"{times(fixed_usd / cost_usd)}, on the same {noun}"),
        Metric(
            f"Twice the model and {noun}",
            usd(growing_usd),
            f"{times(growing_usd / cost_usd)} this run",
            data_help,
        ),
    ]
    model_reason, data_reason = _doubling_reasons(scaling)
    note = f"Twice the model: {model_reason}. With twice the {noun}: {data_reason}."
    return LiveView(
        scaling, answer, metrics, partial(cost_curves, scaling, app_state.scale_up.axes == "Log"), note
    )


def _doubling_reasons(scaling: CostScaling) -> tuple[str, str]:
    """Explain the cost of twice the model, and of twice the data too."""
    run = scaling.result.run
    if run.kind.is_pretraining:
        return (
            "compute (6 × parameters × tokens) doubles, and the cost roughly doubles, since MFU changes with size",
            "both factors double, so compute grows fourfold",
        )
    rest = "kernel launch time grows less"
    if run.kind.generates:
        rest = "generation time depends on its weights and layers, and weight sync time stays the same"
    elif run.teacher:
        rest = "the teacher's compute stays the same"
    return f"the model's compute doubles; {rest}", f"the cost is linear in the {scaling.data_name}"


def doubling_steps(scaling: CostScaling) -> list[Step]:
    """Return the calculation of both doubled costs, and of the run's own."""
    cost_usd = scaling.result.likely.cost_usd
    names = ("Twice the model", f"Twice the model and the {scaling.data_name}")
    steps = [
        Step(
            name,
            times(doubled / cost_usd),
            "its cost / this run's",
            f"{usd_exact(doubled)} / {usd_exact(cost_usd)}",
            why,
        )
        for name, doubled, why in zip(names, scaling.doubled_usd, _doubling_reasons(scaling), strict=True)
    ]
    return [*steps, *scaling.result.working]
