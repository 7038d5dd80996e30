"""Computes what each request has spent, and what its launches still reserve.

Both follow from the entries and the launches alone, so undoing an import brings a reservation back. The results
are cached on the request's row, so that pages never scan entries.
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

TASK_SUFFIX = r"[_+].*"  # the suffix of an array task or a component, after the id that sbatch gave

# SQL expressions on the `entries` table.
USD = f"(cents + pico / {money.PICO_PER_CENT}.0) / 100"
GPU_HOURS = f"gpu_ms / {money.MS_PER_HOUR}.0"
IS_RUNNING = "seconds_left > 0 AND outcome = 'running' AND finish > start"
# A running job is assumed to reach its time limit. This is its remaining time over its elapsed time.
REMAINING_RATIO = f"CASE WHEN {IS_RUNNING} THEN 1.0 * seconds_left / (finish - start) ELSE 0 END"
IS_TAGGED = "request = ? AND request != '' AND is_current AND kind = 'actual'"
_IS_A_JOB = "(job != '' OR outcome != 'not stated')"  # A bill's line does not say whether its work has ended.

# After the last three, Slurm queues the job again.
_UNFINISHED = ("running", "requeued", "preempted", "node failure")


class Reservation(NamedTuple):
    """The part of a launch that no imported record accounts for yet. `id` is the launch's."""

    id: int
    request: str
    gpu_hours: float
    usd: float
    job: str = ""

    @property
    def amount(self) -> str:
        """Its GPU-hours and its cost, leaving out one that is zero."""
        usd = money.FundUnit.USD.show(self.usd)
        hours = money.FundUnit.GPU_HOURS.show(self.gpu_hours)
        if not self.gpu_hours:
            return usd
        return f"{hours} ({usd})" if self.usd else hours

    @property
    def label(self) -> str:
        """The launch's number, and its Slurm job if that is known."""
        if self.job:
            return f"Launch {self.id}, Slurm job {self.job}"
        return f"Launch {self.id}"


class _Launch(NamedTuple):
    id: int
    request: str
    at: int
    gpu_hours: float
    usd: float
    job: str
    tasks: int
    jobs_before: int  # Jobs and bills that were already in the ledger at launch cannot be this launch's.
    billed_before: float
    has_started: bool
    is_released: bool


@dataclass
class _Job:
    start: int
    outcomes: dict[str, str] = field(default_factory=dict)  # of each task's latest attempt
    running_hours: float = 0.0  # what its running tasks will have used at their time limits
    running_usd: float = 0.0
    canceled_tasks: float = 0  # canceled before they started


def mark(connection: sqlite3.Connection, requests: Iterable[str]) -> None:
    """Mark these requests so that their totals are recomputed at commit."""
    connection.executemany("UPDATE requests SET is_stale = 1 WHERE id = ?", zip(filter(None, requests)))


def request_projects(connection: sqlite3.Connection, requests: Iterable[str]) -> list[str]:
    """Return the projects of the requests with these ids."""
    sql = "SELECT DISTINCT project FROM requests WHERE id IN (SELECT value FROM json_each(?))"
    return [project for (project,) in connection.execute(sql, (json.dumps(list(requests)),))]


def recompute_marked(connection: sqlite3.Connection) -> None:
    """Recompute the spent, reserved and unused amounts of every marked request."""
    marked = """SELECT id, status, approved_usd, approved_gpu_hours, (SELECT
        (coalesce(json_extract(figures, '$.machine_usd'), 0) + coalesce(json_extract(figures, '$.flat_usd'), 0))
        / asked_usd FROM revisions WHERE request = id AND number = revision) FROM requests WHERE is_stale"""
    sums = f"""SELECT coalesce(sum(cents), 0), coalesce(sum(pico), 0), total({GPU_HOURS}),
        total({USD} * {REMAINING_RATIO}), total({GPU_HOURS} * {REMAINING_RATIO}) FROM entries WHERE {IS_TAGGED}"""
    # A plan that was matched in another ledger has a `matched_usd` in place of tagged entries.
    update = """UPDATE requests SET is_stale = 0, spent_usd = coalesce(matched_usd, ?), spent_gpu_hours = ?,
        running_usd = ?, running_gpu_hours = ?, reserved_usd = ?, reserved_gpu_hours = ?, unused_usd = ?,
        unused_gpu_hours = ? WHERE id = ?"""
    for request, status, approved_usd, approved_hours, other_share in connection.execute(marked).fetchall():
        cents, pico, spent_hours, running_usd, running_hours = connection.execute(sums, (request,)).fetchone()
        spent_usd = float(money.joined(cents, pico))
        launches = load(connection, request)
        reserved_usd = running_usd + sum(launch.usd for launch in launches)
        reserved_hours = running_hours + sum(launch.gpu_hours for launch in launches)
        unused_usd = unused_hours = 0.0
        if status == "approved":
            # A credit gives back what was spent, and never adds to the approval. A plan may itself be a credit.
            unused_usd = max(approved_usd - max(spent_usd, 0) - reserved_usd, min(approved_usd, 0))
            unused_hours = max(approved_hours - spent_hours - reserved_hours, 0)
            gpu_usd = approved_usd * (1 - (other_share or 0))
            if round(gpu_usd, 6) > 0:
                # A bill has no hours, and at a higher price the dollars run out first.
                unused_hours = min(unused_hours, unused_usd / gpu_usd * approved_hours)
        amounts = (
            spent_hours,
            running_usd,
            running_hours,
            reserved_usd,
            reserved_hours,
            unused_usd,
            unused_hours,
        )
        connection.execute(update, (spent_usd, *(round(amount, 9) for amount in amounts), request))


def unclaimed_spend(connection: sqlite3.Connection, request: str) -> tuple[int, float]:
    """Return how many of a request's jobs no launch knows by id, and the USD of its lines in bills."""
    claimed = {launch.job for launch in _load_launches(connection, request)}
    return len(_load_jobs(connection, request).keys() - claimed), _billed_usd(connection, request)


def load(connection: sqlite3.Connection, request: str) -> list[Reservation]:
    """Return what each of a request's launches still reserves, oldest first."""
    launches = _load_launches(connection, request)
    active = {launch.id for launch in launches if not launch.is_released}
    if not active:
        return []
    jobs = _load_jobs(connection, request)
    reserved = [_remaining(launch, [jobs.pop(launch.job, _Job(0))]) for launch in launches if launch.job]
    without_ids = [launch for launch in launches if not launch.job]
    reserved += _match_in_order(connection, without_ids, list(jobs.values()))
    return sorted(item for item in reserved if item.id in active and item.usd + item.gpu_hours > 0)


def _match_in_order(
    connection: sqlite3.Connection, launches: list[_Launch], jobs: list[_Job]
) -> Iterator[Reservation]:
    """Match launches that have no job id to tagged jobs, oldest first.

    The last launch takes all remaining jobs. A launch that gets no job is matched to lines of bills instead.
    """
    next_job = 0
    matched_usd = 0.0
    for launch, following in zip_longest(launches, launches[1:]):
        next_job = max(next_job, launch.jobs_before)
        own_jobs = jobs[next_job:]
        until = None
        if following:
            own_jobs = own_jobs[:1]
            if launch.is_released:
                # It may have run for a while. Work that began before the next launch is not that launch's.
                until = following.at
                own_jobs = [job for job in own_jobs if launch.at <= job.start < until]
        next_job += len(own_jobs)
        if own_jobs:
            yield _remaining(launch, own_jobs)
        elif launch.has_started or not launch.is_released:
            matched_usd = max(matched_usd, launch.billed_before)
            billed_usd = min(max(_billed_usd(connection, launch.request, until) - matched_usd, 0), launch.usd)
            matched_usd += billed_usd
            gpu_hours = launch.gpu_hours * (1 - billed_usd / (launch.usd or 1))
            yield Reservation(launch.id, launch.request, gpu_hours, launch.usd - billed_usd)


def _remaining(launch: _Launch, jobs: list[_Job]) -> Reservation:
    """Return what a launch reserves beyond its jobs' records. Each task keeps its share until it ends."""
    outcomes = [outcome for job in jobs for outcome in job.outcomes.values()]
    tasks = max(launch.tasks, len(outcomes))
    waiting = max(tasks - len(outcomes) - sum(job.canceled_tasks for job in jobs), 0)
    share = (waiting + sum(outcome in _UNFINISHED for outcome in outcomes)) / tasks
    usd = max(share * launch.usd - sum(job.running_usd for job in jobs), 0)
    gpu_hours = max(share * launch.gpu_hours - sum(job.running_hours for job in jobs), 0)
    return Reservation(launch.id, launch.request, gpu_hours, usd, launch.job)


def _load_launches(connection: sqlite3.Connection, request: str) -> list[_Launch]:
    sql = f"SELECT {', '.join(_Launch._fields)} FROM launches WHERE request = ? ORDER BY id"
    return [_Launch(*row) for row in connection.execute(sql, (request,))]


def _load_jobs(connection: sqlite3.Connection, request: str) -> dict[str, _Job]:
    """Return a request's jobs by the id that sbatch gave, earliest first."""
    sql = f"""SELECT coalesce(nullif(job, ''), 'entry ' || id), start, outcome, {USD}, {GPU_HOURS},
        {REMAINING_RATIO} FROM entries WHERE {IS_TAGGED} AND {_IS_A_JOB} ORDER BY start, finish, id"""
    jobs: dict[str, _Job] = {}
    for task, start, outcome, usd, gpu_hours, remaining_ratio in connection.execute(sql, (request,)):
        job = jobs.setdefault(re.sub(TASK_SUFFIX, "", task), _Job(start))
        if outcome == "cancelled" and not gpu_hours and not re.search(r"_\d+$", task):
            job.outcomes.pop(task, None)
            job.canceled_tasks += _count_tasks(task)
            continue
        job.outcomes[task] = outcome
        if outcome == "running":
            job.running_usd += usd * (1 + remaining_ratio)
            job.running_hours += gpu_hours * (1 + remaining_ratio)
    return jobs


def _count_tasks(job_id: str) -> float:
    """Return the tasks in an id such as `7_[2-9,12%4]`, which has nine. A bare id means all that were waiting."""
    if "[" not in job_id:
        return math.inf
    ranges = re.findall(r"(?<=[\[,])(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?(?=[],%])", job_id)
    return sum(len(range(int(first), int(last or first) + 1, int(step or 1))) for first, last, step in ranges)


def _billed_usd(connection: sqlite3.Connection, request: str, until: int | None = None) -> float:
    sql = f"SELECT total({USD}) FROM entries WHERE {IS_TAGGED} AND NOT {_IS_A_JOB} AND coalesce(start < ?, 1)"
    return float(connection.execute(sql, (request, until)).fetchone()[0])
