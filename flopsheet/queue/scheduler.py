"""The event simulation. It is deterministic, and knows each job's true length."""

import heapq
import math
from bisect import bisect_left, insort
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from flopsheet.queue.backfill import Profile, reserve_earliest
from flopsheet.queue.jobs import QueuedJob, Rules

# Like Slurm, backfill looks only so far down the queue.
BACKFILL_DEPTH = 100


class Stint(NamedTuple):
    """One stay in the queue, and the run that followed it."""

    job: int
    queued: float
    start: float
    end: float
    lost: float  # hours of work since the last checkpoint, if it was preempted
    preempted: bool


class Moment(NamedTuple):
    """How things stood from one event until the next."""

    time: float
    free: int
    blocking_priority: float  # of the job at the head of the queue
    held_lanes: int  # one bit for each lane that its quota holds back


class _Running(NamedTuple):
    queued: float
    start: float
    end: float


class Scheduler:
    """Jobs are known by their rank in the queue's order. Each team with a quota waits in a lane of its own."""

    def __init__(self, jobs: Sequence[QueuedJob], rules: Rules) -> None:
        self.rules = rules
        self.jobs = sorted(jobs, key=lambda job: (-job.priority * rules.by_priority, job.submit))
        lanes = {team: lane for lane, team in enumerate(rules.quotas, start=1)}
        self.lane_of = [lanes.get(job.team, 0) for job in self.jobs]
        self.room = [math.inf, *rules.quotas.values()]
        self.waiting: list[list[int]] = [[] for _ in self.room]
        self.left = [job.duration for job in self.jobs]
        self.queued = [job.submit for job in self.jobs]
        self.now, self.free = -math.inf, rules.gpus
        self.running: dict[int, _Running] = {}
        self.ends: list[tuple[float, int]] = []
        self.gpus_by_priority: Counter[float] = Counter()
        # Backfill's reservations, kept between events for as long as they stay true.
        self.planned: dict[int, float] = {}
        self.profiles: dict[int, Profile] = {}
        self.stints: list[Stint] = []
        self.history: list[Moment] = []

    def run(self) -> None:
        arrivals = sorted(((job.submit, rank) for rank, job in enumerate(self.jobs)), reverse=True)
        while arrivals or self.running:
            self.now = min(events[0][0] for events in (arrivals[-1:], self.ends) if events)
            while self.ends and self.ends[0][0] == self.now:
                _, rank = heapq.heappop(self.ends)
                if rank in self.running and self.running[rank].end == self.now:
                    self._stop(rank)
            while arrivals and arrivals[-1][0] == self.now:
                _, rank = arrivals.pop()
                insort(self.waiting[self.lane_of[rank]], rank)
            blocker, held = self._start_in_order()
            if self.rules.backfill and self.free and (held or blocker is not None):
                self._backfill(held)
            self.history.append(
                Moment(
                    self.now, self.free, -math.inf if blocker is None else self.jobs[blocker].priority, held
                )
            )

    def _start_in_order(self) -> tuple[int | None, int]:
        """Starts jobs until one finds no GPUs. A job over its quota holds back its own team only."""
        held = 0
        while heads := [
            lane[0] for number, lane in enumerate(self.waiting) if lane and not held >> number & 1
        ]:
            rank = min(heads)
            gpus, lane = self.jobs[rank].gpus, self.lane_of[rank]
            if gpus > self.room[lane]:
                held |= 1 << lane
            elif gpus <= self.free:
                self._start(rank)
            elif self.rules.preempt and self._make_room(self.jobs[rank]):
                self._start(rank)
                held = 0
            else:
                over = (
                    n
                    for n, queue in enumerate(self.waiting)
                    if queue and self.jobs[queue[0]].gpus > self.room[n]
                )
                return rank, sum(1 << n for n in over)
        return None, held

    def _start(self, rank: int) -> None:
        job, lane = self.jobs[rank], self.lane_of[rank]
        del self.waiting[lane][bisect_left(self.waiting[lane], rank)]
        if self.planned.pop(rank, None) != self.now:
            self._drop_plan()
        self._hold(rank, job.gpus)
        self.running[rank] = _Running(self.queued[rank], self.now, self.now + self.left[rank])
        heapq.heappush(self.ends, (self.running[rank].end, rank))

    def _hold(self, rank: int, gpus: int) -> None:
        self.free -= gpus
        self.room[self.lane_of[rank]] -= gpus
        self.gpus_by_priority[self.jobs[rank].priority] += gpus

    def _stop(self, rank: int) -> None:
        """A job that is stopped early goes back to its place in the queue, and to its last checkpoint."""
        job, (queued, start, end) = self.jobs[rank], self.running.pop(rank)
        self._hold(rank, -job.gpus)
        lost = 0.0
        if early := self.now < end:
            ran, every = self.now - start, job.checkpoint_every or self.rules.checkpoint_every
            # The margin keeps a checkpoint that falls on this very moment.
            lost = ran if math.isinf(every) else max(ran - every * math.floor(ran / every + 1e-9), 0.0)
            self.left[rank] -= ran - lost
            self.queued[rank] = self.now
            insort(self.waiting[self.lane_of[rank]], rank)
            self._drop_plan()
        elif not self.gpus_by_priority[job.priority]:
            del self.gpus_by_priority[job.priority]
        self.stints.append(Stint(rank, queued, start, self.now, lost, early))

    def _make_room(self, job: QueuedJob) -> bool:
        """Preempts the lowest and newest jobs, as few as will do, and none unless that is enough."""
        short = job.gpus - self.free
        if sum(gpus for priority, gpus in self.gpus_by_priority.items() if priority < job.priority) < short:
            return False
        victims = []
        for rank in sorted(
            self.running, key=lambda rank: (self.jobs[rank].priority, -self.running[rank].start, -rank)
        ):
            if short > 0:
                victims.append(rank)
                short -= self.jobs[rank].gpus
        for rank in reversed(victims):
            if short + self.jobs[rank].gpus <= 0:
                short += self.jobs[rank].gpus
            else:
                self._stop(rank)
        return True

    def _drop_plan(self) -> None:
        self.planned, self.profiles = {}, {}

    def _backfill(self, held: int) -> None:
        order = sorted(rank for lane in self.waiting for rank in lane[:BACKFILL_DEPTH])
        # Past the end of a lane's window lie jobs with no reservation, which nothing may overtake,
        # unless it is their own quota that holds them back.
        beyond = (
            lane[BACKFILL_DEPTH]
            for n, lane in enumerate(self.waiting)
            if len(lane) > BACKFILL_DEPTH and not held >> n & 1
        )
        horizon = min(beyond, default=math.inf)
        order = order[: bisect_left(order, horizon)]
        shared = min(len(order), len(self.planned))
        if (
            list(self.planned)[:shared] != order[:shared]
            or min(self.planned.values(), default=self.now) < self.now
        ):
            self._drop_plan()
        for profile in self.profiles.values():
            profile.forget_before(self.now)
        self._reserve(deque(order[len(self.planned) :]))
        for rank in [rank for rank, start in self.planned.items() if start == self.now]:
            if self._fits_now(rank):
                self._start(rank)

    def _reserve(self, unplanned: "deque[int]") -> None:
        """Reservations matter only up to the last job that could still start now, and each one leaves less room."""
        room_until: dict[tuple[int, int], float] = {}
        while unplanned:
            last = unplanned[-1]
            lane, gpus = need = self.lane_of[last], self.jobs[last].gpus
            if need not in room_until:
                room_until[need] = min(each.room_until(gpus) for each in self._profiles_for(lane))
            if self.now + self.left[last] > room_until[need]:
                unplanned.pop()
                continue
            rank = unplanned.popleft()
            start = self.planned[rank] = reserve_earliest(
                self._profiles_for(self.lane_of[rank]), self.now, self.jobs[rank].gpus, self.left[rank]
            )
            if start < max(room_until.values()):
                room_until.clear()

    def _profiles_for(self, lane: int) -> list[Profile]:
        return [self._profile(0), self._profile(lane)] if lane else [self._profile(0)]

    def _fits_now(self, rank: int) -> bool:
        return self.jobs[rank].gpus <= min(self.free, self.room[self.lane_of[rank]])

    def _profile(self, lane: int) -> Profile:
        """Lane 0 has no quota, so its profile is the whole pool's."""
        if lane not in self.profiles:
            releases = (
                (run.end, self.jobs[rank].gpus)
                for rank, run in self.running.items()
                if lane in (0, self.lane_of[rank])
            )
            self.profiles[lane] = Profile(self.now, int(self.room[lane]) if lane else self.free, releases)
        return self.profiles[lane]
