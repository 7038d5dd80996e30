"""The jobs that fill the queue, and what is assumed of a run that joins them."""

import hashlib
import statistics
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from costcore.base.documents import Inputs
from costcore.base.example_data import INVENTED
from costcore.base.inputs import Quantity, Text
from costcore.formulas import Array
from flopsheet.queue.jobs import MAX_JOBS, QueuedJob

# Assumption: people ask when the cluster is busy, so the run comes at a busier moment than this share of jobs did.
BUSIER_THAN = 0.75


class JobList(NamedTuple):
    name: str
    jobs: list[QueuedJob]
    notes: list[str]
    is_invented: bool = False

    @property
    def mark(self) -> str:
        return INVENTED if self.is_invented else ""


class JobFile(Inputs):
    """What a link keeps of a file of jobs: enough to ask for it again, and to know it."""

    name: Annotated[str, Text("File", "", 300)]
    jobs: Annotated[int, Quantity("Jobs", "", "whole", 1, MAX_JOBS)]
    digest: Annotated[str, Text("Digest", "", 16)]

    @classmethod
    def of(cls, workload: JobList) -> "JobFile":
        digest = hashlib.sha256(repr([job[1:] for job in workload.jobs]).encode()).hexdigest()[:16]
        return cls.build(name=workload.name[-300:], jobs=len(workload.jobs), digest=digest)


def usual_priority(jobs: Sequence[QueuedJob]) -> float:
    return statistics.median_low(job.priority for job in jobs)


def busy_moment(jobs: Sequence[QueuedJob]) -> float:
    """Demand at a moment is the GPUs that would be in use if no job waited. The pool's size has no part in it."""
    starts, lengths, gpus = np.array([(job.submit, job.duration, job.gpus) for job in jobs]).T

    def passed(times: Array) -> Array:
        order = np.argsort(times)
        totals = np.concatenate([np.zeros(1), np.cumsum(gpus[order])])
        return np.asarray(totals[np.searchsorted(times[order], starts, side="right")])

    demand = passed(starts) - passed(starts + lengths)
    return float(starts[np.argsort(demand, kind="stable")[int(BUSIER_THAN * len(jobs))]])
