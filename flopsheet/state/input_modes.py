"""Convert a run between the ways of entering it.

The *input mode* is the sidebar's "Start from": a model size, a measured speed or time, or known GPU-hours. Switching
modes never makes up a speed, and never loses one that was typed.

The *data field* is the sidebar's "Give tokens as": tokens, steps, a dataset or examples.
"""

from collections.abc import Mapping
from typing import Literal

from costcore.estimator.bill import bill_of
from costcore.estimator.conditions import MODEL_FIELDS
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import AMOUNTS, DURATIONS, PER_DEVICE, SPEEDS, Scenario
from costcore.estimator.workloads import OWN_INPUTS, ROLLOUT_INPUTS, Workload
from flopsheet.state.example_runs import default_run

InputMode = Literal["size", "tokens", "steps", "samples", "time", "hours"]
# The run as it was when each mode was last used, oldest first.
RunsByMode = Mapping[InputMode, Scenario]

# The speed that each mode asks for.
SPEED_FIELDS: dict[InputMode, str | None] = {
    "size": None,
    "tokens": "tokens_per_second",
    "steps": "seconds_per_step",
    "samples": "samples_per_second",
    "time": "run_time",
    "hours": "gpu_hours",
}
# In these modes one figure describes the whole run, and no model is shown.
WHOLE_RUN_MODES = ("time", "hours")
_MODEL_AND_DATA_FIELDS = (
    *(*MODEL_FIELDS, *AMOUNTS, *ROLLOUT_INPUTS, "tokens_per_example", "passes", "samples"),
    *("flops_per_sample", "batch_tokens", "batch_sequences", "batch_is_assumed", "length_is_estimated"),
)
_MEASUREMENT_FIELDS = (
    *SPEEDS,
    "measured_on",
    "pin_follows_gpus",
    "measured_with",
    "speed_awaits_model",
    "awaits",
    "pilot_share",
    "exponent",
)
_DEFAULT_SAMPLES_RUN = Scenario(samples=115e6, awaits="samples_per_second")
_DEFAULT_TOKENS_PER_EXAMPLE = 600.0


def available_modes(workload: Workload) -> list[InputMode]:
    """Return the input modes that this training type supports."""
    if workload.is_image_or_audio:
        return ["size"]
    return [mode for mode in SPEED_FIELDS if mode != "samples" or "samples" in workload.inputs]


def input_mode(run: Scenario) -> InputMode:
    """Return the mode in which the run was entered."""
    speed_field = run.awaits or run.stated_speed
    if run.kind.is_image_or_audio:
        return "size"
    if run.samples and speed_field not in DURATIONS:
        return "samples"
    return next((mode for mode, field in SPEED_FIELDS.items() if field == speed_field), "size")


def uses_previous_speed(run: Scenario) -> bool:
    """Return whether another mode's speed is used because this mode's has not been typed yet."""
    return bool(run.awaits and run.stated_speed)


def has_model_size(run: Scenario) -> bool:
    """Return whether both the model size and the token count are known."""
    return bool(run.total_tokens and (run.params or run.model))


def convert_mode(run: Scenario, mode: InputMode, saved: RunsByMode) -> Scenario:
    """Return the run in another input mode, with whatever was typed when that mode was last used.

    Until the new mode's speed is typed, the current speed stays in use, so the estimate does not change.
    """
    by_mode = {**saved, input_mode(run): run}
    previous = by_mode.get(mode)
    if mode == "samples":
        previous = previous or _DEFAULT_SAMPLES_RUN
    if mode in WHOLE_RUN_MODES and not (previous and previous.stated_speed == SPEED_FIELDS[mode]):
        on_gpu = convert_mode(run, "size", saved) if run.card.is_cpu else run
        return on_gpu.edit(awaits=SPEED_FIELDS[mode])
    if previous and (mode in ("samples", *WHOLE_RUN_MODES) or not has_model_size(previous)):
        return _combine(run, data_from=previous, speed_from=previous)
    # The remaining modes share one model: the most recently used.
    latest = next(filter(has_model_size, reversed(by_mode.values())), default_run(run.kind))
    if previous and previous.speed_is_measured:
        return _combine(run, data_from=latest, speed_from=previous)
    unmeasured = by_mode.get("size") or _with_explicit_batch(latest).edit(**dict.fromkeys(SPEEDS))
    return _combine(run, data_from=latest, speed_from=unmeasured).edit(awaits=SPEED_FIELDS[mode])


def with_mode_speed(run: Scenario, speed: str | float | None, saved: RunsByMode) -> Scenario:
    """Return the run with the speed that its input mode asks for. None clears the speed."""
    mode = input_mode(run)
    field = str(SPEED_FIELDS[mode])
    # The GPU count of an earlier measurement does not apply to the new one.
    measured_on = None if uses_previous_speed(run) else run.measured_on
    if mode not in WHOLE_RUN_MODES:
        if not speed:
            run = _with_explicit_batch(run)
        return run.edit(**{field: speed}, awaits=field, measured_on=measured_on)
    if speed is None:
        return convert_mode(run, "size", saved).edit(awaits=field)
    # Known hours describe the whole run. Clear the hidden model, which could otherwise make them invalid.
    cleared = {name: Scenario.model_fields[name].default for name in _MODEL_AND_DATA_FIELDS}
    return run.edit(**cleared, ep=None, **{field: speed}, measured_on=measured_on)


def without_model_size(run: Scenario) -> Scenario:
    """Return the run without a model size, and without the MFU, which has no meaning without one."""
    conditions = run.measured_with and run.measured_with.edit(**dict.fromkeys(MODEL_FIELDS))
    cleared = dict.fromkeys((*MODEL_FIELDS, "mfu", "sustained_tflops", "ep"))
    return run.edit(**cleared, measured_on=run.measured_on, measured_with=conditions)


def equivalent_gpu_hours(run: Scenario) -> float:
    """Return the GPU-hours that give the run's current cost, before spot interruptions."""
    return float(bill_of(resolve(run.edit(spot=False))).likely_gpu_hours)


def available_data_fields(workload: Workload) -> list[str]:
    """Return the fields in which this training type's amount of data can be given."""
    return [field for field in AMOUNTS if field in workload.inputs or field not in OWN_INPUTS]


def data_field(run: Scenario) -> str:
    """Return the field that holds the run's amount of data. The run must have a token count."""
    return next(field for field in AMOUNTS if getattr(run, field))


def convert_data_field(run: Scenario, field: str, batch_tokens: float) -> Scenario:
    """Return the run with the same token count given in another field, rounded to whole steps or examples."""
    tokens = run.total_tokens or 1.0
    if field == "steps" and run.kind.generates:
        return run.edit(steps=_count(tokens / batch_tokens))
    if field == "steps":
        sequence_tokens = float(run.data.row)
        sequences = _count(batch_tokens / sequence_tokens)
        steps = _count(tokens / (sequences * sequence_tokens))
        return run.edit(batch_sequences=sequences, steps=steps, batch_is_assumed=not run.stated_batch_tokens)
    # An assumed batch was filled in only to count the steps.
    batch = {"batch_sequences": None} if run.batch_is_assumed else {}
    if field != "tokens":
        tokens /= run.passes or 1.0
    if field != "examples":
        return run.edit(**{field: tokens}, **batch)
    if run.kind.generates:
        return run.edit(examples=_count(tokens / float(run.data.samples * run.data.span)))
    length = run.tokens_per_example or min(_DEFAULT_TOKENS_PER_EXAMPLE, run.context)
    examples = _count(tokens / (length * run.kind.sequences_per_example))
    return run.edit(examples=examples, tokens_per_example=length, **batch)


def _combine(run: Scenario, data_from: Scenario, speed_from: Scenario) -> Scenario:
    """Return the run's hardware and prices, with one run's model and data and another run's speed.

    A speed on a CPU machine and one on a GPU each keep their own hardware.
    """
    if not speed_from.seconds_per_step:
        data_from = _with_explicit_batch(data_from)
    fields = {name: getattr(data_from, name) for name in _MODEL_AND_DATA_FIELDS}
    fields |= {name: getattr(speed_from, name) for name in _MEASUREMENT_FIELDS}
    if run.card.is_cpu != speed_from.card.is_cpu:
        hardware = ("gpu", "peak_tflops", "memory_gb", "sized_for_hours", *PER_DEVICE)
        fields |= {name: getattr(speed_from, name) for name in hardware}
    elif run.speedups:
        fields["measured_on"] = None  # A table of speedups replaces it.
    return run.edit(**fields)


def _with_explicit_batch(run: Scenario) -> Scenario:
    """Fill in the assumed batch. A run given in steps needs one once it loses its seconds per step."""
    if not run.steps or run.kind.generates or run.stated_batch_tokens:
        return run
    return run.edit(batch_sequences=_count(float(run.data.batch / run.data.row)), batch_is_assumed=True)


def _count(value: float) -> int:
    return max(round(value), 1)
