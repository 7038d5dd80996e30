"""Requests that have been sent, with their status, amounts and history, as read from the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Json

from costcore.base import display
from costcore.base.calculation import Step
from flopsheet.ledger.balances import DEFINITIONS
from flopsheet.ledger.entries import TAG
from flopsheet.ledger.forecasts import TOLERANCE, RequestForecast
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.requests.estimates import RequestEstimate

HOURS = FundUnit.GPU_HOURS
# An SQL condition: an approved request has an overrun, or its forecast is over.
IS_GOING_OVER = f"""max((spent_usd + reserved_usd - approved_usd) * (approved_usd > 0),
    (spent_gpu_hours + reserved_gpu_hours - approved_gpu_hours) * (approved_gpu_hours > 0),
    coalesce(json_extract(outlook, '$.usd') - approved_usd, 0),
    coalesce(json_extract(outlook, '$.gpu_hours') - approved_gpu_hours, 0)) >= {TOLERANCE}"""


class Status(StrEnum):
    """The state of a sent request."""

    SUBMITTED = "submitted"
    APPROVED = "approved"
    DECLINED = "declined"
    CHANGES = "changes"
    WITHDRAWN = "withdrawn"
    CLOSED = "closed"

    @property
    def label(self) -> str:
        """The status as it follows "The request is"."""
        return {"submitted": "waiting for a decision", "changes": "sent back for changes"}.get(
            self, self.value
        )


class Outcome(StrEnum):
    """How the work of a closed request ended."""

    FINISHED = "finished"
    FAILED = "failed"
    ABANDONED = "abandoned"

    @property
    def label(self) -> str:
        """The outcome as it follows "It"."""
        return {"finished": "did its planned work", "failed": "failed", "abandoned": "was abandoned"}[self]


UNDECIDED = (Status.SUBMITTED, Status.CHANGES)

# The history shows any other action by its own name.
_ACTION_LABELS = {
    "submitted": "Sent",
    "changes": "Sent back for changes",
    "matched": "Matched to spend",
    "outcome": "Outcome given",
}


@dataclass(frozen=True)
class Event:
    """One step in a request's history. An action that sets a status has that status's name."""

    action: str
    by: str
    verified: bool  # whether the name in `by` was checked
    at: str  # ISO 8601, with the writer's offset from UTC
    note: str  # the actor's own words
    revision: int
    usd: float | None
    gpu_hours: float | None
    detail: str  # what Flopsheet adds

    @property
    def when(self) -> str:
        """The day and minute."""
        return self.at[:16].replace("T", " ")

    @property
    def label(self) -> str:
        """The action with its amounts, such as "Approved $300 (150 GPU-hours)"."""
        label = _ACTION_LABELS.get(self.action, self.action.capitalize())
        if self.gpu_hours and not self.usd:
            return f"{label} {HOURS.show(self.gpu_hours)}"
        if self.usd is not None:
            label += f" {display.usd_exact(self.usd)}"
        if self.gpu_hours:
            label += f" ({HOURS.show(self.gpu_hours)})"
        return label

    @property
    def sentence(self) -> str:
        """What was done, by whom and when, with their note."""
        text = f"{self.label} by {self.by}, at {self.when}."
        if self.note:
            text += f' Their note: "{self.note}"'
        return text


class SentRequest(BaseModel):
    """A sent request as it is now. The fields are columns of `requests`, and the latest revision's estimate."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    status: Status
    revision: int
    requester: str
    project: str
    purpose: str
    last_event: int
    plan_id: int | None  # for a plan, its id among the ledger's entries
    approved_usd: float
    approved_gpu_hours: float
    spent_usd: float
    spent_gpu_hours: float
    reserved_usd: float
    reserved_gpu_hours: float
    unused_usd: float  # what an open approval can still launch
    unused_gpu_hours: float
    outcome: str  # an Outcome, or empty if nobody gave one
    outlook: Json[RequestForecast] | None
    estimate: Json[RequestEstimate]

    @property
    def tag(self) -> str:
        """The text that marks a job as belonging to this request."""
        return f"{TAG}:{self.id}"

    @property
    def was_approved(self) -> bool:
        """Whether any amount was ever approved."""
        return bool(self.approved_usd or self.approved_gpu_hours)

    @property
    def was_launched(self) -> bool:
        """Whether it has spent or reserved anything."""
        return any((self.spent_usd, self.reserved_usd, self.spent_gpu_hours, self.reserved_gpu_hours))

    def show(self, amount: str) -> str:
        """Format one of its `amounts`, in dollars or, if its GPUs have no price, in GPU-hours."""
        return self.estimate.show(*self.amounts[amount])

    @property
    def headline_amount(self) -> str:
        """The amount that was approved, or else the amount asked for."""
        return self.show("approved" if self.was_approved else "asked")

    @property
    def approved_share(self) -> float:
        """The approved amount as a fraction of the amount asked for."""
        return self.estimate.share_of_asked(self.approved_usd, self.approved_gpu_hours)

    @property
    def limits(self) -> tuple[float, float]:
        """The USD and GPU-hours that a run is tracked against. The dollars are 0 if its GPUs have no price."""
        return self.approved_usd if self.estimate.has_price else 0.0, self.approved_gpu_hours

    @property
    def can_launch(self) -> bool:
        """Whether it is an open approval with hours left, and not a plan."""
        return (self.unused_gpu_hours > 0 or self.unused_machine_hours > 0) and not self.plan_id

    @property
    def approved_machine_hours(self) -> float:
        """The approved hours on CPU machines."""
        return (self.estimate.machine_hours or 0) * self.approved_share

    @property
    def unused_machine_hours(self) -> float:
        """The hours on CPU machines that can still be launched. A ledger counts them only as dollars."""
        price = self.estimate.usd_per_machine_hour
        if not price:
            return 0.0
        unused_usd = max(round(self.unused_usd - self.unused_gpu_hours * self.usd_per_gpu_hour, 6), 0)
        return min(unused_usd / price, self.approved_machine_hours)

    @property
    def usd_per_gpu_hour(self) -> float:
        """The approved price of a GPU-hour, or 0 if none are approved."""
        if not self.approved_gpu_hours:
            return 0.0
        other_usd = self.approved_share * ((self.estimate.machine_usd or 0) + (self.estimate.flat_usd or 0))
        return (self.approved_usd - other_usd) / self.approved_gpu_hours if self.estimate.has_price else 0.0

    @property
    def overrun(self) -> str:
        """How far spend and reservations exceed the approval, as a sentence with no subject, or "" if they do not."""
        for unit, approved, spent, reserved in (
            (FundUnit.USD, self.approved_usd, self.spent_usd, self.reserved_usd),
            (HOURS, self.approved_gpu_hours, self.spent_gpu_hours, self.reserved_gpu_hours),
        ):
            excess = spent + reserved - approved
            if approved > 0 and excess >= TOLERANCE:
                if not reserved:
                    return f"is over its {unit.show(approved)} by {unit.show(excess)}"
                return (
                    f"is heading for {unit.show(excess)} over its {unit.show(approved)}, with "
                    f"{unit.show(spent)} spent and {unit.show(reserved)} reserved"
                )
        return ""

    @property
    def forecast(self) -> str:
        """The latest forecast from its training log, or "" if it has none or is no longer open."""
        if self.outlook is None or self.status is not Status.APPROVED:
            return ""
        return f"It {self.outlook.describe(*self.limits)}."

    @property
    def forecast_is_over(self) -> bool:
        """Whether it is open and its forecast exceeds the approval."""
        return bool(self.forecast and self.outlook and self.outlook.excess(*self.limits))

    @property
    def sentence(self) -> str:
        """Its status, amounts and forecast."""
        approved, spent, reserved, left = map(self.show, ("approved", "spent", "reserved", "left"))
        text = f"Request {self.id} is {self.status.label}"
        if self.overrun:
            text += f", and {self.overrun}."
        elif self.status is Status.APPROVED:
            verb = "is" if self.estimate.has_price else "are"
            text += f" for {approved}: {spent} {verb} spent, {reserved} {verb} reserved, "
            text += f"and {left} {verb} left to launch."
        elif self.was_approved:
            text += f". It spent {spent} of the {approved} that was approved."
        else:
            text += f". It asks for {self.estimate.asked}, and will likely cost {self.estimate.likely_cost}."
            if self.spent_usd or self.spent_gpu_hours:
                text += f" Jobs with its tag have already spent {spent}."
        return f"{text} {self.forecast}".rstrip()

    @property
    def amounts(self) -> dict[str, tuple[float, float]]:
        """Each of its amounts in USD and in GPU-hours."""
        return {
            "asked": (self.estimate.asked_usd, self.estimate.asked_gpu_hours),
            "estimated": (self.estimate.likely_usd, self.estimate.likely_gpu_hours),
            "approved": (self.approved_usd, self.approved_gpu_hours),
            "reserved": (self.reserved_usd, self.reserved_gpu_hours),
            "spent": (self.spent_usd, self.spent_gpu_hours),
            "left": (self.unused_usd, self.unused_gpu_hours),
        }

    @property
    def amount_rows(self) -> list[tuple[str, str, str]]:
        """The amounts as rows of a table. Only the estimate is rounded."""
        rows, asked_hours = [], self.estimate.machine_hours
        machine_hours = {
            "asked": asked_hours,
            "estimated": asked_hours,
            "approved": self.approved_machine_hours,
        }
        for name, (usd, gpu_hours) in self.amounts.items():
            show = FundUnit.about if name == "estimated" else FundUnit.show
            hours = ""
            if self.estimate.asked_gpu_hours or gpu_hours or machine_hours.get(name):
                hours = display.billed_hours(gpu_hours, machine_hours.get(name), partial(show, HOURS))
            rows.append(
                (name.capitalize(), show(FundUnit.USD, usd) if usd or self.estimate.has_price else "", hours)
            )
        return rows

    @property
    def calculation(self) -> list[Step]:
        """The steps behind its estimate and, if it is open, behind what is left."""
        if self.status is not Status.APPROVED:
            return self.estimate.working
        approved, spent, reserved, left = map(self.show, ("approved", "spent", "reserved", "left"))
        return [
            Step(
                "Spent",
                spent,
                source=f"the ledger's entries that are tagged {self.tag}, or were matched to it",
            ),
            Step("Reserved", reserved, source=DEFINITIONS["Reserved"]),
            Step(
                "Left to launch",
                left,
                "approved − spent − reserved, and at least zero",
                f"{approved} − {spent} − {reserved}",
            ),
            *self.estimate.working,
        ]

    def as_dict(self) -> dict[str, Any]:
        """Return the request as the commands print it in JSON."""
        result = self.model_dump(include={"id", "status", "revision", "requester", "project", "purpose"})
        result["tag"] = self.tag
        result["machine_hours"] = self.estimate.machine_hours
        result["outcome"] = self.outcome or None
        result["forecast"] = self.outlook and self.outlook.model_dump(mode="json")
        for name, (usd, gpu_hours) in self.amounts.items():
            result |= {f"{name}_usd": usd, f"{name}_gpu_hours": gpu_hours}
        return result


def select(ledger: Ledger, where: str, *values: Any) -> list[SentRequest]:
    """Return the requests that an SQL condition selects. It may end in ORDER BY and LIMIT."""
    fields = list(SentRequest.model_fields)
    # The estimates are large, so they are read only after the requests are sorted and limited.
    sql = f"""SELECT *, (SELECT figures FROM revisions WHERE request = id AND number = revision)
        FROM (SELECT {", ".join(fields[:-1])} FROM requests WHERE {where})"""
    return [SentRequest(**dict(zip(fields, row, strict=True))) for row in ledger.query(sql, *values)]


def history(ledger: Ledger, sent: SentRequest) -> list[Event]:
    """Return the events that led to this state of a request, oldest first."""
    sql = """SELECT action, actor, is_verified, at, note, revision, usd, gpu_hours, detail FROM events
        WHERE request = ? AND id <= ? ORDER BY id"""
    return [
        Event(action, by, bool(verified), *rest)
        for action, by, verified, *rest in ledger.query(sql, sent.id, sent.last_event)
    ]


def history_table(events: Sequence[Event]) -> list[tuple[str, ...]]:
    """Return a header and a row for each event."""
    rows: list[tuple[str, ...]] = [("When", "Who", "What", "Revision", "Note")]
    for event in events:
        note = event.note and f'"{event.note}"'
        rows.append(
            (event.when, event.by, event.label, str(event.revision), f"{note} {event.detail}".strip())
        )
    return rows


def latest_change(events: Sequence[Event]) -> Event:
    """Return the event that set the current status or revision."""
    return next(event for event in reversed(events) if event.action in (*Status, "revised", "right-sized"))


def latest_decision(events: Sequence[Event]) -> Event | None:
    """Return the decision on the latest revision, if there is one."""
    for event in events:
        if event.revision == events[-1].revision and event.action in ("approved", "declined", "changes"):
            return event
    return None
