"""A box, alone or with its slider: one control (js/control.js) that reports only what a person did."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

from costcore.base.inputs import Quantity
from flopsheet.state import sliders
from pages.ui import actions, refusals, script, session


@dataclass(frozen=True)
class Look:
    label: str
    help: str | None = None
    placeholder: str | None = None
    assumed: bool = False  # the value shown is not the user's own
    inline: bool = False  # the label is beside the box, not above it
    hide_label: bool = False
    width: int | None = None


def box(key: str, text: str, apply: Callable[[str], object], **look: Any) -> None:
    """Keywords are those of `Look`."""
    actions.listen(key, apply)
    _draw(key, key, text, Look(**look))


def slider(key: str, text: str, value: float, copy: str = "", **look: Any) -> None:
    """A second one for the same key needs a name for the `copy`."""
    _draw(f"{copy}{key}", key, text, Look(**look, inline=True), track(key, value))


def track(key: str, value: float) -> dict[str, Any]:
    """What a thumb needs, whatever it looks like."""
    found = sliders.slider(session.app_state(), key)
    actions.listen(key, partial(_move, found))
    steps = _labelled(found.declared, tuple(found.steps))
    return {"key": key, "steps": steps, "value": value, "place": found.place_of(value)}


@cache
def _labelled(declared: Quantity, steps: tuple[float, ...]) -> list[tuple[float, str]]:
    return [(step, declared.show(step)) for step in steps]


def _move(found: sliders.Slider, text: str) -> None:
    session.use(found.moved(session.app_state(), text))


def _draw(element: str, key: str, text: str, look: Look, thumb: dict[str, Any] | None = None) -> None:
    data = {**asdict(look), "key": key, "text": text, "refused": refusals.text_in(key, text)}
    script.element("flop-control", element, data | (thumb or {}), look.width)
