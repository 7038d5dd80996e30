"""The list of projects that can pay for a request."""

from pages.ui import backend, session
from pages.ui.inputs import Form


def show_project_choice(width: int = 300) -> None:
    """Show the list, which also accepts the name of a new project."""
    names = list(dict.fromkeys([*backend.projects(), *filter(None, [session.app_state().project])]))
    choices: dict[str | None, str] = {None: "None", **{name: name for name in names}}
    form, help_ = Form(), "Its allocations and spend come from the ledger. Type a name to start a new one."
    form.select("project", "Project", choices, typed=form.setter("project"), help=help_, width=width)
