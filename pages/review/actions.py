"""What the visitor can do next with a request that has been sent. The desk, not this page, says what they may."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.files.export import markdown_text
from flopsheet.ledger.entries import TAG
from flopsheet.ledger.funds import Funds
from flopsheet.requests import launches
from flopsheet.requests.bills import bills_in
from flopsheet.requests.findings import blocking_problems
from flopsheet.requests.run_checks import Finding
from flopsheet.requests.store import AMOUNT, NOTE, RequestStore, amount_in
from flopsheet.requests.tickets import HOURS, UNDECIDED, Ending, Event, Status, Ticket
from flopsheet.tracking.tracked import Tracked
from pages.review import sightings
from pages.shared import open_request
from pages.ui import backend, identity, layout, session
from pages.ui.drafts import Draft
from pages.ui.inputs import button, button_row, several

_Step = Callable[
    [RequestStore, str, str, int], Ticket
]  # with the request's id, a note and the revision on the page
_ENDED = (Status.DECLINED, Status.WITHDRAWN, Status.CLOSED)
_ASKED = "Did it do its planned work?"
_OUTCOMES = {"": "As its jobs show", **{each.value: f"It {each.words}" for each in Ending}}


class _Shown(NamedTuple):
    """The figures beside a button, and how to read them again when its click arrives."""

    figures: object = None
    read: Callable[[RequestStore, Ticket], object] = lambda _store, _ticket: None


_NO_FIGURES = _Shown()


class Turn:
    def __init__(self, ticket: Ticket) -> None:
        self.ticket, self.store, self.key = ticket, backend.request_store(), f"request.{ticket.id}"
        self.draft = Draft(self.key, note="", usd="", jobs=[], outcome=ticket.outcome)
        self.has_a_part = self.store.has_a_part_in(ticket)
        self.may_decide = ticket.status is Status.SUBMITTED and self.store.actor.leads(ticket.project)

    def tell_if_overtaken(self, events: list[Event]) -> None:
        if event := sightings.overtaken_by(self.ticket, events):
            unsent = f' Your own note was not saved: "{self.draft["note"]}"' if self.draft["note"] else ""
            layout.warnings(
                [f"This changed while you had it open, and not by your click. {event.sentence}{unsent}"]
            )
        elif not self.may_decide:
            # A refusal whose button has gone is still owed to the visitor.
            for name in ("approve", "changes", "decline"):
                session.show_problem(f"{self.key}.{name}")

    def _button(
        self, label: str, name: str, step: _Step, shown: _Shown = _NO_FIGURES, **options: Any
    ) -> None:
        ticket = self.ticket

        def current_figures(store: RequestStore) -> object:
            now = store.ticket(ticket.id)
            if (now.status, now.revision) != (ticket.status, ticket.revision):
                return shown.figures  # The step judges this itself, and says who moved the request.
            return shown.read(store, now)

        def take() -> None:
            if st.session_state.get(f"{self.key}.{name}.taken") == ticket.last_event:
                return  # the second click of a double click
            store = backend.request_store()
            with store.as_shown(shown.figures, partial(current_figures, store)):
                after = step(store, ticket.id, self.draft["note"], ticket.revision)
            st.session_state[f"{self.key}.{name}.taken"] = ticket.last_event
            self.draft.changes.clear()
            sightings.own_step(after)
            backend.saved(after.sentence)

        button(label, f"{self.key}.{name}", take, promise=f"{ticket.revision} {shown.figures}", **options)

    # The steps

    def draw(self, funds: Funds | None, findings: list[Finding]) -> None:
        """Only a request that is undecided is judged against `funds`."""
        ticket = self.ticket
        is_open = ticket.status in UNDECIDED
        if funds and self.has_a_part:
            self._right_sizing(funds)
        if self.may_decide:
            self._decision(findings)
        elif ticket.status is Status.SUBMITTED:
            layout.caption(f"A lead of {ticket.project} decides it.")
        if ticket.unused_gpu_hours:
            self._launching()
        self._launches()
        if ticket.status is Status.APPROVED:
            self._tracking()
        if ticket.status in _ENDED or (is_open and self.store.is_own(ticket)):
            label = "Revise it" if is_open else "Start a new request from it"
            edit = partial(self._edit, ticket.id if is_open else None)
            button(label, f"{self.key}.edit", edit, replaces="It is now your draft.", icon=":material/edit:")
        if self.store.actor.leads(ticket.project) and ticket.status in (
            Status.APPROVED,
            Status.CLOSED,
        ):
            layout.expander("Count jobs that ran with no tag", self._matching, key=f"{self.key}.match")
        if ticket.status is Status.CLOSED:
            self._closed()
        if self.has_a_part and ticket.status not in _ENDED:
            layout.expander(
                "Close it" if ticket.approved_usd else "Withdraw it", self._ending, key=f"{self.key}.end"
            )

    def _right_sizing(self, funds: Funds) -> None:
        try:
            proposal = self.store.proposal(self.ticket, funds)
        except InputError:
            return  # Today's catalog cannot price it. Its own figures still stand.
        if proposal:
            with st.container(border=True):
                layout.answer(proposal.sentence, key="proposal")
                self._button(
                    "Use the right-sized request",
                    "right_size",
                    RequestStore.right_size,
                    _Shown(proposal.sentence, _proposal_sentence),
                    icon=":material/check:",
                )
        else:
            session.show_problem(f"{self.key}.right_size")  # The proposal may have gone since the click.

    def _note_box(self) -> None:
        self.draft.box("note", NOTE.label, help=NOTE.help)

    def _decision(self, findings: list[Finding]) -> None:
        def approve(store: RequestStore, request_id: str, note: str, revision: int) -> Ticket:
            return store.approve(request_id, note, revision, *amount_in(self.draft["usd"]))

        with st.container(border=True):
            self._note_box()
            with st.container(horizontal=True):
                whole = f"All {display.usd_exact(self.ticket.figures.asked_usd)}"
                self.draft.box(
                    "usd",
                    AMOUNT.label,
                    help="If it is less than was asked for: $500, or 200 GPU-hours.",
                    placeholder=whole,
                    width=185,
                )
                identity.name_box()
            with button_row():
                # A note approves past the blocking findings that were on the page, and no others.
                shown = _Shown(
                    blocking_problems(findings),
                    lambda store, now: blocking_problems(store.findings(now)),
                )
                self._button("Approve", "approve", approve, shown, type="primary", icon=":material/check:")
                self._button(
                    "Ask for changes", "changes", partial(_with_a_reason, RequestStore.ask_for_changes)
                )
                self._button("Decline", "decline", partial(_with_a_reason, RequestStore.decline))

    def _launching(self) -> None:
        ticket = self.ticket
        layout.text(f"{HOURS.show(ticket.unused_gpu_hours)} can still be launched:")
        path = self.store.ledger.database.path
        st.code(launches.guard_line(ticket, str(path) if path else None), None, wrap_lines=True)
        layout.caption(
            f"In a cloud, tag its resources {TAG} = {ticket.id}. The next import turns a tag into its spend."
        )

    def _tracking(self) -> None:
        """A log that was read for another request is not this one's."""

        def track() -> None:
            before = session.app_state().track
            if not (before and before.request == self.ticket.id):
                session.change(track=Tracked(request=self.ticket.id))
            layout.turn_to("track")

        replaces = "Track is now set against this request." if session.app_state().track else ""
        button("Track its log", f"{self.key}.track", track, replaces, icon=":material/monitoring:")

    def _launches(self) -> None:
        holding = launches.holding(self.store, self.ticket)
        for launch in holding:
            with st.container(horizontal=True, vertical_alignment="center"):
                layout.text(
                    f"{launch.words} holds {HOURS.show(launch.gpu_hours)} ({display.usd_exact(launch.usd)})."
                )
                with st.popover("Give back", type="tertiary", disabled=not self.has_a_part):
                    layout.text(
                        "Do this only if it will not run any further. Its hours can then be launched again."
                    )
                    self._button(
                        "Give its hours back",
                        f"release.{launch.id}",
                        partial(_release, launch.id),
                        _Shown(holding, launches.holding),
                    )

    def _matching(self) -> None:
        since = launches.approved_on(self.store, self.ticket)
        costs = self.store.ledger.untagged_jobs(self.ticket.project, since)
        if not costs:
            layout.text(
                f"The ledger has no untagged jobs of {self.ticket.project} since {since}. Import them first."
            )
            return

        def match(store: RequestStore, request_id: str, _note: str, _revision: int) -> Ticket:
            return launches.match(store, request_id, self.draft["jobs"])

        def chosen_costs(store: RequestStore, now: Ticket) -> list[float | None]:
            return list(map(store.ledger.untagged_jobs(now.project, since).get, chosen))

        chosen = [name for name in self.draft["jobs"] if name in costs]
        several(
            markdown_text(f"Jobs of {self.ticket.project} since {since}, by name"),
            f"{self.key}.jobs",
            list(dict.fromkeys([*chosen, *list(costs)[:200]])),
            chosen,
            partial(self.draft.changes.__setitem__, "jobs"),
            format_func=lambda name: f"{name or '(no name)'}: {display.usd_exact(costs[name])}",
        )
        shown = _Shown([costs[name] for name in chosen], chosen_costs)
        self._button(
            "Count them as its spend", "match", match, shown, disabled=not chosen, icon=":material/link:"
        )

    def _ending(self) -> None:
        ticket = self.ticket
        if not self.may_decide:
            self._note_box()
        if ticket.approved_usd:
            layout.text(
                "Closing gives back what it has not spent, for good. Spend that is imported later still finds it. "
                "A batch job, or a command that is still running, keeps its hours until an import shows its end."
            )
            if given_back := self.store.released_by_closing(ticket):
                layout.warnings(
                    ["It has launches that no import shows as ended. Close it only if they will not run on."]
                )
            self.draft.select("outcome", _ASKED, _OUTCOMES, width=300)
            self._button(
                "Close the request",
                "close",
                self._close,
                _Shown(given_back, RequestStore.released_by_closing),
            )
        else:
            layout.text("It then leaves every inbox, for good.")
            self._button("Withdraw the request", "withdraw", RequestStore.withdraw)

    def _close(self, store: RequestStore, request_id: str, note: str, revision: int) -> Ticket:
        outcome = self.draft["outcome"]
        return store.close(request_id, note, revision, Ending(outcome) if outcome else None)

    def _closed(self) -> None:
        def give(store: RequestStore, request_id: str, _note: str, _revision: int) -> Ticket:
            return store.give_outcome(request_id, Ending(self.draft["outcome"]))

        for bill in bills_in(self.store.ledger, self.ticket.id):
            layout.text(bill.lesson)
        if self.has_a_part:
            with st.container(horizontal=True, vertical_alignment="bottom"):
                offered = {
                    name: words for name, words in _OUTCOMES.items() if name or not self.ticket.outcome
                }
                self.draft.select("outcome", _ASKED, offered, width=300)
                shown = _Shown(self.ticket.outcome, lambda _store, now: now.outcome)
                self._button(
                    "Save", "give", give, shown, disabled=self.draft["outcome"] == self.ticket.outcome
                )

    def _edit(self, revises: str | None) -> None:
        self.draft.changes.clear()
        session.change(request=backend.request_store().document(self.ticket), revises=revises)
        open_request.show(None)
        st.session_state["tab.review"] = "Draft"


def _proposal_sentence(store: RequestStore, ticket: Ticket) -> str | None:
    proposal = store.proposal(ticket, store.funds_for(ticket))
    return proposal.sentence if proposal else None


def _with_a_reason(step: _Step, store: RequestStore, request_id: str, note: str, revision: int) -> Ticket:
    """These cannot be taken back, so one stray click must not be enough."""
    if not note:
        raise InputError("Say why, in the note. Its sender will read it.")
    return step(store, request_id, note, revision)


def _release(launch_id: int, store: RequestStore, request_id: str, _note: str, _revision: int) -> Ticket:
    return launches.release(store, request_id, launch_id)
