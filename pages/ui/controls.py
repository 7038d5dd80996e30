"""Our own text box, with an optional slider (js/control.js). It reports only what a person did."""

from collections.abc import Callable
from functools import cache
from typing import Any

from costcore.base.inputs import Quantity
from flopsheet.state import sliders
from pages.ui import browser, events, input_errors, session


def box(
    label: str,
    key: str,
    text: str,
    apply: Callable[[str], object],
    *,
    help: str | None = None,
    placeholder: str | None = None,
    assumed: bool = False,
    inline: bool = False,
    hide_label: bool = False,
    width: int | None = None,
    slider: float | None = None,
    key_prefix: str = "",
) -> None:
    """Draw a text box.

    Args:
        label: The label, which screen readers get even if it is hidden.
        key: Identifies the box's edits and its error.
        text: The value to show.
        apply: Called with the typed text. A box with a slider uses `Slider.moved` instead.
        help: The tooltip.
        placeholder: Shown while the box is empty.
        assumed: Show the value in italics, as one that the visitor did not type.
        inline: Put the label beside the box instead of above it.
        hide_label: Do not show the label.
        width: In pixels. By default, the box fills its container.
        slider: Add this key's slider from `sliders.py`, at this value.
        key_prefix: Needed for a second box with the same key.
    """
    data: dict[str, Any] = {"key": key, "text": text, "refused": input_errors.register_box(key, text)}
    data.update(
        label=label, help=help, placeholder=placeholder, assumed=assumed, inline=inline, hide_label=hide_label
    )
    if slider is None:
        events.on_edit(key, apply)
    else:
        data |= track(key, slider)
    browser.element("flop-control", key_prefix + key, data, width)
    input_errors.show(key)


def track(key: str, value: float) -> dict[str, Any]:
    """Register a slider's handler, and return the data that js/slider.js needs to draw it."""
    slider = sliders.slider(session.app_state(), key)
    events.on_edit(key, lambda text: session.use(slider.moved(session.app_state(), text)))
    steps = _label_steps(slider.declared, tuple(slider.steps))
    return {"key": key, "steps": steps, "value": value, "position": slider.position(value)}


@cache
def _label_steps(declared: Quantity, steps: tuple[float, ...]) -> list[tuple[float, str]]:
    return [(step, declared.show(step)) for step in steps]
