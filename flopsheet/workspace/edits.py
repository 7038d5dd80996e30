"""Reaching a part of a sheet by its path, and reading what was typed in one of its boxes."""

import re
from typing import Any

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity, SmallShare

Path = tuple[str | int, ...]

_BARE_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)", re.ASCII)


def part(node: Any, path: Path) -> Any:
    for step in path:
        node = node[step] if isinstance(step, int) else getattr(node, step)
    return node


def edited(node: Any, path: Path, changes: dict[str, Any]) -> Any:
    if not path:
        return node.edit(**changes)
    step, deeper = path[0], path[1:]
    if isinstance(step, int):
        return (*node[:step], edited(node[step], deeper, changes), *node[step + 1 :])
    return node.edit(**{step: edited(getattr(node, step), deeper, changes)})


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
