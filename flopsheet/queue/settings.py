"""The Queue page's settings, which links store, and its example workloads."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Input, Quantity, Text
from costcore.estimator.quantities import CHECKPOINT_EVERY, GPUS
from flopsheet.queue.jobs import MAX_JOBS, MAX_QUOTAS, QueuedJob, Rules, interval_hours

# The parts of a policy. Links store these names.
SWITCHES = ("Priority", "Backfill", "Preemption", "Quotas")
_TEAM = Text("A team", "", 200)
_QUOTA = Quantity("A quota", "", "whole", 0, GPUS.high)

# For each team: the number of jobs, their GPU counts, their typical hours, and their priority.
_EXAMPLE_WORKLOADS: dict[str, dict[str, tuple[int, Sequence[int], float, int]]] = {
    "Three teams": {
        "research": (34, (16, 32, 64), 50, 1),
        "product": (12, (64, 128), 44, 2),
        "pretraining": (4, (256, 384), 80, 0),
    },
    "One greedy team": {
        "sweeps": (60, (32, 64), 70, 1),
        "research": (14, (16, 32), 40, 1),
        "product": (8, (64, 128), 30, 2),
    },
    "Large jobs block small ones": {
        "pretraining": (6, (384, 448), 70, 1),
        "research": (50, (16, 32, 64), 20, 1),
    },
}
_ARRIVAL_HOURS = 30 * 24


class Quotas(Input):
    """GPU limits by team, typed as `research=128, product=256`."""

    def read(self, value: Any) -> dict[str, int]:
        """Return the quotas in typed text or a dict."""
        if isinstance(value, str):
            pairs = [part.rpartition("=") for part in value.replace(";", ",").split(",") if part.strip()]
            if not all(team.strip() for team, _, _ in pairs):
                raise InputError(
                    f"{self.label} must look like research=128, product=256, not {quoted(value)}."
                )
            value = {team: gpus for team, _, gpus in pairs}
        if not isinstance(value, dict) or len(value) > MAX_QUOTAS:
            raise InputError(f"{self.label} must give GPUs by team, for at most {MAX_QUOTAS} teams.")
        return {_TEAM.read(team): int(_QUOTA.read(gpus)) for team, gpus in value.items()}

    def show(self, value: dict[str, int]) -> str:
        """Return the quotas as text that `read` accepts."""
        return ", ".join(f"{team}={gpus}" for team, gpus in value.items())


class JobFile(Inputs):
    """What a link stores about an uploaded job file: enough to ask for it again and to recognize it."""

    name: Annotated[str, Text("File", "", 300)]
    jobs: Annotated[int, Quantity("Jobs", "", "whole", 1, MAX_JOBS)]
    digest: Annotated[str, Text("Digest", "", 16)]


Switches = tuple[Annotated[str, Choice("Switch", "", SWITCHES)], ...]
Interval = float | Literal["never"]


class Queue(Inputs):
    """A workload, a pool, two policies (`first` and `second`), and the settings of the user's own run."""

    workload: Annotated[
        str, Choice("Workload", "Example jobs, for a pool of 512 GPUs.", tuple(_EXAMPLE_WORKLOADS))
    ] = "Three teams"
    seed: Annotated[int, Quantity("Seed", "A different seed draws different jobs.", "whole", 0, 1e9)] = 1
    gpus: Annotated[int, replace(GPUS, label="GPUs in the pool", help="All of one type.")] = 512
    first: Switches = Field(default=(), max_length=4)
    second: Switches = Field(default=("Priority", "Backfill", "Preemption"), max_length=4)
    quotas: Annotated[
        dict[str, int] | None, Quotas("Quotas", "The most GPUs that each team may use at once.")
    ] = None
    checkpoint_every: Annotated[
        Interval,
        replace(
            CHECKPOINT_EVERY,
            label="Others checkpoint every",
            help="A preempted job loses the work since its last checkpoint.",
        ),
    ] = 1.0
    joins: bool = True
    own_team: Annotated[str, Text("Your team", "Its quota applies to your run.", 200, required=True)] = "you"
    own_priority: Annotated[
        float | None,
        Quantity("Your priority", "Higher goes first. The examples use 0 to 2.", "number", -1e12, 1e12),
    ] = 1.0
    own_checkpoint_every: Annotated[
        Interval,
        replace(
            CHECKPOINT_EVERY,
            label="You checkpoint every",
            help="If your run is preempted, it loses the work since its last checkpoint.",
        ),
    ] = 24.0
    own_submit: Annotated[
        float | None,
        Quantity(
            "You submit after",
            "The time since the workload's first job. Finish dates assume that you submit now.",
            "hours",
            0,
            1e6,
        ),
    ] = 240.0
    trace: JobFile | None = None  # the user's own jobs, in place of `workload`
    pool_is_typed: bool = False

    @property
    def policies(self) -> dict[str, Sequence[str]]:
        """The switches of policies A and B."""
        return {"A": self.first, "B": self.second}

    @property
    def pool_is_assumed(self) -> bool:
        """Whether the pool's size came from an uploaded file's largest job."""
        return self.trace is not None and not self.pool_is_typed

    def edit(self, /, **changes: Any) -> Self:
        """Return a changed copy. A new pool size counts as typed, unless the changes say otherwise."""
        if "gpus" in changes:
            changes.setdefault("pool_is_typed", True)
        return super().edit(**changes)

    def with_trace(self, trace: JobFile, jobs: Sequence[QueuedJob]) -> Self:
        """Return the settings for an uploaded file, keeping typed values and the quotas of the file's teams."""
        if self.trace and self.trace.digest == trace.digest:
            return self.edit(trace=trace)
        teams = {self.own_team.casefold(), *(job.team.casefold() for job in jobs)}
        quotas = {team: gpus for team, gpus in (self.quotas or {}).items() if team.casefold() in teams}
        queue = self.edit(trace=trace, quotas=quotas or None)
        if not self.trace:  # An example workload has its own clock and priority scale.
            queue = queue.edit(own_priority=None, own_submit=None)
        if self.pool_is_typed:
            return queue
        return queue.edit(gpus=min(max(job.gpus for job in jobs), GPUS.high), pool_is_typed=False)

    def rules(self, switches: Sequence[str], jobs: Sequence[QueuedJob]) -> Rules:
        """Return the scheduler's rules for a policy."""
        return Rules(
            self.gpus,
            by_priority="Priority" in switches,
            backfill="Backfill" in switches,
            preempt="Preemption" in switches,
            quotas=self.resolve_quotas(jobs) if "Quotas" in switches else {},
            checkpoint_hours=interval_hours(self.checkpoint_every),
        )

    def match_own_team(self, jobs: Sequence[QueuedJob]) -> str:
        """Return the user's team, in the letter case that the jobs use."""
        own_team = self.own_team.casefold()
        return next((job.team for job in jobs if job.team.casefold() == own_team), self.own_team)

    def resolve_quotas(self, jobs: Sequence[QueuedJob]) -> dict[str, int]:
        """Return each team's quota. By default it is half the pool, or the team's largest job if that is more."""
        quotas: dict[str, int] = {}
        if self.quotas is None:
            for job in jobs:
                quotas[job.team] = max(quotas.get(job.team, self.gpus // 2), job.gpus)
            return dict(sorted(quotas.items())[:MAX_QUOTAS])
        teams = sorted({job.team for job in jobs})
        spellings = {team.casefold(): team for team in (self.own_team, *teams)}
        for team, gpus in self.quotas.items():
            if team.casefold() not in spellings:
                raise InputError(
                    f"A quota names {quoted(team)}, which has no jobs. The teams are {display.listing(teams, 12)}.",
                    "quotas",
                )
            quotas[spellings[team.casefold()]] = gpus
        return quotas


def describe_job_file(name: str, jobs: Sequence[QueuedJob]) -> JobFile:
    """Return a file's record for a link. The digest covers every field of the jobs except their names."""
    digest = hashlib.sha256(repr([job[1:] for job in jobs]).encode()).hexdigest()[:16]
    return JobFile.build(name=name[-300:], jobs=len(jobs), digest=digest)


def example_jobs(queue: Queue) -> list[QueuedJob]:
    """Return the jobs of the chosen example workload, in order of submission."""
    # Python guarantees only the sequence of `random()`, and stored links must keep their jobs.
    draw = random.Random(queue.seed).random
    jobs = []
    for team, (count, sizes, typical_hours, priority) in _EXAMPLE_WORKLOADS[queue.workload].items():
        for _ in range(count):
            submit_hours = _ARRIVAL_HOURS * draw()
            duration_hours = typical_hours * 3 ** (2 * draw() - 1)
            gpus = sizes[int(len(sizes) * draw())]
            jobs.append(QueuedJob("", team, submit_hours, duration_hours, gpus, priority))
    jobs.sort(key=lambda job: job.submit_hours)
    return [
        job._replace(name=f"job {number}", submit_hours=job.submit_hours - jobs[0].submit_hours)
        for number, job in enumerate(jobs, start=1)
    ]
