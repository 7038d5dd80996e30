"""What each request has spent, and what its launches still hold.

Both follow from the entries and the launches alone, so undoing an import brings a reservation back. They are
kept on the request's row, so that pages never scan entries.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flopsheet.budget import money

PART_OF_A_JOB = r"[_+].*"  # a task of an array, or a component, after the id that sbatch gave
IS_RUNNING = "seconds_left > 0 AND outcome = 'running' AND finish > start"
USD, GPU_HOURS = f"(cents + pico / {money.PICO_PER_CENT}.0) / 100", f"gpu_ms / {money.MS_PER_HOUR}.0"
# A running job is taken to go on to its time limit. This is what is to come, over what it has used.
TO_COME = f"iif({IS_RUNNING}, 1.0 * seconds_left / (finish - start), 0)"
_TAGGED = "request = ? AND request != '' AND is_current AND kind = 'actual'"
_IS_A_JOB = "(job != '' OR outcome != 'not stated')"  # A bill's line does not say whether its work has ended.
_UNFINISHED = ("running", "requeued")


class Unclaimed(NamedTuple):
    """A request's spend that no launch knows by its job id."""

    jobs: int
    billed_usd: float


class Held(NamedTuple):
    """What a launch holds that no record accounts for yet."""

    launch: int
    job: str
    usd: float
    gpu_hours: float


class _Launch(NamedTuple):
    id: int
    gpu_hours: float
    usd: float
    job: str
    tasks: int
    jobs_before: int  # What was unclaimed when it was made cannot be its own.
    billed_before: float
    is_released: bool


@dataclass
class _Job:
    outcomes: dict[str, str] = field(default_factory=dict)  # of each task's latest attempt
    running_hours: float = 0.0  # what its running tasks have used, and may yet use
    running_usd: float = 0.0
    is_called_off: bool = False  # its waiting tasks were cancelled, which one record says of them all


def mark(connection: sqlite3.Connection, requests: Iterable[str]) -> None:
    """Their figures are worked out again before the transaction ends."""
    connection.executemany("UPDATE requests SET is_stale = 1 WHERE id = ?", zip(filter(None, requests)))


def settle(connection: sqlite3.Connection) -> None:
    query = "SELECT id, status, approved_usd, approved_gpu_hours FROM requests WHERE is_stale"
    for request, status, approved_usd, approved_hours in connection.execute(query).fetchall():
        cents, pico, spent_hours, reserved_usd, reserved_hours = connection.execute(
            f"""SELECT coalesce(sum(cents), 0), coalesce(sum(pico), 0), total({GPU_HOURS}),
            total({USD} * {TO_COME}), total({GPU_HOURS} * {TO_COME}) FROM entries WHERE {_TAGGED}""",
            (request,),
        ).fetchone()
        spent_usd, unused_usd, unused_hours = float(money.joined(cents, pico)), 0.0, 0.0
        for each in held(connection, request):
            reserved_usd, reserved_hours = reserved_usd + each.usd, reserved_hours + each.gpu_hours
        if status == "approved":
            unused_usd = max(approved_usd - spent_usd - reserved_usd, 0)
            # A bill has no hours, and a dearer price uses the dollars up first.
            affordable = unused_usd / approved_usd * approved_hours
            unused_hours = max(min(approved_hours - spent_hours - reserved_hours, affordable), 0)
        amounts = (spent_hours, reserved_usd, reserved_hours, unused_usd, unused_hours)
        connection.execute(
            """UPDATE requests SET is_stale = 0, spent_usd = ?, spent_gpu_hours = ?, reserved_usd = ?,
            reserved_gpu_hours = ?, unused_usd = ?, unused_gpu_hours = ? WHERE id = ?""",
            (spent_usd, *(round(each, 9) for each in amounts), request),
        )


def unclaimed(connection: sqlite3.Connection, request: str) -> Unclaimed:
    claimed = {each.job for each in _launches(connection, request)}
    return Unclaimed(len(_jobs(connection, request).keys() - claimed), _billed_usd(connection, request))


def held(connection: sqlite3.Connection, request: str) -> Iterator[Held]:
    launches = _launches(connection, request)
    if all(each.is_released for each in launches):
        return
    jobs, billed_usd = _jobs(connection, request), _billed_usd(connection, request)
    claimed = {each.job for each in launches}
    others = [job for name, job in jobs.items() if name not in claimed]
    nameless = [each for each in launches if not each.job and not each.is_released]
    next_job, billed_so_far = 0, 0.0
    for launch in (each for each in launches if not each.is_released):
        own = [jobs[launch.job]] if launch.job in jobs else []
        if not launch.job:
            # Launches with no id take the other jobs in turn, and the last takes all that remain.
            first = max(next_job, launch.jobs_before)
            own, next_job = others[first : None if launch is nameless[-1] else first + 1], first + 1
        if own:
            yield Held(launch.id, launch.job, *_beyond_its_jobs(launch, own))
            continue
        billed_so_far = max(billed_so_far, launch.billed_before)
        billed = min(max(billed_usd - billed_so_far, 0), launch.usd)
        billed_so_far += billed
        yield Held(launch.id, launch.job, launch.usd - billed, launch.gpu_hours * (1 - billed / launch.usd))


def _beyond_its_jobs(launch: _Launch, jobs: list[_Job]) -> tuple[float, float]:
    """Each task holds its share of the launch until it ends."""
    outcomes = [outcome for job in jobs for outcome in job.outcomes.values()]
    tasks = max(launch.tasks, len(outcomes))
    waiting = 0 if any(job.is_called_off for job in jobs) else tasks - len(outcomes)
    share = (waiting + sum(outcome in _UNFINISHED for outcome in outcomes)) / tasks
    return (
        max(share * launch.usd - sum(job.running_usd for job in jobs), 0),
        max(share * launch.gpu_hours - sum(job.running_hours for job in jobs), 0),
    )


def _launches(connection: sqlite3.Connection, request: str) -> list[_Launch]:
    query = f"SELECT {', '.join(_Launch._fields)} FROM launches WHERE request = ? ORDER BY id"
    return [_Launch(*row) for row in connection.execute(query, (request,))]


def _jobs(connection: sqlite3.Connection, request: str) -> dict[str, _Job]:
    """By the id that sbatch gave, earliest first."""
    jobs: dict[str, _Job] = {}
    for task, outcome, usd, hours, to_come in connection.execute(
        f"""SELECT iif(job = '', 'entry ' || id, job), outcome, {USD}, {GPU_HOURS}, {TO_COME} FROM entries
        WHERE {_TAGGED} AND {_IS_A_JOB} ORDER BY start, finish, id""",
        (request,),
    ):
        job = jobs.setdefault(re.sub(PART_OF_A_JOB, "", task), _Job())
        job.outcomes[task] = outcome
        job.is_called_off |= outcome == "cancelled" and not hours and not re.search(r"_\d+$", task)
        if outcome == "running":
            job.running_usd += usd * (1 + to_come)
            job.running_hours += hours * (1 + to_come)
    return jobs


def _billed_usd(connection: sqlite3.Connection, request: str) -> float:
    query = f"SELECT total({USD}) FROM entries WHERE {_TAGGED} AND NOT {_IS_A_JOB}"
    return float(connection.execute(query, (request,)).fetchone()[0])
