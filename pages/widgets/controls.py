"""A box, alone or with its slider: one control (js/control.js) that reports only what a person did."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from costcore.base.inputs import Quantity
from flopsheet.workspace import sliders
from pages.widgets import actions, script, state


@dataclass(frozen=True)
class Look:
    label: str
    help: str | None = None
    placeholder: str | None = None
    assumed: bool = False  # the value shown is not the user's own
    inline: bool = False  # the label is beside the box, not above it
    hide_label: bool = False
    width: int | None = None


def box(key: str, text: str, apply: Callable[[str], object], look: Look) -> None:
    actions.listen(key, apply)
    script.element("flop-control", key, _box_data(key, text, look), look.width)


def slider(key: str, text: str, value: float, look: Look, copy: str = "") -> None:
    """A second one for the same key needs a name for the `copy`."""
    data = {**_box_data(key, text, look), **track(key, value), "inline": True}
    script.element("flop-control", f"{copy}{key}", data, look.width)


def track(key: str, value: float) -> dict[str, Any]:
    """What a thumb needs, whatever it looks like."""
    found = sliders.slider(state.sheet(), key)
    actions.listen(key, lambda text: state.use(found.moved(state.sheet(), text)))
    steps = _labelled(found.declared, tuple(found.steps))
    return {"key": key, "steps": steps, "value": value, "place": found.place_of(value)}


@cache
def _labelled(declared: Quantity, steps: tuple[float, ...]) -> list[tuple[float, str]]:
    return [(step, declared.show(step)) for step in steps]


def _box_data(key: str, text: str, look: Look) -> dict[str, Any]:
    return {**asdict(look), "key": key, "text": text, "refused": actions.refused_text(key, text)}
