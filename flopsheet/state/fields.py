"""Read and edit a nested part of the app state by its path, such as `("sweeps", 0)`."""

import re
from typing import Any

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity, SmallShare

FieldPath = tuple[str | int, ...]

_BARE_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)", re.ASCII)


class StalePathError(IndexError):
    """The path names a part or a list item that has been removed."""


def get_at(node: Any, path: FieldPath) -> Any:
    """Return the part of `node` at this path."""
    for step in path:
        if isinstance(step, str):
            node = getattr(node, step)
        elif step < len(node):
            node = node[step]
        else:
            raise StalePathError(path)
    return node


def edit_at(node: Any, path: FieldPath, changes: dict[str, Any]) -> Any:
    """Return a validated copy of `node` with these changes to the part at this path."""
    if node is None:
        raise StalePathError(path)
    if not path:
        return node.edit(**changes)
    step = path[0]
    child = edit_at(get_at(node, path[:1]), path[1:], changes)
    if isinstance(step, int):
        return (*node[:step], child, *node[step + 1 :])
    return node.edit(**{step: child})


def read_box(model: Inputs, field: str, text: str) -> Any:
    """Return the value to give a field for the text typed in its box. An empty box restores the default."""
    declared, default = model.declared(field), type(model).model_fields[field].default
    if not text and isinstance(default, float | int | str | None):
        return default
    is_percent = isinstance(declared, Quantity) and declared.kind == "fraction"
    # In a percent box, 40 means 40%. So does 0.4, unless 0.4% is an ordinary value for this field.
    if is_percent and _BARE_NUMBER.fullmatch(text) and (float(text) >= 1 or isinstance(declared, SmallShare)):
        return f"{text}%"
    return text
