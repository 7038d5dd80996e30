"""Connects the Plan page to the ledger: its prices and allocations, the review of the plan, and sending it."""

from contextlib import suppress
from functools import partial

import streamlit as st

from costcore import InputError
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.money import FundUnit
from flopsheet.requests import drafts
from flopsheet.requests.import_prices import at_import_prices
from flopsheet.requests.memo import build_memo
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import Proposal, review
from flopsheet.requests.sent_requests import SentRequest, latest_decision
from pages.shared import open_request, sending
from pages.ui import backend, layout, session
from pages.ui.inputs import button

_RIGHT_SIZED = "plan.right_sized"  # the plan before and after it was last right-sized


def at_ledger_prices(plan: Request) -> Request:
    """Return the plan at the prices of the ledger's imports. Example data is never checked against the ledger."""
    if session.app_state().request and not plan.invented:
        with suppress(InputError), backend.ledger().reading() as connection:
            return at_import_prices(connection, plan)
    return plan


def with_allocation(plan: Request) -> tuple[Request, Headroom | None]:
    """Return the plan with the most that its project's allocations allow as its limit, and the tightest of them."""
    if plan.invented or not plan.project:
        return plan, None
    checked = drafts.check_budget_in(backend.ledger(), plan)
    limit = checked.limit
    if not (limit and limit.title):
        return plan, None
    amount = max(round(checked.most_share * getattr(checked.at_stake, limit.unit), 2), 0)
    if limit.unit is FundUnit.GPU_HOURS and plan.unit == "node-hours":
        amount /= checked.priced.gpus_per_node
    limits: dict[str, float | None] = {"budget": None, "allocation": None}
    limits["budget" if limit.unit is FundUnit.USD else "allocation"] = amount
    return plan.model_copy(update=limits), limit


def show_status(plan: Request) -> None:
    """Show which request the plan revises and the decision on it, or an earlier request for the same work."""
    revises = session.app_state().revises
    with layout.show_errors_in_place():
        if revises:
            decision = latest_decision(backend.request_store().with_history(revises)[1])
            layout.warnings(
                [f"This is a revision of request {revises}. {decision.sentence if decision else ''}"]
            )
        elif session.app_state().request and not plan.invented:
            sending.show_sent_before(plan, "plan")


def show_review() -> None:
    """Show the plan's findings, its right-sized version and its memo."""
    plan = session.app_state().plan
    result = review(plan) if plan.invented else drafts.review_in(backend.ledger(), plan)
    layout.answer(result.sentence, key="proposal-review")
    sending.show_findings(result.findings)
    if result.proposal:
        with st.container(border=True):
            layout.answer(result.proposal.sentence, key="proposal")
            button(
                "Use the right-sized request",
                "right_size",
                partial(_right_size, plan, result.proposal),
                undo_message="Right-sized the request.",
                effect=result.proposal.sentence,
                icon=":material/check:",
            )
    with st.container(horizontal=True):
        layout.report_downloads("Memo", lambda: build_memo(result))


def _right_size(old: Request, proposal: Proposal) -> None:
    """Replace the plan, also in a link's list of drafts."""
    new = proposal.priced.plan
    st.session_state[_RIGHT_SIZED] = (old, new)
    others = [new if other == old else other for other in session.app_state().other_requests]
    session.change(request=new, other_requests=others)


def sender(plan: Request) -> sending.Sender:
    """Return the button and panel that send the plan. Once it is sent, its page opens."""

    def open_sent(sent: SentRequest) -> None:
        """Show the request that the plan became."""
        session.change(revises=None)
        open_request.show(sent.id)
        open_request.mark_seen(sent)
        layout.request_page("review")

    before, after = st.session_state.get(_RIGHT_SIZED, (None, None))
    return sending.Sender(
        "send.plan",
        lambda: session.app_state().plan,
        ("requested_gpu_hours",),
        revises=session.app_state().revises,
        made_from=[before] if after and after.stages == plan.stages else [],
        on_sent=open_sent,
    )
