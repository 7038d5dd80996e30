"""The buttons that add a page's work to the plan, or save it as the stage that it was opened from."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from costcore.base.errors import quoted
from costcore.planning.plan import Stage
from flopsheet.state.plan_edits import with_new_stages, with_stage_closed, with_stage_saved
from pages.ui import input_errors, layout, session
from pages.ui.inputs import button


def show_add_button(key: str, stages: Callable[[], Sequence[Stage]], **new_plan: Any) -> None:
    """Show the button that adds these stages and goes to the plan. `new_plan` goes to `with_new_stages`."""

    def add() -> None:
        """Add the stages, unless an input on the page has an error."""
        input_errors.require_none()
        session.use(with_new_stages(session.app_state(), stages(), **new_plan))
        layout.request_page("plan")

    button("Add to plan", f"{key}.add_to_plan", add, "Added to the plan.", icon=":material/playlist_add:")


def show_open_stage(page: str) -> None:
    """If a stage of the plan was opened on this page, show its name and the buttons that go back."""
    app_state = session.app_state()
    if app_state.stage_edit is None or app_state.stage_edit.page != page:
        return

    def save() -> None:
        """Replace the stage with what the page shows."""
        input_errors.require_none()
        if session.app_state().stage_edit:
            session.use(with_stage_saved(session.app_state()))
        layout.request_page("plan")

    def cancel() -> None:
        """Leave the stage as it was."""
        session.use(with_stage_closed(session.app_state()))
        layout.request_page("plan")

    stage = app_state.plan.stages[app_state.open_stage]
    name = quoted(stage.name) if stage.name else app_state.open_stage + 1
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        largest = ", at its largest size" if stage.sizes else ""
        layout.text(f"You are editing stage {name} of the plan{largest}.")
        button(
            "Save to plan", "stage.save", save, "Saved the stage.", type="primary", icon=":material/check:"
        )
        button("Cancel", "stage.cancel", cancel, type="tertiary")
