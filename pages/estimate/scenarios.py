"""Pins a run for comparison, adds it to the plan, sends it as a request, and saves it."""

from contextlib import nullcontext

import streamlit as st

from costcore import Estimate, Scenario, estimate
from costcore.estimator.pricing import with_price
from costcore.planning.plan import Stage
from flopsheet.advice.differences import differences
from flopsheet.state.app_state import open_run_changes
from flopsheet.state.request_sources import request_for_run
from pages.shared.add_to_plan import show_add_button
from pages.shared.sending import USUAL_FIELDS, Sender
from pages.ui import layout, session
from pages.ui.inputs import button

_SENDER = Sender("send.run", lambda: request_for_run(session.app_state()), (*USUAL_FIELDS, "project"))


def show_run_actions(result: Estimate | None) -> None:
    """Show the Pin, Add to plan, Send and Save buttons. `result` is None if the run has no price."""
    run = with_price(session.app_state().run)
    with st.container(horizontal=True, width="content"):
        button(
            "Pin",
            "pin",
            lambda: _pin(run),
            disabled=result is None,
            icon=":material/keep:",
            help="Keep this run, to compare it with your next changes.",
        )
        show_add_button("run", lambda: [Stage(run=session.app_state().run)])
        _SENDER.button()
        layout.download(
            "Save this scenario",
            run.to_json,
            "scenario.json",
            mime="application/json",
            help="To open it again, drop it in the box at the top. To share every page's inputs, copy the address.",
        )
    _SENDER.panel()


def _pin(run: Scenario) -> None:
    with session.undoable("Replaced the pinned run.") if session.app_state().pinned else nullcontext():
        session.change(pinned=run)


def show_pinned_run(result: Estimate | None) -> None:
    """Show the pinned run next to the current one, if a run is pinned."""
    pinned = session.app_state().pinned
    if pinned is None:
        return
    with st.container(border=True):
        with layout.show_errors_in_place():
            _show_differences(estimate(pinned), result)
        with st.container(horizontal=True):
            button(
                "Go back to the pinned run",
                "restore",
                lambda: session.change(**open_run_changes(pinned)),
                undo_message="Restored the pinned run.",
                type="tertiary",
                icon=":material/undo:",
            )
            button(
                "Unpin",
                "unpin",
                lambda: session.change(pinned=None),
                undo_message="Unpinned the run.",
                type="tertiary",
                icon=":material/keep_off:",
            )


def _show_differences(pinned: Estimate, result: Estimate | None) -> None:
    if result is None:
        layout.caption(f"Pinned: {pinned.sentence}")
        return
    rows = differences(pinned, result)
    layout.text_table(
        ("Value", "Pinned", "Now", "Change"), [(row.name, row.before, row.after, row.change) for row in rows]
    )
    changes = {row.key: row.change for row in rows}
    if changes["likely_cost"] != changes.get("textbook_cost", ""):
        layout.caption(
            "The likely and textbook costs change by different percentages because the overheads "
            "(attention, communication and restarts) changed too."
        )
