"""The inbox: the requests that wait for the user, their own requests, and the open approvals."""

from collections.abc import Callable
from functools import cache, partial

import streamlit as st

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import quoted
from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.files.export import escape_markdown
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.inbox import PAGE_SIZE, Inbox, RequestList, load_inbox, search
from flopsheet.requests.request import Request
from flopsheet.requests.sent_requests import SentRequest, Status
from flopsheet.requests.store import RequestStore
from flopsheet.state import examples
from flopsheet.team.actors import EXAMPLE_VISITOR
from pages.shared import open_request
from pages.ui import backend, layout, markup, session
from pages.ui.inputs import box, button
from pages.ui.layout import Metric

_LIMIT = "inbox.limit"
_SEARCH_TEXT = "inbox.search.typed"


@cache
def _example_ledger() -> Ledger:
    """Return a ledger with the example requests. All visitors share it, so the page must only read it."""
    ledger = Ledger().used_by(EXAMPLE_VISITOR)
    for example in examples.REVIEW.values():
        RequestStore(ledger).submit(example["request"])
    return ledger


def show_inbox() -> None:
    """Show the inbox or the results of a search. A ledger with no requests shows examples."""
    ledger, example_mark = backend.ledger(), ""
    if not ledger.has_requests():
        ledger, example_mark = _example_ledger(), EXAMPLE_PREFIX
    limit = st.session_state.get(_LIMIT, PAGE_SIZE)
    inbox = load_inbox(ledger, limit=limit)
    usd = display.usd_exact
    layout.answer(example_mark + inbox.sentence)
    layout.metrics(
        Metric(
            "Waiting for you", usd(inbox.waiting.total_usd), display.plural(inbox.waiting.size, "request")
        ),
        Metric("To approve", usd(sum(inbox.recommended_usd)), "By payoff, while the budget lasts"),
        Metric(
            "Approved and open", usd(inbox.approved.total_usd), display.plural(inbox.approved.size, "request")
        ),
    )
    _show_drafts_in_link()

    def open_one(sent: SentRequest) -> None:
        """Open a request. An example opens as a plan."""
        if example_mark:
            _open_draft(RequestStore(ledger).document(sent))
        else:
            open_request.show(sent.id)

    search_text = ""
    if example_mark:
        layout.caption(
            "No request has been sent yet. To send one, use Send for approval on Estimate, Sweep or Plan."
        )
    else:
        search_text = st.session_state.get(_SEARCH_TEXT, "")
        remember = partial(st.session_state.__setitem__, _SEARCH_TEXT)
        placeholder = "Its id, purpose, project or sender"
        box("Find any request", "inbox.search", search_text, remember, placeholder=placeholder, width=330)
    lists = {
        "Waiting for you": inbox.waiting,
        "Sent back, or ended" if ledger.actor.acts_for_all else "You asked for": inbox.own,
        "Approved and open": inbox.approved,
    }
    if search_text:
        lists = {"Found": search(ledger, search_text, limit)}
        if not lists["Found"].size:
            layout.text(f"No request has {quoted(search_text)} in its id, purpose, project or sender.")
    advice = {item.request.id: item.sentence for item in inbox.advice}
    for heading, requests in lists.items():
        if requests.size:
            _show_list(heading, requests, advice, open_one)
    layout.show_calculation(_ranking_steps(inbox))


def _open_draft(request: Request) -> None:
    with session.undoable(f"Opened {quoted(request.name)} as the plan."):
        session.change(request=request, revises=None)
    open_request.go_to_plan_review()


def _describe_status(sent: SentRequest) -> str:
    status = sent.status.label.capitalize()
    if sent.overrun:
        status = f"It {sent.overrun}"
    elif sent.was_launched:
        status += f": {sent.show('spent')} spent and {sent.show('reserved')} reserved"
    return f"{status}. {sent.forecast}".rstrip()


def _show_list(
    heading: str, requests: RequestList, advice: dict[str, str], open_one: Callable[[SentRequest], None]
) -> None:
    layout.heading(heading)
    name = heading.split()[0].lower()
    for sent in requests.first:
        facts = [sent.project, sent.estimate.kinds, sent.requester, sent.id]
        warnings = sum(finding.severity == "warning" for finding in sent.estimate.findings)
        if warnings and sent.status is Status.SUBMITTED:
            facts.append(display.plural(warnings, "warning"))
        remark = advice.get(sent.id) or _describe_status(sent)
        is_over = bool(sent.overrun) or sent.forecast_is_over
        with st.container(horizontal=True, vertical_alignment="center", key=f"row-{name}-{sent.id}"):
            st.html(markup.row(sent.purpose, " · ".join(facts), sent.headline_amount, remark, is_over))
            button("Open", f"inbox.{name}.{sent.id}", partial(open_one, sent))
    hidden = requests.size - len(requests.first)
    if hidden:
        show_more = partial(st.session_state.__setitem__, _LIMIT, len(requests.first) + 2 * PAGE_SIZE)
        button(f"Show more ({hidden:,} left)", f"inbox.{name}.more", show_more, type="tertiary")


def _show_drafts_in_link() -> None:
    """List the drafts of a link that was made before the inbox existed."""
    drafts = session.app_state().other_requests
    if not drafts:
        return
    layout.heading("Drafts in this link")
    for number, request in enumerate(drafts, start=1):
        label, action = escape_markdown(request.name), partial(_open_draft, request)
        button(label, f"drafts.open.{number}", action, type="tertiary", icon=":material/draft:")
    with st.container(horizontal=True, vertical_alignment="center"):
        layout.caption("Open each draft and send it, to have it ranked here.")
        clear = partial(session.change, other_requests=())
        button("Clear the list", "drafts.clear", clear, undo_message="Cleared the list.", type="tertiary")


def _ranking_steps(inbox: Inbox) -> list[Step]:
    steps = []
    for rank, sent in enumerate(inbox.waiting.first, start=1):
        estimate, name = sent.estimate, f"{rank}. {sent.purpose}"
        if estimate.payoff_per_usd is None:
            steps.append(
                Step(name, "no payoff given", source="it ranks after those with a payoff, oldest first")
            )
        else:
            at_stake = display.usd_exact(max(estimate.asked_usd, estimate.likely_usd))
            values = f"{display.usd_exact(estimate.expected_payoff_usd or 0)} / {at_stake}"
            result = f"{display.usd(estimate.payoff_per_usd)} per dollar"
            steps.append(
                Step(name, result, "payoff × probability / the larger of asked and likely cost", values)
            )
    total = display.usd_exact(sum(inbox.recommended_usd))
    values = " + ".join(map(display.usd_exact, inbox.recommended_usd))
    rule = "each request in rank order, if it fits its project's allocations and the lab's on the days that it runs"
    return [*steps, Step("To approve", total, "", values, rule)]
