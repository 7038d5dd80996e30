"""The user's run among the other jobs: when it starts, and what would make it start sooner."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate, estimate
from costcore.estimator.moving import on_gpus
from costcore.formulas import Array
from flopsheet.queue.jobs import QueuedJob, interval_hours
from flopsheet.queue.settings import Queue
from flopsheet.queue.simulation import JobOutcome, Simulation, simulate

# Assumption: users ask this question when the cluster is busy, so their run arrives at this quantile of demand.
_DEMAND_QUANTILE = 0.75


class PolicyComparison(NamedTuple):
    """One workload under policies A and B. `own_job` is None if the user's run does not join it."""

    simulations: dict[str, Simulation]
    own_job: QueuedJob | None
    assumptions: list[Step]

    def summarize(self) -> str:
        """Return the answer in a sentence or two, about the user's run if it joins."""
        a, b = self.simulations.values()
        if self.own_job:
            rejection = a.rules.explain_rejection(self.own_job)
            if rejection and rejection == b.rules.explain_rejection(self.own_job):
                return f"Your run can never start: it {rejection}."
            return (
                f"Under policy A, your run {_describe_outcome(a, self.own_job)}. "
                f"Under B, it {_describe_outcome(b, self.own_job)}."
            )
        for simulation in (a, b):
            if not simulation.jobs:
                return simulation.summarize()
        return (
            f"Jobs wait {display.duration(a.mean_wait_hours)} on average under policy A, "
            f"and {display.duration(b.mean_wait_hours)} under B."
        )


def compare_policies(queue: Queue, jobs: list[QueuedJob], result: Estimate) -> PolicyComparison:
    """Simulate the jobs, and the estimated run if it joins them, under both policies."""
    own_job, all_jobs, assumptions = None, jobs, []
    if queue.pool_is_assumed:
        assumptions.append(
            Step("Pool size", display.plural(queue.gpus, "GPU"), source="assumed: the largest job")
        )
    if queue.joins:
        own_job = _build_own_job(queue, jobs, result)
        all_jobs = [*jobs, own_job]
        if queue.own_priority is None:
            assumptions.append(
                Step("Your priority", f"{own_job.priority:g}", source="assumed: the median job's")
            )
        if queue.own_submit is None:
            source = (
                f"assumed: a busy time; {display.percent(_DEMAND_QUANTILE)} of jobs arrive at lower demand"
            )
            assumptions.append(
                Step("You submit after", display.duration(own_job.submit_hours), source=source)
            )
    simulations = {
        side: simulate(all_jobs, queue.rules(switches, jobs)) for side, switches in queue.policies.items()
    }
    return PolicyComparison(simulations, own_job, assumptions)


def simulate_options(
    queue: Queue, switches: Sequence[str], jobs: list[QueuedJob], result: Estimate
) -> dict[str, JobOutcome | None]:
    """Return the run's outcome as it is, on fewer GPUs, at the top priority, and with more checkpoints."""
    own_job = _build_own_job(queue, jobs, result)
    options = {"Unchanged": own_job}
    fewer_gpus = min(result.gpus // 2, queue.gpus)
    if (
        fewer_gpus >= (result.min_gpus or 1)
        and result.fits is not False
        and fewer_gpus % result.run.gpu_multiple == 0
    ):
        smaller = estimate(on_gpus(result.run, fewer_gpus))
        options[f"On {display.plural(fewer_gpus, 'GPU')}"] = _build_own_job(queue, jobs, smaller)
    options["At the top priority"] = own_job._replace(priority=max(job.priority for job in jobs) + 1)
    interval = min(interval_hours(queue.own_checkpoint_every), own_job.duration_hours) / 8
    interval = display.rounded(min(max(interval, 1 / 60), 1e5), 1)
    options[f"Checkpoint every {display.duration(interval)}"] = own_job._replace(checkpoint_hours=interval)
    rules = queue.rules(switches, jobs)
    return {name: simulate([*jobs, job], rules).get_outcome(job) for name, job in options.items()}


def median_priority(jobs: Sequence[QueuedJob]) -> float:
    """Return the priority that is assumed for the user's run."""
    return statistics.median_low(job.priority for job in jobs)


def find_busy_hour(jobs: Sequence[QueuedJob]) -> float:
    """Return the submit time that is assumed for the user's run: that of a job that arrived at high demand.

    Demand is the number of GPUs that would be in use if no job waited, so it does not depend on the pool's size.
    """
    starts, durations, gpus = np.array([(job.submit_hours, job.duration_hours, job.gpus) for job in jobs]).T

    def sum_gpus_until_starts(times: Array) -> Array:
        """Return, for each job's start, the total GPUs of the jobs whose `times` have passed."""
        order = np.argsort(times)
        totals = np.append(0, np.cumsum(gpus[order]))
        return np.asarray(totals[np.searchsorted(times[order], starts, side="right")])

    demand = sum_gpus_until_starts(starts) - sum_gpus_until_starts(starts + durations)
    return float(starts[np.argsort(demand, kind="stable")[int(_DEMAND_QUANTILE * len(jobs))]])


def _build_own_job(queue: Queue, jobs: list[QueuedJob], result: Estimate) -> QueuedJob:
    submit_hours, priority = queue.own_submit, queue.own_priority
    if submit_hours is None:
        submit_hours = find_busy_hour(jobs)
    if priority is None:
        priority = median_priority(jobs)
    team, checkpoint_hours = queue.match_own_team(jobs), interval_hours(queue.own_checkpoint_every)
    return QueuedJob(
        "Your run", team, submit_hours, result.likely.wall_hours, result.gpus, priority, checkpoint_hours
    )


def _describe_outcome(simulation: Simulation, job: QueuedJob) -> str:
    outcome = simulation.get_outcome(job)
    if outcome is None:
        return f"can never start, because it {simulation.rules.explain_rejection(job)}"
    start = "at once"
    if outcome.start_hours:
        start = "after " + display.duration(outcome.start_hours)
    return f"starts {start} and finishes after {display.duration(outcome.finish_hours)}"
