"""The run's main sliders. They are in the sidebar, and on a phone also under the answer."""

from typing import Any

from costcore import Scenario
from costcore.base import display
from costcore.estimator.bill import Bill
from costcore.estimator.pricing import own_price
from costcore.estimator.resolved import ResolvedRun
from flopsheet.state.input_modes import (
    SPEED_FIELDS,
    WHOLE_RUN_MODES,
    data_field,
    equivalent_gpu_hours,
    input_mode,
)
from pages.ui.inputs import Form

RUN = Form("run")

SIZE_FIELDS = ("gpu_hours", "run_time", "pilot_share", "exponent", "params")
DATA_FIELDS = (
    *("samples", "audio_hours", "resolution", "clip_seconds"),
    *("tokens", "steps", "dataset_tokens", "examples", "tokens_per_example", "passes"),
    *("prompts_per_step", "samples_per_prompt", "response_tokens"),
)
# Where the price slider rests while there is no price.
_LOWEST_PRICE = 0.1

# The options for `Form.slider`, by field.
Sliders = dict[str, dict[str, Any]]


def sliders_for(bill: Bill) -> Sliders:
    """Return the sliders that apply to this run."""
    resolved, run, mfu = bill.resolved, bill.resolved.run, bill.throughput.mfu
    mode = input_mode(run)
    sliders: Sliders = {
        "gpus": _value_or_assumed(run.gpus, int(resolved.gpus)),
        "price": _price_slider(resolved),
    }
    if mode == "samples" or run.kind.is_image_or_audio:
        sliders |= _sample_sliders(run)
    elif mode in WHOLE_RUN_MODES:
        sliders |= _whole_run_sliders(resolved, str(SPEED_FIELDS[mode]))
    else:
        sliders |= _model_and_data_sliders(run)
    if run.card.is_cpu:
        del sliders["gpus"]
    mfu_is_typed = run.stated_speed in ("mfu", "sustained_tflops") and not run.awaits
    # For RL, people know the time of a step and seldom an MFU.
    if mfu is not None and (
        mfu_is_typed or (mode == "size" and not (run.kind.generates or run.speed_is_measured))
    ):
        typed = None if run.changed_since_measured else run.mfu
        sliders["mfu"] = {
            "label": "MFU (utilization)",
            **_value_or_assumed(typed, display.rounded(float(mfu))),
        }
    return sliders


def draw_sliders(sliders: Sliders, *fields: str, key_prefix: str = "") -> None:
    """Draw the sliders of these fields, skipping any that the run does not have."""
    for field in fields:
        if field in sliders:
            RUN.slider(field, key_prefix=key_prefix, **sliders[field])


def _value_or_assumed(typed: float | None, assumed: float) -> dict[str, Any]:
    return {"shown": typed or assumed, "assumed": not typed}


def _sample_sliders(run: Scenario) -> Sliders:
    sliders: Sliders = {field: {} for field in ("samples", "audio_hours", "steps") if getattr(run, field)}
    if run.samples or run.audio_hours:
        sliders["passes"] = _value_or_assumed(run.passes, 1)
    if run.model and (work := run.model.sample):
        sliders[work.size_field] = _value_or_assumed(getattr(run, work.size_field), work.size)
        sliders[work.size_field]["label"] = "Clip length (s)" if work.is_audio else "Resolution (pixels)"
        if run.samples:
            sliders["samples"] = {"label": f"{run.kind.example.capitalize()}s"}
    return sliders


def _whole_run_sliders(resolved: ResolvedRun, field: str) -> Sliders:
    run = resolved.run
    if getattr(run, field) is None:
        hours = equivalent_gpu_hours(run)
        placeholder = f"{display.count(hours)}?"
        if field == "run_time":
            hours, placeholder = hours / float(resolved.gpus), "12min?"
        return {field: {"shown": hours, "blank": True, "placeholder": placeholder}}
    sliders: Sliders = {field: {}}
    if run.run_time:
        sliders["pilot_share"] = _value_or_assumed(run.pilot_share, 1)
    if run.pilot_share or run.exponent:
        sliders["exponent"] = _value_or_assumed(run.exponent, 1)
    return sliders


def _model_and_data_sliders(run: Scenario) -> Sliders:
    sliders: Sliders = {}
    if run.params:
        sliders["params"] = {}
    if run.model:
        sliders["params"] = {"shown": display.rounded(run.model.params_total, 4)}
    # Pretraining is planned in tokens, however they were entered.
    if run.kind.is_pretraining and not (run.examples or run.seconds_per_step):
        return sliders | {"tokens": {"shown": run.total_tokens}}
    sliders[data_field(run)] = {}
    if run.examples:
        sliders["examples"] = {"label": f"{run.kind.example.capitalize()}s"}
    if run.examples and not run.kind.generates:
        sliders["tokens_per_example"] = {}
    if run.examples or run.dataset_tokens:
        sliders["passes"] = _value_or_assumed(run.passes, 1)
    if run.kind.generates:
        sliders["prompts_per_step"] = _value_or_assumed(run.prompts_per_step, float(run.data.prompts))
        sliders["samples_per_prompt"] = _value_or_assumed(run.samples_per_prompt, float(run.data.samples))
        sliders["response_tokens"] = _value_or_assumed(run.response_tokens, float(run.data.response))
    return sliders


def _price_slider(resolved: ResolvedRun) -> dict[str, Any]:
    terms = resolved.run.terms
    label = f"{'Spot price' if terms == 'spot' else 'Price'} per {resolved.card.billed_unit}"
    if resolved.price is None:
        return {"label": label, "shown": _LOWEST_PRICE, "blank": True, "placeholder": "Required"}
    return {
        "label": label,
        **_value_or_assumed(own_price(resolved.run, terms), display.cents(float(resolved.price))),
    }
