"""Our own text box, with an optional slider (js/control.js). It reports only what a person did."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from costcore.base.inputs import Quantity
from flopsheet.state import sliders
from pages.ui import browser, events, input_errors, session


@dataclass(frozen=True)
class BoxOptions:
    """How a box looks."""

    label: str
    help: str | None = None
    placeholder: str | None = None
    assumed: bool = False  # The value is in italics, since the visitor did not type it.
    inline: bool = False  # The label is beside the box instead of above it.
    hide_label: bool = False
    width: int | None = None  # in pixels


def draw(key: str, text: str, options: BoxOptions, slider: float | None = None, key_prefix: str = "") -> None:
    """Draw a box, and the key's slider if it is given a value. A second box for one key needs a `key_prefix`."""
    data = {**asdict(options), "key": key, "text": text, "refused": input_errors.register_box(key, text)}
    if slider is not None:
        data |= track(key, slider)
    browser.element("flop-control", key_prefix + key, data, options.width)


def track(key: str, value: float) -> dict[str, Any]:
    """Register a slider's handler, and return the data that js/slider.js needs to draw it."""
    slider = sliders.slider(session.app_state(), key)
    events.on_edit(key, lambda text: session.use(slider.moved(session.app_state(), text)))
    steps = _label_steps(slider.declared, tuple(slider.steps))
    return {"key": key, "steps": steps, "value": value, "position": slider.position(value)}


@cache
def _label_steps(declared: Quantity, steps: tuple[float, ...]) -> list[tuple[float, str]]:
    return [(step, declared.show(step)) for step in steps]
