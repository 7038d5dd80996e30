"""Pinning a run for comparison, and saving or loading it."""

from contextlib import nullcontext

import streamlit as st

from costcore import Estimate, InputError, Scenario, estimate
from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.pricing import with_price
from flopsheet.advice.differences import differences, overheads_differ
from flopsheet.files.text import read_document
from flopsheet.requests.request import Request
from flopsheet.state.app_state import another_run
from flopsheet.state.request_sources import other_runs, request_from_sheet, with_runs
from pages.shared.sending import USUAL_FIELDS, Sender
from pages.ui import draft_storage, layout, session, uploads
from pages.ui.inputs import button, pills

_SEND = "send.run"


def _chosen(others: dict[str, Scenario]) -> list[str]:
    """They are kept with what was typed into the confirmation, so sending clears them too."""
    return [name for name in others if name in draft_storage.fields(_SEND).get("also", ())]


def _request() -> Request:
    app_state = session.app_state()
    others = other_runs(app_state)
    request = request_from_sheet(app_state, with_run=True, with_sweeps=False)
    return with_runs(request, [others[name] for name in _chosen(others)])


def _offer_other_runs() -> None:
    if others := other_runs(session.app_state()):
        names = {
            name: f"{name}: {display.usd(estimate(run).likely.cost_usd)}" for name, run in others.items()
        }
        with st.container(key="pills-also"):
            pills(
                "In the same request, also ask for",
                f"{_SEND}.also",
                names,
                _chosen(others),
                lambda chosen: draft_storage.fields(_SEND).update(also=chosen),
                selection_mode="multi",
            )


SENDER = Sender(_SEND, _request, (*USUAL_FIELDS, "project"), beside=_offer_other_runs)


def actions(result: Estimate | None) -> None:
    """A run with no price has no result."""
    run = with_price(session.app_state().run)
    with st.container(horizontal=True, width="content"):
        button(
            "Pin",
            "pin",
            lambda: _pin(run),
            disabled=result is None,
            icon=":material/keep:",
            help="Keep this run, and see the next one beside it.",
        )
        if result:
            SENDER.button()
        with st.popover("Save or load", icon=":material/folder_open:"):
            layout.download("Save this scenario", run.to_json, "scenario.json", mime="application/json")
            uploads.upload("Load a scenario", "scenario_file", MAX_DOCUMENT_BYTES, _load)
            layout.caption("To share every input on every page, copy the address bar.")
    if result:
        SENDER.panel()


def _pin(run: Scenario) -> None:
    with session.undoable("The pin is now on this run.") if session.app_state().pinned else nullcontext():
        session.change(pinned=run)


def _load(content: bytes, name: str) -> None:
    try:
        session.change(**another_run(read_document(Scenario, content, name)))
    except InputError as error:
        if error.field == "model":
            raise InputError(f"{error} Upload it under 'More about the run', in the sidebar.") from None
        raise


def beside_pinned(result: Estimate | None) -> None:
    pinned = session.app_state().pinned
    if pinned is None:
        return
    with st.container(border=True):
        with layout.contained():
            _compare(estimate(pinned), result)
        with st.container(horizontal=True):
            button(
                "Go back to the pinned run",
                "restore",
                lambda: session.change(**another_run(pinned)),
                replaces="Your run is the pinned one again.",
                type="tertiary",
                icon=":material/undo:",
            )
            button(
                "Unpin",
                "unpin",
                lambda: session.change(pinned=None),
                replaces="The run is unpinned.",
                type="tertiary",
                icon=":material/keep_off:",
            )


def _compare(before: Estimate, result: Estimate | None) -> None:
    if result is None:
        layout.caption(f"Pinned: {before.sentence}")
        return
    rows = [(row.name, row.before, row.after, row.change) for row in differences(before, result)]
    layout.text_table(("Figure", "Pinned", "Now", "Change"), rows)
    if overheads_differ(before, result):
        layout.caption(
            "The likely cost moves differently from the textbook one because attention, "
            "communication and restarts are a different share of it."
        )
