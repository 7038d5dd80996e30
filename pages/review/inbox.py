"""What waits for the visitor, ranked; what they asked for; and what is running."""

from collections.abc import Callable, Iterable
from functools import cache, partial

import streamlit as st

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import quoted
from flopsheet.files.export import markdown_text
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.budget_checks import left_words
from flopsheet.requests.inbox import PAGE, Inbox, Pile, inbox_of, search
from flopsheet.requests.request import Request
from flopsheet.requests.store import RequestStore
from flopsheet.requests.tickets import Status, Ticket
from flopsheet.state import examples
from flopsheet.team.actors import A_VISITOR
from pages.shared import open_request
from pages.ui import backend, layout, markup, session
from pages.ui.inputs import box, button
from pages.ui.layout import Figure

_MOST, _SEARCH = "inbox.most", "inbox.search.typed"


@cache
def _example() -> Ledger:
    """Shared by all visitors, so the page only reads it."""
    ledger = Ledger().used_by(A_VISITOR)
    for each in examples.REVIEW.values():
        RequestStore(ledger).submit(each["request"])
    return ledger


def draw() -> None:
    is_example = not backend.ledger().has_requests()
    ledger, most = _example() if is_example else backend.ledger(), st.session_state.get(_MOST, PAGE)
    inbox = inbox_of(ledger, most=most)
    layout.answer(("Invented examples: " if is_example else "") + inbox.sentence)
    layout.figures(
        Figure(
            "Waiting for you",
            display.usd_exact(inbox.waiting.usd),
            display.plural(inbox.waiting.size, "request"),
        ),
        Figure("To fund", display.usd_exact(inbox.to_fund_usd), "In order of payoff, while there is room"),
        Figure(
            "Approved and open",
            display.usd_exact(inbox.running.usd),
            display.plural(inbox.running.size, "request"),
        ),
    )
    _drafts()
    if is_example:
        layout.caption(
            "No request has been sent yet. To send one, use Send for approval, on Estimate or Sweep."
        )
        _lists(inbox, lambda ticket: _open_draft(RequestStore(ledger).document(ticket)))
    elif text := _search_box(inbox):
        found = search(ledger, text, most)
        _rows("Found", found, map(_state_of, found.first), _open)
        if not found.size:
            layout.text(f"No request has {quoted(text)} in its id, purpose, project or sender.")
    else:
        _lists(inbox, _open)
    layout.show_calculation(_working(inbox))


def _open(ticket: Ticket) -> None:
    open_request.show(ticket.id)


def _open_draft(request: Request) -> None:
    with session.undoable(f"Opened {quoted(request.purpose)} as the draft."):
        session.change(request=request, revises=None)
    st.session_state["tab.review"] = "Draft"


def _search_box(inbox: Inbox) -> str:
    """Alone, every request is in the lists until they grow long."""
    text: str = st.session_state.get(_SEARCH, "")
    piles = (inbox.waiting, inbox.own, inbox.running)
    if text or not backend.ledger().actor.acts_for_all or any(each.size > PAGE for each in piles):
        keep = partial(st.session_state.__setitem__, _SEARCH)
        box(
            "Find any request",
            "inbox.search",
            text,
            keep,
            placeholder="Its id, purpose, project or sender",
            width=330,
        )
    return text


def _lists(inbox: Inbox, open_: Callable[[Ticket], None]) -> None:
    def with_money(ticket: Ticket) -> str:
        limit = inbox.limits.get(ticket.id)
        return (
            _state_of(ticket) + (f"; {left_words(limit)}." if limit else ".") + f" {ticket.forecast}".rstrip()
        )

    _rows("Waiting for you", inbox.waiting, (each.words for each in inbox.advice), open_)
    own = "Sent back, or ended" if backend.ledger().actor.acts_for_all else "You asked for"
    _rows(own, inbox.own, map(with_money, inbox.own.first), open_)
    _rows("Approved and open", inbox.running, map(with_money, inbox.running.first), open_)


def _state_of(ticket: Ticket) -> str:
    if ticket.overrun:
        return f"It {ticket.overrun}"
    spent, reserved = display.usd_exact(ticket.spent_usd), display.usd_exact(ticket.reserved_usd)
    if ticket.status is Status.APPROVED:
        return f"Approved: {spent} spent and {reserved} reserved"
    return ticket.status.words.capitalize() + (f", with {spent} spent" if ticket.spent_usd else "")


def _rows(heading: str, pile: Pile, states: Iterable[str], open_: Callable[[Ticket], None]) -> None:
    if not pile.size:
        return
    layout.heading(heading)
    name = heading.split()[0].lower()
    for ticket, words in zip(pile.first, states, strict=True):
        amount = display.usd_exact(ticket.approved_usd or ticket.figures.asked_usd)
        facts = [ticket.project, ticket.figures.kinds, ticket.requester, ticket.id]
        warnings = sum(each.severity == "warning" for each in ticket.figures.findings)
        facts += (
            [display.plural(warnings, "warning")] if warnings and ticket.status is Status.SUBMITTED else []
        )
        with st.container(horizontal=True, vertical_alignment="center", key=f"row-{name}-{ticket.id}"):
            st.html(markup.row(ticket.purpose, " · ".join(facts), amount, words, ticket.is_going_over))
            button("Open", f"inbox.{name}.{ticket.id}", partial(open_, ticket))
    if rest := pile.size - len(pile.first):
        more = partial(st.session_state.__setitem__, _MOST, len(pile.first) + 2 * PAGE)
        button(f"Show more of the other {rest:,}", f"inbox.{name}.more", more, type="tertiary")


def _drafts() -> None:
    """A link from before the inbox may hold a list of requests."""
    held = session.app_state().other_requests
    if not held:
        return
    layout.heading("Drafts in this link")
    for place, request in enumerate(held, start=1):
        label = markdown_text(request.purpose)
        button(
            label,
            f"drafts.open.{place}",
            partial(_open_draft, request),
            type="tertiary",
            icon=":material/draft:",
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        layout.caption("Open each, and send it. It is then ranked here.")
        clear = partial(session.change, other_requests=())
        button("Clear the list", "drafts.clear", clear, replaces="The list is cleared.", type="tertiary")


def _working(inbox: Inbox) -> list[Step]:
    steps = []
    for place, ticket in enumerate(inbox.waiting.first, start=1):
        figures, name = ticket.figures, f"{place}. {ticket.purpose}"
        if figures.payoff_per_usd is None:
            steps.append(
                Step(name, "no payoff given", source="so it follows those that give one, the oldest first")
            )
        else:
            stake = display.usd_exact(max(figures.asked_usd, figures.likely_usd))
            values = f"{display.usd_exact(figures.expected_payoff_usd or 0)} / {stake}"
            result = f"{display.usd(figures.payoff_per_usd)} for each dollar"
            steps.append(Step(name, result, "payoff × chance / the larger of asked and likely", values))
    funded = [display.usd_exact(each.ticket.figures.asked_usd) for each in inbox.advice if each.is_funded]
    rule = (
        "each in turn, while its own project's allocations and the lab's have room on the days that it runs"
    )
    return [*steps, Step("To fund", display.usd_exact(inbox.to_fund_usd), "", " + ".join(funded), rule)]
