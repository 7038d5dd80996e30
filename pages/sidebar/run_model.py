"""Choosing the run's model, and its teacher."""

from collections.abc import Callable

from costcore import Scenario
from costcore.base import display
from costcore.catalog.architecture import Architecture
from costcore.catalog.models import match_preset, preset_rows
from flopsheet.state.ways_in import without_size
from pages.ui import layout, session
from pages.ui.inputs import Form, select

RUN = Form("run")

_FIRST_SIZE = 7e9
_BY_SIZE, _UNSIZED, _OWN_MODEL = "by size", "unsized", "own model"
_BY_NAME = "Pick a preset, or type its Hugging Face name, such as Qwen/Qwen3-8B."


def choose(run: Scenario, may_be_unsized: bool) -> None:
    others = {_UNSIZED: "Size not known"} if may_be_unsized else {}
    help_ = f"{_BY_NAME} To upload a config.json, open 'More about the run'."
    _chooser("Model", "model", "params", run.model or run.params, others, _choose_model, help_)


def choose_teacher(run: Scenario) -> None:
    _chooser(
        "Teacher",
        "teacher",
        "teacher",
        run.teacher,
        {},
        _choose_teacher,
        f"The model to distil from. {_BY_NAME}",
    )
    if not isinstance(run.teacher, Architecture):
        RUN.text("teacher", label="Teacher's size", help="Its parameters.", inline=True)


def say_if_approximate(model: Architecture | None) -> None:
    if model and model.approximate:
        size = display.count(model.params_total)
        layout.caption(f"{size} is an approximation: this family is not known. Type the size if you know it.")


def _chooser(
    label: str,
    field: str,
    size_field: str,
    value: Architecture | float | None,
    others: dict[str, str],
    apply: Callable[[str], None],
    help_: str,
) -> None:
    names = {_BY_SIZE: "Any model, by size", **others}
    presets = {id_: row["name"] for id_, row in preset_rows().items()}
    model, current = value if isinstance(value, Architecture) else None, _BY_SIZE if value else _UNSIZED
    if model:
        current = next((id_ for id_, name in presets.items() if name == model.name), _OWN_MODEL)
        if current == _OWN_MODEL:
            names[current] = f"{model.name} (approximate)" if model.approximate else model.name
    names |= presets

    def typed(text: str) -> None:
        """Enter sends the text itself, even while the list below it shows a match."""
        listed = (choice for choice, name in names.items() if text.strip().lower() in name.lower())
        if text.strip()[:1].isdigit():
            RUN.set(**{size_field: text})
        else:
            apply(match_preset(text) or next(listed, text))

    select(label, field, names, current, apply, typed, help=help_)
    say_if_approximate(model)


def _size_of(model: Architecture | float | None) -> float:
    return display.rounded((model.params_total if isinstance(model, Architecture) else model) or _FIRST_SIZE)


def _choose_model(choice: str) -> None:
    run = session.app_state().run
    if choice == _BY_SIZE:
        RUN.set(params=_size_of(run.model or run.params))
    elif choice == _UNSIZED:
        session.change(run=without_size(run))
    elif choice != _OWN_MODEL:
        RUN.set(model=choice)


def _choose_teacher(choice: str) -> None:
    if choice != _OWN_MODEL:
        RUN.set(teacher=_size_of(session.app_state().run.teacher) if choice == _BY_SIZE else choice)
