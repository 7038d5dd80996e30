"""The simulator's inputs: jobs, and the rules that schedule them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_JOBS = 1_000_000
MAX_QUOTAS = 50


class QueuedJob(NamedTuple):
    """One job. With no `checkpoint_hours`, it checkpoints as often as the rules say."""

    name: str
    team: str
    submit_hours: float
    duration_hours: float
    gpus: int
    priority: float = 0.0
    checkpoint_hours: float | None = None


@dataclass(frozen=True)
class Rules:
    """A pool of GPUs and its scheduling policy. `quotas` gives the most GPUs that each team may use at once."""

    gpus: int
    by_priority: bool = False
    backfill: bool = False
    preempt: bool = False
    quotas: Mapping[str, int] = field(default_factory=dict)
    checkpoint_hours: float = 1.0

    @property
    def name(self) -> str:
        """The policy in words, such as "Priority + backfill"."""
        extras = {"backfill": self.backfill, "preemption": self.preempt, "quotas": self.quotas}
        order = "Priority" if self.by_priority else "First come, first served"
        return " + ".join([order, *filter(extras.get, extras)])

    def explain_rejection(self, job: QueuedJob) -> str | None:
        """Return why a job can never start, or None if it can."""
        if job.gpus > self.gpus:
            return f"asks for {job.gpus:,} GPUs, and the pool has {self.gpus:,}"
        if job.gpus > self.quotas.get(job.team, math.inf):
            return f"asks for {job.gpus:,} GPUs, and its team's quota is {self.quotas[job.team]:,}"
        return None


def interval_hours(checkpoint_every: float | str) -> float:
    """Return a checkpoint interval in hours, which is infinite for "never"."""
    if checkpoint_every == "never":
        return math.inf
    return float(checkpoint_every)
