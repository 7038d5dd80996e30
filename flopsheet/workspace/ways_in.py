"""The ways to describe a run, and how a run is restated from one to another without a jump in cost."""

from typing import Literal

from costcore.base.display import rounded
from costcore.estimator import kernel
from costcore.estimator.job import resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas.flops import SECONDS_PER_HOUR

Way = Literal["size", "tokens", "samples", "hours"]

_SIZE_AND_AMOUNT = ("params", "active_params", "model", "tokens", "steps", "dataset_tokens", "passes")
# Only a starting point for the user to type over.
_EXAMPLE_SAMPLES = {"samples": 115e6, "samples_per_second": 1500}


def way_of(run: Scenario) -> Way:
    if run.gpu_hours:
        return "hours"
    return "samples" if run.samples else "tokens" if run.tokens_per_second else "size"


def restated(run: Scenario, way: Way, sized: Scenario) -> Scenario:
    """`sized` lends a model and tokens to a run that has none."""
    nothing = dict.fromkeys((*_SIZE_AND_AMOUNT, "samples", "flops_per_sample"))
    run = run.edit(gpus=int(resolve(run).gpus))
    if way == "hours":
        return run.edit(**nothing, gpu_hours=rounded(float(kernel.bill(resolve(run)).likely_gpu_hours)))
    if way == "samples":
        return run.edit(**{**nothing, **_EXAMPLE_SAMPLES})
    changes = {run.stated_speed: None} if run.speed_is_measured and run.stated_speed else {}
    if not (run.total_tokens and (run.params or run.model)):
        changes |= nothing | {
            "tokens": sized.total_tokens,
            **sized.model_dump(include={"params", "active_params", "model"}),
        }
    run = run.edit(**changes)
    if way == "size":
        return run
    job = resolve(run)
    steps = kernel.bill(job)
    step_hours = (
        (job.pinned_gpu_hours if run.speedups else steps.textbook_gpu_hours)
        * steps.factors["attention"]
        * steps.factors["communication"]
    )
    return run.edit(tokens_per_second=rounded((run.total_tokens or 0) / float(step_hours) / SECONDS_PER_HOUR))
