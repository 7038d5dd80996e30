"""Two estimates side by side."""

from collections.abc import Callable
from dataclasses import dataclass

from costcore.base import display
from costcore.catalog.offers import TERMS_IN_WORDS
from costcore.estimator.result import Estimate

_FIGURES: dict[str, tuple[str, Callable[[Estimate], float | None], Callable[[float], str]]] = {
    "likely_cost": ("Likely cost", lambda e: e.likely.cost_usd, display.usd),
    "textbook_cost": ("Textbook cost", lambda e: e.textbook.cost_usd, display.usd),
    "wall_time": ("Wall time", lambda e: e.likely.wall_hours, display.duration),
    "gpu_time": ("GPU time", lambda e: e.likely.gpu_hours, display.gpu_hours),
    "flops": ("Compute", lambda e: e.flops, display.flops),
    "gpus": ("GPU count", lambda e: e.gpus, lambda count: display.plural(count, "GPU")),
    "mfu": ("MFU", lambda e: e.mfu, display.percent),
    "price": ("Price", lambda e: e.usd_per_gpu_hour, display.rate),
    "expected_memory": ("Expected peak per GPU", lambda e: e.expected_memory_bytes, display.gib),
}
_ALWAYS_SHOWN = ("likely_cost", "wall_time", "gpu_time")
_FITS = {True: "fits", False: "does not fit", None: "unknown"}


@dataclass(frozen=True)
class Difference:
    name: str
    before: str
    after: str
    change: str = ""
    key: str = ""  # a figure's, or the run's field


def differences(before: Estimate, after: Estimate) -> list[Difference]:
    """The headline figures, then every other figure and input that changed."""
    rows = []
    for key, (name, read, show) in _FIGURES.items():
        old, new = read(before), read(after)
        if old != new or key in _ALWAYS_SHOWN:
            was, now = ("unknown" if figure is None else show(figure) for figure in (old, new))
            rows.append(Difference(name, was, now, _change(old, new), key))
    # Two configs may share a name, and even a size.
    if before.run.model != after.run.model:
        rows.append(Difference("Model", _model(before), _model(after), key="model"))
    if False in (before.fits, after.fits):
        rows.append(Difference("Memory", _FITS[before.fits], _FITS[after.fits], key="fits"))
    new_inputs = _inputs(after)
    return rows + [
        Difference(name, old, new_inputs[key][1], key=key)
        for key, (name, old) in _inputs(before).items()
        if old != new_inputs[key][1]
    ]


def overheads_differ(before: Estimate, after: Estimate) -> bool:
    """Whether the likely cost changes by a visibly different share than the textbook one."""
    likely = _change(before.likely.cost_usd, after.likely.cost_usd)
    return likely != _change(before.textbook.cost_usd, after.textbook.cost_usd)


def _change(old: float | None, new: float | None) -> str:
    return display.signed(display.percent(round(new / old - 1, 9))) if old and new and old != new else ""


def _model(result: Estimate) -> str:
    if (model := result.run.model) is None:
        return "by size"
    return (
        f"{model.name}: {display.count(model.params_total)}, {model.layers:,} layers, {model.hidden:,} wide"
    )


def _inputs(result: Estimate) -> dict[str, tuple[str, str]]:
    """By field: its label and its value, for the inputs that are not among the figures."""
    run = result.run
    shown = {
        "workload": ("Workload", run.kind.name),
        "gpu": ("GPU type", run.card.name),
        "spot": ("Capacity", TERMS_IN_WORDS[run.terms]),
    }
    for field in run.declared_fields():
        if field not in shown and field not in _FIGURES:
            declared, value = run.declared(field), getattr(run, field)
            shown[field] = declared.label, "not given" if value is None else declared.show(value)
    return shown
