"""Two estimates side by side."""

from collections.abc import Callable
from dataclasses import dataclass

from costcore.base import display
from costcore.estimator.result import Estimate
from costcore.estimator.scenario import Scenario

_FIGURES: dict[str, tuple[Callable[[Estimate], float | None], Callable[[float], str]]] = {
    "Likely cost": (lambda e: e.likely.cost_usd, display.usd),
    "Textbook cost": (lambda e: e.textbook.cost_usd, display.usd),
    "Wall time": (lambda e: e.likely.wall_hours, display.duration),
    "GPU time": (lambda e: e.likely.gpu_hours, display.gpu_hours),
    "Compute": (lambda e: e.flops, display.flops),
    "GPU count": (lambda e: e.gpus, lambda count: display.plural(count, "GPU")),
    "MFU": (lambda e: e.mfu, display.percent),
    "Price": (lambda e: e.usd_per_gpu_hour, display.rate),
}
_ALWAYS_SHOWN = ("Likely cost", "Wall time", "GPU time")
_SHOWN_AS_FIGURES = ("gpu", "gpus", "mfu", "price")


@dataclass(frozen=True)
class Difference:
    name: str
    before: str
    after: str
    change: str = ""


def differences(before: Estimate, after: Estimate) -> list[Difference]:
    """The headline figures, then every other figure and input that changed."""
    rows = []
    for name, (read, show) in _FIGURES.items():
        old, new = read(before), read(after)
        if old != new or name in _ALWAYS_SHOWN:
            change = (
                display.signed(display.percent(round(new / old - 1, 9))) if old and new and old != new else ""
            )
            was, now = ("unknown" if figure is None else show(figure) for figure in (old, new))
            rows.append(Difference(name, was, now, change))
    old_inputs, new_inputs = _inputs(before.run), _inputs(after.run)
    return rows + [
        Difference(name, old, new_inputs[name]) for name, old in old_inputs.items() if old != new_inputs[name]
    ]


def _inputs(run: Scenario) -> dict[str, str]:
    shown = {"Model": run.model.name if run.model else "by size", "GPU type": run.card.name}
    shown["Capacity"] = run.terms.replace("_", "-")
    for field in run.declared_fields():
        if field not in _SHOWN_AS_FIGURES:
            declared, value = run.declared(field), getattr(run, field)
            shown[declared.label] = "not given" if value is None else declared.show(value)
    return shown
