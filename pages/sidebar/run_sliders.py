"""The run's main sliders. They stand in the sidebar, and on a phone on the page too."""

from typing import Any

from costcore import Scenario
from costcore.base import display
from costcore.estimator.job import Job
from costcore.estimator.pricing import own_price
from flopsheet.state.amounts import main_amounts
from flopsheet.state.ways_in import hours_so_far, way_of
from pages.ui.inputs import Form

RUN = Form("run")

# Where the thumb rests while there is no price.
_NO_PRICE = 0.1

# In the order in which they stand.
AMOUNTS = (
    *("tokens", "steps", "dataset_tokens", "examples", "tokens_per_example", "passes"),
    *("prompts_per_step", "samples_per_prompt", "response_tokens"),
)

Sliders = dict[str, dict[str, Any]]


def of(run: Scenario, job: Job) -> Sliders:
    """By field, the settings of each slider that this run has."""
    return {
        **_size(run),
        "gpus": {"shown": int(job.gpus), "assumed": not run.gpus},
        **_mfu(run, job),
        **_price(run, job),
    }


def draw(sliders: Sliders, *fields: str, copy: str = "") -> None:
    for field in fields:
        if field in sliders:
            RUN.control(field, copy=copy, **sliders[field])


def _size(run: Scenario) -> Sliders:
    way = way_of(run)
    if way == "hours":
        if run.gpu_hours:
            return {"gpu_hours": {}}
        hours = hours_so_far(run)
        return {"gpu_hours": {"shown": hours, "blank": True, "placeholder": f"{display.count(hours)}?"}}
    if way == "samples":
        return {"samples": {}}
    size = display.rounded(run.model.params_total, 4) if run.model else run.params
    return {**({"params": {"shown": size}} if size else {}), **_amounts(run)}


def _amounts(run: Scenario) -> Sliders:
    data = run.data
    assumed = {
        "passes": 1,
        "prompts_per_step": data.prompts,
        "samples_per_prompt": data.samples,
        "response_tokens": data.response,
    }
    looks: Sliders = {
        field: {} if getattr(run, field) else {"shown": float(value), "assumed": True}
        for field, value in assumed.items()
    }
    looks["tokens"] = {"shown": run.total_tokens}
    looks["examples"] = {"label": f"{run.kind.example.capitalize()}s"}
    looks["passes"]["label"] = "Epochs"
    return {field: looks.get(field, {}) for field in main_amounts(run)}


def _mfu(run: Scenario, job: Job) -> Sliders:
    stated = run.stated_speed in ("mfu", "sustained_tflops") and not run.awaits
    # Those who run RL know the time of a step, and seldom an MFU.
    asked = stated or (way_of(run) == "size" and not run.kind.generates)
    if not asked or job.mfu is None:
        return {}
    shown = run.mfu or display.rounded(float(job.mfu))
    return {"mfu": {"shown": shown, "label": "MFU (utilisation)", "assumed": not run.mfu}}


def _price(run: Scenario, job: Job) -> Sliders:
    label = "Spot price per GPU-hour" if run.terms == "spot" else "Price per GPU-hour"
    if job.price is None:
        return {"price": {"label": label, "shown": _NO_PRICE, "blank": True, "placeholder": "Needed"}}
    own = own_price(run, run.terms)
    return {"price": {"label": label, "shown": own or display.cents(float(job.price)), "assumed": not own}}
