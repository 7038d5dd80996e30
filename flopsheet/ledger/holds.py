"""What each request has spent, and what its launches still hold.

Both follow from the entries and the launches alone, so undoing an import brings a reservation back. They are
kept on the request's row, so that pages never scan entries.
"""

import json
import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from flopsheet.ledger import money

PART_OF_A_JOB = r"[_+].*"  # a task of an array, or a component, after the id that sbatch gave
IS_RUNNING = "seconds_left > 0 AND outcome = 'running' AND finish > start"
USD, GPU_HOURS = f"(cents + pico / {money.PICO_PER_CENT}.0) / 100", f"gpu_ms / {money.MS_PER_HOUR}.0"
# A running job is taken to go on to its time limit. This is what is to come, over what it has used.
TO_COME = f"CASE WHEN {IS_RUNNING} THEN 1.0 * seconds_left / (finish - start) ELSE 0 END"
TAGGED = "request = ? AND request != '' AND is_current AND kind = 'actual'"
_IS_A_JOB = "(job != '' OR outcome != 'not stated')"  # A bill's line does not say whether its work has ended.
_UNFINISHED = (
    "running",
    "requeued",
    "preempted",
    "node failure",
)  # After the last three, Slurm queues it again.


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
    at: int
    gpu_hours: float
    usd: float
    job: str
    tasks: int
    jobs_before: int  # What was unclaimed when it was made cannot be its own.
    billed_before: float
    has_started: bool
    is_released: bool


@dataclass
class _Job:
    start: int
    outcomes: dict[str, str] = field(default_factory=dict)  # of each task's latest attempt
    running_hours: float = 0.0  # what its running tasks have used, and may yet use
    running_usd: float = 0.0
    called_off: float = 0  # tasks that were cancelled while they waited


def mark(connection: sqlite3.Connection, requests: Iterable[str]) -> None:
    """Their figures are worked out again before the transaction ends."""
    connection.executemany("UPDATE requests SET is_stale = 1 WHERE id = ?", zip(filter(None, requests)))


def projects_of(connection: sqlite3.Connection, requests: Iterable[str]) -> list[str]:
    query = "SELECT DISTINCT project FROM requests WHERE id IN (SELECT value FROM json_each(?))"
    return [project for (project,) in connection.execute(query, (json.dumps(list(requests)),))]


def settle(connection: sqlite3.Connection) -> None:
    query = "SELECT id, status, approved_usd, approved_gpu_hours FROM requests WHERE is_stale"
    for request, status, approved_usd, approved_hours in connection.execute(query).fetchall():
        cents, pico, spent_hours, running_usd, running_hours = connection.execute(
            f"""SELECT coalesce(sum(cents), 0), coalesce(sum(pico), 0), total({GPU_HOURS}),
            total({USD} * {TO_COME}), total({GPU_HOURS} * {TO_COME}) FROM entries WHERE {TAGGED}""",
            (request,),
        ).fetchone()
        spent_usd, launches = float(money.joined(cents, pico)), list(held(connection, request))
        reserved_usd = running_usd + sum(each.usd for each in launches)
        reserved_hours = running_hours + sum(each.gpu_hours for each in launches)
        unused_usd, unused_hours = 0.0, 0.0
        if status == "approved":
            # A credit gives back what was spent, and never adds to the approval.
            unused_usd = max(approved_usd - max(spent_usd, 0) - reserved_usd, 0)
            # A bill has no hours, and a dearer price uses the dollars up first.
            affordable = unused_usd / approved_usd * approved_hours
            unused_hours = max(min(approved_hours - spent_hours - reserved_hours, affordable), 0)
        amounts = (
            spent_hours,
            running_usd,
            running_hours,
            reserved_usd,
            reserved_hours,
            unused_usd,
            unused_hours,
        )
        connection.execute(
            """UPDATE requests SET is_stale = 0, spent_usd = ?, spent_gpu_hours = ?, running_usd = ?,
            running_gpu_hours = ?, reserved_usd = ?, reserved_gpu_hours = ?, unused_usd = ?, unused_gpu_hours = ?
            WHERE id = ?""",
            (spent_usd, *(round(each, 9) for each in amounts), request),
        )


def unclaimed(connection: sqlite3.Connection, request: str) -> Unclaimed:
    claimed = {each.job for each in _launches(connection, request)}
    return Unclaimed(len(_jobs(connection, request).keys() - claimed), _billed_usd(connection, request))


def held(connection: sqlite3.Connection, request: str) -> list[Held]:
    launches = _launches(connection, request)
    if all(each.is_released for each in launches):
        return []
    jobs = _jobs(connection, request)
    found = [
        _beyond_its_jobs(each, [jobs.pop(each.job)] if each.job in jobs else [])
        for each in launches
        if each.job
    ]
    found += _held_without_ids(
        connection, request, [each for each in launches if not each.job], list(jobs.values())
    )
    released = {each.id for each in launches if each.is_released}
    return sorted(each for each in found if each.launch not in released)


def _held_without_ids(
    connection: sqlite3.Connection, request: str, launches: list[_Launch], jobs: list[_Job]
) -> Iterator[Held]:
    """They take the unclaimed jobs in turn, and the last takes all that remain. One with no job takes from bills."""
    next_job, billed_so_far = 0, 0.0
    for launch, following in zip_longest(launches, launches[1:]):
        first, until = max(next_job, launch.jobs_before), None
        own = jobs[first : first + 1 if following else None]
        if launch.is_released and following:
            # It may have run for a while. What began before the next launch must not settle that one.
            own, until = [job for job in own if launch.at <= job.start < following.at], following.at
        next_job = first + len(own)
        if own:
            yield _beyond_its_jobs(launch, own)
        elif launch.has_started or not launch.is_released:
            billed_so_far = max(billed_so_far, launch.billed_before)
            billed = min(max(_billed_usd(connection, request, until) - billed_so_far, 0), launch.usd)
            billed_so_far += billed
            yield Held(launch.id, "", launch.usd - billed, launch.gpu_hours * (1 - billed / launch.usd))


def _beyond_its_jobs(launch: _Launch, jobs: list[_Job]) -> Held:
    """Each task holds its share of the launch until it ends."""
    outcomes = [outcome for job in jobs for outcome in job.outcomes.values()]
    tasks = max(launch.tasks, len(outcomes))
    waiting = max(tasks - len(outcomes) - sum(job.called_off for job in jobs), 0)
    share = (waiting + sum(outcome in _UNFINISHED for outcome in outcomes)) / tasks
    usd = max(share * launch.usd - sum(job.running_usd for job in jobs), 0)
    hours = max(share * launch.gpu_hours - sum(job.running_hours for job in jobs), 0)
    return Held(launch.id, launch.job, usd, hours)


def _launches(connection: sqlite3.Connection, request: str) -> list[_Launch]:
    query = f"SELECT {', '.join(_Launch._fields)} FROM launches WHERE request = ? ORDER BY id"
    return [_Launch(*row) for row in connection.execute(query, (request,))]


def _jobs(connection: sqlite3.Connection, request: str) -> dict[str, _Job]:
    """By the id that sbatch gave, earliest first."""
    jobs: dict[str, _Job] = {}
    for task, start, outcome, usd, hours, to_come in connection.execute(
        f"""SELECT coalesce(nullif(job, ''), 'entry ' || id), start, outcome, {USD}, {GPU_HOURS}, {TO_COME}
        FROM entries WHERE {TAGGED} AND {_IS_A_JOB} ORDER BY start, finish, id""",
        (request,),
    ):
        job = jobs.setdefault(re.sub(PART_OF_A_JOB, "", task), _Job(start))
        if outcome == "cancelled" and not hours and not re.search(r"_\d+$", task):
            job.outcomes.pop(task, None)
            job.called_off += _tasks_in(task)
            continue
        job.outcomes[task] = outcome
        if outcome == "running":
            job.running_usd += usd * (1 + to_come)
            job.running_hours += hours * (1 + to_come)
    return jobs


def _tasks_in(job_id: str) -> float:
    """`7_[2-9,12%4]` is nine. Under the array's bare id, one record stands for all that still waited."""
    if "[" not in job_id:
        return math.inf
    ranges = re.findall(r"(?<=[\[,])(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?(?=[],%])", job_id)
    return sum(len(range(int(first), int(last or first) + 1, int(step or 1))) for first, last, step in ranges)


def _billed_usd(connection: sqlite3.Connection, request: str, until: int | None = None) -> float:
    query = f"SELECT total({USD}) FROM entries WHERE {TAGGED} AND NOT {_IS_A_JOB} AND coalesce(start < ?, 1)"
    return float(connection.execute(query, (request, until)).fetchone()[0])
