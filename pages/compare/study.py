"""The open study, which is an example until it is first changed."""

from collections.abc import Callable, Sequence

from costcore.base.example_data import Invented
from flopsheet.compare.examples import ABC
from flopsheet.compare.study import Study
from pages.ui.inputs import ExampleForm, button, button_row


def form(*path: str) -> ExampleForm:
    return ExampleForm(ABC, "study", *path)


def current() -> Study:
    study: Study = form().whole
    return study


def settle_invented(
    what: str, flags: Sequence[Invented], remove: Callable[[], object], claim: Callable[[], object]
) -> None:
    """Rows that were never touched can be removed, and those that were partly typed over can be claimed."""
    with button_row():
        if any(flag is True for flag in flags):
            label, done = f"Remove the invented {what}", f"The invented {what} are removed."
            button(label, f"{what}.own", remove, replaces=done, icon=":material/delete:")
        if "partly" in flags:
            button(f"The {what} that I edited are mine", f"{what}.claim", claim, icon=":material/check:")


def settle_invented_in(part: str) -> None:
    """For the curves or the options, where each one carries its own flag."""
    rows = getattr(current(), part)
    settle_invented(
        part,
        [each.invented for each in rows],
        lambda: form().set(**{part: [each for each in rows if each.invented is not True]}),
        lambda: form().set(**{part: [each.edit(invented=claimed(each.invented)) for each in rows]}),
    )


def claimed(flag: Invented) -> bool:
    return flag is True
