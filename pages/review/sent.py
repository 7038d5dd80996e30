"""The page of one sent request."""

from contextlib import suppress
from functools import partial

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.requests.memo import build_memo
from flopsheet.requests.sent_requests import HOURS, UNDECIDED, SentRequest, history_table, latest_decision
from flopsheet.requests.stage_spend import table_with_spend
from pages.review.actions import RequestActions
from pages.review.charts import amounts_chart
from pages.shared import open_request
from pages.shared.sending import show_findings
from pages.ui import backend, layout
from pages.ui.inputs import button
from pages.ui.layout import Metric

_STATUS_TITLE = "What is the status of this request?"


def show_request(request_id: str) -> None:
    """Show a request's amounts, review and history, and the actions that the user can take on it."""
    store = backend.request_store()
    try:
        sent, events = store.with_history(request_id)
    except InputError:
        layout.title(_STATUS_TITLE)
        _show_back_button()
        raise
    actions = RequestActions(sent)
    layout.title("Should I approve this request?" if actions.may_decide else _STATUS_TITLE)
    with st.container(horizontal=True, vertical_alignment="center"):
        _show_back_button()
        layout.caption(
            f"{sent.purpose}, for {sent.project}. Sent by {sent.requester}; revision {sent.revision}."
        )
    layout.answer(sent.sentence)
    _show_metrics(sent)
    actions.warn_if_changed(events)
    review = store.review(sent)
    decision = latest_decision(events)
    if decision or events[-1].note:
        event = decision or events[-1]
        layout.text(f"{event.sentence} {event.detail}")
    if review.limit:
        layout.text(f"Budget: {review.limit.summary}.")
    proposal = None
    if sent.status in UNDECIDED and actions.is_involved:
        # Today's catalog may be unable to price it. Its saved estimate is still valid.
        with suppress(InputError):
            proposal = review.proposal
    left, right = st.columns([6, 5], gap="medium")
    with left:
        # One container, so that the controls below keep their place, and the focus, when the findings change.
        with st.container():
            if not sent.was_approved:
                show_findings(review.findings)
                if not review.findings:
                    st.success("The review found no problems.", icon=":material/check_circle:")
            if proposal:
                with st.container(border=True):
                    layout.answer(proposal.sentence, key="proposal")
                    actions.show_proposal_button(proposal)
        actions.show(review, has_proposal=bool(proposal))
    with right:
        layout.chart(amounts_chart(review, proposal, sent))
    terms, *stated_inputs = sent.estimate.asked_for.paragraphs
    table = table_with_spend(store.ledger, sent)
    if table:
        layout.text_table(table[0], table[1:])
    layout.caption(terms)
    if stated_inputs:
        layout.expander(
            "Inputs, as stated or read from a config", partial(_show_paragraphs, stated_inputs), "inputs"
        )
    layout.heading("History")
    header, *rows = history_table(events)
    layout.text_table(header, rows)
    with st.container(horizontal=True, vertical_alignment="center"):
        layout.report_downloads("Memo", partial(build_memo, review, sent, events))
        st.code(open_request.link_to(sent.id), None, wrap_lines=True)
    layout.show_calculation(
        sent.calculation, "The estimate and its prices are from the day on which it was sent."
    )


def _show_paragraphs(paragraphs: list[str]) -> None:
    for paragraph in paragraphs:
        layout.caption(paragraph)


def _show_back_button() -> None:
    go_back = partial(open_request.show, None)
    button("Inbox", "request.back", go_back, type="tertiary", icon=":material/arrow_back:")


def _show_metrics(sent: SentRequest) -> None:
    estimate = sent.estimate
    approved_detail = sent.status.label.capitalize()
    if sent.was_approved:
        approved_detail = display.billed_hours(
            sent.approved_gpu_hours, sent.approved_machine_hours, HOURS.show
        )
    spent_detail = "Nothing is imported yet"
    spent, likely = (estimate.share_of_asked(*sent.amounts[name]) for name in ("spent", "estimated"))
    if spent and likely:
        spent_detail = f"{display.percent(spent / likely)} of the estimate"
    if sent.spent_gpu_hours and estimate.has_price:
        spent_detail += f"; {HOURS.show(sent.spent_gpu_hours)}"
    metrics = [
        Metric(
            "Asked", estimate.asked, estimate.asked_hours if estimate.has_price else "Its GPUs have no price"
        ),
        Metric("Estimated", estimate.likely, estimate.cost_range or "From the hours given"),
        Metric("Approved", sent.show("approved"), approved_detail),
        Metric("Spent", sent.show("spent"), spent_detail),
    ]
    if not estimate.has_price:
        # The unit is too long to stand beside a large figure.
        metrics = [
            Metric(f"{label}, GPU-hours", value.split()[0], detail) for label, value, detail, _ in metrics
        ]
    layout.metrics(*metrics)
