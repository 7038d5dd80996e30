"""The steps of every slider, and how a slider changes the app state.

Both the previews during a drag and the final release go through `Slider.apply`, so they always agree.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity
from costcore.planning.sweep import Axis
from flopsheet.state.app_state import AppState
from flopsheet.state.fields import FieldPath, edit_at, get_at, read_box

_MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8)


def _log_steps(low: float, high: float) -> list[float]:
    """Return round numbers from low to high, spaced about evenly on a log scale."""
    steps = (float(f"{mantissa}e{power}") for power in range(-1, 15) for mantissa in _MANTISSAS)
    return [step for step in steps if low <= step <= high]


def _hundredths(low: int, high: int) -> list[float]:
    return [count / 100 for count in range(low, high + 1)]


def _doublings(low: int, high: int) -> list[float]:
    """Return the powers of two from low to high, and the whole numbers halfway between them."""
    steps = (size * 2**power // 2 for power in range(high.bit_length()) for size in (2, 3))
    return sorted({step for step in steps if low <= step <= high})


# By key, with # for a list index.
_STEPS: dict[str, Sequence[float]] = {
    "run.params": _log_steps(1e7, 3e12),
    "run.tokens": _log_steps(1e7, 1e14),
    "run.dataset_tokens": _log_steps(1e5, 1e13),
    "run.examples": _log_steps(100, 1e8),
    "run.tokens_per_example": _log_steps(20, 1e5),
    "run.passes": [0.25, 0.5, *range(1, 11), 12, 15, 20, 30, 50, 90, 100, 150, 200, 300, 600],
    "run.steps": _log_steps(10, 1e6),
    "run.prompts_per_step": _doublings(4, 8192),
    "run.samples_per_prompt": _doublings(1, 128),
    "run.response_tokens": _doublings(32, 65_536),
    "run.samples": _log_steps(1e3, 1e11),
    "run.audio_hours": _log_steps(1, 1e7),
    "run.resolution": [*range(32, 512, 32), *range(512, 1024, 64), *range(1024, 2049, 256)],
    "run.clip_seconds": [*range(1, 31)],
    "run.run_time": [*(minutes / 60 for minutes in _log_steps(0.1, 50)), *_log_steps(1, 1000)],
    "run.pilot_share": [step / 100 for step in _log_steps(0.1, 100)],
    "run.exponent": _hundredths(20, 300),
    "run.gpu_hours": _log_steps(1, 1e8),
    # Past one node, only whole nodes.
    "run.gpus": [1, 2, 4, 8, *(size * 2**power for power in range(13) for size in (16, 24)), 2**17],
    "run.mfu": _hundredths(1, 100),
    "run.price": [*(tenths / 10 for tenths in range(1, 20)), *(quarters / 4 for quarters in range(8, 49))],
    "budget": _log_steps(100, 1e7),
    "best_model.budget": _log_steps(100, 1e8),
    "best_model.ablation_share": [share / 100 for share in range(0, 81, 5)],
    "best_model.serve_tokens": [0, *_log_steps(3e11, 8e14)],
    "search.deadline": [
        6,
        12,
        *(24 * days for days in (1, 2, 3, 5, 7, 10, 14, 21, 28, 35, 42, 56, 70, 90, 120, 180)),
    ],
    "search.confidence": [*(percent / 100 for percent in range(50, 96, 5)), 0.99],
    "scale_up.k": _hundredths(20, 300),
    "scale_up.scale": _log_steps(1.2, 1e4),
    "ownership.share_used": _hundredths(1, 100),
    "request.margin": _hundredths(0, 100),
    "request.stages.#.runs": [*range(1, 10), *_log_steps(10, 1e4)],
    "sweeps.#.gpu_hours": _log_steps(0.1, 1e5),
    "sweeps.#.machine_hours": _log_steps(0.01, 1e4),
    "sweeps.#.parallel": _doublings(1, 1024),
    "sweeps.#.runs": [*range(1, 10), *_log_steps(10, 1e5)],
    "sweeps.#.axes.#.count": [*range(1, 20), *range(20, 50, 2), *range(50, 101, 10)],
}
_LIST_INDEX = re.compile(r"\b[0-9]{1,3}\b")


class Slider(NamedTuple):
    """The slider of one field of the app state."""

    path: FieldPath
    field: str
    declared: Quantity
    steps: Sequence[float]

    def position(self, value: float) -> float:
        """Return a value's index among the steps. It is fractional for a typed value between two steps."""
        return float(np.interp(value, self.steps, range(len(self.steps))))

    def apply(self, app_state: AppState, text: str) -> AppState:
        """Return the state with the field set from this text."""
        app_state = _with_own_plan(app_state, self.path)
        model = get_at(app_state, self.path)
        value = read_box(model, self.field, text)
        if (*self.path, self.field) in (("run", "gpu_hours"), ("run", "run_time")):
            return app_state.with_speed(value)
        if (*self.path, self.field) == ("run", "gpus"):
            return app_state.edit(run=app_state.run.with_gpus(value))
        changes = {self.field: value}
        if isinstance(model, Axis):
            # The slider shows how many values will run, so on a trimmed axis it changes the trim.
            untrimmed = model.edit(count=value, keep=None)
            changes = dict(untrimmed)
            if model.keep and untrimmed.count < model.count:
                changes = {"keep": untrimmed.count}
        edited: AppState = edit_at(app_state, self.path, changes)
        return edited


def _with_own_plan(app_state: AppState, path: FieldPath) -> AppState:
    """Return the state with the example as its plan, if the path leads into a plan and it has none."""
    if path[:1] == ("request",) and app_state.request is None:
        return app_state.edit(request=app_state.plan.with_prices())
    return app_state


def slider(app_state: AppState, key: str) -> Slider:
    """Return the slider for a key such as `run.params` or `sweeps.0.gpu_hours`, or raise an InputError."""
    *names, field = key.split(".")
    try:
        steps = _STEPS[_LIST_INDEX.sub("#", key)]
        path = tuple(int(name) if name.isdigit() else name for name in names)
        return Slider(path, field, get_at(_with_own_plan(app_state, path), path).quantity(field), steps)
    except (LookupError, AttributeError):
        raise InputError(f"There is no slider for {quoted(key)}.") from None
