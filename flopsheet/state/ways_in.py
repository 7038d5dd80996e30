"""The ways to describe a run. Switching between them invents no speed, and loses none that was typed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from costcore.estimator import kernel
from costcore.estimator.job import resolve
from costcore.estimator.scenario import AMOUNTS, SPEEDS, Scenario
from costcore.estimator.workloads import ROLLOUT_INPUTS, Workload
from flopsheet.state.amounts import with_a_batch

Way = Literal["size", "tokens", "steps", "samples", "hours"]
SetAside = Mapping[Way, Scenario]

# The speed that each way asks for. From its size alone, a run needs none.
ASKED: dict[Way, str | None] = {
    "size": None,
    "tokens": "tokens_per_second",
    "steps": "seconds_per_step",
    "samples": "samples_per_second",
    "hours": "gpu_hours",
}
SIZE = ("params", "active_params", "active_share", "model")
_SUBJECT = (
    *(*SIZE, *AMOUNTS, "tokens_per_example", "passes", *ROLLOUT_INPUTS, "samples", "flops_per_sample"),
    *("batch_tokens", "batch_sequences", "batch_is_assumed"),
)
_SPEED = (*SPEEDS, "measured_on", "pin_follows_gpus", "measured_with", "awaits")
# An example to type over, like the opening run.
_SAMPLES = Scenario(samples=115e6, awaits="samples_per_second")


def ways_for(kind: Workload) -> list[Way]:
    return [way for way in ASKED if way != "samples" or "samples" in kind.inputs]


def way_of(run: Scenario) -> Way:
    asked = run.awaits or run.stated_speed
    if asked == "gpu_hours":
        return "hours"
    if run.samples:
        return "samples"
    return next((way for way in ASKED if ASKED[way] == asked), "size")


def borrows_speed(run: Scenario) -> bool:
    """Whether another way's speed stands in for the one asked for. Its pin is then no part of the new speed."""
    return bool(run.awaits and run.stated_speed)


def restated(run: Scenario, way: Way, sized: Scenario, set_aside: SetAside | None = None) -> Scenario:
    """The run described another way. `set_aside` has it as it was left in each; `sized` lends a model and tokens.

    Until its own speed is typed, a way keeps the one in use, so the answer and its range stay as they are.
    """
    left = {**(set_aside or {}), way_of(run): run}
    before = left.get(way)
    if way == "samples":
        return _described(run, subject=before or _SAMPLES, speed=before or _SAMPLES)
    if way == "hours":
        if before and before.gpu_hours:
            return _described(run, subject=before, speed=before)
        return run.edit(awaits=ASKED[way])
    # The other ways share one model: the one that was left last.
    latest = next(filter(is_sized, reversed(left.values())), sized)
    if before and not is_sized(before):
        return _described(run, subject=before, speed=before)
    if before and before.speed_is_measured:
        return _described(run, subject=latest, speed=before)
    unmeasured = left.get("size") or with_a_batch(latest).edit(**dict.fromkeys(SPEEDS))
    return _described(run, subject=latest, speed=unmeasured).edit(awaits=ASKED[way])


def set_aside_after(run: Scenario, way: Way, set_aside: SetAside) -> dict[Way, Scenario]:
    """What is kept out of sight once the run has been switched to `way`, in the order in which it was left."""
    return {each: kept for each, kept in {**set_aside, way_of(run): run}.items() if each != way}


def with_asked_speed(
    run: Scenario, typed: str | float | None, sized: Scenario, set_aside: SetAside
) -> Scenario:
    """The run with the speed that its way asks for. With None, it asks again."""
    way = way_of(run)
    field = str(ASKED[way])
    pin = None if borrows_speed(run) else run.measured_on
    if way != "hours":
        run = run if typed else with_a_batch(run)
        return run.edit(**{field: typed}, awaits=field, measured_on=pin)
    if typed is None:
        return restated(run, "size", sized, set_aside).edit(awaits=field)
    # Known hours are the whole run: a model out of sight must not be able to refuse them.
    nothing = {field: Scenario.model_fields[field].default for field in _SUBJECT}
    return run.edit(**nothing, gpu_hours=typed, measured_on=pin)


def without_size(run: Scenario) -> Scenario:
    """An MFU means nothing without a size, and neither does the size that a speed was measured with."""
    setup = run.measured_with and replace(run.measured_with, params=None, active_params=None, model=None)
    unknown = dict.fromkeys((*SIZE, "mfu", "sustained_tflops"))
    return run.edit(**unknown, measured_on=run.measured_on, measured_with=setup)


def hours_so_far(run: Scenario) -> float:
    """The GPU-hours that would leave the run's cost as it is. Spot's interruptions come on top of them."""
    return float(kernel.bill(resolve(run.edit(spot=False))).likely_gpu_hours)


def _described(run: Scenario, subject: Scenario, speed: Scenario) -> Scenario:
    """The run's hardware and prices, with one run's model and data and another's speed."""
    if not speed.seconds_per_step:
        subject = with_a_batch(subject)
    fields: dict[str, Any] = {name: getattr(subject, name) for name in _SUBJECT}
    fields |= {name: getattr(speed, name) for name in _SPEED}
    if run.speedups:
        fields["measured_on"] = None  # The table has replaced the pin.
    return run.edit(**fields)


def is_sized(run: Scenario) -> bool:
    return bool(run.total_tokens and (run.params or run.model))
