"""The open study, which is an example until it is first changed."""

from collections.abc import Callable

from flopsheet.compare.examples import ABC
from flopsheet.compare.study import Study
from pages.widgets.inputs import ExampleForm, button


def form(*path: str) -> ExampleForm:
    return ExampleForm(ABC, "study", *path)


def current() -> Study:
    study: Study = form().whole
    return study


def offer_to_remove_invented(what: str, remove: Callable[[], object]) -> None:
    label, done = f"Remove the invented {what}", f"The invented {what} are removed."
    button(label, f"{what}.own", remove, replaces=done, icon=":material/delete:")
