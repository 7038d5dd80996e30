"""The ledger's data types: entries, allocations, and batches of records from files."""

from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from pydantic import model_validator

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Day, Quantity, Text
from flopsheet.ledger import money
from flopsheet.ledger.money import FundUnit
from flopsheet.team.actors import LAB

if TYPE_CHECKING:
    import pandas as pd

# `key` identifies the job or charge, and `progress` ranks the records that share a key.
# Times are seconds since 1970, as the file wrote them. GPU time is in milliseconds.
COLUMNS = (
    *("key", "progress", "kind", "start", "finish", "project", "user", "outcome", "name", "gpu"),
    *("gpu_ms", "cents", "pico", "actual_usd"),
)
# The columns that a batch may leave out, with their defaults. Most help to find the same record in a later export.
OPTIONAL_COLUMNS = {
    "source": None,  # only a ledger's own export names one for each record
    "account": "",  # the cluster or billing account
    "job": "",  # a Slurm job's id
    "line": 0,  # for any other record, a hash of everything but its amounts
    "fixed": "",  # for a manual correction, the names of the columns that it changes
    "request": "",  # the request id in its tag
    "seconds_left": 0,  # until a running job's time limit
}
STORED = (*COLUMNS, *OPTIONAL_COLUMNS)
EDITABLE_COLUMNS = (*COLUMNS[2:], "request")
MANUAL = 0  # the `import_id` of what was typed in
TAG = "flopsheet"  # with a request's id, it marks a job or a cloud resource
DELETED = "deleted"  # in `fixed`: deleted by hand
GONE = "gone"  # a `kind`: a newer export no longer has the charge
SECONDS_PER_DAY = 86_400
MAX_GPU_HOURS = 1e10
UNASSIGNED = "Unassigned"
# The outcomes of jobs that produced no result.
WASTED_OUTCOMES = ("failed", "cancelled", "timeout", "out of memory", "node failure", "preempted", "requeued")
OUTCOMES = ("completed", "running", *WASTED_OUTCOMES, "not stated")

_EPOCH = date(1970, 1, 1)


class RecordType(Enum):
    """The kind of rows in a file, which decides how a later export updates them."""

    JOBS = "jobs"  # from Slurm. A job is known by its id, and its most advanced record counts.
    RUNS = "runs"  # from a tracker. A run that a later export lacks has still cost money.
    BILL = "bill"  # a newer export replaces the older one for its period
    TABLE = "table"  # anything else
    EXPORT = "export"  # the ledger's own, whose records bring their keys


PROJECT = Text("Project", "The project that the spend belongs to.", 200, required=True)


class Entry(Inputs):
    """An amount that a project spent on one day, or plans to spend."""

    project: Annotated[str, PROJECT]
    day: Annotated[date, Day("Day", "The day of the spend.")]
    cost_usd: Annotated[
        float, Quantity("Cost", "In dollars. A credit is negative.", "usd", -money.MAX_USD, money.MAX_USD)
    ]
    gpu_hours: Annotated[float, Quantity("GPU-hours", "GPUs × wall hours.", "count", 0, MAX_GPU_HOURS)] = 0.0
    name: Annotated[str, Text("Name", "What it was for.", 300)] = ""
    user: Annotated[str, Text("User", "Who ran it.", 200)] = ""
    gpu: Annotated[str, Text("GPU", "Its type, for the carbon estimate.", 200)] = ""
    outcome: Annotated[str, Choice("Outcome", "How it ended.", OUTCOMES)] = "completed"
    kind: Annotated[
        str,
        Choice("Kind", "Planned spend is still to come. It counts as approved.", ("actual", "planned")),
    ] = "actual"
    request: Annotated[str, Text("Request", "The id of the request that it belongs to.", 40)] = ""

    def field_text(self, name: str) -> str:
        """Return a field as a form shows it, with computed amounts rounded."""
        value = getattr(self, name)
        if isinstance(value, float):
            value = round(value, 2 if abs(value) >= 1 else 6)
        return self.declared(name).show(value)

    def stored(self) -> dict[str, Any]:
        """Return the entry's values by column name."""
        cents, pico = money.split(Decimal(str(self.cost_usd)))
        moment = day_to_seconds(self.day)
        return {
            **self.model_dump(include={"project", "name", "user", "gpu", "outcome", "kind"}),
            "request": self.request.lower(),
            "start": moment,
            "finish": moment,
            "cents": cents,
            "pico": pico,
            "gpu_ms": round(self.gpu_hours * money.MS_PER_HOUR),
        }


# The columns of those fields of an entry that are stored under other names.
STORED_AS = {"day": ["start", "finish"], "cost_usd": ["cents", "pico"], "gpu_hours": ["gpu_ms"]}


class Conflict(InputError):
    """Two people changed the same field of an entry."""

    def __init__(self, now: Entry, fields: list[str]) -> None:
        changes = [f"{Entry.declared(name).label} to {quoted(now.field_text(name))}" for name in fields]
        super().__init__(
            f"Since you opened this entry, someone changed {display.listing(changes)}. Nothing was saved."
        )


@dataclass(frozen=True)
class StoredEntry:
    """An entry or plan with its id."""

    id: int
    entry: Entry
    actual_usd: float | None  # what a closed plan cost in the end
    is_edited: bool
    plan_request: str  # for a plan, the id of the request that stores it


class Ceiling(NamedTuple):
    """A monthly allocation, which applies from one month until its next change."""

    project: str  # or LAB
    from_month: str  # "" for every month
    cents: int | None  # hundredths of its unit. None removes the ceiling.
    unit: FundUnit = FundUnit.USD


class LumpSum(Inputs):
    """An allocation between two days: a grant, cloud credits or a cluster award."""

    name: Annotated[str, Text("Name", "What to call it, such as the grant's title.", 200, required=True)]
    project: Annotated[str, Text("Project", PROJECT.help, PROJECT.longest)] = LAB
    unit: FundUnit = FundUnit.USD
    amount: Annotated[float, Quantity("Amount", "In dollars or GPU-hours.", "number", 0.01, 1e12)]
    first: Annotated[date, Day("First day", "The first day on which it can be spent.")]
    last: Annotated[date, Day("Last day", "What is left after this day expires.")]

    @model_validator(mode="after")
    def _check_days(self) -> Self:
        if self.last < self.first:
            raise InputError(f"The last day, {self.last}, is before the first day, {self.first}.", "last")
        return self

    @property
    def sentence(self) -> str:
        """Its owner, amount, days and name."""
        return (
            f"{scope_name(self.project)} has {self.unit.show(self.amount)} from {self.first} to {self.last}, "
            f"as {quoted(self.name)}."
        )


def parse_allocation(unit: FundUnit, text: str) -> float:
    """Return an allocation's typed amount, rounded to hundredths of its unit."""
    declared = replace(LumpSum.quantity("amount"), kind="usd" if unit is FundUnit.USD else "count")
    return round(declared.read(text), 2)


def scope_name(project: str) -> str:
    """Return a project's name, or "The whole lab" for LAB."""
    return project or "The whole lab"


@dataclass(frozen=True)
class Provenance:
    """What is known about a file apart from its rows."""

    record_type: RecordType = RecordType.EXPORT
    digest: str = ""  # of the file's bytes
    columns_digest: str = ""  # equal for files with the same columns. It is stored as `shape`.
    header_digest: str = (
        ""  # of the first line, so it is known before the file is parsed. It is stored as `look`.
    )
    replies: dict[str, str] = field(default_factory=dict)  # the user's answers, by question
    period: tuple[int, int] | None = None  # the time that a bill states that it covers
    exported_at: str = ""  # in ISO form, if the file says


@dataclass(frozen=True)
class Batch:
    """A file's records, ready to store. `frame` has COLUMNS, and may have each job's node-hours in `unit_hours`."""

    file: str
    format: str
    frame: "pd.DataFrame"
    ignored: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    origin: Provenance = field(default_factory=Provenance)
    stated_usd: Decimal | None = None  # the file's own total
    ceilings: tuple[Ceiling, ...] = ()
    lump_sums: tuple[LumpSum, ...] = ()
    unknown_tags: tuple[str, ...] = ()  # tags that name no request in the ledger
    other_users_jobs: tuple[str, ...] = ()  # jobs that have a launch's id but a different user

    @property
    def allocations(self) -> list[Ceiling | LumpSum]:
        """The file's ceilings and lump sums."""
        return [*self.ceilings, *self.lump_sums]

    @cached_property
    def period(self) -> tuple[int, int]:
        """The first second that the rows cover, and the first second after them."""
        starts = self.frame["start"]
        return self.origin.period or (
            covered_period(int(starts.min()), int(starts.max())) if len(starts) else (0, 0)
        )

    @property
    def gpu_hours(self) -> float:
        """The GPU-hours of its spend, without plans."""
        return (
            float(self.frame["gpu_ms"][self.frame["kind"] == "actual"].astype(float).sum())
            / money.MS_PER_HOUR
        )

    @property
    def cost_usd(self) -> Decimal:
        """The exact cost of its spend, without plans."""
        return money.total(self.frame)

    def first_rows(self, count: int) -> list[dict[str, object]]:
        """Return the first rows, formatted for a preview."""
        return [
            {
                "Day": seconds_to_day(row["start"]),
                **{name.capitalize(): row[name] for name in ("project", "name", "user", "outcome")},
                "GPU-hours": row["gpu_ms"] / money.MS_PER_HOUR,
                "Cost (USD)": float(money.joined(row["cents"], row["pico"])),
            }
            for row in self.frame.head(count).to_dict("records")
        ]

    @property
    def sentence(self) -> str:
        """A summary of the file's format, days and totals."""
        if self.frame.empty:
            return f"Read as {self.format}: {display.plural(len(self.allocations), 'allocation')}."
        first, last = (
            seconds_to_day(int(self.frame["start"].min())),
            seconds_to_day(int(self.frame["finish"].max())),
        )
        return (
            f"Read as {self.format}: {display.plural(len(self.frame), 'record')} from {first} to {last}, with "
            f"{display.gpu_hours(self.gpu_hours)} and {display.usd_exact(float(self.cost_usd))}."
        )


def covered_period(first: int, last: int) -> tuple[int, int]:
    """Return the period from the first row to the last. A row with no time of day covers its whole day."""
    return first, last + (1 if last % SECONDS_PER_DAY else SECONDS_PER_DAY)


def day_to_seconds(day: date) -> int:
    """Return the start of a day in seconds since 1970."""
    return (day - _EPOCH).days * SECONDS_PER_DAY


def seconds_to_day(seconds: int) -> date:
    """Return the day of a time in seconds since 1970."""
    return date.fromordinal(_EPOCH.toordinal() + seconds // SECONDS_PER_DAY)
