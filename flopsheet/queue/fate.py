"""The user's run among other jobs: what becomes of it, and what its owner could change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from costcore.base import display
from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import on_gpus
from flopsheet.queue.jobs import QueuedJob, interval_hours
from flopsheet.queue.outcome import Simulation, simulate
from flopsheet.queue.setup import OWN_JOB, Queue


@dataclass(frozen=True)
class Fate:
    """What became of the user's run, in hours from its submission."""

    outcome: Simulation
    index: int | None  # None if it did not join, or can never start
    refusal: str | None = None  # why it can never start

    @property
    def joins(self) -> bool:
        return self.index is not None or self.refusal is not None

    @property
    def of_others(self) -> list[str]:
        """The warnings about other jobs. The run's own refusal is in its `phrase`."""
        rejected = self.outcome.rejected[:-1] if self.refusal else self.outcome.rejected
        return replace(self.outcome, rejected=rejected).warnings

    @property
    def job(self) -> QueuedJob:
        return self.outcome.jobs[self.index or 0]

    @property
    def starts_after(self) -> float:
        return min(stint.start for stint in self.outcome.stints if stint.job == self.index) - self.job.submit

    @property
    def ends_after(self) -> float:
        return float(self.outcome.finishes[self.index or 0]) - self.job.submit

    @property
    def preemptions(self) -> int:
        return sum(stint.preempted for stint in self.outcome.stints if stint.job == self.index)

    @property
    def reason(self) -> str:
        return self.outcome.reasons[self.index or 0]

    def finish_date(self, now: datetime) -> str:
        if self.ends_after > 876_000:
            return "over a century away"
        day = now + timedelta(hours=self.ends_after)
        return f"{day.day} {day:%b %Y}"

    @property
    def phrase(self) -> str:
        if self.index is None:
            return f"can never start, as it {self.refusal}" if self.refusal else "does not join"
        starts = (
            f"starts after {display.duration(self.starts_after)}" if self.starts_after else "starts at once"
        )
        return f"{starts} and is done after {display.duration(self.ends_after)}"


def play(queue: Queue, switches: Sequence[str], jobs: Sequence[QueuedJob], result: Estimate | None) -> Fate:
    own = None
    if result and queue.joins:
        every = interval_hours(queue.own_checkpoint_every)
        own = QueuedJob(
            OWN_JOB,
            queue.team_among(jobs),
            queue.submit_among(jobs),
            result.likely.wall_hours,
            result.gpus,
            queue.priority_among(jobs),
            every,
        )
    outcome = simulate([*jobs, own] if own else jobs, queue.rules(switches, jobs))
    index = next((index for index, job in enumerate(outcome.jobs) if job is own), None)
    return Fate(outcome, index, own and outcome.rules.refusal(own))


def what_ifs(
    queue: Queue, switches: Sequence[str], jobs: Sequence[QueuedJob], result: Estimate
) -> dict[str, Fate]:
    """The run as it is, and with each thing that its owner could change."""
    top = max(job.priority for job in jobs) + 1
    often = min(interval_hours(queue.own_checkpoint_every), result.likely.wall_hours) / 8
    often = display.rounded(min(max(often, 1 / 60), 1e5), 1)
    variants = {"As it is": (queue, result)}
    if (half := min(result.gpus // 2, queue.gpus)) >= result.fewest_gpus:
        variants[f"On {display.plural(half, 'GPU')}"] = (queue, estimate(on_gpus(result.run, half)))
    variants["At the top priority"] = (queue.edit(own_priority=min(top, 1e12)), result)
    variants[f"Saving every {display.duration(often)}"] = (queue.edit(own_checkpoint_every=often), result)
    return {name: play(setup, switches, jobs, run) for name, (setup, run) in variants.items()}


def sentence(a: Fate, b: Fate) -> str:
    """That the run can never start comes before any figure of other jobs."""
    if a.refusal and a.refusal == b.refusal:
        return f"Your run can never start: it {a.refusal}."
    if a.joins:
        return f"Under policy A, your run {a.phrase}. Under B, it {b.phrase}."
    if not (a.outcome.jobs and b.outcome.jobs):
        return (b if a.outcome.jobs else a).outcome.sentence
    waits = [display.duration(each.outcome.mean_wait_hours) for each in (a, b)]
    return f"Jobs wait {waits[0]} on average under policy A, and {waits[1]} under B."
