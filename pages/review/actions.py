"""The buttons on a sent request. The request store checks the user's rights again at each click."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.files.export import escape_markdown
from flopsheet.ledger.entries import TAG
from flopsheet.ledger.requests import NOTE
from flopsheet.requests import launches
from flopsheet.requests.bills import load_bills
from flopsheet.requests.reviews import Proposal, Review
from flopsheet.requests.sent_requests import HOURS, UNDECIDED, Event, Outcome, SentRequest, Status
from flopsheet.requests.store import AMOUNT_USD, RequestStore
from flopsheet.tracking.inputs import TrackInputs
from pages.shared import open_request
from pages.ui import backend, identity, input_errors, layout, session
from pages.ui.drafts import Draft
from pages.ui.inputs import button, multiselect, widget_row

_OUTCOME_LABEL = "Did it do its planned work?"
_OUTCOMES = {"": "As its jobs show"} | {outcome.value: f"It {outcome.label}" for outcome in Outcome}


class RequestActions:
    """The controls for one request, as it was when the page was drawn."""

    def __init__(self, sent: SentRequest) -> None:
        self.sent = sent
        self.store = backend.request_store()
        self.key = f"request.{sent.id}"
        self.draft = Draft(self.key, note="", usd="", jobs=[], outcome=sent.outcome)
        self.is_involved = self.store.is_sender_or_lead(sent)
        self.is_lead = self.store.actor.leads(sent.project)
        self.may_decide = self.is_lead and sent.status is Status.SUBMITTED

    def warn_if_changed(self, events: list[Event]) -> None:
        """Warn if someone else has decided or revised the request since the user opened it."""
        event = open_request.change_by_others(self.sent, events)
        if event:
            warning = f"Someone changed this request while you had it open. {event.sentence}"
            if self.draft["note"]:
                warning += f' Your own note was not saved: "{self.draft["note"]}"'
            layout.warnings([warning])
        elif not self.may_decide:
            # The user must still see the error of a button that is no longer on the page.
            for name in ("approve", "changes", "decline"):
                input_errors.show(f"{self.key}.{name}")

    def _show_button(
        self,
        label: str,
        name: str,
        step: Callable[[RequestStore], SentRequest],
        shown: object = None,
        read_shown: Callable[[RequestStore, SentRequest], object] | None = None,
        **options: Any,
    ) -> None:
        """Show a button that takes a step, unless `read_shown` no longer returns the values `shown` beside it."""
        sent, key = self.sent, f"{self.key}.{name}"

        def read_current(store: RequestStore) -> object:
            """Read the values again. If the status or revision has changed, the step itself reports that."""
            current = store.get(sent.id)
            if read_shown and (current.status, current.revision) == (sent.status, sent.revision):
                return read_shown(store, current)
            return shown

        def take_step() -> None:
            """Take the step once, even after a double click."""
            if st.session_state.get(f"{key}.taken") == sent.last_event:
                return
            store = backend.request_store()
            with store.unless_changed(shown, partial(read_current, store)):
                after = step(store)
            st.session_state[f"{key}.taken"] = sent.last_event
            self.draft.changes.clear()
            open_request.mark_seen(after)
            backend.announce_saved(after.sentence)

        button(label, key, take_step, effect=f"{sent.revision} {shown}", **options)

    def _step_arguments(self, needs_note: bool = False) -> tuple[str, str, int]:
        """Return the request's id, the typed note and the revision on the page."""
        if needs_note and not self.draft["note"]:
            raise InputError("Give a reason in the note. The sender will read it.")
        return self.sent.id, self.draft["note"], self.sent.revision

    def show_proposal_button(self, proposal: Proposal) -> None:
        """Show the button that right-sizes the request."""
        self._show_button(
            "Use the right-sized request",
            "right_size",
            lambda store: store.right_size(*self._step_arguments()),
            proposal.sentence,
            lambda store, current: getattr(store.review(current).proposal, "sentence", None),
            icon=":material/check:",
        )

    def show(self, review: Review, has_proposal: bool) -> None:
        """Show the other controls that apply to the request's status and the user's rights."""
        sent = self.sent
        if not has_proposal:
            input_errors.show(f"{self.key}.right_size")  # The proposal may have gone since the click.
        if self.may_decide:
            self._show_decision(review)
        elif sent.status is Status.SUBMITTED:
            layout.caption(f"A lead of {sent.project} decides it.")
        if sent.can_launch:
            path = self.store.ledger.database.path
            hours = display.billed_hours(sent.unused_gpu_hours, sent.unused_machine_hours, HOURS.show)
            layout.text(f"{hours} can still be launched:")
            st.code(launches.guard_command(sent, str(path or "")), None, wrap_lines=True)
            layout.caption(
                f"In a cloud, tag its resources {TAG} = {sent.id}. The next import counts them as its spend."
            )
        self._show_reservations()
        if not sent.plan_id:
            self._show_links()
        if self.is_lead and sent.status in (Status.APPROVED, Status.CLOSED):
            layout.expander("Count jobs that ran with no tag", self._show_matching, key=f"{self.key}.match")
        if sent.status is Status.CLOSED:
            self._show_outcome()
        if self.is_involved and sent.status is Status.APPROVED:
            layout.expander("Close it", self._show_closing, key=f"{self.key}.end")
        elif self.is_involved and sent.status in UNDECIDED:
            layout.expander("Withdraw it", self._show_withdrawal, key=f"{self.key}.end")

    def _show_note_box(self) -> None:
        self.draft.box("note", NOTE.label, help=NOTE.help)

    def _show_decision(self, review: Review) -> None:
        def approve(store: RequestStore) -> SentRequest:
            """Approve the typed dollars or GPU-hours, or else everything."""
            hours = re.fullmatch(r"(?i)(.*?) ?(gpu[- ]?)?h(ours?)?", self.draft["usd"])
            if hours:
                return store.approve(*self._step_arguments(), gpu_hours=hours[1])
            if not self.sent.estimate.has_price:
                return store.approve(*self._step_arguments(), gpu_hours=self.draft["usd"] or None)
            return store.approve(*self._step_arguments(), usd=self.draft["usd"] or None)

        with st.container(border=True):
            self._show_note_box()
            with st.container(horizontal=True):
                self.draft.box(
                    "usd",
                    AMOUNT_USD.label,
                    help="If it is less than was asked for: $500, or 200 GPU-hours.",
                    placeholder=f"All {self.sent.estimate.asked}",
                    width=185,
                )
                identity.name_box()
            with widget_row():
                # A note overrides only the blocking findings that were on the page.
                self._show_button(
                    "Approve",
                    "approve",
                    approve,
                    review.problems(),
                    lambda store, current: store.review(current).problems(),
                    type="primary",
                    icon=":material/check:",
                )
                # These two cannot be undone, so they need a note: one stray click must not be enough.
                arguments = partial(self._step_arguments, needs_note=True)
                self._show_button(
                    "Ask for changes", "changes", lambda store: store.ask_for_changes(*arguments())
                )
                self._show_button("Decline", "decline", lambda store: store.decline(*arguments()))

    def _show_reservations(self) -> None:
        reservations = self.store.reservations(self.sent)
        for launch in reservations:
            with st.container(horizontal=True, vertical_alignment="center"):
                layout.text(f"{launch.label} reserves {launch.amount}.")
                with st.popover("Release", type="tertiary", disabled=not self.is_involved):
                    layout.text(
                        "Do this only if it will not run any further. Its hours can then be launched again."
                    )
                    release = partial(launches.release, request_id=self.sent.id, launch_id=launch.id)
                    self._show_button(
                        "Release its hours",
                        f"release.{launch.id}",
                        release,
                        reservations,
                        RequestStore.reservations,
                    )

    def _show_links(self) -> None:
        """Show the buttons that lead to the Track page or to the Plan page."""
        sent = self.sent

        def track() -> None:
            """Go to Track, and drop any log that was read for another request."""
            tracked = session.app_state().track
            if not (tracked and tracked.request == sent.id):
                session.change(track=TrackInputs(request=sent.id))
            layout.request_page("track")

        def edit(revises: str | None) -> None:
            """Make the request the user's plan."""
            self.draft.changes.clear()
            session.change(request=backend.request_store().document(sent), revises=revises)
            open_request.go_to_plan_review()

        if sent.status is Status.APPROVED:
            undo_message = "Track now follows this request." if session.app_state().track else ""
            button("Track its log", f"{self.key}.track", track, undo_message, icon=":material/monitoring:")
        options = {"undo_message": "It is now your plan.", "icon": ":material/edit:"}
        if sent.status in UNDECIDED and self.store.is_own(sent):
            button("Revise it", f"{self.key}.edit", partial(edit, sent.id), **options)
        else:
            button("Open a copy in Plan", f"{self.key}.edit", partial(edit, None), **options)

    def _show_matching(self) -> None:
        sent = self.sent
        since, costs = launches.matchable_since(self.store, sent), launches.matchable_jobs(self.store, sent)
        if not costs:
            layout.text(
                f"The ledger has no untagged jobs of {sent.project} since {since}. Import them first."
            )
            return
        chosen = [name for name in self.draft["jobs"] if name in costs]
        multiselect(
            escape_markdown(f"Jobs of {sent.project} since {since}, by name"),
            f"{self.key}.jobs",
            list(dict.fromkeys([*chosen, *list(costs)[:200]])),
            chosen,
            partial(self.draft.changes.__setitem__, "jobs"),
            format_func=lambda name: f"{name or '(no name)'}: {display.usd_exact(costs[name])}",
        )
        self._show_button(
            "Count them as its spend",
            "match",
            lambda store: launches.match(store, sent.id, self.draft["jobs"]),
            [costs[name] for name in chosen],
            lambda store, current: list(map(launches.matchable_jobs(store, current).get, chosen)),
            disabled=not chosen,
            icon=":material/link:",
        )

    def _show_withdrawal(self) -> None:
        if not self.may_decide:
            self._show_note_box()
        layout.text("Withdrawing removes it from every inbox, and cannot be undone.")
        self._show_button(
            "Withdraw the request", "withdraw", lambda store: store.withdraw(*self._step_arguments())
        )

    def _show_closing(self) -> None:
        self._show_note_box()
        layout.text(
            "Closing releases what it has not spent, and cannot be undone. Spend that is imported later still counts "
            "for it. A batch job, or a command that is still running, stays reserved until an import shows its end."
        )
        released = self.store.released_by_closing(self.sent)
        if released:
            layout.warnings(
                ["It has launches that no import shows as ended. Close it only if they have stopped."]
            )
        self.draft.select("outcome", _OUTCOME_LABEL, _OUTCOMES, width=300)
        self._show_button(
            "Close the request",
            "close",
            lambda store: store.close(
                *self._step_arguments(), self.draft["outcome"] and Outcome(self.draft["outcome"])
            ),
            released,
            RequestStore.released_by_closing,
        )

    def _show_outcome(self) -> None:
        sent = self.sent
        for bill in load_bills(self.store.ledger, sent.id):
            layout.text(bill.correction_sentence)
        if not self.is_involved:
            return
        with st.container(horizontal=True, vertical_alignment="bottom"):
            # An outcome can be changed, but not taken back.
            offered = {name: label for name, label in _OUTCOMES.items() if name or not sent.outcome}
            self.draft.select("outcome", _OUTCOME_LABEL, offered, width=300)
            self._show_button(
                "Save",
                "give",
                lambda store: store.give_outcome(sent.id, Outcome(self.draft["outcome"])),
                sent.outcome,
                lambda _store, current: current.outcome,
                disabled=self.draft["outcome"] == sent.outcome,
            )
