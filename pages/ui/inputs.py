"""Widgets bound to the sheet. Labels, help and bounds come from the models."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice
from flopsheet.files.export import markdown_text
from flopsheet.state.edits import edited, from_box
from pages.ui import actions, controls, session

T = TypeVar("T")

_IN_ROW: ContextVar[list[str] | None] = ContextVar("buttons in a row", default=None)


@dataclass
class _Edition:
    value: Any  # as the browser has it
    id: str


def binding(key: str, value: Any, apply: Callable[[Any], object]) -> dict[str, Any]:
    """Keyword arguments for one of Streamlit's widgets, which must also be given `value` as its default.

    Every rerun sends each widget's last value, and Streamlit takes a difference for an edit. So a value is
    never pushed into a widget: one that changed elsewhere gets a new widget, which has no past to report.
    Typing may be applied just before `apply`, so that must read the sheet anew.
    """
    edition: _Edition | None = st.session_state.get(f"{key}.edition")
    if edition is None or edition.value != value:
        edition = st.session_state[f"{key}.edition"] = _Edition(value, secrets.token_hex(4))
    widget = f"{key}@{edition.id}"

    def take() -> None:
        reported = st.session_state.get(widget, edition.value)
        # Streamlit also calls back when it has forgotten a widget that the browser still sends.
        if reported != edition.value:
            edition.value = reported
            apply(reported)

    return {"key": widget, "on_change": actions.later(key, take)}


def button(
    label: str, key: str, action: Callable[[], object], replaces: str = "", promise: str = "", **options: Any
) -> None:
    """One that `replaces` the visitor's work says so in those words, and offers to undo it.

    A click does nothing if its label or its `promise` has changed by the time that it arrives.
    """

    def act() -> None:
        with session.undoable(replaces) if replaces else nullcontext():
            action()

    st.button(label, **actions.clickable(key, act, label + replaces + promise), **options)
    if (keys := _IN_ROW.get()) is None:
        session.show_problem(key)
    else:
        keys.append(key)


@contextmanager
def button_row() -> Iterator[None]:
    """Buttons side by side. A refusal stands under them all, so that it moves none."""
    keys: list[str] = []
    outer = _IN_ROW.set(keys)
    try:
        with st.container(horizontal=True):
            yield
    finally:
        _IN_ROW.reset(outer)
    for key in keys:
        session.show_problem(key)


def submit(label: str, key: str, action: Callable[[], object], **options: Any) -> None:
    """A form's button. Its refusal belongs under the form: show it there, with `state.show_problem(key)`."""
    st.form_submit_button(label, **actions.clickable(key, action, label), **options)


def select(
    label: str,
    key: str,
    names: Mapping[T, str],
    value: T,
    apply: Callable[[T], object],
    typed: Callable[[str], object] | None = None,
    **options: Any,
) -> None:
    """With `typed`, it also takes a name that is not in its list."""
    # The browser knows its choice by the label, so a changed label is a changed value.
    pairs, current = list(names.items()), (value, names[value])

    def take(chosen: Any) -> None:
        if chosen in pairs:
            apply(chosen[0])
        elif typed and isinstance(chosen, str):
            typed(chosen)

    options |= {"accept_new_options": typed is not None, **binding(key, current, take)}
    st.selectbox(label, pairs, pairs.index(current), _label_of, **options)
    session.show_problem(key)


def _label_of(option: tuple[object, str] | str) -> str:
    return option if isinstance(option, str) else option[1]


def several(
    label: str,
    key: str,
    names: Sequence[str],
    chosen: list[str],
    apply: Callable[[Any], object],
    **options: Any,
) -> None:
    st.multiselect(label, names, chosen, **options, **binding(key, chosen, apply))
    session.show_problem(key)


def pills(
    label: str, key: str, names: Mapping[str, str], lit: Any, apply: Callable[[Any], object], **options: Any
) -> None:
    options = {"format_func": lambda name: markdown_text(names[name]), **options}
    st.pills(label, list(names), default=lit, **options, **binding(key, lit, apply))
    session.show_problem(key)


def toggle(label: str, key: str, on: bool, apply: Callable[[bool], object], **options: Any) -> None:
    st.toggle(label, on, **options, **binding(key, on, apply))
    session.show_problem(key)


def box(label: str, key: str, text: str, apply: Callable[[str], object], **look: Any) -> None:
    controls.box(key, text, apply, label=label, **look)
    session.show_problem(key)


def remembered_choice(label: str, key: str, names: Mapping[T, str], default: T, **options: Any) -> T:
    """A view setting that stays out of links. It falls back to the default when its choice is gone."""
    chosen: T = st.session_state.get(f"{key}.chosen", default)
    chosen = chosen if chosen in names else default
    select(label, key, names, chosen, lambda new: st.session_state.update({f"{key}.chosen": new}), **options)
    return chosen


class Form:
    """The widgets of one part of the sheet. Keywords for a box or a slider are those of `controls.Look`."""

    def __init__(self, *path: str | int) -> None:
        self.path = path

    @property
    def model(self) -> Inputs:
        model: Inputs = session.part(*self.path)
        return model

    def key(self, field: str) -> str:
        return ".".join(map(str, (*self.path, field)))

    def set(self, **changes: Any) -> None:
        session.change(*self.path, **changes)

    def setter(self, field: str) -> Callable[[Any], None]:
        return lambda value: self.set(**{field: value})

    def _look(self, field: str, **look: Any) -> dict[str, Any]:
        declared = self.model.declared(field)
        return {"label": declared.label, "help": declared.help, **look}

    def _box(
        self, field: str, shown: Any, apply: Callable[[Any], object] | None, blank: bool = False, **look: Any
    ) -> None:
        model, give = self.model, apply or self.setter(field)
        value = getattr(model, field) if shown is None else shown
        text = "" if blank or value is None else model.declared(field).show(value)
        controls.box(
            self.key(field),
            text,
            lambda typed: give(from_box(model, field, typed)),
            **self._look(field, **look),
        )

    def text(
        self, field: str, shown: Any = None, apply: Callable[[Any], object] | None = None, **options: Any
    ) -> None:
        """A typed value. Emptying the box brings back the default; `shown` stands in for a derived one.

        With `blank`, the box is empty though its field has a value, which does not apply just now.
        """
        self._box(field, shown, apply, **options)
        session.show_problem(self.key(field))

    def texts(self, *fields: str, **placeholders: str) -> None:
        """Several boxes in a row that wraps. A keyword names a field and gives its placeholder."""
        with st.container(horizontal=True):
            for field in (*fields, *placeholders):
                self._box(field, None, None, placeholder=placeholders.get(field), width=185)
        for field in (*fields, *placeholders):
            session.show_problem(self.key(field))

    def control(
        self, field: str, shown: float | None = None, blank: bool = False, copy: str = "", **look: Any
    ) -> None:
        """A box for the exact value, and a slider that never snaps it. `sliders.py` has its steps."""
        key, value = self.key(field), shown or getattr(self.model, field)
        text = "" if blank else self.model.declared(field).show(value)
        controls.slider(key, text, value, copy, **self._look(field, **look))
        session.show_problem(key)

    def choice(
        self, field: str, names: Mapping[str, str] | None = None, shown: str | None = None, **options: Any
    ) -> None:
        declared, key = self.model.declared(field), self.key(field)
        assert isinstance(declared, Choice)
        names, value = names or {each: each for each in declared.options}, shown or getattr(self.model, field)
        bound = binding(key, value, options.pop("apply", self.setter(field)))
        options = {"help": markdown_text(declared.help) or None, "format_func": names.__getitem__, **options}
        st.segmented_control(declared.label, list(names), default=value, required=True, **options, **bound)
        session.show_problem(key)

    def select(self, field: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
        select(label, self.key(field), names, getattr(self.model, field), self.setter(field), **options)

    def several(self, field: str, label: str, options: Sequence[str], **settings: Any) -> None:
        chosen = [each for each in getattr(self.model, field) if each in options]
        several(label, self.key(field), options, chosen, self.setter(field), **settings)

    def toggle(self, field: str, label: str, shown: bool | None = None, **options: Any) -> None:
        value = getattr(self.model, field) if shown is None else shown
        toggle(label, self.key(field), value, self.setter(field), **options)


class ExampleForm(Form):
    """Edits a part of the sheet that shows an example until it is first changed."""

    def __init__(self, example: Inputs, field: str, *path: str | int) -> None:
        super().__init__(field, *path)
        self.example, self.field = example, field

    @property
    def whole(self) -> Any:
        return getattr(session.app_state(), self.field) or self.example

    @property
    def model(self) -> Inputs:
        model: Inputs = session.part(*self.path[1:], of=self.whole)
        return model

    def set(self, **changes: Any) -> None:
        session.change(**{self.field: edited(self.whole, self.path[1:], changes)})
