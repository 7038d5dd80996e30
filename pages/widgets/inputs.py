"""Widgets bound to the sheet. Labels, help and bounds come from the models."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity
from flopsheet.tables.export import markdown_text
from pages.widgets import state

T = TypeVar("T")


def bound(key: str, value: Any, apply: Callable[[Any], object]) -> dict[str, Any]:
    """Keyword arguments for a widget that shows `value` and hands each edit to `apply`."""
    # Writing an equal value would pull a thumb back under the visitor's finger.
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: state.attempt(key, lambda: apply(st.session_state[key]))}


def button(label: str, key: str, action: Callable[[], object], **options: Any) -> None:
    st.button(label, key=key, on_click=state.attempt, args=(key, action), **options)
    state.show_problem(key)


def select(
    label: str, key: str, names: Mapping[T, str], value: T, apply: Callable[[T], object], **options: Any
) -> None:
    """The browser knows its choice by the label, so when that changes it must be told the choice again."""
    if st.session_state.get(f"{key}.label") != names[value]:
        st.session_state[f"{key}.label"], st.session_state[key] = names[value], value
    binding = bound(key, value, lambda chosen: apply(chosen) if chosen in names else None)
    st.selectbox(label, list(names), format_func=names.__getitem__, **options, **binding)
    state.show_problem(key)


def remembered_choice(label: str, key: str, names: Mapping[T, str], default: T, **options: Any) -> T:
    """A view setting that stays out of links. It falls back to the default when its choice is gone."""
    chosen: T = st.session_state.get(f"{key}.chosen", default)
    chosen = chosen if chosen in names else default
    choices = list(names)

    def choose(place: int) -> None:
        st.session_state[f"{key}.chosen"] = choices[place]

    select(label, key, dict(enumerate(names.values())), choices.index(chosen), choose, **options)
    return chosen


def log_steps(low: float, high: float, per_decade: Sequence[float] = (1, 1.5, 2, 3, 5, 7)) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = [float(f"{step}e{power}") for power in powers for step in per_decade]
    return [step for step in steps if low <= step <= high]


class Form:
    """The widgets of one part of the sheet."""

    def __init__(self, *path: str | int) -> None:
        self.path = path

    @property
    def model(self) -> Inputs:
        model: Inputs = state.part(*self.path)
        return model

    def key(self, field: str) -> str:
        return ".".join(map(str, (*self.path, field)))

    def set(self, **changes: Any) -> None:
        state.change(*self.path, **changes)

    def setter(self, field: str) -> Callable[[Any], None]:
        return lambda value: self.set(**{field: value})

    def _box(
        self,
        field: str,
        shown: Any,
        apply: Callable[[Any], object] | None,
        blank: bool = False,
        **options: Any,
    ) -> None:
        declared, default = self.model.declared(field), type(self.model).model_fields[field].default
        value = getattr(self.model, field) if shown is None else shown
        percent = isinstance(declared, Quantity) and declared.kind == "fraction"

        def commit(text: str) -> None:
            # The box shows a percentage, so a bare 40 is 40%; 0.4 is read as the fraction.
            bare = percent and text.replace(".", "", 1).isdecimal() and float(text) >= 1
            emptied = default if isinstance(default, float | int | str | None) else text
            (apply or self.setter(field))(f"{text}%" if bare else text or emptied)

        options = {"label": declared.label, "help": markdown_text(declared.help) or None, **options}
        text = "" if blank or value is None else declared.show(value)
        st.text_input(
            **options, autocomplete="off", **bound(self.key(field), text, lambda typed: commit(typed.strip()))
        )

    def text(
        self, field: str, shown: Any = None, apply: Callable[[Any], object] | None = None, **options: Any
    ) -> None:
        """A typed value. Emptying the box brings back the default; `shown` stands in for a derived one.

        With `blank`, the box is empty though its field has a value, which does not apply just now.
        """
        self._box(field, shown, apply, **options)
        state.show_problem(self.key(field))

    def texts(self, *fields: str, **placeholders: str) -> None:
        """Several boxes in a row that wraps. A keyword names a field and gives its placeholder."""
        with st.container(horizontal=True):
            for field in (*fields, *placeholders):
                self._box(field, None, None, placeholder=placeholders.get(field), width=185)
        for field in (*fields, *placeholders):
            state.show_problem(self.key(field))

    def slider(self, field: str, slider: Callable[[str], object], shown: Any = None, **options: Any) -> None:
        """A box for the exact value, with a slider under it that follows it and never snaps it."""
        key = self.key(field)
        with st.container(key=f"sized-{key}", gap=None):
            self._box(field, shown, None, **options)
            slider(f"{key}.slider")
        state.show_problem(key)
        state.show_problem(f"{key}.slider")

    def log_slider(
        self, field: str, steps: Sequence[float], shown: float | None = None, **options: Any
    ) -> None:
        declared = self.model.declared(field)
        value = shown or getattr(self.model, field)
        nearest = min(steps, key=lambda step: abs(math.log(step / value)))

        def draw(key: str) -> None:
            binding = bound(key, nearest, self.setter(field))
            st.select_slider(
                declared.label, steps, format_func=declared.show, label_visibility="collapsed", **binding
            )

        self.slider(field, draw, shown, **options)

    def choice(
        self, field: str, names: Mapping[str, str] | None = None, shown: str | None = None, **options: Any
    ) -> None:
        declared = self.model.declared(field)
        assert isinstance(declared, Choice)
        names = names or {option: option for option in declared.options}
        binding = bound(
            self.key(field), shown or getattr(self.model, field), options.pop("apply", self.setter(field))
        )
        options = {"help": markdown_text(declared.help) or None, **options}
        st.segmented_control(
            declared.label, list(names), format_func=names.__getitem__, required=True, **options, **binding
        )
        state.show_problem(self.key(field))

    def select(self, field: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
        select(label, self.key(field), names, getattr(self.model, field), self.setter(field), **options)

    def several(self, field: str, label: str, options: Sequence[str], **settings: Any) -> None:
        chosen = [each for each in getattr(self.model, field) if each in options]
        st.multiselect(label, options, **settings, **bound(self.key(field), chosen, self.setter(field)))
        state.show_problem(self.key(field))

    def toggle(self, field: str, label: str, shown: bool | None = None, **options: Any) -> None:
        value = getattr(self.model, field) if shown is None else shown
        st.toggle(label, **options, **bound(self.key(field), value, self.setter(field)))
        state.show_problem(self.key(field))


class ExampleForm(Form):
    """Edits a part of the sheet that shows an example until it is first changed."""

    def __init__(self, example: Inputs, field: str, *path: str | int) -> None:
        super().__init__(field, *path)
        self.example, self.field = example, field

    @property
    def whole(self) -> Any:
        return getattr(state.sheet(), self.field) or self.example

    @property
    def model(self) -> Inputs:
        model: Inputs = state.part(*self.path[1:], of=self.whole)
        return model

    def set(self, **changes: Any) -> None:
        state.change(**{self.field: state.edited(self.whole, self.path[1:], changes)})
