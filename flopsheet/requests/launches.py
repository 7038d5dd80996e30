"""Reserves an approval's hours for a launch, releases them, and matches untagged jobs to a request."""

import json
import shlex
from collections.abc import Collection
from datetime import date

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity
from flopsheet.ledger import money, records, reservations
from flopsheet.ledger.entries import day_to_seconds
from flopsheet.ledger.forecasts import TOLERANCE
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.reservations import Reservation
from flopsheet.requests import RejectedError
from flopsheet.requests.budget_checks import asked_demand, check_limit
from flopsheet.requests.sent_requests import HOURS, SentRequest, Status
from flopsheet.requests.store import RequestStore

LAUNCH_HOURS = Quantity("GPU-hours", "The most that the launch can use.", "count", 1e-6, 1e15)
MACHINE_HOURS = Quantity(
    "Machine-hours", "The most that the launch can use on machines without a GPU.", "count", 1e-6, 1e15
)
_MAX_COMMAND_LENGTH = 300
_UNTAGGED_SINCE = "is_current AND kind = 'actual' AND request = '' AND project = ? AND start >= ?"


class NothingReservedError(InputError):
    """The launch reserves nothing: it was already released, or an import has accounted for it."""


def guard_command(sent: SentRequest, db: str | None) -> str:
    """Return an example of the command that launches a request."""
    options, command = ["--db", db] if db else [], ["sbatch", "train.sh"]
    if not sent.unused_gpu_hours:
        options += ["--machine-hours", f"{sent.unused_machine_hours:.10g}"]
        command = ["python", "train.py"]
    return shlex.join(["flopsheet", "guard", sent.id, *options, "--", *command])


def reserve(
    store: RequestStore,
    request_id: str,
    hours: float,
    tasks: int = 1,
    command: str = "",
    on_cpu: bool = False,
) -> Reservation:
    """Reserve hours for a launch. The check is in the same transaction, so two launches cannot share the same hours."""
    gpu_hours = 0.0 if on_cpu else LAUNCH_HOURS.read(hours)
    with store.step(request_id, "launched", Status) as (writer, sent):
        check_room(sent, gpu_hours)
        usd = _price_machine_hours(sent, hours) if on_cpu else gpu_hours * sent.usd_per_gpu_hour
        _start_today(store, sent)
        unclaimed = reservations.unclaimed_spend(writer.connection, sent.id)
        cursor = writer.connection.execute(
            """INSERT INTO launches (request, user, at, gpu_hours, usd, tasks, jobs_before, billed_before)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (sent.id, store.actor.name, int(writer.now.timestamp()), gpu_hours, usd, tasks, *unclaimed),
        )
        launch = Reservation(cursor.lastrowid or 0, sent.id, gpu_hours, usd)
        command = command.encode(errors="replace").decode()[:_MAX_COMMAND_LENGTH]
        writer.add_event(sent.id, "reserved", "", f"{launch.label}: {command}", usd, gpu_hours)
    return launch


def check_room(sent: SentRequest, gpu_hours: float) -> None:
    """Raise a RejectedError unless the request is approved and has these hours left."""
    if sent.status is not Status.APPROVED:
        raise RejectedError(f"Request {sent.id} is {sent.status.label}, so nothing was started.")
    if sent.plan_id:
        raise RejectedError(
            f"Request {sent.id} is a planned amount, which cannot be launched. Send a request for the run."
        )
    # The hours that a person sees are rounded, and asking for exactly those must succeed.
    if gpu_hours > sent.unused_gpu_hours + min(0.005, 1e-4 * sent.approved_gpu_hours):
        spent = HOURS.bare(sent.spent_gpu_hours)
        if sent.estimate.has_price:
            spent += f" ({display.usd_exact(sent.spent_usd)})"
        raise RejectedError(
            f"This needs {HOURS.show(gpu_hours)}, and request {sent.id} has {HOURS.bare(sent.unused_gpu_hours)} "
            f"left of {HOURS.bare(sent.approved_gpu_hours)}: {spent} are spent and "
            f"{HOURS.bare(sent.reserved_gpu_hours)} reserved. Nothing was started."
        )


def _price_machine_hours(sent: SentRequest, hours: float) -> float:
    """Return their USD. Raise a RejectedError unless the request has that much left for CPU machines."""
    price = sent.estimate.usd_per_machine_hour
    if not price:
        raise RejectedError(f"Request {sent.id} has no work on a CPU machine, so nothing was started.")
    usd, left_usd = hours * price, sent.unused_machine_hours * price
    # The hours that a person sees are rounded, and asking for exactly those must succeed.
    if not left_usd or usd >= left_usd + TOLERANCE:
        raise RejectedError(
            f"This needs {display.usd_exact(usd)}, and request {sent.id} has "
            f"{display.usd_exact(left_usd)} left for CPU machines. Nothing was started."
        )
    return usd


def _start_today(store: RequestStore, sent: SentRequest) -> None:
    """Move a request that is launched early to today, and check that it still fits its allocations."""
    ledger = store.ledger
    if not ledger.query(
        "SELECT 1 FROM requests WHERE id = ? AND start > ?", sent.id, day_to_seconds(ledger.today())
    ):
        return
    asked = asked_demand(sent.estimate, sent.project, ledger.today())
    share_left = sent.estimate.share_of_asked(sent.unused_usd, sent.unused_gpu_hours)
    remaining = asked.scaled(share_left)._replace(first_day=ledger.today())
    limit = remaining.tightest(remaining.limits(Funds.of(ledger, without=[sent.id])))
    for finding in check_limit(remaining, limit, "From today it takes"):
        raise RejectedError(
            f"Request {sent.id} is approved to start on {sent.estimate.starts}. {finding.problem} Nothing was started."
        )
    ledger.query("UPDATE requests SET start = ? WHERE id = ?", day_to_seconds(ledger.today()), sent.id)


def confirm(store: RequestStore, launch: Reservation, job: str = "", cluster: str = "") -> None:
    """Record that a launch has started, with its Slurm job id if it has one."""
    with store.ledger.writing() as connection:
        sql = "UPDATE launches SET has_started = 1, job = ?, cluster = ? WHERE id = ?"
        connection.execute(sql, (job, cluster, launch.id))
        detail = f"{launch._replace(job=job).label}."
        store.ledger.request_writer(connection).add_event(launch.request, "launched", detail=detail)


def release(
    store: RequestStore, request_id: str, launch_id: int | None = None, note: str = "", why: str = ""
) -> SentRequest:
    """Release one launch's reservation, or all of them. A job that an import shows as running stays reserved."""
    with store.step(request_id, "released", Status) as (writer, sent):
        chosen = [launch for launch in store.reservations(sent) if launch_id in (None, launch.id)]
        if not chosen:
            raise NothingReservedError(f"Request {sent.id} has no such launch that still reserves anything.")
        for launch in chosen:
            store.ledger.query("UPDATE launches SET is_released = 1 WHERE id = ?", launch.id)
            detail = ": ".join(filter(None, (launch.label, why))) + "."
            writer.add_event(sent.id, "released", note, detail, launch.usd, launch.gpu_hours)
    return store.get(request_id)


def matchable_since(store: RequestStore, sent: SentRequest) -> date:
    """Return the first day whose jobs can be matched to a request: that of its approval, or a plan's own day."""
    sql = """SELECT CASE WHEN plan_id THEN date(start, 'unixepoch') ELSE substr(at, 1, 10) END
        FROM requests JOIN events ON request = requests.id WHERE request = ? AND action = 'approved'"""
    return date.fromisoformat(store.ledger.query(sql, sent.id)[0][0])


def matchable_jobs(store: RequestStore, sent: SentRequest) -> dict[str, float]:
    """Return the USD of the untagged jobs that can be matched to a request, by name, most expensive first."""
    sql = f"SELECT name, sum(cents), sum(pico) FROM entries WHERE {_UNTAGGED_SINCE} GROUP BY name ORDER BY 2 DESC"
    sums = store.ledger.query(sql, sent.project, day_to_seconds(matchable_since(store, sent)))
    return {name: float(money.joined(cents, pico)) for name, cents, pico in sums}


def match(store: RequestStore, request_id: str, names: Collection[str], note: str = "") -> SentRequest:
    """Count the project's untagged jobs with these names as the request's spend."""
    allowed, action = (Status.APPROVED, Status.CLOSED), "match jobs to its requests"
    with store.step(request_id, "matched", allowed, lead_action=action) as (writer, sent):
        since, costs = matchable_since(store, sent), matchable_jobs(store, sent)
        missing = display.listing([quoted(name) for name in names if name not in costs], last="or")
        if missing:
            raise InputError(f"{sent.project} has no untagged job named {missing} since {since}.")
        sql = f"SELECT id FROM entries WHERE {_UNTAGGED_SINCE} AND name IN (SELECT value FROM json_each(?))"
        jobs = store.ledger.query(sql, sent.project, day_to_seconds(since), json.dumps(list(names)))
        ids = [entry_id for (entry_id,) in jobs]
        records.correct(writer.connection, ids, {"request": sent.id})
        writer.update(sent.id, matched_usd=None)
        detail = f"{display.plural(len(ids), 'record')} named {display.listing(list(map(quoted, names)))}."
        writer.add_event(sent.id, "matched", note, detail, sum(costs[name] for name in set(names)))
    return store.get(request_id)
