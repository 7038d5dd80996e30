"""Holding an approval to its launches: reserving hours, giving them back, and finding untagged spend."""

import shlex
import sqlite3
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity
from flopsheet.ledger import holds, records
from flopsheet.ledger.entries import seconds_of
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import UNTAGGED_SINCE
from flopsheet.requests import RefusedError, tickets
from flopsheet.requests.budget_checks import over_budget
from flopsheet.requests.store import RequestStore
from flopsheet.requests.tickets import HOURS, Status, Ticket

LAUNCH_HOURS = Quantity("GPU-hours", "The most that the launch can use.", "count", 1e-6, 1e15)
_LONGEST_COMMAND = 300


class NothingHeldError(InputError):
    """It was given back before, or an import has accounted for it."""


class Launch(NamedTuple):
    id: int
    request: str
    gpu_hours: float
    usd: float
    job: str = ""

    @property
    def words(self) -> str:
        return f"Launch {self.id}" + (f", Slurm job {self.job}" if self.job else "")


def guard_line(ticket: Ticket, db: str | None) -> str:
    return shlex.join(
        ["flopsheet", "guard", ticket.id, *(["--db", db] if db else []), "--", "sbatch", "train.sh"]
    )


def reserve(
    store: RequestStore, request_id: str, gpu_hours: float, tasks: int = 1, command: str = ""
) -> Launch:
    """The room is checked and taken in one transaction, so launches that race cannot share it."""
    gpu_hours = LAUNCH_HOURS.read(gpu_hours)
    with store.step(request_id, "launched", Status) as (connection, ticket):
        store.must_have_a_part_in(ticket, "launch")
        check_room(ticket, gpu_hours)
        _bring_forward(store, connection, ticket)
        usd = gpu_hours * ticket.approved_usd / ticket.approved_gpu_hours
        row = (
            ticket.id,
            store.actor.name,
            int(store.ledger.clock().timestamp()),
            gpu_hours,
            usd,
            tasks,
        )
        cursor = connection.execute(
            """INSERT INTO launches (request, user, at, gpu_hours, usd, tasks, jobs_before, billed_before)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (*row, *holds.unclaimed(connection, ticket.id)),
        )
        launch = Launch(cursor.lastrowid or 0, ticket.id, gpu_hours, usd)
        shown = command.encode(errors="replace").decode()[:_LONGEST_COMMAND]
        store.record(connection, ticket.id, "reserved", "", (usd, gpu_hours), f"{launch.words}: {shown}")
    return launch


def check_room(ticket: Ticket, gpu_hours: float) -> None:
    if ticket.status is not Status.APPROVED:
        raise RefusedError(f"Request {ticket.id} is {ticket.status.words}, so nothing was started.")
    # The hours that a person was shown are rounded, and asking for just those must pass.
    if gpu_hours > ticket.unused_gpu_hours + min(0.005, 1e-4 * ticket.approved_gpu_hours):
        spent = f"{HOURS.bare(ticket.spent_gpu_hours)} ({display.usd_exact(ticket.spent_usd)})"
        raise RefusedError(
            f"This needs {HOURS.show(gpu_hours)}, and request {ticket.id} has {HOURS.bare(ticket.unused_gpu_hours)} "
            f"left of {HOURS.bare(ticket.approved_gpu_hours)}: {spent} are spent and "
            f"{HOURS.bare(ticket.reserved_gpu_hours)} reserved. Nothing was started."
        )


def _bring_forward(store: RequestStore, connection: sqlite3.Connection, ticket: Ticket) -> None:
    """A launch before its start moves the whole request to today, so it must fit from today."""
    today = store.ledger.today()
    query = "UPDATE requests SET start = :start WHERE id = :id AND start > :start"
    if not connection.execute(query, {"start": seconds_of(today), "id": ticket.id}).rowcount:
        return
    ask = replace(ticket.ask.times(ticket.unused_usd / ticket.ask.usd), starts=None)
    limit = ask.tightest(Funds.of(store.ledger, without=[ticket.id]))
    if limit and (finding := next(over_budget("From today it takes", ask.usd, ask.gpu_hours, limit), None)):
        raise RefusedError(
            f"Request {ticket.id} is approved to start on {ticket.figures.starts}. "
            f"{finding.problem} Nothing was started."
        )


def confirm(store: RequestStore, launch: Launch, job: str = "", cluster: str = "") -> None:
    with store.ledger.writing() as connection:
        connection.execute(
            "UPDATE launches SET has_started = 1, job = ?, cluster = ? WHERE id = ?",
            (job, cluster, launch.id),
        )
        store.record(connection, launch.request, "launched", detail=f"{launch._replace(job=job).words}.")


def holding(store: RequestStore, ticket: Ticket) -> list[Launch]:
    """Its launches that still hold something, each with what it holds."""
    with store.ledger.reading() as connection:
        held = holds.held(connection, ticket.id)
        return [
            Launch(each.launch, ticket.id, each.gpu_hours, each.usd, each.job)
            for each in held
            if each.usd > 0
        ]


def release(
    store: RequestStore, request_id: str, launch_id: int | None = None, note: str = "", why: str = ""
) -> Ticket:
    """Gives back what one launch holds, or all of them. A job that an import shows as running stays reserved."""
    with store.step(request_id, "released", Status) as (connection, ticket):
        store.must_have_a_part_in(ticket, "release")
        chosen = [each for each in holding(store, ticket) if launch_id in (None, each.id)]
        if not chosen:
            which = "no launch" if launch_id is None else f"no launch {launch_id}"
            raise NothingHeldError(f"Request {ticket.id} has {which} that holds anything.")
        for launch in chosen:
            connection.execute("UPDATE launches SET is_released = 1 WHERE id = ?", (launch.id,))
            detail = f"{launch.words}: {why}." if why else f"{launch.words}."
            store.record(connection, ticket.id, "released", note, (launch.usd, launch.gpu_hours), detail)
    return store.ticket(request_id)


def approved_on(store: RequestStore, ticket: Ticket) -> date:
    with store.ledger.reading() as connection:
        events = tickets.history(connection, ticket)
    return next(date.fromisoformat(each.at[:10]) for each in events if each.action == Status.APPROVED)


def match(store: RequestStore, request_id: str, names: Collection[str], note: str = "") -> Ticket:
    """For work that was launched with no tag: its project's jobs of these names, since the approval's day."""
    with store.step(request_id, "matched", (Status.APPROVED, Status.CLOSED)) as (connection, ticket):
        store.actor.must_lead("say which jobs a request paid for", ticket.project)
        since = approved_on(store, ticket)
        costs = store.ledger.untagged_jobs(ticket.project, since)
        if missing := [quoted(name) for name in names if name not in costs]:
            raise InputError(
                f"{ticket.project} has no untagged job named {display.listing(missing, last='or')} since {since}."
            )
        query = f"SELECT id FROM entries WHERE {UNTAGGED_SINCE} AND name = ?"
        rows = (connection.execute(query, (ticket.project, seconds_of(since), name)) for name in set(names))
        ids = [entry_id for found in rows for (entry_id,) in found]
        records.correct(connection, ids, {"request": ticket.id})
        detail = f"{display.plural(len(ids), 'record')} named {display.listing(list(map(quoted, names)))}."
        store.record(
            connection, ticket.id, "matched", note, (sum(costs[name] for name in set(names)), None), detail
        )
    return store.ticket(request_id)
