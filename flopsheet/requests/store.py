"""Sending and deciding requests. Each step is one transaction, which checks the actor and adds one event."""

import re
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity, Text
from costcore.estimator.pricing import with_price
from costcore.planning.sweep import exceeds
from flopsheet.ledger import holds, records
from flopsheet.ledger.entries import UNASSIGNED, StoredEntry, seconds_of
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.outlook import Outlook
from flopsheet.requests import RefusedError, drafts, tickets
from flopsheet.requests.budget_checks import Ask
from flopsheet.requests.costing import cost_request
from flopsheet.requests.figures import Figures
from flopsheet.requests.findings import blocking_problems
from flopsheet.requests.request import Request
from flopsheet.requests.run_checks import Finding
from flopsheet.requests.tickets import HOURS, UNDECIDED, Ending, Event, Status, Ticket
from flopsheet.requests.verdict import Proposal, review_against
from flopsheet.team.actors import NotAllowedError

NOTE = Text("Note", "It is kept with the decision. Approving past a blocking finding needs one.", 2000)
AMOUNT = Quantity("Amount to approve", "In dollars, if it is less than was asked for.", "usd", 0.01, 1e15)
AMOUNT_IN_HOURS = Quantity(
    "GPU-hours to approve", "If they are fewer than were asked for.", "count", 1e-6, 1e15
)
# A launch with no job id is marked as started only once its command has returned.
_ENDED_WITHOUT_ID = "request = ? AND job = '' AND has_started"
_LETTERS, _DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"  # without those that look alike


class RequestStore:
    """A step may name the `revision` that its actor was looking at. It is refused if there is a later one."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.actor = ledger, ledger.actor

    # Reading

    def ticket(self, request_id: str) -> Ticket:
        with self.ledger.reading() as connection:
            return tickets.find(connection, request_id)

    def with_history(self, request_id: str) -> tuple[Ticket, list[Event]]:
        with self.ledger.reading() as connection:
            ticket = tickets.find(connection, request_id)
            return ticket, tickets.history(connection, ticket)

    def document(self, ticket: Ticket) -> Request:
        with self.ledger.reading() as connection:
            return tickets.document(connection, ticket)

    def funds_for(self, ticket: Ticket) -> Funds:
        return Funds.of(self.ledger).without_plans(self._plans_of(ticket))

    def _plans_of(self, ticket: Ticket) -> list[StoredEntry]:
        return ticket.plans_among(self.ledger.plans(), self.ledger.today())

    def findings(self, ticket: Ticket, ask: Ask | None = None, funds: Funds | None = None) -> list[Finding]:
        """Those that it was sent with and, until it is decided, those about today's money."""
        if ticket.status not in UNDECIDED:
            return ticket.figures.findings
        ask = ask or ticket.ask
        if 0 < ticket.spent_usd < ask.usd:
            # What it spent beforehand is already out of the funds.
            ask = ask.times(1 - ticket.spent_usd / ask.usd)
        return ticket.figures.findings_against(ask, funds or self.funds_for(ticket))

    def proposal(self, ticket: Ticket, funds: Funds) -> Proposal | None:
        return review_against(cost_request(self.document(ticket)), funds, ticket.project).proposal

    def released_by_closing(self, ticket: Ticket) -> list[holds.Held]:
        """Return the launches whose hours closing the request would give back."""
        with self.ledger.reading() as connection:
            ended = connection.execute(
                f"SELECT id FROM launches WHERE {_ENDED_WITHOUT_ID}", (ticket.id,)
            ).fetchall()
            return [
                held for held in holds.held(connection, ticket.id) if (held.launch,) in ended and held.usd > 0
            ]

    def is_own(self, ticket: Ticket) -> bool:
        return self.actor.acts_for_all or ticket.requester == str(self.actor)

    def has_a_part_in(self, ticket: Ticket) -> bool:
        return self.is_own(ticket) or self.actor.leads(ticket.project)

    def may_approve_own(self, project: str) -> bool:
        return self.actor.approves_own and self.actor.leads(project)

    # The requester's steps

    def submit(self, request: Request, note: str = "", made_from: Iterable[Request] = ()) -> Ticket:
        """It was `made_from` these drafts too, whose links will then lead to it."""
        with self.ledger.writing() as connection:
            request_id = _new_id(connection)
            connection.execute(
                """INSERT INTO requests (id, status, revision, requester, project, purpose, asked_usd, start, days)
                VALUES (?, ?, 0, ?, '', '', 0, 0, 1)""",
                (request_id, Status.SUBMITTED, str(self.actor)),
            )
            self._add_revision(connection, request_id, request, "submitted", note, made_from)
        return self.ticket(request_id)

    def submit_and_approve(
        self, request: Request, note: str = "", made_from: Iterable[Request] = ()
    ) -> Ticket:
        """Both, or neither."""
        with self.ledger.writing():
            return self.approve(self.submit(request, made_from=made_from).id, note)

    def revise(
        self, request_id: str, request: Request, note: str = "", revision: int | None = None
    ) -> Ticket:
        with self.step(request_id, "revised", UNDECIDED, revision) as (connection, ticket):
            if not self.is_own(ticket):
                raise NotAllowedError(
                    f"Only {ticket.requester}, who sent it, may revise it. Nothing was changed."
                )
            self._add_revision(connection, ticket.id, request, "revised", note)
        return self.ticket(request_id)

    def withdraw(self, request_id: str, note: str = "", revision: int | None = None) -> Ticket:
        with self.step(request_id, "withdrawn", (*UNDECIDED, Status.APPROVED), revision) as (
            connection,
            ticket,
        ):
            self.must_have_a_part_in(ticket, "withdraw")
            if ticket.approved_usd and (ticket.spent_usd or ticket.reserved_usd):
                raise InputError(
                    f"Request {ticket.id} has been launched, so close it instead. Nothing was changed."
                )
            self._set_status(connection, ticket, Status.WITHDRAWN, note)
        return self.ticket(request_id)

    def close(
        self, request_id: str, note: str = "", revision: int | None = None, outcome: Ending | None = None
    ) -> Ticket:
        """Gives back what it has not spent. A batch job, or a command that is still running, keeps its hours."""
        with self.step(request_id, "closed", (Status.APPROVED,), revision) as (connection, ticket):
            self.must_have_a_part_in(ticket, "close")
            held = sum(launch.usd for launch in self.released_by_closing(ticket))
            detail = (
                f"That gives back {display.usd_exact(held)} of launches that no import shows as ended."
                if held
                else ""
            )
            connection.execute(f"UPDATE launches SET is_released = 1 WHERE {_ENDED_WITHOUT_ID}", (ticket.id,))
            said = _keep_outcome(connection, ticket, outcome)
            self._set_status(connection, ticket, Status.CLOSED, note, detail=f"{said} {detail}".strip())
        return self.ticket(request_id)

    def give_outcome(self, request_id: str, outcome: Ending, note: str = "") -> Ticket:
        """Says afterwards whether a closed request did its planned work."""
        with self.step(request_id, "given an outcome", (Status.CLOSED,)) as (connection, ticket):
            self.must_have_a_part_in(ticket, "give the outcome of")
            self.record(
                connection, ticket.id, "outcome", note, detail=_keep_outcome(connection, ticket, outcome)
            )
        return self.ticket(request_id)

    def attach(self, request_id: str, outlook: Outlook) -> Ticket:
        """Only the latest forecast is kept, and it adds no event: a followed log sends many."""
        with self.step(request_id, "given a forecast", (Status.APPROVED,)) as (connection, ticket):
            self.must_have_a_part_in(ticket, "attach a forecast to")
            by_run = {**(ticket.outlook.usd_by_run if ticket.outlook else {}), **outlook.usd_by_run}
            signed = outlook.model_copy(
                update={"usd_by_run": by_run, "by": str(self.actor), "made_on": self.ledger.today()}
            )
            connection.execute(
                "UPDATE requests SET outlook = ? WHERE id = ?", (signed.model_dump_json(), ticket.id)
            )
        return self.ticket(request_id)

    # A lead's steps

    def approve(
        self,
        request_id: str,
        note: str = "",
        revision: int | None = None,
        usd: float | None = None,
        gpu_hours: float | None = None,
    ) -> Ticket:
        """What it asks for, or less, in either unit."""
        with self._deciding(request_id, "approved", revision) as (connection, ticket):
            if ticket.requester == str(self.actor) and not self.actor.approves_own:
                raise NotAllowedError(
                    "Nobody here approves their own request: ask another lead. Nothing was changed."
                )
            ask = _granted(ticket, usd, gpu_hours)
            blocking = blocking_problems(self.findings(ticket, ask))
            if blocking and not NOTE.read(note):
                raise RefusedError(
                    f"{' '.join(blocking)} Approving past that needs a written reason.", "note"
                )
            detail = [f"Past a blocking finding: {each}" for each in blocking]
            if plans := [each.id for each in self._plans_of(ticket)]:
                records.correct(connection, plans, {}, deleted=True)
                detail.append(f"It takes the place of plan {display.listing(list(map(str, plans)))}.")
            query = "UPDATE requests SET approved_usd = ?, approved_gpu_hours = ?, days = ? WHERE id = ?"
            connection.execute(query, (ask.usd, ask.gpu_hours, ask.days, ticket.id))
            self._set_status(
                connection, ticket, Status.APPROVED, note, (ask.usd, ask.gpu_hours), " ".join(detail)
            )
        return self.ticket(request_id)

    def decline(self, request_id: str, note: str = "", revision: int | None = None) -> Ticket:
        with self._deciding(request_id, "declined", revision) as (connection, ticket):
            self._set_status(connection, ticket, Status.DECLINED, note)
        return self.ticket(request_id)

    def ask_for_changes(self, request_id: str, note: str = "", revision: int | None = None) -> Ticket:
        with self._deciding(request_id, "sent back", revision) as (connection, ticket):
            self._set_status(connection, ticket, Status.CHANGES, note)
        return self.ticket(request_id)

    def right_size(self, request_id: str, note: str = "", revision: int | None = None) -> Ticket:
        """The one revision that a lead may make, since Flopsheet words it and what is trained stays the same."""
        with self.step(request_id, "right-sized", UNDECIDED, revision) as (connection, ticket):
            self.must_have_a_part_in(ticket, "right-size")
            if (proposal := self.proposal(ticket, self.funds_for(ticket))) is None:
                raise InputError(f"Request {ticket.id} needs no right-sizing.")
            changes = f"{'; '.join(proposal.changes)}."
            self._add_revision(
                connection, ticket.id, proposal.costing.request, "right-sized", note, detail=changes
            )
        return self.ticket(request_id)

    # What every step is made of

    @contextmanager
    def step(
        self, request_id: str, done: str, states: Iterable[Status], revision: int | None = None
    ) -> Iterator[tuple[sqlite3.Connection, Ticket]]:
        """The request is read under the lock, so of two steps at once the second sees the first."""
        self.ticket(request_id)  # An unknown id does not start a ledger.
        with self.ledger.writing() as connection:
            ticket = tickets.find(connection, request_id)
            if ticket.status not in states or revision not in (None, ticket.revision):
                why = (
                    f"is {ticket.status.words}"
                    if ticket.status not in states
                    else f"is now at revision {ticket.revision}"
                )
                cause = tickets.latest_move(tickets.history(connection, ticket))
                raise InputError(f"Request {ticket.id} {why}, so it was not {done}. {cause.sentence}")
            yield connection, ticket

    @contextmanager
    def as_shown(self, shown: object, current: Callable[[], object]) -> Iterator[None]:
        """Run the block under the write lock, or raise if `current()` no longer equals what the user was shown."""
        with self.ledger.writing():
            if current() != shown:
                raise InputError(
                    "The figures have changed since you saw them, so nothing was saved. Look again."
                )
            yield

    @contextmanager
    def _deciding(
        self, request_id: str, done: str, revision: int | None
    ) -> Iterator[tuple[sqlite3.Connection, Ticket]]:
        with self.step(request_id, done, (Status.SUBMITTED,), revision) as (connection, ticket):
            self.actor.must_lead("decide its requests", ticket.project)
            yield connection, ticket

    def must_have_a_part_in(self, ticket: Ticket, action: str) -> None:
        if not self.has_a_part_in(ticket):
            who = f"{ticket.requester} or a lead of {quoted(ticket.project)}"
            raise NotAllowedError(f"Only {who} may {action} it. Nothing was changed.")

    def record(
        self,
        connection: sqlite3.Connection,
        request_id: str,
        action: str,
        note: str = "",
        amounts: tuple[float | None, float | None] = (None, None),
        detail: str = "",
    ) -> None:
        at = self.ledger.clock().astimezone().isoformat(timespec="seconds")
        event = connection.execute(
            """INSERT INTO events (action, actor, is_verified, at, note, usd, gpu_hours, detail, request, revision)
            SELECT ?, ?, ?, ?, ?, ?, ?, ?, id, revision FROM requests WHERE id = ?""",
            (
                action,
                str(self.actor),
                self.actor.is_verified,
                at,
                NOTE.read(note),
                *amounts,
                detail,
                request_id,
            ),
        )
        connection.execute("UPDATE requests SET last_event = ? WHERE id = ?", (event.lastrowid, request_id))
        holds.mark(connection, [request_id])

    def _set_status(
        self,
        connection: sqlite3.Connection,
        ticket: Ticket,
        status: Status,
        note: str,
        amounts: tuple[float | None, float | None] = (None, None),
        detail: str = "",
    ) -> None:
        connection.execute("UPDATE requests SET status = ? WHERE id = ?", (status, ticket.id))
        self.record(connection, ticket.id, status, note, amounts, detail)

    def _add_revision(
        self,
        connection: sqlite3.Connection,
        request_id: str,
        request: Request,
        action: str,
        note: str,
        made_from: Iterable[Request] = (),
        detail: str = "",
    ) -> None:
        if request.invented and self.ledger.database.path:
            raise InputError(
                "This is an invented example, which never joins a real ledger. Write a request of your own."
            )
        request = request.edit(runs=[with_price(run) for run in request.runs])
        costing = cost_request(request)
        figures = Figures.of(costing)
        connection.execute(
            """UPDATE requests SET status = ?, revision = revision + 1, project = ?, purpose = ?, asked_usd = ?,
            payoff_per_usd = ?, start = ?, days = ? WHERE id = ?""",
            (
                *(Status.SUBMITTED, self.ledger.spelling(request.project or UNASSIGNED), request.purpose),
                *(
                    figures.asked_usd,
                    figures.payoff_per_usd,
                    seconds_of(request.starts or self.ledger.today()),
                ),
                *(figures.days, request_id),
            ),
        )
        connection.execute(
            "INSERT INTO revisions SELECT id, revision, ?, ? FROM requests WHERE id = ?",
            (request.to_json(), figures.model_dump_json(), request_id),
        )
        connection.executemany(
            "INSERT OR IGNORE INTO drafts VALUES (?, ?)",
            [(drafts.digest_of(each), request_id) for each in (request, *made_from)],
        )
        self.record(
            connection, request_id, action, note, (figures.asked_usd, figures.asked_gpu_hours), detail
        )


def amount_in(text: str) -> tuple[float | None, float | None]:
    """The dollars or the GPU-hours that were typed in one box. With neither, all that was asked for."""
    if hours := re.fullmatch(r"(?i)(.*?) ?(gpu[- ]?)?h(ours?)?", text):
        return None, AMOUNT_IN_HOURS.read(hours[1])
    return AMOUNT.read(text) if text else None, None


def _keep_outcome(connection: sqlite3.Connection, ticket: Ticket, outcome: Ending | None) -> str:
    connection.execute("UPDATE requests SET outcome = ? WHERE id = ?", (outcome or "", ticket.id))
    return f"It {outcome.words}." if outcome else ""


def _granted(ticket: Ticket, usd: float | None, gpu_hours: float | None) -> Ask:
    """At the price and the pace that it was sent with, so less of it ends sooner."""
    ask, price = ticket.ask, ticket.figures.usd_per_gpu_hour
    if usd is not None and gpu_hours is not None:
        raise InputError("Give the amount to approve in dollars or in GPU-hours, not both.")
    if usd is not None:
        ask = replace(ask, usd=round(AMOUNT.read(usd), 2), gpu_hours=round(AMOUNT.read(usd), 2) / price)
    if gpu_hours is not None:
        hours = AMOUNT_IN_HOURS.read(gpu_hours)
        ask = replace(ask, usd=max(round(hours * price, 2), 0.01), gpu_hours=hours)
    if exceeds(ask.usd, ticket.ask.usd):
        asked = f"{display.usd_exact(ticket.ask.usd)} ({HOURS.show(ticket.ask.gpu_hours)})"
        raise InputError(f"It asks for {asked}, and more cannot be approved. Ask for changes instead.")
    return replace(ask, days=ticket.ask.times(min(ask.usd / ticket.ask.usd, 1)).days)


def _new_id(connection: sqlite3.Connection) -> str:
    """Random, so that another ledger's tag is never taken for ours. Any cloud accepts it as a label.

    Letters and digits alternate, so it spells no word, and no spreadsheet takes it for a number.
    """
    while True:
        found = "".join(secrets.choice(_LETTERS) + secrets.choice(_DIGITS) for _ in range(4))
        if not connection.execute("SELECT 1 FROM requests WHERE id = ?", (found,)).fetchone():
            return found
