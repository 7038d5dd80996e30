"""Reaching a part of a sheet by its path, and reading what was typed in one of its boxes."""

import re
from typing import Any

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity, SmallShare
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import opening_run
from flopsheet.state.ways_in import with_asked_speed

Path = tuple[str | int, ...]

_BARE_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)", re.ASCII)


class GoneError(IndexError):
    """The path leads through a place that its list no longer has."""


def part(node: Any, path: Path) -> Any:
    for step in path:
        if isinstance(step, int) and step >= len(node):
            raise GoneError(path)
        node = node[step] if isinstance(step, int) else getattr(node, step)
    return node


def edited(node: Any, path: Path, changes: dict[str, Any]) -> Any:
    if not path:
        return node.edit(**changes)
    step, inner = path[0], edited(part(node, path[:1]), path[1:], changes)
    if isinstance(step, int):
        return (*node[:step], inner, *node[step + 1 :])
    return node.edit(**{step: inner})


def with_speed(app_state: AppState, typed: str | float | None) -> AppState:
    """With the speed that the run's way in asks for. With None, it asks again."""
    return app_state.edit(
        run=with_asked_speed(app_state.run, typed, opening_run(app_state.run.kind), app_state.set_aside)
    )


def from_box(model: Inputs, field: str, text: str) -> Any:
    """What to give the field. An emptied box brings back the default."""
    declared, default = model.declared(field), type(model).model_fields[field].default
    if not text:
        return default if isinstance(default, float | int | str | None) else text
    is_share = isinstance(declared, Quantity) and declared.kind == "fraction"
    # The box shows a percentage, so a bare 40 is 40%. A bare 0.4 is too, unless 0.4% is an ordinary value.
    if is_share and _BARE_NUMBER.fullmatch(text) and (float(text) >= 1 or isinstance(declared, SmallShare)):
        return f"{text}%"
    return text
