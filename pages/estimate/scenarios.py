"""Pins a run for comparison, sends it as a request, and saves it."""

from contextlib import nullcontext

import streamlit as st

from costcore import Estimate, Scenario, estimate
from costcore.base import display
from costcore.estimator.pricing import with_price
from flopsheet.advice.differences import differences
from flopsheet.requests.request import Request
from flopsheet.state.app_state import open_run_changes
from flopsheet.state.request_sources import other_runs, request_from_state, with_runs
from pages.shared.sending import USUAL_FIELDS, Sender
from pages.ui import draft_storage, layout, session
from pages.ui.inputs import button, pills

_SEND_KEY = "send.run"


def _selected_runs(others: dict[str, Scenario]) -> list[str]:
    """Return the other runs to include. The choice is part of the request's draft, so sending clears it."""
    return [name for name in others if name in draft_storage.fields(_SEND_KEY).get("also", ())]


def _build_request() -> Request:
    app_state = session.app_state()
    others = other_runs(app_state)
    request = request_from_state(app_state, with_run=True, with_sweeps=False)
    return with_runs(request, [others[name] for name in _selected_runs(others)])


def _offer_other_runs() -> None:
    others = other_runs(session.app_state())
    if others:
        names = {
            name: f"{name}: {display.usd(estimate(run).likely.cost_usd)}" for name, run in others.items()
        }
        with st.container(key="pills-also"):
            pills(
                "Also include in this request",
                f"{_SEND_KEY}.also",
                names,
                _selected_runs(others),
                lambda selected: draft_storage.fields(_SEND_KEY).update(also=selected),
                selection_mode="multi",
            )


_SENDER = Sender(_SEND_KEY, _build_request, (*USUAL_FIELDS, "project"), beside=_offer_other_runs)


def show_run_actions(result: Estimate | None) -> None:
    """Show the Pin, Send and Save buttons. `result` is None if the run has no price."""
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
        if result:
            _SENDER.button()
        layout.download(
            "Save this scenario",
            run.to_json,
            "scenario.json",
            mime="application/json",
            help="To open it again, drop it in the box at the top. To share every page's inputs, copy the address.",
        )
    if result:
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
