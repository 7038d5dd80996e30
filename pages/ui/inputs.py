"""Widgets that edit the app state. Each takes a `key`, under which its error is shown, and a function to `apply`."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import streamlit as st

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity
from flopsheet.files.export import escape_markdown
from flopsheet.state import sliders
from flopsheet.state.fields import edit_at, get_at, read_box
from pages.ui import browser, events, input_errors, session

T = TypeVar("T")
Apply = Callable[[Any], object]


@dataclass
class _Widget:
    key: str
    value: Any  # as the browser has it


def binding(key: str, value: Any, apply: Apply) -> dict[str, Any]:
    """Return keyword arguments that bind a Streamlit widget to a value, which must also be its default.

    Every rerun sends each widget's last value, and Streamlit treats any difference as an edit. So when the value
    changes elsewhere, the widget gets a new key instead of a new value.

    Typed edits may be applied just before `apply` is called, so it must read the app state again.
    """
    widget: _Widget | None = st.session_state.get(f"{key}.widget")
    if widget is None or widget.value != value:
        widget = st.session_state[f"{key}.widget"] = _Widget(f"{key}@{secrets.token_hex(4)}", value)

    def on_change() -> None:
        """Apply a real change. Streamlit also calls back for a forgotten widget that the browser still sends."""
        reported = st.session_state.get(widget.key, widget.value)
        if reported != widget.value:
            widget.value = reported
            apply(reported)

    return {"key": widget.key, "on_change": events.callback(key, on_change)}


def button(
    label: str,
    key: str,
    action: Callable[[], object],
    undo_message: str = "",
    effect: str = "",
    **options: Any,
) -> None:
    """Draw a button.

    Args:
        label: The button's text.
        key: Identifies the button and its error.
        action: Called on a click, before the page is drawn.
        undo_message: Shown beside an Undo button. Give it if the action replaces the visitor's inputs.
        effect: What the page says that the click will do. If this or the label changes before the click
            arrives, the click is dropped.
        **options: Passed to `st.button`.
    """
    if undo_message:
        action = session.undoable(undo_message)(action)
    st.button(label, **events.button_options(key, action, label + undo_message + effect), **options)
    input_errors.show(key)


@contextmanager
def widget_row(**options: Any) -> Iterator[None]:
    """Lay out widgets side by side, with their errors under the whole row so that no widget moves."""
    with input_errors.shown_after(), st.container(horizontal=True, **options):
        yield


def select(
    label: str,
    key: str,
    names: Mapping[T, str],
    value: T,
    apply: Callable[[T], object],
    typed: Callable[[str], object] | None = None,
    **options: Any,
) -> None:
    """Draw a select box of `names`, by value. With `typed`, it also accepts text that is not in the list."""
    # The browser identifies the choice by its label, so a changed label must count as a changed value.
    pairs, current = list(names.items()), (value, names[value])

    def on_select(chosen: Any) -> None:
        """Apply a listed value, or else typed text."""
        if chosen in pairs:
            apply(chosen[0])
        elif typed and isinstance(chosen, str):
            typed(chosen)

    options |= {"accept_new_options": typed is not None, **binding(key, current, on_select)}
    st.selectbox(label, pairs, pairs.index(current), _option_label, **options)
    input_errors.show(key)


def _option_label(option: tuple[object, str] | str) -> str:
    return option if isinstance(option, str) else option[1]


def multiselect(
    label: str, key: str, names: Sequence[str], chosen: list[str], apply: Apply, **options: Any
) -> None:
    """Draw a multiselect."""
    st.multiselect(label, names, chosen, **options, **binding(key, chosen, apply))
    input_errors.show(key)


def pills(
    label: str, key: str, names: Mapping[str, str], selected: Any, apply: Apply, **options: Any
) -> None:
    """Draw a row of pills, with `names` by value."""
    options.setdefault("format_func", lambda value: escape_markdown(names[value]))
    st.pills(label, list(names), default=selected, **options, **binding(key, selected, apply))
    input_errors.show(key)


def toggle(label: str, key: str, on: bool, apply: Apply, **options: Any) -> None:
    """Draw an on/off switch."""
    st.toggle(label, on, **options, **binding(key, on, apply))
    input_errors.show(key)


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
    """Draw our own text box (js/control.js), which reports only what a person did.

    Args:
        label: The label, which screen readers get even if it is hidden.
        key: Identifies the box's edits and its error.
        text: The value to show.
        apply: Called with the typed text. A box with a slider uses `Slider.apply` instead.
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
        data |= slider_data(key, slider)
    browser.element("flop-control", key_prefix + key, data, width)
    input_errors.show(key)


def slider_data(key: str, value: float) -> dict[str, Any]:
    """Register a slider's handler, and return the data that js/slider.js needs to draw it."""
    slider = sliders.slider(session.app_state(), key)
    events.on_edit(key, lambda text: session.use(slider.apply(session.app_state(), text)))
    steps = _label_steps(slider.declared, tuple(slider.steps))
    return {"key": key, "steps": steps, "value": value, "position": slider.position(value)}


@cache
def _label_steps(declared: Quantity, steps: tuple[float, ...]) -> list[tuple[float, str]]:
    return [(step, declared.show(step)) for step in steps]


def remembered_choice(label: str, key: str, names: Mapping[T, str], default: T, **options: Any) -> T:
    """Draw a select box whose choice is not stored in links, and return the choice."""
    chosen: T = st.session_state.get(f"{key}.chosen", default)
    if chosen not in names:
        chosen = default
    select(label, key, names, chosen, lambda new: st.session_state.update({f"{key}.chosen": new}), **options)
    return chosen


class Form:
    """Widgets for the fields of one part of the app state. Labels, help and bounds come from its model.

    A widget's `shown` argument is a value to show in place of the field's, such as one that was derived.
    """

    def __init__(self, *path: str | int) -> None:
        self.path = path

    @property
    def model(self) -> Inputs:
        """The part of the state that this form edits."""
        model: Inputs = session.part(*self.path)
        return model

    def key(self, field: str) -> str:
        """Return the key of a field's widget, such as `run.gpus`."""
        return ".".join(map(str, (*self.path, field)))

    def set(self, **changes: Any) -> None:
        """Change these fields."""
        session.change(*self.path, **changes)

    def setter(self, field: str) -> Apply:
        """Return a function that sets one field."""
        return lambda value: self.set(**{field: value})

    def text(
        self,
        field: str,
        shown: Any = None,
        apply: Apply | None = None,
        *,
        blank: bool = False,
        **options: Any,
    ) -> None:
        """Draw a field's box. Emptying it restores the default. With `blank`, the value is not shown."""
        model, value = self.model, self._value(field, shown)
        declared, set_value = model.declared(field), apply or self.setter(field)
        text = "" if blank or value is None else declared.show(value)
        options = {"label": declared.label, "help": declared.help, **options}
        box(
            key=self.key(field),
            text=text,
            apply=lambda typed: set_value(read_box(model, field, typed)),
            **options,
        )

    def texts(self, *fields: str, **placeholders: str) -> None:
        """Draw several boxes in a row that wraps. A keyword names a field and gives its placeholder."""
        with widget_row():
            for field in (*fields, *placeholders):
                self.text(field, placeholder=placeholders.get(field), width=185)

    def slider(self, field: str, shown: float | None = None, **options: Any) -> None:
        """Draw a field's box with its slider from `sliders.py`. A typed value is not rounded to a step."""
        self.text(field, shown, slider=self._value(field, shown), inline=True, **options)

    def choice(
        self, field: str, names: Mapping[str, str] | None = None, shown: str | None = None, **options: Any
    ) -> None:
        """Draw a segmented control for a `Choice` field."""
        declared, key, value = self.model.declared(field), self.key(field), self._value(field, shown)
        assert isinstance(declared, Choice)
        names = names or {option: option for option in declared.options}
        bound = binding(key, value, options.pop("apply", self.setter(field)))
        options = {"help": escape_markdown(declared.help) or None, "format_func": names.get, **options}
        st.segmented_control(declared.label, list(names), default=value, required=True, **options, **bound)
        input_errors.show(key)

    def select(self, field: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
        """Draw a field's select box."""
        select(label, self.key(field), names, self._value(field), self.setter(field), **options)

    def multiselect(self, field: str, label: str, names: Sequence[str], **options: Any) -> None:
        """Draw a field's multiselect."""
        chosen = [name for name in self._value(field) if name in names]
        multiselect(label, self.key(field), names, chosen, self.setter(field), **options)

    def toggle(self, field: str, label: str, shown: bool | None = None, **options: Any) -> None:
        """Draw a field's on/off switch."""
        toggle(label, self.key(field), self._value(field, shown), self.setter(field), **options)

    def _value(self, field: str, shown: Any = None) -> Any:
        return getattr(self.model, field) if shown is None else shown


class ExampleForm(Form):
    """A form for a field of the app state that shows an example until it is first edited."""

    def __init__(self, example: Inputs, field: str, *path: str | int) -> None:
        super().__init__(field, *path)
        self.example, self.field = example, field

    @property
    def value(self) -> Any:
        """The field's value, or the example if it has none."""
        return session.part(self.field) or self.example

    @property
    def model(self) -> Inputs:
        """The part of that value that this form edits."""
        model: Inputs = get_at(self.value, self.path[1:])
        return model

    def set(self, **changes: Any) -> None:
        """Change these fields, which turns the example into the visitor's own."""
        session.change(**{self.field: edit_at(self.value, self.path[1:], changes)})
