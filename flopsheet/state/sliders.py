"""Every slider: where it stops, and what a value does to the sheet.

A held slider's frames and its release both go through `Slider.moved`, so they cannot differ.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity
from flopsheet.state.app_state import AppState
from flopsheet.state.edits import Path, edited, from_box, part, with_speed

_ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8)


def log_steps(low: float, high: float, per_decade: Sequence[float] = _ROUND) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = [float(f"{step}e{power}") for power in powers for step in per_decade]
    return [step for step in steps if low <= step <= high]


def _hundredths(low: int, high: int) -> list[float]:
    return [count / 100 for count in range(low, high + 1)]


def _doublings(low: int, high: int) -> list[float]:
    """Powers of two, and the whole numbers halfway between them."""
    steps = (size * 2**power // 2 for power in range(high.bit_length()) for size in (2, 3))
    return sorted({step for step in steps if low <= step <= high})


# By key, with # for a place in a list.
_STEPS: dict[str, Sequence[float]] = {
    "run.params": log_steps(1e7, 3e12),
    "run.tokens": log_steps(1e7, 1e14),
    "run.dataset_tokens": log_steps(1e5, 1e13),
    "run.examples": log_steps(100, 1e8),
    "run.tokens_per_example": log_steps(20, 1e5),
    "run.passes": [0.25, 0.5, *range(1, 11), 12, 15, 20],
    "run.steps": log_steps(10, 1e6),
    "run.prompts_per_step": _doublings(4, 8192),
    "run.samples_per_prompt": _doublings(1, 128),
    "run.response_tokens": _doublings(32, 65_536),
    "run.samples": log_steps(1e3, 1e11),
    "run.gpu_hours": log_steps(1, 1e8),
    # Past one node, only whole nodes.
    "run.gpus": [1, 2, 4, 8, *(size * 2**power for power in range(13) for size in (16, 24)), 2**17],
    "run.mfu": _hundredths(1, 100),
    "run.price": [*(tenths / 10 for tenths in range(1, 20)), *(quarters / 4 for quarters in range(8, 49))],
    "budget": log_steps(100, 1e7),
    "model_budget": log_steps(100, 1e7),
    "scale_up.k": _hundredths(20, 300),
    "scale_up.scale": log_steps(1.2, 1e4),
    "ownership.share_used": _hundredths(1, 100),
    "sweeps.#.gpu_hours": log_steps(0.1, 1e5),
    "sweeps.#.runs": [*range(1, 10), *log_steps(10, 1e5)],
    "sweeps.#.axes.#.count": [*range(1, 20), *range(20, 50, 2), *range(50, 101, 10)],
}
_PLACE = re.compile(r"\b[0-9]{1,2}\b")

Move = Callable[[AppState, Path, Any], AppState]


def _axis_values(app_state: AppState, path: Path, count: Any) -> AppState:
    """The slider shows the values that will run, so on a trimmed axis it moves the trim."""
    axis = part(app_state, path)
    whole = axis.edit(count=count, keep=None)
    changes = {"keep": whole.count} if axis.keep and whole.count < axis.count else dict(whole)
    moved: AppState = edited(app_state, path, changes)
    return moved


_OWN_MOVES: dict[str, Move] = {
    "run.gpu_hours": lambda app_state, _, hours: with_speed(app_state, hours),
    "sweeps.#.axes.#.count": _axis_values,
}


@dataclass(frozen=True)
class Slider:
    path: Path
    field: str
    declared: Quantity
    steps: Sequence[float]
    own_move: Move | None

    def place_of(self, value: float) -> float:
        """Among the steps, counted from 0. A typed value may lie between two."""
        return float(np.interp(value, self.steps, range(len(self.steps))))

    def moved(self, app_state: AppState, text: str) -> AppState:
        model: Inputs = part(app_state, self.path)
        value = from_box(model, self.field, text)
        if self.own_move:
            return self.own_move(app_state, self.path, value)
        moved: AppState = edited(app_state, self.path, {self.field: value})
        return moved


def slider(app_state: AppState, key: str) -> Slider:
    """The slider of a field, such as `run.params` or `sweeps.0.gpu_hours`."""
    kind = _PLACE.sub("#", key)
    *names, field = key.split(".")
    try:
        steps = _STEPS[kind]
        path = tuple(int(name) if name.isdigit() else name for name in names)
        declared = part(app_state, path).quantity(field)
    except (LookupError, AttributeError):
        raise InputError(f"There is no slider for {quoted(key)}.") from None
    return Slider(path, field, declared, steps, _OWN_MOVES.get(kind))
