"""A deterministic event simulation of a scheduler that knows each job's true duration. Times are in hours."""

import heapq
import math
from bisect import bisect_left, insort
from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

from flopsheet.queue.backfill import Availability, reserve_earliest
from flopsheet.queue.jobs import QueuedJob, Rules

# Like Slurm's, backfill looks only this many jobs down the queue.
BACKFILL_DEPTH = 100


class Attempt(NamedTuple):
    """One wait in the queue and the run that followed it. A preempted job has several."""

    job: int  # its index in the scheduler's `jobs`
    queued_hours: float
    start_hours: float
    end_hours: float
    lost_hours: float = 0.0  # work since the last checkpoint, if it was preempted
    preempted: bool = False


class Snapshot(NamedTuple):
    """The scheduler's state from one event until the next."""

    hours: float
    free_gpus: int
    blocking_priority: float  # of the job that waits at the head of the queue
    quota_mask: int  # one bit for each lane that is waiting for its quota


class Scheduler:
    """Runs jobs on one pool of GPUs.

    A job is identified by its rank, which is its index in queue order. Each team with a quota waits in its own
    lane, so that its quota delays no other team. Lane 0 has all other teams.
    """

    def __init__(self, jobs: Iterable[QueuedJob], rules: Rules) -> None:
        self.rules = rules
        self.jobs = sorted(jobs, key=lambda job: (-job.priority * rules.by_priority, job.submit_hours))
        lane_by_team = {team: lane for lane, team in enumerate(rules.quotas, start=1)}
        # Indexed by rank:
        self.lanes = [lane_by_team.get(job.team, 0) for job in self.jobs]
        self.hours_left = [job.duration_hours for job in self.jobs]
        self.queued_at = [job.submit_hours for job in self.jobs]
        # Indexed by lane:
        self.quota_left = [math.inf, *rules.quotas.values()]
        self.waiting: list[list[int]] = [[] for _ in self.quota_left]

        self.now = -math.inf
        self.free_gpus = rules.gpus
        self.running: dict[int, Attempt] = {}
        self.end_events: list[tuple[float, int]] = []  # a heap of (time, rank)
        self.gpus_by_priority: Counter[float] = Counter()
        # Backfill's plan is kept between events for as long as it stays valid.
        self.planned_starts: dict[int, float] = {}
        self.availability: dict[int, Availability] = {}
        self.attempts: list[Attempt] = []
        self.history: list[Snapshot] = []

    def run(self) -> None:
        """Run every job to its end, filling in `attempts` and `history`."""
        arrivals = sorted(((job.submit_hours, rank) for rank, job in enumerate(self.jobs)), reverse=True)
        while arrivals or self.running:
            self.now, _ = min(arrivals[-1:] + self.end_events[:1])
            while self.end_events and self.end_events[0][0] == self.now:
                _, rank = heapq.heappop(self.end_events)
                # A preempted job leaves a stale event behind.
                if rank in self.running and self.running[rank].end_hours == self.now:
                    self._stop(rank)
            while arrivals and arrivals[-1][0] == self.now:
                _, rank = arrivals.pop()
                insort(self.waiting[self.lanes[rank]], rank)
            blocking_priority, quota_mask = self._start_in_order()
            if self.rules.backfill and self.free_gpus and any(self.waiting):
                self._backfill(quota_mask)
            self.history.append(Snapshot(self.now, self.free_gpus, blocking_priority, quota_mask))

    def _start_in_order(self) -> tuple[float, int]:
        """Start jobs until one finds too few GPUs. Return its priority (-inf if there is none) and the quota mask."""
        while True:
            quota_mask, heads = 0, []
            for lane, queue in enumerate(self.waiting):
                if queue and self.jobs[queue[0]].gpus > self.quota_left[lane]:
                    quota_mask |= 1 << lane
                else:
                    heads += queue[:1]
            if not heads:
                return -math.inf, quota_mask
            rank = min(heads)
            job = self.jobs[rank]
            if job.gpus > self.free_gpus and not (self.rules.preempt and self._preempt_for(job)):
                return job.priority, quota_mask
            self._start(rank)

    def _start(self, rank: int) -> None:
        queue = self.waiting[self.lanes[rank]]
        del queue[bisect_left(queue, rank)]
        if self.planned_starts.pop(rank, None) != self.now:
            self._drop_plan()
        self._allocate(rank, self.jobs[rank].gpus)
        end = self.now + self.hours_left[rank]
        self.running[rank] = Attempt(rank, self.queued_at[rank], self.now, end)
        heapq.heappush(self.end_events, (end, rank))

    def _allocate(self, rank: int, gpus: int) -> None:
        """Give a job GPUs, or take them back if the number is negative."""
        self.free_gpus -= gpus
        self.quota_left[self.lanes[rank]] -= gpus
        self.gpus_by_priority[self.jobs[rank].priority] += gpus

    def _stop(self, rank: int) -> None:
        """Stop a job. If it has not finished, it returns to its last checkpoint and its place in the queue."""
        job, attempt = self.jobs[rank], self.running.pop(rank)
        self._allocate(rank, -job.gpus)
        if not self.gpus_by_priority[job.priority]:
            del self.gpus_by_priority[job.priority]
        if self.now < attempt.end_hours:
            lost = elapsed = self.now - attempt.start_hours
            interval = job.checkpoint_hours or self.rules.checkpoint_hours
            if math.isfinite(interval):
                # The margin keeps a checkpoint that falls exactly now.
                lost = max(elapsed - interval * math.floor(elapsed / interval + 1e-9), 0.0)
            attempt = attempt._replace(end_hours=self.now, lost_hours=lost, preempted=True)
            self.hours_left[rank] -= elapsed - lost
            self.queued_at[rank] = self.now
            insort(self.waiting[self.lanes[rank]], rank)
            self._drop_plan()
        self.attempts.append(attempt)

    def _preempt_for(self, job: QueuedJob) -> bool:
        """Preempt the lowest-priority, newest jobs until this one fits. If it cannot, preempt none and return False."""
        shortfall = job.gpus - self.free_gpus
        preemptible = sum(gpus for priority, gpus in self.gpus_by_priority.items() if priority < job.priority)
        if preemptible < shortfall:
            return False
        candidates = sorted(
            self.running, key=lambda rank: (self.jobs[rank].priority, -self.running[rank].start_hours, -rank)
        )
        victims = []
        for rank in candidates:
            if shortfall > 0:
                victims.append(rank)
                shortfall -= self.jobs[rank].gpus
        # The last victim may have freed enough GPUs to spare earlier ones.
        for rank in reversed(victims):
            if shortfall + self.jobs[rank].gpus <= 0:
                shortfall += self.jobs[rank].gpus
            else:
                self._stop(rank)
        return True

    def _drop_plan(self) -> None:
        self.planned_starts, self.availability = {}, {}

    def _backfill(self, quota_mask: int) -> None:
        """Start every waiting job whose reserved slot begins now."""
        order = sorted(rank for queue in self.waiting for rank in queue[:BACKFILL_DEPTH])
        # Deeper jobs have no reservation, so nothing may overtake them, unless they are waiting for their quota.
        for lane, queue in enumerate(self.waiting):
            if len(queue) > BACKFILL_DEPTH and not quota_mask >> lane & 1:
                del order[bisect_left(order, queue[BACKFILL_DEPTH]) :]
        planned = list(self.planned_starts)
        is_reordered = planned[: len(order)] != order[: len(planned)]
        if is_reordered or min(self.planned_starts.values(), default=self.now) < self.now:
            self._drop_plan()
        for availability in self.availability.values():
            availability.drop_before(self.now)
        self._extend_plan(deque(order[len(self.planned_starts) :]))
        for rank in [rank for rank, start in self.planned_starts.items() if start == self.now]:
            if self.jobs[rank].gpus <= min(self.free_gpus, self.quota_left[self.lanes[rank]]):
                self._start(rank)

    def _extend_plan(self, unplanned: "deque[int]") -> None:
        """Reserve slots in order. To save time, stop after the last job that could still start now."""
        free_until: dict[tuple[int, int], float] = {}  # by lane and GPU count
        while unplanned:
            last = unplanned[-1]
            lane, gpus = key = self.lanes[last], self.jobs[last].gpus
            if key not in free_until:
                free_until[key] = min(limit.free_until(gpus) for limit in self._get_limits(lane))
            if self.now + self.hours_left[last] > free_until[key]:
                unplanned.pop()
                continue
            rank = unplanned.popleft()
            start = self.planned_starts[rank] = reserve_earliest(
                self._get_limits(self.lanes[rank]), self.now, self.jobs[rank].gpus, self.hours_left[rank]
            )
            if start < max(free_until.values()):
                free_until.clear()

    def _get_limits(self, lane: int) -> list[Availability]:
        """Return the pool's availability, and then that of the lane's quota if it has one."""
        pool = self._get_availability(0, self.free_gpus)
        if lane:
            return [pool, self._get_availability(lane, self.quota_left[lane])]
        return [pool]

    def _get_availability(self, lane: int, free_gpus: float) -> Availability:
        if lane not in self.availability:
            releases = (
                (attempt.end_hours, self.jobs[rank].gpus)
                for rank, attempt in self.running.items()
                if lane in (0, self.lanes[rank])
            )
            self.availability[lane] = Availability(self.now, int(free_gpus), releases)
        return self.availability[lane]
