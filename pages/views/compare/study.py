"""The open study, which is an example until it is first changed."""

from flopsheet.compare.examples import ABC
from flopsheet.compare.study import Study
from pages.widgets.inputs import ExampleForm


def form(*path: str) -> ExampleForm:
    return ExampleForm(ABC, "study", *path)


def current() -> Study:
    study: Study = form().whole
    return study
