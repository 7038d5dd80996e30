"""Lists what differs between two estimates."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from costcore.base import display
from costcore.catalog.accelerators import CPU
from costcore.catalog.offers import TERMS_IN_WORDS
from costcore.estimator.result import Estimate

# For each metric: its label, the estimate's attribute, and its format.
_METRICS: dict[str, tuple[str, str, Callable[[float], str]]] = {
    "likely_cost": ("Likely cost", "likely.cost_usd", display.usd),
    "textbook_cost": ("Textbook cost", "textbook.cost_usd", display.usd),
    "wall_time": ("Wall time", "likely.wall_hours", display.duration),
    "gpu_time": ("GPU time", "likely.gpu_hours", display.gpu_hours),
    "flops": ("Compute", "flops", display.flops),
    "gpus": ("GPU count", "gpus", lambda count: display.plural(count, "GPU")),
    "mfu": ("MFU", "mfu", display.percent),
    "price": ("Price", "usd_per_gpu_hour", display.rate),
    "expected_memory": ("Expected peak per GPU", "expected_memory_bytes", display.gib),
}
_FORMATS_ON_CPU: dict[str, Callable[[float], str]] = {
    "gpus": lambda _: "none",
    "price": lambda usd: display.rate(usd, CPU.billed_unit),
}
_ALWAYS_SHOWN = ("likely_cost", "wall_time", "gpu_time")
_FITS = {True: "fits", False: "does not fit", None: "unknown"}


class Difference(NamedTuple):
    """One row of a comparison, as text. `key` identifies the metric or the run's field."""

    key: str
    name: str
    before: str
    after: str
    change: str = ""


def differences(before: Estimate, after: Estimate) -> list[Difference]:
    """Return the cost and time, then every other metric and input that changed."""
    rows = []
    for key, (label, attribute, _) in _METRICS.items():
        old, new = map(attrgetter(attribute), (before, after))
        if old != new or key in _ALWAYS_SHOWN:
            old_text, new_text = _format_metric(before, key), _format_metric(after, key)
            is_comparable = key not in _FORMATS_ON_CPU or before.run.card.is_cpu == after.run.card.is_cpu
            change = percent_change(old, new) if is_comparable else ""
            rows.append(Difference(key, label, old_text, new_text, change))
    # Compare whole configs, because two can have the same name and size.
    if before.run.model != after.run.model:
        rows.append(Difference("model", "Model", _describe_model(before), _describe_model(after)))
    if False in (before.fits, after.fits):
        rows.append(Difference("fits", "Memory", _FITS[before.fits], _FITS[after.fits]))
    new_inputs = _describe_inputs(after)
    for key, (label, old_text) in _describe_inputs(before).items():
        _, new_text = new_inputs[key]
        if old_text != new_text:
            rows.append(Difference(key, label, old_text, new_text))
    return rows


def percent_change(old: float | None, new: float | None) -> str:
    """Return the change as a signed percentage, or "" if there is none."""
    if not old or not new or old == new:
        return ""
    return display.signed(display.percent(round(new / old - 1, 9)))


def _format_metric(result: Estimate, key: str) -> str:
    _, attribute, format_value = _METRICS[key]
    if result.run.card.is_cpu:
        format_value = _FORMATS_ON_CPU.get(key, format_value)
    value = attrgetter(attribute)(result)
    return "unknown" if value is None else format_value(value)


def _describe_model(result: Estimate) -> str:
    model = result.run.model
    if model is None:
        return "size only" if result.run.params else "not given"
    if model.sample:
        return f"{model.name}: {display.count(model.params_total)}"
    return (
        f"{model.name}: {display.count(model.params_total)}, {model.layers:,} layers, {model.hidden:,} wide"
    )


def _describe_inputs(result: Estimate) -> dict[str, tuple[str, str]]:
    """Return the label and the value of each input that is not also a metric."""
    run = result.run
    inputs = {
        "workload": ("Workload", run.kind.name),
        "gpu": ("GPU type", run.card.name),
        "spot": ("Capacity", TERMS_IN_WORDS[run.terms]),
    }
    for field in run.declared_fields():
        if field not in inputs and field not in _METRICS:
            declared, value = run.declared(field), getattr(run, field)
            inputs[field] = declared.label, "not given" if value is None else declared.show(value)
    return inputs
