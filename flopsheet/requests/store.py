"""Sends and decides requests. Each step is one transaction, which checks the actor's rights and adds one event."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity
from costcore.planning.odds import exceeds
from flopsheet.ledger import reservations
from flopsheet.ledger.entries import TAG, UNASSIGNED, StoredEntry, day_to_seconds
from flopsheet.ledger.forecasts import TOLERANCE, RequestForecast
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.requests import NOTE, RequestWriter
from flopsheet.ledger.reservations import Reservation
from flopsheet.requests import RejectedError, drafts, sent_requests
from flopsheet.requests.budget_checks import asked_demand, replaced_plans, without_plans
from flopsheet.requests.estimates import RequestEstimate
from flopsheet.requests.findings import check_request
from flopsheet.requests.pricing import price_request
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import Review
from flopsheet.requests.sent_requests import UNDECIDED, Event, Outcome, SentRequest, Status
from flopsheet.team.actors import NotAllowedError

AMOUNT_USD = Quantity("Amount to approve", "In dollars, if it is less than was asked for.", "usd", 0.01, 1e15)
AMOUNT_GPU_HOURS = Quantity(
    "GPU-hours to approve", "If they are fewer than were asked for.", "count", 1e-6, 1e15
)
# A launch with no job id is marked as started only once its command has returned.
_ENDED_WITHOUT_JOB_ID = "request = ? AND job = '' AND has_started"


class RequestStore:
    """The requests in a ledger, as the ledger's actor may read and change them.

    Each step returns the request as it is afterward. A step that is given the `revision` that its actor was
    looking at is rejected if there is a later one.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.actor = ledger.actor

    # Reading

    def get(self, request_id: str) -> SentRequest:
        """Return a request, given its id or its tag in upper or lower case."""
        normalized = request_id.encode(errors="replace").decode().strip().lower().removeprefix(f"{TAG}:")
        matches = sent_requests.select(self.ledger, "id = ?", normalized)
        if not matches:
            raise InputError(f"The ledger has no request {quoted(request_id)}.")
        return matches[0]

    def with_history(self, request_id: str) -> tuple[SentRequest, list[Event]]:
        """Return a request and the events that led to that state, oldest first."""
        sent = self.get(request_id)
        return sent, sent_requests.history(self.ledger, sent)

    def document(self, sent: SentRequest) -> Request:
        """Return the plan and terms of a request's latest revision."""
        if sent.plan_id:
            raise InputError(f"Request {sent.id} is a planned amount, so it has no stages.")
        sql = "SELECT document FROM revisions WHERE request = ? AND number = ?"
        return Request.from_json(self.ledger.query(sql, sent.id, sent.revision)[0][0])

    def review(self, sent: SentRequest, fraction: float = 1.0, funds: Funds | None = None) -> Review:
        """Return the findings that a request was sent with and, until it is decided, those about today's budget.

        Args:
            sent: The request.
            fraction: The part of the amount asked for that would be approved.
            funds: What to check it against. By default, the ledger without the plans that the request replaces.
        """
        estimate = sent.estimate
        if sent.status in UNDECIDED:
            funds = funds or without_plans(Funds.of(self.ledger), self._replaced_plans(sent))
            spent_share = estimate.share_of_asked(sent.spent_usd, sent.spent_gpu_hours)
            if 0 < spent_share < fraction:
                # What it spent before its approval is already out of the funds.
                fraction -= spent_share
        else:
            estimate = estimate.model_copy(update={"own_budget_usd": None, "own_allocation": None})
        return Review(estimate, sent.project, funds, lambda: price_request(self.document(sent)), fraction)

    def _replaced_plans(self, sent: SentRequest) -> list[StoredEntry]:
        return replaced_plans(self.ledger.open_plans(), sent.estimate, sent.project, self.ledger.today())

    def reservations(self, sent: SentRequest) -> list[Reservation]:
        """Return what each of a request's launches still reserves."""
        with self.ledger.reading() as connection:
            launches = reservations.load(connection, sent.id)
        return [
            launch for launch in launches if sent.estimate.share_of_asked(launch.usd, launch.gpu_hours) > 0
        ]

    def released_by_closing(self, sent: SentRequest) -> list[Reservation]:
        """Return the reservations that closing the request would release."""
        ended = self.ledger.query(f"SELECT id FROM launches WHERE {_ENDED_WITHOUT_JOB_ID}", sent.id)
        return [launch for launch in self.reservations(sent) if (launch.id,) in ended]

    def is_own(self, sent: SentRequest) -> bool:
        """Return whether the actor counts as the request's sender."""
        return self.actor.acts_for_all or sent.requester == str(self.actor)

    def is_sender_or_lead(self, sent: SentRequest) -> bool:
        """Return whether the actor is the request's sender or a lead of its project."""
        return self.is_own(sent) or self.actor.leads(sent.project)

    # The requester's steps

    def submit(self, request: Request, note: str = "", made_from: Iterable[Request] = ()) -> SentRequest:
        """Send a request. Links to the drafts that it was `made_from` will then lead to it too."""
        with self.ledger.writing() as connection:
            writer = self.ledger.request_writer(connection)
            request_id = writer.create()
            self._add_revision(writer, request_id, request, "submitted", note, made_from=made_from)
        return self.get(request_id)

    def submit_and_approve(
        self, request: Request, note: str = "", made_from: Iterable[Request] = ()
    ) -> SentRequest:
        """Send and approve a request in one transaction."""
        with self.ledger.writing():
            return self.approve(self.submit(request, made_from=made_from).id, note)

    def revise(
        self, request_id: str, request: Request, note: str = "", revision: int | None = None
    ) -> SentRequest:
        """Replace an undecided request with a new revision."""
        with self.step(request_id, "revised", UNDECIDED, revision) as (writer, sent):
            if not self.is_own(sent):
                raise NotAllowedError(
                    f"Only {sent.requester}, who sent it, may revise it. Nothing was changed."
                )
            self._add_revision(writer, sent.id, request, "revised", note)
        return self.get(request_id)

    def right_size(self, request_id: str, note: str = "", revision: int | None = None) -> SentRequest:
        """Revise a request as its review proposes. A lead may do this too, since what is trained stays the same."""
        with self.step(request_id, "right-sized", UNDECIDED, revision) as (writer, sent):
            proposal = self.review(sent).proposal
            if proposal is None:
                raise InputError(f"Request {sent.id} needs no right-sizing.")
            detail = f"{'; '.join(proposal.changes)}."
            self._add_revision(writer, sent.id, proposal.priced.plan, "right-sized", note, detail)
        return self.get(request_id)

    def withdraw(self, request_id: str, note: str = "", revision: int | None = None) -> SentRequest:
        """Withdraw a request that has not been launched."""
        with self.step(request_id, "withdrawn", (*UNDECIDED, Status.APPROVED), revision) as (writer, sent):
            if sent.was_approved and sent.was_launched:
                raise InputError(
                    f"Request {sent.id} has been launched, so close it instead. Nothing was changed."
                )
            writer.set_status(sent.id, Status.WITHDRAWN, note)
        return self.get(request_id)

    def close(
        self, request_id: str, note: str = "", revision: int | None = None, outcome: Outcome | None = None
    ) -> SentRequest:
        """Close an approval and release what it has not spent. Batch jobs and running commands stay reserved."""
        with self.step(request_id, "closed", [Status.APPROVED], revision) as (writer, sent):
            details = []
            if outcome:
                writer.update(sent.id, outcome=outcome)
                details.append(f"It {outcome.label}.")
            released = self.released_by_closing(sent)
            if released:
                usd, gpu_hours = (
                    sum(launch.usd for launch in released),
                    sum(launch.gpu_hours for launch in released),
                )
                amount = sent.estimate.show(usd, gpu_hours)
                details.append(f"Released {amount} from launches that no import shows as ended.")
            self.ledger.query(f"UPDATE launches SET is_released = 1 WHERE {_ENDED_WITHOUT_JOB_ID}", sent.id)
            writer.set_status(sent.id, Status.CLOSED, note, " ".join(details))
        return self.get(request_id)

    def give_outcome(self, request_id: str, outcome: Outcome, note: str = "") -> SentRequest:
        """Record whether a closed request did its planned work."""
        with self.step(request_id, "given an outcome", [Status.CLOSED]) as (writer, sent):
            writer.update(sent.id, outcome=outcome)
            writer.add_event(sent.id, "outcome", note, f"It {outcome.label}.")
        return self.get(request_id)

    def attach(self, request_id: str, outlook: RequestForecast) -> SentRequest:
        """Replace an open approval's forecast. This adds no event, because following a log sends many."""
        with self.step(request_id, "given a forecast", [Status.APPROVED]) as (writer, sent):
            update: dict[str, object] = {"by": str(self.actor), "made_on": self.ledger.today()}
            if not sent.estimate.has_price:
                update |= {"usd": 0.0, "low_usd": 0.0, "high_usd": 0.0, "usd_by_run": {}}
            elif sent.outlook:
                update["usd_by_run"] = sent.outlook.usd_by_run | outlook.usd_by_run
            writer.update(sent.id, outlook=outlook.model_copy(update=update).model_dump_json())
        return self.get(request_id)

    # A lead's steps

    def approve(
        self,
        request_id: str,
        note: str = "",
        revision: int | None = None,
        usd: float | str | None = None,
        gpu_hours: float | str | None = None,
    ) -> SentRequest:
        """Approve what a request asks for, or a smaller amount in either unit.

        Raises:
            RejectedError: It has a blocking finding, and there is no note that gives a reason.
        """
        with self._decision(request_id, "approved", revision) as (writer, sent):
            if sent.requester == str(self.actor) and not self.actor.approves_own:
                raise NotAllowedError(
                    "You cannot approve your own request: ask another lead. Nothing was changed."
                )
            usd, gpu_hours = _amount_to_approve(sent.estimate, usd, gpu_hours)
            fraction = min(sent.estimate.share_of_asked(usd, gpu_hours), 1)
            problems = self.review(sent, fraction).problems()
            if problems and not NOTE.read(note):
                raise RejectedError(
                    f"{' '.join(problems)} Approving it anyway needs a written reason.", "note"
                )
            details = [f"Approved despite a blocking finding: {problem}" for problem in problems]
            for plan in self._replaced_plans(sent):
                self.ledger.delete(plan.id)
                details.append(f"It replaces planned entry {plan.id}.")
            days = asked_demand(sent.estimate, sent.project, self.ledger.today()).scaled(fraction).days
            writer.update(
                sent.id, status=Status.APPROVED, approved_usd=usd, approved_gpu_hours=gpu_hours, days=days
            )
            writer.add_event(sent.id, Status.APPROVED, note, " ".join(details), usd, gpu_hours)
        return self.get(request_id)

    def decline(self, request_id: str, note: str = "", revision: int | None = None) -> SentRequest:
        """Decline a request permanently."""
        with self._decision(request_id, "declined", revision) as (writer, sent):
            writer.set_status(sent.id, Status.DECLINED, note)
        return self.get(request_id)

    def ask_for_changes(self, request_id: str, note: str = "", revision: int | None = None) -> SentRequest:
        """Send a request back, so that its sender can revise it."""
        with self._decision(request_id, "sent back", revision) as (writer, sent):
            writer.set_status(sent.id, Status.CHANGES, note)
        return self.get(request_id)

    # Transactions

    @contextmanager
    def step(
        self,
        request_id: str,
        participle: str,
        allowed: Iterable[Status],
        revision: int | None = None,
        lead_action: str = "",
    ) -> Iterator[tuple[RequestWriter, SentRequest]]:
        """Open the transaction of one step. The request is read under the lock, so a second step sees the first.

        Args:
            request_id: The request's id or tag.
            participle: The step's name for error messages, such as "withdrawn".
            allowed: The statuses in which the step may be taken.
            revision: The revision that the actor was looking at.
            lead_action: If given, only a lead may take the step, and this names it. Otherwise the sender may too.
        """
        self.get(request_id)  # An unknown id must not create a ledger file.
        with self.ledger.writing() as connection:
            sent, events = self.with_history(request_id)
            if sent.status not in allowed or revision not in (None, sent.revision):
                state = f"now at revision {sent.revision}" if sent.status in allowed else sent.status.label
                cause = sent_requests.latest_change(events).sentence
                raise InputError(f"Request {sent.id} is {state}, so it was not {participle}. {cause}")
            if lead_action:
                self.actor.require_lead(lead_action, sent.project)
            elif not self.is_sender_or_lead(sent):
                raise NotAllowedError(
                    f"Only {sent.requester} or a lead of {quoted(sent.project)} may do that, so request {sent.id} "
                    f"was not {participle}."
                )
            yield self.ledger.request_writer(connection), sent

    def _decision(
        self, request_id: str, participle: str, revision: int | None
    ) -> AbstractContextManager[tuple[RequestWriter, SentRequest]]:
        return self.step(request_id, participle, [Status.SUBMITTED], revision, "decide its requests")

    @contextmanager
    def unless_changed(self, shown: object, read_current: Callable[[], object]) -> Iterator[None]:
        """Run the block under the write lock, or raise if `read_current()` no longer equals what the user saw."""
        with self.ledger.writing():
            if read_current() != shown:
                raise InputError(
                    "The amounts or findings have changed, so nothing was saved. Check them again."
                )
            yield

    def _add_revision(
        self,
        writer: RequestWriter,
        request_id: str,
        request: Request,
        action: str,
        note: str,
        detail: str = "",
        made_from: Iterable[Request] = (),
    ) -> None:
        if request.invented and self.ledger.database.path:
            raise InputError(
                "This is example data, which cannot be sent to a real ledger. Write your own request."
            )
        # Its digest can change with its prices, so both versions are recorded.
        made_from = [request, *made_from]
        priced = drafts.price_in(self.ledger, request.with_prices())
        request = priced.plan
        if not (priced.cost_usd or priced.gpu_hours):
            raise InputError("This plan costs nothing, so there is nothing to approve.")
        estimate = RequestEstimate.of(priced, check_request(priced))
        writer.add_revision(request_id, request.to_json(), estimate.model_dump_json())
        writer.update(
            request_id,
            status=Status.SUBMITTED,
            project=self.ledger.spelling(request.project or UNASSIGNED),
            purpose=request.name,
            asked_usd=estimate.asked_usd,
            payoff_per_usd=estimate.payoff_per_usd,
            start=day_to_seconds(estimate.starts or self.ledger.today()),
            days=estimate.days,
            pace=estimate.pace.model_dump_json() if estimate.pace else "",
        )
        for draft in (request, *made_from):
            self.ledger.query(
                "INSERT OR IGNORE INTO drafts VALUES (?, ?)", drafts.work_digest(draft), request_id
            )
        writer.add_event(request_id, action, note, detail, estimate.asked_usd, estimate.asked_gpu_hours)


def _amount_to_approve(
    asked: RequestEstimate, usd: float | str | None, gpu_hours: float | str | None
) -> tuple[float, float]:
    """Return the USD and GPU-hours to approve, given at most one of them, at the price that was asked for."""
    if usd is not None and gpu_hours is not None:
        raise InputError("Give the amount to approve in dollars or in GPU-hours, not both.")
    # A partial approval scales every part of the request by the same factor.
    if usd is not None:
        if not asked.has_price:
            raise InputError("Its GPUs have no price. Give the amount to approve in GPU-hours.")
        usd = round(AMOUNT_USD.read(usd), 2)
        gpu_hours = usd * asked.asked_gpu_hours / asked.asked_usd
    elif gpu_hours is not None:
        if not asked.asked_gpu_hours:
            raise InputError("It asks for no GPU-hours. Give the amount to approve in dollars.")
        gpu_hours = AMOUNT_GPU_HOURS.read(gpu_hours)
        usd = asked.asked_usd and max(round(gpu_hours * asked.asked_usd / asked.asked_gpu_hours, 2), 0.01)
    else:
        return asked.asked_usd, asked.asked_gpu_hours
    # Hours that were copied from the screen are rounded.
    if exceeds(asked.share_of_asked(usd, gpu_hours - TOLERANCE), 1):
        raise InputError(
            f"It asks for {asked.asked_in_full}, and more cannot be approved. Ask for changes instead."
        )
    return usd, gpu_hours
