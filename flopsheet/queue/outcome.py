"""What a simulation shows: waits and their reasons, utilisation, and idle and lost GPU time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.formulas import Array
from flopsheet.queue.jobs import QueuedJob, Rules
from flopsheet.queue.scheduler import BACKFILL_DEPTH, Moment, Scheduler, Stint

Key = TypeVar("Key", str, float)

REASONS = ("no free GPUs", "outranked", "quota")
LEFT_OUT = (
    "This is a model of a scheduler, not Slurm. It has one pool of equal GPUs and knows each job's true length, where "
    "Slurm plans with time limits. It leaves out nodes and fragmentation, ageing and fair share, dependencies, "
    f"failures, and the time to save and restart. Backfill looks {BACKFILL_DEPTH} jobs deep."
)
_SAMPLES = 15


@dataclass(frozen=True)
class Simulation:
    rules: Rules
    jobs: list[QueuedJob]  # those that ran
    rejected: list[tuple[QueuedJob, str]]
    stints: list[Stint]
    history: list[Moment]
    lane_of: list[int]

    @cached_property
    def _columns(self) -> dict[str, Array]:
        table = np.array(self.stints, dtype=np.float64).reshape(-1, len(Stint._fields))
        return dict(zip(Stint._fields, table.T, strict=True))

    def _per_job(self, values: Array) -> Array:
        return np.bincount(self._columns["job"].astype(int), values, len(self.jobs)).astype(np.float64)

    @cached_property
    def _gpus(self) -> Array:
        return np.array([job.gpus for job in self.jobs], dtype=np.float64)

    @cached_property
    def waits(self) -> Array:
        """All of each job's time in the queue, also after a preemption."""
        return self._per_job(self._columns["start"] - self._columns["queued"])

    @cached_property
    def finishes(self) -> Array:
        return self._per_job(self._columns["end"] * (1 - self._columns["preempted"]))

    @property
    def mean_wait_hours(self) -> float:
        return float(self.waits.mean()) if self.jobs else 0.0

    @property
    def preemptions(self) -> int:
        return int(self._columns["preempted"].sum())

    @cached_property
    def busy_gpu_hours(self) -> float:
        return float(self._per_job(self._columns["end"] - self._columns["start"]) @ self._gpus)

    @property
    def lost_gpu_hours(self) -> float:
        return float(self._per_job(self._columns["lost"]) @ self._gpus)

    @property
    def gpu_hours(self) -> float:
        """Work that was kept."""
        return self.busy_gpu_hours - self.lost_gpu_hours

    @property
    def span(self) -> tuple[float, float]:
        """From the first submission to the last finish."""
        return (self.history[0].time, float(self.finishes.max())) if self.jobs else (0.0, 0.0)

    @property
    def pool_gpu_hours(self) -> float:
        return self.rules.gpus * (self.span[1] - self.span[0])

    @property
    def utilization(self) -> float:
        return min(self.busy_gpu_hours / self.pool_gpu_hours, 1.0) if self.pool_gpu_hours else 0.0

    @property
    def idle_gpu_hours(self) -> float:
        return max(self.pool_gpu_hours - self.busy_gpu_hours, 0.0)

    def idle_usd(self, usd_per_gpu_hour: float) -> float:
        return self.idle_gpu_hours * usd_per_gpu_hour

    def lost_usd(self, usd_per_gpu_hour: float) -> float:
        return self.lost_gpu_hours * usd_per_gpu_hour

    def mean_wait_by(self, key: Callable[[QueuedJob], Key]) -> dict[Key, float]:
        groups, member = np.unique([key(job) for job in self.jobs], return_inverse=True)
        return dict(
            zip(
                groups.tolist(), (np.bincount(member, self.waits) / np.bincount(member)).tolist(), strict=True
            )
        )

    @cached_property
    def reasons(self) -> list[str]:
        """The commonest reason over moments spread through each wait; blank for a job that never waited.

        A job is outranked when a higher priority heads the queue, or when GPUs are free and others come first.
        """
        if not self.jobs:
            return []
        job, queued = self._columns["job"].astype(int), self._columns["queued"]
        waited = self._columns["start"] - queued
        times, free, blocking, held = (np.array(column) for column in zip(*self.history, strict=True))
        priority, lane = np.array([each.priority for each in self.jobs])[job], np.array(self.lane_of)[job]
        hours = np.zeros((len(self.jobs), len(REASONS)))
        for share in (np.arange(_SAMPLES) + 0.5) / _SAMPLES:
            at = np.searchsorted(times, queued + share * waited, side="right") - 1
            outranked = (blocking[at] > priority) & (self.rules.by_priority or self.rules.preempt) | (
                free[at] >= self._gpus[job]
            )
            np.add.at(hours, (job, np.where(held[at] >> lane & 1, 2, outranked)), waited)
        return [
            REASONS[reason] if wait else ""
            for reason, wait in zip(hours.argmax(axis=1).tolist(), self.waits.tolist(), strict=True)
        ]

    @property
    def warnings(self) -> list[str]:
        if not self.rejected:
            return []
        job, why = self.rejected[0]
        warning = f"{job.name} can never start, and is left out: it {why}."
        if len(self.rejected) > 1:
            warning += f" {display.plural(len(self.rejected), 'job')} in all can never start."
        return [warning]

    @property
    def sentence(self) -> str:
        pool = f"{self.rules.name} on {display.plural(self.rules.gpus, 'GPU')}"
        if not self.jobs:
            return f"{pool}: no job can start."
        never = f"{display.plural(len(self.rejected), 'job')} can never start; " if self.rejected else ""
        return (
            f"{pool}: {never}{display.plural(len(self.jobs), 'job')} "
            f"wait {display.duration(self.mean_wait_hours)} on average, and the pool is "
            f"{display.percent(self.utilization)} busy."
        )

    def working(self, usd_per_gpu_hour: float | None = None) -> list[Step]:
        n, name = display.precise, self.rules.name
        steps = [
            Step(
                f"{name}: mean wait",
                f"{n(self.mean_wait_hours)} hours",
                "hours in the queue / jobs",
                f"{n(float(self.waits.sum()))} / {len(self.jobs):,}",
            ),
            Step(
                f"{name}: utilisation",
                display.percent(self.utilization),
                "busy GPU-hours / (GPUs × hours)",
                f"{n(self.busy_gpu_hours)} / ({self.rules.gpus:,} × {n(self.span[1] - self.span[0])})",
                "from the first submission to the last finish; lost work counts as busy",
            ),
        ]
        if price := usd_per_gpu_hour:
            steps += [
                Step(
                    f"{name}: {what}",
                    display.usd_exact(hours * price),
                    f"{what} GPU-hours × price",
                    f"{n(hours)} × ${n(price)}",
                )
                for what, hours in (("idle", self.idle_gpu_hours), ("lost", self.lost_gpu_hours))
            ]
        return steps

    def as_dict(self) -> dict[str, Any]:
        figures = (
            "mean_wait_hours",
            "utilization",
            "preemptions",
            "gpu_hours",
            "lost_gpu_hours",
            "idle_gpu_hours",
        )
        return {
            **{name: getattr(self, name) for name in figures},
            "jobs": len(self.jobs),
            "mean_wait_hours_by_team": self.mean_wait_by(lambda job: job.team),
            "rejected": [{"job_id": job.name, "reason": why} for job, why in self.rejected],
            "warnings": self.warnings,
        }

    def per_job(self) -> dict[str, list[Any]]:
        return {
            "job_id": [job.name for job in self.jobs],
            **{field: [getattr(job, field) for job in self.jobs] for field in ("team", "priority", "gpus")},
            "submit_hours": [job.submit for job in self.jobs],
            "wait_hours": self.waits.tolist(),
            "finish_hours": self.finishes.tolist(),
            "reason": self.reasons,
        }


def simulate(jobs: Sequence[QueuedJob], rules: Rules) -> Simulation:
    refusals = [rules.refusal(job) for job in jobs]
    scheduler = Scheduler([job for job, why in zip(jobs, refusals, strict=True) if not why], rules)
    scheduler.run()
    rejected = [(job, why) for job, why in zip(jobs, refusals, strict=True) if why]
    return Simulation(rules, scheduler.jobs, rejected, scheduler.stints, scheduler.history, scheduler.lane_of)
