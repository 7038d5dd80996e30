"""What is scheduled, and by which rules. Times are hours."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from costcore.base.errors import InputError

MAX_JOBS = 1_000_000
MAX_QUOTAS = 50


class QueuedJob(NamedTuple):
    name: str
    team: str
    submit: float
    duration: float
    gpus: int
    priority: float = 0.0
    checkpoint_every: float | None = None  # by default, the pool's


@dataclass(frozen=True)
class Rules:
    gpus: int
    by_priority: bool = False
    backfill: bool = False
    preempt: bool = False
    quotas: Mapping[str, int] = field(default_factory=dict)
    checkpoint_every: float = 1.0

    def __post_init__(self) -> None:
        if len(self.quotas) > MAX_QUOTAS:
            raise InputError(f"At most {MAX_QUOTAS} teams can have a quota.", "quotas")

    @property
    def name(self) -> str:
        extras = {"backfill": self.backfill, "preemption": self.preempt, "quotas": self.quotas}
        order = "Priority" if self.by_priority else "First come, first served"
        return " + ".join([order, *(name for name, on in extras.items() if on)])

    def refusal(self, job: QueuedJob) -> str | None:
        """Why a job could never start."""
        if job.gpus > self.gpus:
            return f"asks for {job.gpus:,} GPUs, and the pool has {self.gpus:,}"
        if job.gpus > self.quotas.get(job.team, math.inf):
            return f"asks for {job.gpus:,} GPUs, and its team's quota is {self.quotas[job.team]:,}"
        return None


def interval_hours(checkpoint_every: float | str) -> float:
    return math.inf if checkpoint_every == "never" else float(checkpoint_every)
