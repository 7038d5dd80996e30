"""Choosing the project that pays."""

from collections.abc import Callable

from pages.widgets import books, state
from pages.widgets.inputs import Form, select


def project_select(
    label: str, key: str, project: str | None, apply: Callable[[str | None], object], width: int
) -> None:
    names = list(dict.fromkeys([*books.ledger().projects(), *filter(None, [project])]))
    choices: dict[str | None, str] = {None: "None", **{name: name for name in names}}
    help_ = "Its allocations and spend come from the ledger. Type a name to start a new one."
    select(label, key, choices, project, apply, typed=apply, help=help_, width=width)


def project_choice() -> None:
    project_select("Project", "project", state.sheet().project, Form().setter("project"), 300)
