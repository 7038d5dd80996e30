"""The review of the draft."""

import streamlit as st

from costcore import InputError
from costcore.base import display
from costcore.base.example_data import INVENTED
from flopsheet.requests.drafts import review_in
from flopsheet.requests.memo import ITEM_HEADER
from flopsheet.requests.request import Request
from flopsheet.requests.tickets import Ticket, decision_in
from flopsheet.requests.verdict import Review, review
from flopsheet.state import examples
from pages.review import sightings
from pages.review.charts import request_against_budget
from pages.shared import open_request as opened
from pages.shared import sending
from pages.ui import backend, layout, session
from pages.ui.inputs import button
from pages.ui.layout import Figure

_BEFORE = "review.before_right_sizing"


def open_request() -> Request:
    return session.app_state().request or examples.REQUEST


def reviewed(request: Request) -> Review:
    """An invented example never meets the ledger."""
    return review(request) if request.invented else review_in(backend.ledger(), request)


def sender(request: Request) -> sending.Sender:
    def leave(ticket: Ticket) -> None:
        session.change(request=None, revises=None)
        sightings.own_step(ticket)
        opened.show(ticket.id)

    before, after = st.session_state.get(_BEFORE, (None, None))
    made_from = [before] if after and (after.runs, after.sweeps) == (request.runs, request.sweeps) else []
    return sending.Sender(
        "send.draft",
        lambda: session.app_state().request or request,
        (),
        session.app_state().revises,
        made_from,
        leave,
    )


def headline(request: Request | None = None) -> Review:
    request = request or open_request()
    try:
        found = reviewed(request)
    except InputError:
        button(
            "Start again",
            "review.reset",
            lambda: session.change(request=None),
            "Started again.",
        )
        raise
    costing, proposal = found.costing, found.proposal
    expected, even, asked = (
        costing.expected_payoff_usd,
        costing.break_even_probability,
        request.requested_gpu_hours,
    )
    saving = proposal.saving_usd if proposal else 0
    layout.caption(_described(request))
    layout.answer(found.sentence)
    layout.figures(
        Figure("Likely cost", display.usd(costing.cost_usd), costing.cost_range or "From the hours given"),
        Figure(
            "GPU-hours",
            display.count(costing.gpu_hours),
            f"Asked for: {display.count(asked)}" if asked else "Likely",
        ),
        Figure(
            "Right-sizing saves" if saving >= 0 else "Right-sizing adds",
            display.usd_exact(abs(saving)),
            "Against what it asks for",
        ),
        Figure(
            "Expected payoff",
            "not given" if expected is None else display.usd(expected),
            f"Breaks even at a {display.percent(even)} chance" if even and even <= 1 else "",
            "The payoff × its chance. It pays when that exceeds the cost.",
        ),
    )
    if notes := costing.notes:
        layout.caption(" ".join(notes))
    if revises := session.app_state().revises:
        with layout.contained():
            decision = decision_in(backend.request_store().with_history(revises)[1])
            layout.warnings([decision.sentence] if decision else [])
    elif not request.invented:
        sending.sent_before(request, "review")
    return found


def _described(request: Request) -> str:
    what = f"{request.purpose}, for {request.project}." if request.project else f"{request.purpose}."
    if request.invented:
        return f"{what} Its run and figures are invented."
    revises = session.app_state().revises
    return f"{what} " + (
        f"A revision of request {revises}, not yet sent." if revises else "A draft, not yet sent."
    )


def _right_size(old: Request, new: Request) -> None:
    st.session_state[_BEFORE] = (old, new)
    session.change(
        request=new,
        other_requests=[new if each == old else each for each in session.app_state().other_requests],
    )


def findings(found: Review) -> None:
    costing, request, proposal = found.costing, found.request, found.proposal
    left, right = st.columns([6, 5], gap="medium")
    with left:
        sending.list_findings(found.findings)
        if not found.findings:
            st.success("Nothing was found against it.", icon=":material/check_circle:")
        if proposal:
            with st.container(border=True):
                layout.answer(proposal.sentence, key="proposal")
                button(
                    "Use the right-sized request",
                    "right_size",
                    lambda: _right_size(request, proposal.costing.request),
                    replaces="The request is right-sized.",
                    promise=proposal.sentence,
                    icon=":material/check:",
                )
    with right:
        layout.chart(request_against_budget(found).marked(INVENTED if found.request.invented else ""))
        layout.text_table(ITEM_HEADER, costing.items)
