"""A person's inbox: the requests that wait for their decision, their own requests, and the open approvals."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from costcore.base import display
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import sent_requests
from flopsheet.requests.budget_checks import replaced_plans, without_plans
from flopsheet.requests.reviews import Review
from flopsheet.requests.sent_requests import IS_GOING_OVER, SentRequest, Status
from flopsheet.requests.store import RequestStore

PAGE_SIZE = 10
_BUDGET_CODES = ("over_budget", "over_forecast", "unfunded_days")  # More money would resolve these.
_SEND_BACK_WARNINGS = ("poor_payoff", "request_mismatch")


class RequestList(NamedTuple):
    """The first requests of a list, with the size and the USD of the whole list."""

    first: list[SentRequest]
    size: int
    total_usd: float


class Advice(NamedTuple):
    """A recommendation on a waiting request. `action` is "Approve", "Wait" or "Send back"."""

    request: SentRequest
    action: str
    reason: str

    @property
    def sentence(self) -> str:
        """The action and its reason."""
        return f"{self.action}. {self.reason}"


@dataclass(frozen=True)
class Inbox:
    """The three lists of an inbox, with advice on the first requests that wait."""

    waiting: RequestList  # by expected payoff per dollar, and then oldest first
    own: RequestList  # those that were sent back, and then the latest
    approved: RequestList  # those that exceed their approval, and then the latest
    advice: list[Advice]
    going_over: int  # the number of open approvals that are exceeded, or forecast to be

    @property
    def recommended_usd(self) -> list[float]:
        """The amount of each request that the advice is to approve."""
        return [advice.request.estimate.asked_usd for advice in self.advice if advice.action == "Approve"]

    @property
    def sentence(self) -> str:
        """A summary that leaves out the empty lists."""
        parts = ["No request is waiting."]
        if self.waiting.size:
            among = "them" if len(self.advice) == self.waiting.size else f"the first {len(self.advice)}"
            amounts = [display.usd_exact(sum(self.recommended_usd))]
            estimates = [advice.request.estimate for advice in self.advice if advice.action == "Approve"]
            unpriced_hours = sum(estimate.asked_gpu_hours for estimate in estimates if not estimate.has_price)
            if unpriced_hours:
                amounts = [*amounts * any(self.recommended_usd), display.gpu_hours(unpriced_hours)]
            total = display.listing(amounts)
            parts = [
                f"{_count_are(self.waiting.size, 'request')} waiting.",
                f"The advice is to approve {len(self.recommended_usd)} of {among} ({total}).",
            ]
        returned = sum(sent.status is Status.CHANGES for sent in self.own.first)
        if returned:
            parts.append(f"{display.plural(returned, 'request')} of yours came back for changes.")
        if self.approved.size:
            parts.append(f"{_count_are(self.approved.size, 'approval')} open.")
        if self.going_over:
            parts.append(f"{_count_are(self.going_over, 'approval')} going over.")
        return " ".join(parts)


def _count_are(count: int, noun: str) -> str:
    return f"{display.plural(count, noun)} {'is' if count == 1 else 'are'}"


def _select_list(ledger: Ledger, limit: int, where: str, order: str, *values: object) -> RequestList:
    sql = f"SELECT count(*), total(coalesce(nullif(approved_usd, 0), asked_usd)) FROM requests WHERE {where}"
    first = sent_requests.select(ledger, f"{where} ORDER BY {order} LIMIT {limit:d}", *values)
    return RequestList(first, *ledger.query(sql, *values)[0])


def search(ledger: Ledger, text: str, limit: int = PAGE_SIZE) -> RequestList:
    """Return the requests that have the text in their id, purpose, project or sender, latest first."""
    where = "instr(lower(id || ' ' || purpose || ' ' || project || ' ' || requester), lower(?))"
    return _select_list(ledger, limit, where, "last_event DESC", text.encode(errors="replace").decode())


def trackable_requests(ledger: Ledger) -> list[SentRequest]:
    """Return the open approvals whose logs can be tracked: the actor's own first, and then the latest."""
    where = "status = 'approved' AND plan_id IS NULL ORDER BY requester != ?, last_event DESC LIMIT 50"
    return sent_requests.select(ledger, where, str(ledger.actor))


def load_inbox(ledger: Ledger, project: str | None = None, limit: int = PAGE_SIZE) -> Inbox:
    """Return the inbox of the ledger's actor, for one project or all, with `limit` requests of each list."""
    actor = ledger.actor

    def select(where: str, order: str, *values: object) -> RequestList:
        """Return one list, restricted to the project."""
        return _select_list(ledger, limit, f"{where} AND coalesce(project = ?, 1)", order, *values, project)

    led_projects = [
        name for (name,) in ledger.query("SELECT DISTINCT project FROM requests") if actor.leads(name)
    ]
    waiting = select(
        "status = 'submitted' AND +project IN (SELECT value FROM json_each(?)) AND (? OR requester != ?)",
        "payoff_per_usd DESC, last_event",  # NULL is the lowest value, so it comes last.
        json.dumps(led_projects),
        actor.approves_own,
        str(actor),
    )
    # Where every request counts as the actor's own, those in the other two lists are not repeated.
    own = select(
        "CASE WHEN ? THEN status NOT IN ('submitted', 'approved') ELSE requester = ? END",
        "status != 'changes', last_event DESC",
        actor.acts_for_all,
        str(actor),
    )
    approved = select("status = 'approved'", f"{IS_GOING_OVER} DESC, last_event DESC")
    going_over = select(f"status = 'approved' AND {IS_GOING_OVER}", "last_event").size
    return Inbox(waiting, own, approved, _advise(ledger, waiting.first), going_over)


def _advise(ledger: Ledger, ranked: list[SentRequest]) -> list[Advice]:
    """Advise on each request in turn, as if those before it that fit had been approved."""
    funds, open_plans = Funds.of(ledger), ledger.open_plans()
    advice = []
    for sent in ranked:
        replaced = replaced_plans(open_plans, sent.estimate, sent.project, funds.today)
        available = without_plans(funds, replaced)
        review = RequestStore(ledger).review(sent, funds=available)
        objections = [
            finding
            for finding in review.findings
            if finding.severity == "blocking" or finding.code in ("over_forecast", *_SEND_BACK_WARNINGS)
        ]
        faults = [finding for finding in objections if finding.code not in _BUDGET_CODES]
        if faults:
            advice.append(Advice(sent, "Send back", faults[0].problem))
        elif objections:
            advice.append(Advice(sent, "Wait", objections[0].problem))
        else:
            advice.append(Advice(sent, "Approve", _reason_to_approve(review)))
            funds = available.with_approval(*review.demand)
            open_plans = [plan for plan in open_plans if plan not in replaced]
    return advice


def _reason_to_approve(review: Review) -> str:
    for finding in review.findings:
        if finding.code in ("unfunded_days", "no_project"):
            return finding.problem
    if review.limit:
        return f"It fits: {review.limit.summary}."
    return "No allocation limits it."
