"""One request that has been sent, as it stands now."""

from functools import partial

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.requests.budget_checks import left_words
from flopsheet.requests.decision_memo import HISTORY_HEADER, decision_memo, history_rows
from flopsheet.requests.tickets import HOURS, UNDECIDED, Status, Ticket, decision_in
from pages.review import actions as steps
from pages.review.charts import request_so_far
from pages.shared import open_request
from pages.shared.sending import list_findings
from pages.ui import backend, layout
from pages.ui.inputs import button
from pages.ui.layout import Figure


def draw(request_id: str) -> None:
    store = backend.request_store()
    try:
        ticket, events = store.with_history(request_id)
    except InputError:
        layout.title("Where does this request stand?")
        _back()
        raise
    turn = steps.Turn(ticket)
    layout.title("Should I approve this request?" if turn.may_decide else "Where does this request stand?")
    with st.container(horizontal=True, vertical_alignment="center"):
        _back()
        layout.caption(
            f"{ticket.purpose}, for {ticket.project}. Sent by {ticket.requester}; revision {ticket.revision}."
        )
    layout.answer(ticket.sentence)
    _figures(ticket)
    turn.tell_if_overtaken(events)
    funds = store.funds_for(ticket) if ticket.status in UNDECIDED else None
    findings = store.findings(ticket, funds=funds)
    limit = ticket.ask.limit_in(funds) if funds and ticket.status is Status.SUBMITTED else None
    left, right = st.columns([6, 5], gap="medium")
    with left:
        if told := decision_in(events) or (events[-1] if events[-1].note else None):
            layout.text(f"{told.sentence} {told.detail}")
        if limit and not any(each.code == "over_budget" for each in findings):
            layout.text(f"It fits: {left_words(limit)}.")
        if not ticket.approved_usd:
            list_findings(findings)
        turn.draw(funds, findings)
    with right:
        layout.chart(request_so_far(ticket, limit))
        items = ticket.figures.asked_for
        layout.text_table(items.table[0], items.table[1:])
        layout.caption(items.paragraphs[0])
    layout.heading("History")
    layout.text_table(HISTORY_HEADER, history_rows(events))
    with st.container(horizontal=True, vertical_alignment="center"):
        layout.report_downloads("Memo", partial(decision_memo, ticket, events, findings))
        st.code(open_request.link_to(ticket.id), None, wrap_lines=True)
    layout.show_calculation(
        ticket.working, "The estimate and its prices are those of the day on which it was sent."
    )


def _back() -> None:
    def go() -> None:
        open_request.show(None)
        st.session_state["tab.review"] = "Inbox"

    button("Inbox", "request.back", go, type="tertiary", icon=":material/arrow_back:")


def _figures(ticket: Ticket) -> None:
    figures, usd = ticket.figures, display.usd_exact
    against = ticket.spent_usd / figures.likely_usd
    spent = f"{HOURS.show(ticket.spent_gpu_hours)}; " if ticket.spent_gpu_hours else ""
    layout.figures(
        Figure("Asked", usd(figures.asked_usd), HOURS.show(figures.asked_gpu_hours)),
        Figure("Estimated", display.usd(figures.likely_usd), figures.cost_range or "From the hours given"),
        Figure(
            "Approved",
            usd(ticket.approved_usd),
            HOURS.show(ticket.approved_gpu_hours)
            if ticket.approved_usd
            else ticket.status.words.capitalize(),
        ),
        Figure(
            "Spent",
            usd(ticket.spent_usd),
            f"{spent}{display.percent(against)} of the estimate"
            if ticket.spent_usd
            else "Nothing is imported yet",
        ),
    )
