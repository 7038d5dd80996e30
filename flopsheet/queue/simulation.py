"""The results of a queue simulation: waits and their reasons, utilization, and idle and lost GPU time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import filterfalse
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from flopsheet.queue.jobs import QueuedJob, Rules
from flopsheet.queue.scheduler import BACKFILL_DEPTH, Scheduler

Key = TypeVar("Key", str, float)

WAIT_REASONS = ("no free GPUs", "outranked", "quota")
MODEL_LIMITS = (
    "This is a model of a scheduler, not Slurm. It has one pool of identical GPUs and knows each job's true duration, "
    "where Slurm plans with time limits. It ignores nodes and fragmentation, aging and fair share, dependencies, "
    f"failures, and the time to save and restart. Backfill looks {BACKFILL_DEPTH} jobs deep."
)
_SAMPLES_PER_WAIT = 15


class JobOutcome(NamedTuple):
    """What happened to one job. Times are hours after its submission."""

    start_hours: float
    finish_hours: float
    preemptions: int
    wait_reason: str


class Simulation:
    """The result of scheduling jobs under some rules.

    Attributes:
        jobs: The jobs that ran, in queue order. Per-job lists have the same order.
        rejected: The jobs that can never start.
        busy_gpu_hours: All GPU time in use, including work that was lost.
        lost_gpu_hours: Work that preemption undid.
        gpu_hours: Work that was kept.
        span_hours: The time from the first submission to the last finish.
    """

    def __init__(self, scheduler: Scheduler, rejected: list[QueuedJob]) -> None:
        self.rules, self.rejected = scheduler.rules, rejected
        self.jobs, self.attempts, self.history = scheduler.jobs, scheduler.attempts, scheduler.history
        self._lanes = scheduler.lanes

        self.wait_hours = [0.0] * len(self.jobs)  # including waits after a preemption
        self.finish_hours = [0.0] * len(self.jobs)
        self.busy_gpu_hours = self.lost_gpu_hours = 0.0
        for index, queued, start, end, lost, _ in self.attempts:
            gpus = self.jobs[index].gpus
            self.wait_hours[index] += start - queued
            self.finish_hours[index] = end
            self.busy_gpu_hours += gpus * (end - start)
            self.lost_gpu_hours += gpus * lost
        self.preemptions = len(self.attempts) - len(self.jobs)
        self.gpu_hours = self.busy_gpu_hours - self.lost_gpu_hours
        self.mean_wait_hours = self.span_hours = self.utilization = 0.0
        if self.jobs:
            self.mean_wait_hours = fmean(self.wait_hours)
            self.span_hours = max(self.finish_hours) - self.history[0].hours
        pool_gpu_hours = self.rules.gpus * self.span_hours
        self.idle_gpu_hours = max(pool_gpu_hours - self.busy_gpu_hours, 0.0)
        if pool_gpu_hours:
            self.utilization = min(self.busy_gpu_hours / pool_gpu_hours, 1.0)

    def mean_wait_by(self, key: Callable[[QueuedJob], Key]) -> dict[Key, float]:
        """Return the mean wait in hours for each group of jobs, in sorted order."""
        waits = defaultdict(list)
        for job, hours in zip(self.jobs, self.wait_hours, strict=True):
            waits[key(job)].append(hours)
        return {group: fmean(waits[group]) for group in sorted(waits)}

    @cached_property
    def wait_reasons(self) -> list[str]:
        """Each job's main reason for waiting, sampled through each wait. It is blank for a job that never waited.

        A job is outranked when a higher priority heads the queue, or when GPUs are free and other jobs come first.
        """
        if not self.jobs:
            return []
        index, queued, start, *_ = map(np.array, zip(*self.attempts, strict=True))
        times, free_gpus, blocking_priority, quota_mask = map(np.array, zip(*self.history, strict=True))
        priority, gpus = np.array([(job.priority, job.gpus) for job in self.jobs])[index].T
        lane = np.array(self._lanes)[index]
        waited = start - queued
        hours = np.zeros((len(self.jobs), len(WAIT_REASONS)))
        for fraction in (np.arange(_SAMPLES_PER_WAIT) + 0.5) / _SAMPLES_PER_WAIT:
            snapshot = np.searchsorted(times, queued + fraction * waited, side="right") - 1
            is_outranked = free_gpus[snapshot] >= gpus
            if self.rules.by_priority or self.rules.preempt:
                is_outranked |= blocking_priority[snapshot] > priority
            reason = np.where(quota_mask[snapshot] >> lane & 1, WAIT_REASONS.index("quota"), is_outranked)
            np.add.at(hours, (index, reason), waited)
        reasons: list[str] = np.where(
            hours.any(axis=1), np.take(WAIT_REASONS, hours.argmax(axis=1)), ""
        ).tolist()
        return reasons

    def get_outcome(self, job: QueuedJob) -> JobOutcome | None:
        """Return what happened to a job, or None if it can never start."""
        if job in self.rejected:
            return None
        index = self.jobs.index(job)
        first, *retries = (attempt for attempt in self.attempts if attempt.job == index)
        start, finish = first.start_hours - job.submit_hours, self.finish_hours[index] - job.submit_hours
        return JobOutcome(start, finish, len(retries), self.wait_reasons[index])

    def list_warnings(self, except_for: QueuedJob | None = None) -> list[str]:
        """Return a warning about the jobs that can never start, if there are any."""
        rejected = [job for job in self.rejected if job != except_for]
        if not rejected:
            return []
        job = rejected[0]
        warning = f"{job.name} can never start, and is left out: it {self.rules.explain_rejection(job)}."
        if len(rejected) > 1:
            warning += f" In all, {len(rejected):,} jobs can never start."
        return [warning]

    def summarize(self) -> str:
        """Return the result as one sentence."""
        sentence = f"{self.rules.name} on {display.plural(self.rules.gpus, 'GPU')}: "
        if not self.jobs:
            return sentence + "no job can start."
        if self.rejected:
            sentence += f"{display.plural(len(self.rejected), 'job')} can never start; "
        return sentence + (
            f"{display.plural(len(self.jobs), 'job')} wait {display.duration(self.mean_wait_hours)} on average, "
            f"and the pool is {display.percent(self.utilization)} busy."
        )

    def list_steps(self, usd_per_gpu_hour: float = 0) -> list[Step]:
        """Return the calculation's steps. With a price, they include the cost of idle and lost time."""
        precise, policy = display.precise, self.rules.name
        steps = [
            Step(
                f"{policy}: mean wait",
                f"{precise(self.mean_wait_hours)} hours",
                "hours in the queue / jobs",
                f"{precise(sum(self.wait_hours))} / {len(self.jobs):,}",
            ),
            Step(
                f"{policy}: utilization",
                display.percent(self.utilization),
                "busy GPU-hours / (GPUs × hours)",
                f"{precise(self.busy_gpu_hours)} / ({self.rules.gpus:,} × {precise(self.span_hours)})",
                "from the first submission to the last finish; lost work counts as busy",
            ),
        ]
        if usd_per_gpu_hour:
            steps += [
                Step(
                    f"{policy}: {kind}",
                    display.usd_exact(gpu_hours * usd_per_gpu_hour),
                    f"{kind} GPU-hours × price",
                    f"{precise(gpu_hours)} × ${precise(usd_per_gpu_hour)}",
                )
                for kind, gpu_hours in (("idle", self.idle_gpu_hours), ("lost", self.lost_gpu_hours))
            ]
        return steps

    def as_dict(self) -> dict[str, Any]:
        """Return the fields of `flopsheet queue --json`."""
        totals = (
            "mean_wait_hours",
            "utilization",
            "preemptions",
            "gpu_hours",
            "lost_gpu_hours",
            "idle_gpu_hours",
        )
        return {
            **{name: getattr(self, name) for name in totals},
            "jobs": len(self.jobs),
            "mean_wait_hours_by_team": self.mean_wait_by(lambda job: job.team),
            "rejected": [
                {"job_id": job.name, "reason": self.rules.explain_rejection(job)} for job in self.rejected
            ],
            "warnings": self.list_warnings(),
        }

    def as_columns(self) -> dict[str, list[Any]]:
        """Return a table with one row for each job that ran."""
        fields = ("team", "priority", "gpus", "submit_hours")
        return {
            "job_id": [job.name for job in self.jobs],
            **{field: [getattr(job, field) for job in self.jobs] for field in fields},
            "wait_hours": self.wait_hours,
            "finish_hours": self.finish_hours,
            "reason": self.wait_reasons,
        }


def simulate(jobs: Sequence[QueuedJob], rules: Rules) -> Simulation:
    """Schedule the jobs under these rules, and return the result."""
    scheduler = Scheduler(filterfalse(rules.explain_rejection, jobs), rules)
    scheduler.run()
    return Simulation(scheduler, list(filter(rules.explain_rejection, jobs)))
