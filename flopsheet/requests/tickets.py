"""A request that has been sent: its id, its state and its history, as the ledger holds them."""

import sqlite3
from dataclasses import dataclass, fields
from datetime import date
from enum import StrEnum
from typing import Any

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError, quoted
from flopsheet.ledger.balances import WHAT_COUNTS
from flopsheet.ledger.entries import TAG, StoredEntry
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.outlook import Outlook
from flopsheet.requests import plans
from flopsheet.requests.budget_checks import Ask
from flopsheet.requests.figures import Figures
from flopsheet.requests.request import Request
from flopsheet.requests.risks import overrun

HOURS = FundUnit.GPU_HOURS


class Status(StrEnum):
    SUBMITTED = "submitted"
    APPROVED = "approved"
    DECLINED = "declined"
    CHANGES = "changes"
    WITHDRAWN = "withdrawn"
    CLOSED = "closed"

    @property
    def words(self) -> str:
        return {"submitted": "waiting for a decision", "changes": "sent back for changes"}.get(
            self, self.value
        )


class Ending(StrEnum):
    """Of a closed request's planned work."""

    FINISHED = "finished"
    FAILED = "failed"
    ABANDONED = "abandoned"

    @property
    def words(self) -> str:
        return {"finished": "did its planned work", "failed": "failed", "abandoned": "was abandoned"}[self]


UNDECIDED = (Status.SUBMITTED, Status.CHANGES)

# Each action of an event, as a history tells it. Those that set a status have its name.
ACTIONS = {
    "submitted": "Sent",
    "revised": "Revised",
    "right-sized": "Right-sized",
    "approved": "Approved",
    "declined": "Declined",
    "changes": "Sent back for changes",
    "withdrawn": "Withdrawn",
    "closed": "Closed",
    "reserved": "Reserved",
    "launched": "Launched",
    "released": "Released",
    "matched": "Matched to spend",
    "outcome": "Outcome given",
}


@dataclass(frozen=True)
class Event:
    id: int
    action: str
    actor: str
    is_verified: bool
    at: str  # ISO 8601, with the writer's offset from UTC
    note: str  # the actor's own words
    revision: int
    usd: float | None
    gpu_hours: float | None
    detail: str  # what Flopsheet adds

    @property
    def when(self) -> str:
        return self.at[:16].replace("T", " ")

    @property
    def what(self) -> str:
        amount = "" if self.usd is None else f" {display.usd_exact(self.usd)}"
        return ACTIONS[self.action] + amount + (f" ({HOURS.show(self.gpu_hours)})" if self.gpu_hours else "")

    @property
    def sentence(self) -> str:
        note = f' Their note: "{self.note}"' if self.note else ""
        return f"{self.what} by {self.actor}, at {self.when}.{note}"

    def as_dict(self) -> dict[str, Any]:
        kept = ("action", "at", "note", "revision", "usd", "gpu_hours", "detail")
        return {
            "by": self.actor,
            "verified": bool(self.is_verified),
            **{name: getattr(self, name) for name in kept},
        }


@dataclass(frozen=True)
class Ticket:
    id: str
    revision: int
    requester: str
    project: str
    purpose: str
    last_event: int
    approved_usd: float
    approved_gpu_hours: float
    spent_usd: float
    spent_gpu_hours: float
    reserved_usd: float
    reserved_gpu_hours: float
    unused_usd: float  # of an approval that is open
    unused_gpu_hours: float
    outcome: str  # empty if nobody gave one
    status: Status
    outlook: Outlook | None
    figures: Figures

    @property
    def tag(self) -> str:
        return f"{TAG}:{self.id}"

    @property
    def ask(self) -> Ask:
        return self.figures.ask_of(self.project)

    def plans_among(self, open_plans: list[StoredEntry], today: date) -> list[StoredEntry]:
        return plans.replaced(open_plans, self.project, self.figures.parts, self.ask.first_day(today))

    @property
    def overrun(self) -> str:
        if not self.approved_usd:
            return ""
        return overrun(
            (self.approved_usd, self.spent_usd, self.reserved_usd),
            (self.approved_gpu_hours, self.spent_gpu_hours, self.reserved_gpu_hours),
        )

    @property
    def forecast(self) -> str:
        """While it runs, and has a log attached."""
        if self.outlook is None or self.status is not Status.APPROVED:
            return ""
        return f"It {self.outlook.words(self.approved_usd, self.approved_gpu_hours)}."

    @property
    def is_going_over(self) -> bool:
        ahead = (
            self.forecast and self.outlook and self.outlook.excess(self.approved_usd, self.approved_gpu_hours)
        )
        return bool(self.overrun or ahead)

    @property
    def sentence(self) -> str:
        return f"{self._standing} {self.forecast}".rstrip()

    @property
    def _standing(self) -> str:
        usd, figures = display.usd_exact, self.figures
        opening = f"Request {self.id} is {self.status.words}"
        if not self.approved_usd:
            spread = f" (80% range {figures.cost_range})" if figures.cost_range else ""
            spent = f" {usd(self.spent_usd)} is spent under its tag all the same." if self.spent_usd else ""
            return (
                f"{opening}. It asks for {usd(figures.asked_usd)}, and will likely cost "
                f"{display.usd(figures.likely_usd)}{spread}.{spent}"
            )
        if self.overrun:
            return f"{opening}, and {self.overrun}."
        if self.status is not Status.APPROVED:
            return f"{opening}. It spent {usd(self.spent_usd)} of the {usd(self.approved_usd)} that was approved."
        return (
            f"{opening} for {usd(self.approved_usd)}: {usd(self.spent_usd)} is spent, "
            f"{usd(self.reserved_usd)} is reserved, and {usd(self.unused_usd)} is left to launch."
        )

    @property
    def amounts(self) -> dict[str, tuple[float, float]]:
        """Dollars and GPU-hours, side by side."""
        figures = self.figures
        return {
            "asked": (figures.asked_usd, figures.asked_gpu_hours),
            "estimated": (figures.likely_usd, figures.likely_gpu_hours),
            "approved": (self.approved_usd, self.approved_gpu_hours),
            "reserved": (self.reserved_usd, self.reserved_gpu_hours),
            "spent": (self.spent_usd, self.spent_gpu_hours),
            "left": (self.unused_usd, self.unused_gpu_hours),
        }

    @property
    def working(self) -> list[Step]:
        if self.status is not Status.APPROVED:
            return self.figures.working
        approved, spent, reserved = map(
            display.usd_exact, (self.approved_usd, self.spent_usd, self.reserved_usd)
        )
        formula, values = (
            "approved − spent − reserved, and at least zero",
            f"{approved} − {spent} − {reserved}",
        )
        return [
            Step(
                "Spent",
                spent,
                source=f"the ledger's entries that are tagged {self.tag}, or were matched to it",
            ),
            Step("Reserved", reserved, source=WHAT_COUNTS["Reserved"]),
            Step("Left to launch", display.usd_exact(self.unused_usd), formula, values),
            *self.figures.working,
        ]

    def as_dict(self) -> dict[str, Any]:
        plain = ("id", "revision", "requester", "project", "purpose", "tag")
        return {
            "status": self.status.value,
            **{name: getattr(self, name) for name in plain},
            "outcome": self.outcome or None,
            "forecast": self.outlook and self.outlook.model_dump(mode="json"),
            **{
                f"{name}_{unit}": each
                for name, pair in self.amounts.items()
                for unit, each in zip(FundUnit, pair, strict=True)
            },
        }


def select(connection: sqlite3.Connection, where: str, *values: Any) -> list[Ticket]:
    """The figures are fetched last, so that sorting many requests never reads them."""
    columns = ", ".join(each.name for each in fields(Ticket)[:-1])
    rows = connection.execute(f"SELECT {columns} FROM requests WHERE {where}", values).fetchall()
    query = "SELECT figures FROM revisions WHERE request = ? AND number = ?"
    found = []
    for *row, status, outlook in rows:
        (figures,) = connection.execute(query, row[:2]).fetchone()
        row += [Status(status), outlook and Outlook.model_validate_json(outlook)]
        found.append(Ticket(*row, figures=Figures.model_validate_json(figures)))  # type: ignore[misc]
    return found


def find(connection: sqlite3.Connection, request_id: str) -> Ticket:
    """By its id or its tag, in either case."""
    wanted = request_id.encode(errors="replace").decode().strip().lower().removeprefix(f"{TAG}:")
    if not (found := select(connection, "id = ?", wanted)):
        raise InputError(f"The ledger has no request {quoted(request_id)}.")
    return found[0]


def history(connection: sqlite3.Connection, ticket: Ticket) -> list[Event]:
    """Oldest first."""
    query = (
        f"SELECT {', '.join(each.name for each in fields(Event))} FROM events WHERE request = ? ORDER BY id"
    )
    return [Event(*row) for row in connection.execute(query, (ticket.id,))]


def latest_move(events: list[Event]) -> Event:
    """The step that set its present status or revision."""
    return next(each for each in reversed(events) if each.action in (*Status, "revised", "right-sized"))


def decision_in(events: list[Event]) -> Event | None:
    """On the latest revision."""
    decisions = (Status.APPROVED, Status.DECLINED, Status.CHANGES)
    latest = (each for each in events if each.revision == events[-1].revision)
    return next((each for each in latest if each.action in decisions), None)


def document(connection: sqlite3.Connection, ticket: Ticket) -> Request:
    query = "SELECT document FROM revisions WHERE request = ? AND number = ?"
    return Request.from_json(connection.execute(query, (ticket.id, ticket.revision)).fetchone()[0])
