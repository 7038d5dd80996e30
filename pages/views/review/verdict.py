"""The review of the open request."""

from datetime import date

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.budget.entries import UNASSIGNED
from flopsheet.requests.memo import ITEM_HEADER, memo
from flopsheet.requests.request import Request
from flopsheet.requests.verdict import Review, review
from flopsheet.tables.export import markdown_text
from flopsheet.workspace import examples
from pages.charts.review import request_against_budget
from pages.widgets import books, layout, state
from pages.widgets.inputs import button
from pages.widgets.layout import Figure
from pages.widgets.planning import add_plans

_BADGES = {
    "blocking": ":red-badge[Blocking]",
    "warning": ":orange-badge[Warning]",
    "note": ":gray-badge[Note]",
}


def open_request() -> Request:
    return state.sheet().request or examples.REQUEST


def left_by_project(request: Request) -> dict[str, float]:
    """A request that is already planned does not count against itself."""
    return books.month_so_far([(request.project or UNASSIGNED, request.purpose)]).remaining_by_project


def current() -> Review:
    request = open_request()
    left = left_by_project(request) if request.project else {}
    return state.remembered("review", (request, left), lambda: review(request, left))


def headline() -> None:
    try:
        found = current()
    except InputError:
        button(
            "Start again from the example",
            "review.reset",
            lambda: state.change(request=None),
            "Started again.",
        )
        raise
    costing, request, proposal = found.costing, found.request, found.proposal
    expected, even, asked = (
        costing.expected_payoff_usd,
        costing.break_even_probability,
        request.requested_gpu_hours,
    )
    saving = proposal.saving_usd if proposal else 0
    layout.note(f"{request.purpose}, for {request.project}" if request.project else request.purpose)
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
            proposal.amounts_shown[1] if proposal else display.usd(0),
            "Against what it asks for",
        ),
        Figure(
            "Expected payoff",
            "not given" if expected is None else display.usd(expected),
            f"Breaks even at a {display.percent(even)} chance" if even and even <= 1 else "",
            "The payoff × its chance. It pays when that exceeds the cost.",
        ),
    )


def _replace(old: Request, new: Request) -> None:
    state.change(
        request=new, other_requests=[new if each == old else each for each in state.sheet().other_requests]
    )


def findings() -> None:
    layout.examples("review", examples.REVIEW)
    headline()
    found = current()
    costing, request, proposal = found.costing, found.request, found.proposal
    left, right = st.columns([6, 5], gap="medium")
    with left:
        for each in found.findings:
            st.markdown(
                f"{_BADGES[each.severity]} **{markdown_text(each.problem)}** {markdown_text(each.remedy)}"
            )
        if not found.findings:
            st.success("Nothing was found against it.", icon=":material/check_circle:")
        if proposal:
            with st.container(border=True):
                layout.answer(proposal.sentence, key="proposal")
                button(
                    "Use the right-sized request",
                    "right_size",
                    lambda: _replace(request, proposal.costing.request),
                    replaces="The request is right-sized.",
                    icon=":material/check:",
                )
    with right:
        layout.chart(request_against_budget(found))
        layout.text_table(ITEM_HEADER, costing.items)
    with st.container(horizontal=True):
        layout.report_downloads("Memo", lambda: memo(found, date.today()))
        planned = [(request.purpose, costing.at_stake_gpu_hours, costing.at_stake_usd)]
        button(
            "Approve: add to plan",
            "approve",
            lambda: add_plans(request.project or UNASSIGNED, planned),
            icon=":material/event:",
        )
    layout.working(costing.working)
