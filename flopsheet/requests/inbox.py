"""What waits for a person, what they asked for, and what is running."""

import json
import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

from costcore.base import display
from flopsheet.ledger.balances import Headroom
from flopsheet.ledger.entries import StoredEntry
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import budget_checks as funding
from flopsheet.requests import tickets
from flopsheet.requests.budget_checks import Ask
from flopsheet.requests.risks import IS_OVER
from flopsheet.requests.tickets import Status, Ticket

PAGE = 10


class Pile(NamedTuple):
    """The first of some requests, and the number and dollars of them all."""

    first: list[Ticket]
    size: int
    usd: float


class Advice(NamedTuple):
    ticket: Ticket
    is_funded: bool
    words: str


@dataclass(frozen=True)
class Inbox:
    waiting: Pile  # for this person to decide: the best payoff for a dollar first, and then the oldest
    own: Pile  # the latest first, but those sent back before all
    running: Pile  # those that pass their approval first
    advice: list[Advice]  # on the first that wait
    limits: dict[str, Headroom | None]  # what each of the other two lists' open requests has to fit into
    over: int  # of those running

    @property
    def to_fund_usd(self) -> float:
        return sum(each.ticket.figures.asked_usd for each in self.advice if each.is_funded)

    @property
    def sentence(self) -> str:
        running = f"{display.plural(self.running.size, 'approval')} {'is' if self.running.size == 1 else 'are'} open"
        over = f", of which {self.over:,} {'is' if self.over == 1 else 'are'} going over" if self.over else ""
        returned = sum(each.status is Status.CHANGES for each in self.own.first)
        back = f"{display.plural(returned, 'request')} of yours came back for changes. " if returned else ""
        if not self.waiting.size:
            return f"{back or 'Nothing waits for you. '}{running}{over}."
        funded = sum(each.is_funded for each in self.advice)
        among = f" of the first {len(self.advice)}" if len(self.advice) < self.waiting.size else ""
        fund = (
            f"fund {funded}{among}, for {display.usd_exact(self.to_fund_usd)}"
            if funded
            else f"none{among} can be funded"
        )
        verb = "waits" if self.waiting.size == 1 else "wait"
        return (
            f"{display.plural(self.waiting.size, 'request')} {verb} for you: {fund}. {back}{running}{over}."
        )


def _pile(connection: sqlite3.Connection, most: int, where: str, order: str, *values: object) -> Pile:
    usd = "coalesce(nullif(approved_usd, 0), asked_usd)"
    query = f"SELECT count(*), total({usd}) FROM requests WHERE {where}"
    first = tickets.select(connection, f"{where} ORDER BY {order} LIMIT ?", *values, most)
    return Pile(first, *connection.execute(query, values).fetchone())


def search(ledger: Ledger, text: str, most: int = PAGE) -> Pile:
    """Every request, the latest first."""
    where = "instr(lower(id || ' ' || purpose || ' ' || project || ' ' || requester), lower(?))"
    with ledger.reading() as connection:
        return _pile(connection, most, where, "last_event DESC", text.encode(errors="replace").decode())


def to_track(ledger: Ledger, most: int = 50) -> list[Ticket]:
    """The approvals that are open: the actor's own first, and then the latest."""
    where = "status = 'approved' ORDER BY requester != ?, last_event DESC LIMIT ?"
    with ledger.reading() as connection:
        return tickets.select(connection, where, str(ledger.actor), most)


def inbox_of(ledger: Ledger, project: str | None = None, most: int = PAGE) -> Inbox:
    actor = ledger.actor
    with ledger.reading() as connection:

        def pile(where: str, order: str, *values: object) -> Pile:
            return _pile(connection, most, f"{where} AND coalesce(project = ?, 1)", order, *values, project)

        led = [
            name
            for (name,) in connection.execute("SELECT DISTINCT project FROM requests")
            if actor.leads(name)
        ]
        waiting = pile(
            "status = 'submitted' AND +project IN (SELECT value FROM json_each(?)) AND (? OR requester != ?)",
            "payoff_per_usd DESC, last_event",  # NULL is the lowest value, so it comes last
            *(json.dumps(led), actor.approves_own, str(actor)),
        )
        # Where every request is the actor's, those in the other two lists are not repeated.
        own = pile(
            "CASE WHEN ? THEN status NOT IN ('submitted', 'approved') ELSE requester = ? END",
            "status != 'changes', last_event DESC",
            *(actor.acts_for_all, str(actor)),
        )
        running = pile("status = 'approved'", f"{IS_OVER} DESC, last_event DESC")
        query = f"SELECT count(*) FROM requests WHERE status = 'approved' AND {IS_OVER} AND coalesce(project = ?, 1)"
        (over,) = connection.execute(query, (project,)).fetchone()
    funds = Funds.of(ledger)
    listed = (
        each for each in (*own.first, *running.first) if each.status in (Status.SUBMITTED, Status.APPROVED)
    )
    limits = {each.id: each.ask.tightest(funds) for each in listed}
    return Inbox(waiting, own, running, advise(waiting.first, funds, ledger.plans()), limits, over)


def advise(ranked: list[Ticket], funds: Funds, open_plans: list[StoredEntry]) -> list[Advice]:
    """Funds them in order, each while its own project's allocations and the lab's have room."""
    advice = []
    for ticket in ranked:
        ask, replaced = ticket.ask, ticket.plans_among(open_plans, funds.today)
        found = ticket.figures.findings_against(ask, funds.without_plans(replaced))
        against = [
            each
            for each in found
            if each.severity == "blocking" or each.code in ("poor_payoff", "request_mismatch")
        ]
        if faults := [each for each in against if each.code not in ("over_budget", "unfunded_days")]:
            advice.append(Advice(ticket, False, f"Send back. {faults[0].problem}"))
        elif against:
            advice.append(Advice(ticket, False, f"Wait. {against[0].problem}"))
        else:
            funds = ask.taken_from(funds.without_plans(replaced))
            open_plans = [each for each in open_plans if each not in replaced]
            advice.append(Advice(ticket, True, f"Fund. {_afterwards(ask, funds)}"))
    return advice


def _afterwards(ask: Ask, funds: Funds) -> str:
    if gap := next((each for each in funding.gaps(ask, funds) if each.severity == "warning"), None):
        return gap.problem
    if limit := ask.tightest(funds):
        return f"Then {funding.left_words(limit)}."
    if ask.own_budget_usd is not None:
        return f"It fits the {display.usd(ask.own_budget_usd)} that it says is left."
    return "No allocation limits it."
