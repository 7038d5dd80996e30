"""Sentences and calculation steps for the best model that a budget buys, and its stages in a plan."""

from costcore.base.calculation import Step
from costcore.base.display import chance, count, duration, percent, precise, rounded, usd, usd_exact
from costcore.estimator.describe import layout_name
from costcore.estimator.scenario import Scenario
from costcore.planning.compute_optimal import FITTED_PARAMS, SERVING_MFU, BestModel
from costcore.planning.plan import Stage
from flopsheet.advice.planning import chance_step
from flopsheet.advice.sweep import range_steps

STAGE_NAMES = _ABLATIONS, _MAIN_RUN = "Ablations", "Main run"
_SERVING = (
    f"assumed: 2 FLOPs per parameter and token at {percent(SERVING_MFU)} MFU, on the same GPU and price"
)


def describe_best(best: BestModel) -> str:
    """Return the model, its hardware, its cost and its time."""
    result = best.result
    return (
        f"Train {result.subject} on {result.hardware}: likely {usd(result.likely.cost_usd)} "
        f"(80% range {result.cost_range}) and {duration(result.likely.wall_hours)}."
    )


def describe_odds(best: BestModel) -> str:
    """Return the layout, the chances of staying within the limits, and what is kept aside or paid later."""
    goal, limits, step = best.goal, best.limits, best.result.step
    sentences = [f"Layout: {layout_name(step.work, step.layout)}."] if step else []
    odds = (
        f"The chance of costing at most {usd(limits.budget_usd)} is {chance(best.within_budget_probability)}"
    )
    if limits.deadline_hours:
        odds += f", and of finishing in {duration(limits.deadline_hours)} {chance(best.on_time_probability)}"
    sentences.append(f"{odds}.")
    if not limits.deadline_hours:
        sentences.append("With no deadline, it uses the most efficient cluster, however slow.")
    if goal.ablation_share:
        sentences.append(
            f"{usd(goal.budget - goal.training_usd)} is kept for ablations, with the same share of the time."
        )
    if goal.serve_tokens:
        sentences.append(
            f"Serving {count(goal.serve_tokens)} tokens costs {usd(best.serving_usd)} more ({_SERVING})."
        )
    return " ".join(sentences)


def describe_law(best: BestModel) -> str:
    """Return what the predicted loss does and does not mean."""
    text = (
        f"Every loss here is a prediction by the scaling law of {best.goal.loss_law}, on its authors' data. "
        "It is not a measured loss, or quality on your task."
    )
    if not FITTED_PARAMS[0] <= best.params <= FITTED_PARAMS[1]:
        text += " This size is outside the range that the law was fitted on."
    return text


def best_model_stages(best: BestModel) -> list[Stage]:
    """Return the ablations, as the GPU-hours that their share buys, and then the main run."""
    result, kept_usd = best.result, best.goal.budget - best.goal.training_usd
    main_run = Stage(name=_MAIN_RUN, run=result.run)
    if not kept_usd:
        return [main_run]
    gpu_hours = rounded(kept_usd / result.usd_per_gpu_hour, 6)
    hours = Scenario.build(gpu_hours=gpu_hours, gpu=result.run.gpu, gpus=result.gpus, price=best.goal.price)
    return [Stage(name=_ABLATIONS, run=hours), main_run]


def best_model_steps(best: BestModel) -> list[Step]:
    """Return the calculation of the model's budget, loss and serving cost, and of its run."""
    goal, law, limits, result = best.goal, best.goal.law, best.limits, best.result
    size, tokens = precise(best.params), precise(best.tokens)
    rule = "the lowest loss among those sizes"
    if goal.serve_tokens:
        rule = "the size that is the cheapest way to train and serve a model of its own loss (Sardana et al. 2024)"
    steps = [
        Step(
            "Budget of the main run",
            usd_exact(limits.budget_usd),
            "budget × (1 − share for ablations)",
            f"{usd_exact(goal.budget)} × (1 − {precise(goal.ablation_share)})",
        ),
        Step(
            "Tokens, D",
            f"{tokens} tokens",
            source="for each size, the most that any cluster trains within the limits, with "
            f"{percent(limits.confidence)} confidence in each",
        ),
        Step("Size, N", f"{size} parameters", source=rule),
        Step(
            "Loss",
            f"{precise(best.loss)} nats per token",
            "E + A / N^α + B / D^β",
            f"{law.e} + {law.a} / ({size})^{law.alpha} + {law.b} / ({tokens})^{law.beta}",
            goal.loss_law,
        ),
        *range_steps(best.cost_range, limits.budget_usd)[1:],
    ]
    if limits.deadline_hours:
        steps.append(chance_step(result.likely.wall_hours, limits.deadline_hours, best.on_time_probability))
    if goal.serve_tokens:
        peak, price = precise(result.resolved.peak_flops_per_s), precise(result.usd_per_gpu_hour)
        values = f"2 × {size} × {precise(goal.serve_tokens)} / ({peak} × {SERVING_MFU} × 3,600) × ${price}"
        formula = "2 × N × tokens served / (peak × MFU × 3,600) × price"
        steps.append(Step("Serving cost", usd_exact(best.serving_usd), formula, values, _SERVING))
    return [*steps, *result.working]
