"""The Queue page's inputs, and its invented workloads."""

import random
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Input, Quantity, Text
from costcore.estimator.quantities import CHECKPOINT_EVERY, GPUS
from flopsheet.queue.jobs import MAX_QUOTAS, QueuedJob, Rules, interval_hours
from flopsheet.queue.workloads import BUSIER_THAN, JobFile, JobList, busy_moment, usual_priority


class PolicyPart(StrEnum):
    """A part of a policy. Links store these values."""

    PRIORITY = "Priority"
    BACKFILL = "Backfill"
    PREEMPTION = "Preemption"
    QUOTAS = "Quotas"


SWITCHES = tuple(switch.value for switch in PolicyPart)
OWN_JOB = "Your run"
QUOTA = Quantity("A quota", "", "whole", 0, GPUS.high)

# For each team: its jobs, their sizes, their typical hours, and their priority. They arrive over 30 days.
_WORKLOADS: dict[str, dict[str, tuple[int, Sequence[int], float, int]]] = {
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
_ARRIVAL_HOURS = 720


class Quotas(Input):
    def read(self, value: Any) -> dict[str, int]:
        if isinstance(value, str):
            pairs = [part.rpartition("=") for part in value.replace(";", ",").split(",") if part.strip()]
            if not all(team.strip() for team, _, _ in pairs):
                raise InputError(f"{self.label} look like research=128, product=256; not {quoted(value)}.")
            value = {team: gpus for team, _, gpus in pairs}
        if not isinstance(value, dict) or len(value) > MAX_QUOTAS:
            raise InputError(f"{self.label} are GPUs by team, for at most {MAX_QUOTAS} teams.")
        return {Text("A team", "", 200).read(team): int(QUOTA.read(gpus)) for team, gpus in value.items()}

    def show(self, value: dict[str, int]) -> str:
        return ", ".join(f"{team}={gpus}" for team, gpus in value.items())


Switches = tuple[Annotated[str, Choice("Switch", "", SWITCHES)], ...]
Interval = float | Literal["never"]


class Queue(Inputs):
    workload: Annotated[
        str, Choice("Workload", "Invented jobs, for a pool of 512 GPUs.", tuple(_WORKLOADS))
    ] = "Three teams"
    seed: Annotated[int, Quantity("Seed", "Another seed draws other jobs.", "whole", 0, 1e9)] = 1
    gpus: Annotated[int, replace(GPUS, label="GPUs in the pool", help="All of one type.")] = 512
    first: Switches = Field(default=(), max_length=4)
    second: Switches = Field(default=("Priority", "Backfill", "Preemption"), max_length=4)
    quotas: Annotated[
        dict[str, int] | None, Quotas("Quotas", "The most GPUs that each team may hold at once.")
    ] = None
    checkpoint_every: Annotated[
        Interval,
        replace(
            CHECKPOINT_EVERY,
            label="Others checkpoint every",
            help="A preempted job loses the work since then.",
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
            CHECKPOINT_EVERY, label="You checkpoint every", help="If preempted, you lose the work since then."
        ),
    ] = 24.0
    own_submit: Annotated[
        float | None,
        Quantity(
            "You submit after", "From the workload's first job. That moment is taken as now.", "hours", 0, 1e6
        ),
    ] = 240.0
    trace: JobFile | None = None  # the user's own jobs, in place of `workload`
    pool_is_typed: bool = False

    def edit(self, /, **changes: Any) -> Self:
        implied = {"pool_is_typed": True} if "gpus" in changes else {}
        return super().edit(**{**implied, **changes})

    def replaying(self, trace: JobFile, jobs: Sequence[QueuedJob]) -> Self:
        """Return the queue with these jobs, keeping what was typed for an earlier file and the quotas of its teams."""
        if self.trace and self.trace.digest == trace.digest:
            return self.edit(trace=trace)
        teams = {self.own_team.casefold(), *(job.team.casefold() for job in jobs)}
        quotas = {team: gpus for team, gpus in (self.quotas or {}).items() if team.casefold() in teams}
        fresh = self.edit(trace=trace, quotas=quotas or None)
        if not self.trace:  # An invented workload has its own clock and its own scale of priorities.
            fresh = fresh.edit(own_priority=None, own_submit=None)
        largest = min(max(job.gpus for job in jobs), GPUS.high)
        return fresh if self.pool_is_typed else fresh.edit(gpus=largest, pool_is_typed=False)

    @property
    def pool_is_assumed(self) -> bool:
        return self.trace is not None and not self.pool_is_typed

    def priority_among(self, jobs: Sequence[QueuedJob]) -> float:
        return usual_priority(jobs) if self.own_priority is None else self.own_priority

    def submit_among(self, jobs: Sequence[QueuedJob]) -> float:
        return busy_moment(jobs) if self.own_submit is None else self.own_submit

    def assumptions(self, jobs: Sequence[QueuedJob]) -> list[Step]:
        steps = []
        if self.pool_is_assumed:
            steps.append(
                Step("The pool", display.plural(self.gpus, "GPU"), source="assumed: the largest job")
            )
        if self.joins and self.own_priority is None:
            steps.append(
                Step("Your priority", f"{usual_priority(jobs):g}", source="assumed: the median job's")
            )
        if self.joins and self.own_submit is None:
            why = f"assumed: a busier moment than {display.percent(BUSIER_THAN)} of the jobs came at"
            steps.append(Step("You submit after", display.duration(busy_moment(jobs)), source=why))
        return steps

    def rules(self, switches: Sequence[str], jobs: Sequence[QueuedJob]) -> Rules:
        return Rules(
            self.gpus,
            by_priority=PolicyPart.PRIORITY in switches,
            backfill=PolicyPart.BACKFILL in switches,
            preempt=PolicyPart.PREEMPTION in switches,
            quotas=self.quotas_for(jobs) if PolicyPart.QUOTAS in switches else {},
            checkpoint_every=interval_hours(self.checkpoint_every),
        )

    def team_among(self, jobs: Sequence[QueuedJob]) -> str:
        """The user's own team, as these jobs spell it."""
        teams = {job.team for job in jobs}
        return min(
            (team for team in teams if team.casefold() == self.own_team.casefold()), default=self.own_team
        )

    def quotas_for(self, jobs: Sequence[QueuedJob]) -> dict[str, int]:
        """Until the user gives some: half the pool for each team, or its largest job if that is more."""
        if self.quotas is not None:
            teams = {self.team_among(jobs), *(job.team for job in jobs)}
            spelled = {team.casefold(): team for team in sorted(teams)}
            if unknown := [team for team in self.quotas if team.casefold() not in spelled]:
                known = display.listing(sorted({job.team for job in jobs}), 12)
                raise InputError(
                    f"A quota names {quoted(unknown[0])}, which has no jobs. The teams are {known}.", "quotas"
                )
            return {
                team if team in teams else spelled[team.casefold()]: gpus
                for team, gpus in self.quotas.items()
            }
        assumed: dict[str, int] = {}
        for job in jobs:
            assumed[job.team] = max(assumed.get(job.team, self.gpus // 2), job.gpus)
        return dict(sorted(assumed.items())[:MAX_QUOTAS])


def invented_jobs(queue: Queue) -> list[QueuedJob]:
    # Only `random()` is used: Python promises that its sequence never changes, so links keep their jobs.
    draw = random.Random(queue.seed).random
    jobs = [
        QueuedJob(
            "",
            team,
            _ARRIVAL_HOURS * draw(),
            hours * 3 ** (2 * draw() - 1),
            sizes[int(len(sizes) * draw())],
            priority,
        )
        for team, (count, sizes, hours, priority) in _WORKLOADS[queue.workload].items()
        for _ in range(count)
    ]
    jobs.sort(key=lambda job: job.submit)
    return [
        job._replace(name=f"job {number}", submit=job.submit - jobs[0].submit)
        for number, job in enumerate(jobs, start=1)
    ]


def invented_workload(queue: Queue) -> JobList:
    return JobList(queue.workload, invented_jobs(queue), [], is_invented=True)
