"""Several requests, ranked against what the month has left."""

from functools import partial

import streamlit as st

from costcore import InputError
from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import quoted
from flopsheet.budget.calendar import Month
from flopsheet.requests.costing import cost_request
from flopsheet.requests.ranking import rank_month
from flopsheet.requests.request import Request
from flopsheet.workspace import examples
from flopsheet.workspace.request_sources import request_from_file, request_from_link
from pages.views.review.verdict import open_request
from pages.widgets import books, layout, state
from pages.widgets.inputs import Form, button
from pages.widgets.layout import Figure


def draw() -> None:
    sheet = state.sheet()
    requests = list(sheet.other_requests) or [each["request"] for each in examples.REVIEW.values()]
    projects = books.month_so_far().remaining_by_project if sheet.other_requests else {}
    plans = [each.entry for each in books.ledger().plans(Month.of(books.ledger().today()))]
    given = (requests, plans, projects, sheet.budget, sheet.spent)
    ranking = state.remembered("ranked", given, lambda: rank_month(*given))
    layout.answer(ranking.sentence if sheet.other_requests else f"Invented examples: {ranking.sentence}")
    layout.figures(*map(Figure, ("Left this month", "To fund", "Left afterwards"), ranking.amounts_shown))
    rows = [
        (
            str(place),
            each.review.request.purpose,
            each.review.costing.kinds,
            each.review.request.project or "",
            display.usd(each.review.costing.at_stake_usd),
            "not given" if each.payoff_per_usd is None else display.usd(each.payoff_per_usd),
            str(each.review.count("warning")),
            each.decision,
        )
        for place, each in enumerate(ranking.ranked, start=1)
    ]
    layout.text_table(
        ("Rank", "Request", "Kind", "Project", "At stake", "Payoff per dollar", "Warnings", "Decision"), rows
    )
    layout.note(
        "Payoff per dollar is payoff × chance / dollars at stake. Requests are funded in that order while they fit."
    )
    with st.container(horizontal=True):
        for place, each in enumerate(ranking.ranked, start=1):
            button(
                f"Review {place}",
                f"ranking.open.{place}",
                partial(_open, each.review.request),
                replaces=f"Opened {quoted(each.review.request.purpose)}.",
                type="tertiary",
                icon=":material/arrow_forward:",
            )
    if projects:
        layout.note(
            "What is left is the sum over the ledger's projects, and each project's own ceiling holds too."
        )
    else:
        Form().texts("budget", "spent")
    _gather()


def _open(request: Request) -> None:
    state.change(request=request)
    st.session_state["tab.review"] = "Findings"


def _gather() -> None:
    def add(requests: list[Request]) -> None:
        for request in requests:
            cost_request(request)
        state.change(other_requests=list(dict.fromkeys([*state.sheet().other_requests, *requests])))

    def add_given() -> None:
        requests = []
        for number, link in enumerate(st.session_state["ranking.links"].split(), start=1):
            try:
                requests.append(request_from_link(link))
            except InputError as error:
                raise InputError(f"Link {number}: {error}") from None
        add(
            requests
            + [
                request_from_file(file.getvalue(), file.name)
                for file in st.session_state["ranking_files"] or []
            ]
        )

    with st.container(border=True):
        left, right = st.columns(2)
        left.text_area("Request links, one on each line", key="ranking.links", persist_state="session")
        right.file_uploader(
            "Request files",
            key="ranking_files",
            accept_multiple_files=True,
            max_upload_size=MAX_DOCUMENT_BYTES // 10**6,
        )
        button("Add them", "ranking.add", add_given, icon=":material/add:")
    with st.container(horizontal=True):
        button(
            "Add the open request", "ranking.add_open", lambda: add([open_request()]), icon=":material/add:"
        )
        button(
            "Clear the list",
            "ranking.clear",
            lambda: state.change(other_requests=()),
            replaces="The list is cleared.",
            disabled=not state.sheet().other_requests,
            icon=":material/delete:",
        )
