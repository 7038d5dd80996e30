"""The open study, which is an example until the user first changes it."""

from collections.abc import Callable
from typing import Any

from flopsheet.compare.examples import DEFAULT_STUDY
from flopsheet.compare.study import Study
from pages.ui.editor import Column, Rows, table_editor
from pages.ui.inputs import ExampleForm, button, widget_row

STUDY_FORM = ExampleForm(DEFAULT_STUDY, "study")


def form_for(field: str) -> ExampleForm:
    """Return the form that edits one part of the study."""
    return ExampleForm(DEFAULT_STUDY, "study", field)


def current_study() -> Study:
    """Return the user's study, or the example if there is none."""
    study: Study = STUDY_FORM.value
    return study


def show_row_editor(
    noun: str,
    read: Callable[[], Rows],
    write: Callable[[Rows], object],
    columns: dict[str, Column],
    **options: Any,
) -> None:
    """Show an editable table, with buttons to remove its example rows or to mark edited ones as the user's."""
    table_editor(noun, read, write, columns, **options)
    flags = {row["invented"] for row in read()}
    with widget_row():
        if True in flags:
            button(
                f"Remove the example {noun}",
                f"{noun}.own",
                lambda: write([row for row in read() if row["invented"] is not True]),
                undo_message=f"Removed the example {noun}.",
                icon=":material/delete:",
            )
        if "partly" in flags:
            button(
                f"Mark the edited {noun} as mine",
                f"{noun}.claim",
                lambda: write([row | {"invented": row["invented"] is True} for row in read()]),
                icon=":material/check:",
            )
