"""The select boxes for the run's model and, in distillation, its teacher."""

from costcore import Scenario
from costcore.base import display
from costcore.catalog.architecture import Architecture
from costcore.catalog.models import match_preset, preset, preset_rows
from flopsheet.state.app_state import AppState
from flopsheet.state.input_modes import without_model_size
from flopsheet.state.saved_runs import examples_with_same_data, is_example
from pages.sidebar.sliders import RUN
from pages.ui import layout, session
from pages.ui.inputs import Form, select

_DEFAULT_PARAMS = 7e9
_BY_SIZE, _UNKNOWN_SIZE, _UPLOADED = "by size", "unsized", "own model"
_PRESET_HELP = "Pick a preset, or type its Hugging Face name, such as Qwen/Qwen3-8B."


def select_model(form: Form = RUN, allow_unknown_size: bool = False, label: str = "Model") -> None:
    """Draw the Model box."""
    help_text = f"{_PRESET_HELP} For any other model, drop its config.json on Estimate."
    _select(form, label, "model", "params", help_text, allow_unknown_size)


def use_model(model: Architecture) -> None:
    """Make this the run's model. If that changes the training type, say so."""
    before = session.app_state()
    after = before.with_model(model)
    if after.run.kind == before.run.kind:
        session.use(after)
    else:
        switch_type(before, after)


def switch_type(before: AppState, after: AppState) -> None:
    """Use a state with another training type, and say whose data it has."""
    name = after.run.kind.title
    message = (
        f"{name}, on example data." if any(examples_with_same_data(after.run)) else f"{name}, as you left it."
    )
    if not is_example(before.run):
        message += f" Your {before.run.kind.name} run is saved."
    with session.undoable(message):
        session.use(after)


def select_teacher(run: Scenario) -> None:
    """Draw the Teacher box, and a box for its size unless it is a preset."""
    _select(RUN, "Teacher", "teacher", "teacher", f"The model to distill from. {_PRESET_HELP}")
    if not isinstance(run.teacher, Architecture):
        RUN.text("teacher", label="Teacher's size", help="Its parameter count.", inline=True)


def _select(
    form: Form, label: str, field: str, size_field: str, help_text: str, allow_unknown_size: bool = False
) -> None:
    """Draw a select box that sets `field` to a preset, or `size_field` to a parameter count."""
    is_main = form is RUN and field == "model"
    is_image_or_audio = session.app_state().run.kind.is_image_or_audio
    names = {} if is_image_or_audio else {_BY_SIZE: "Any model, by size"}
    if allow_unknown_size:
        names[_UNKNOWN_SIZE] = "Size not known"
    presets = {
        id_: row["name"]
        for id_, row in preset_rows().items()
        if is_main or bool(preset(id_).sample) == is_image_or_audio
    }
    value = getattr(form.model, field) or getattr(form.model, size_field)
    current = _BY_SIZE if value else _UNKNOWN_SIZE
    if isinstance(value, Architecture):
        current = next((id_ for id_, name in presets.items() if name == value.name), _UPLOADED)
        if current == _UPLOADED:
            names[current] = f"{value.name} (approximate)" if value.approximate else value.name
    names |= presets

    def on_select(choice: str) -> None:
        """Apply a choice from the list. Changing from a preset to a size keeps its parameter count."""
        if choice == _BY_SIZE:
            size = getattr(form.model, field) or getattr(form.model, size_field) or _DEFAULT_PARAMS
            form.set(**{size_field: display.rounded(getattr(size, "params_total", size))})
        elif choice == _UNKNOWN_SIZE:
            session.change(run=without_model_size(session.app_state().run))
        elif choice != _UPLOADED and is_main:
            use_model(preset(choice))
        elif choice != _UPLOADED:
            form.set(**{field: choice})

    def on_type(text: str) -> None:
        """Apply a typed size or name. Enter sends the text itself, even while the list shows a match."""
        matches = (choice for choice, name in names.items() if text.strip().lower() in name.lower())
        if text.strip()[:1].isdigit() and not is_image_or_audio:
            form.set(**{size_field: text})
        else:
            on_select(match_preset(text) or next(matches, text))

    select(
        label, field if form is RUN else form.key(field), names, current, on_select, on_type, help=help_text
    )
    if isinstance(value, Architecture) and value.approximate:
        size = display.count(value.params_total)
        layout.caption(
            f"{size} is approximate: this model family is not known. Type the size if you know it."
        )
