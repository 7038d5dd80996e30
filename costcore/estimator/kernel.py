"""From the textbook figure to the likely bill and its range. Everything here broadcasts."""

from dataclasses import dataclass

import numpy as np

from costcore.estimator.job import Job
from costcore.formulas import Numbers, interruptions, scaling

LINES = ("attention", "communication", "restarts", "downtime")

# Assumed hours to save and to restart. These leave 16,384 GPUs about 90% productive, as Llama 3 405B was.
ON_DEMAND_TIMES = (0.5 / 60, 5 / 60)
# On spot a checkpoint must leave the machine, and a new machine must be found.
SPOT_TIMES = (3 / 60, 15 / 60)
# Assumption: evaluation, start-up, stalls and repeated steps.
DOWNTIME = 0.10
# Assumption: around a measured speed, from no downtime at all to as much as PaLM's run had.
MEASURED_RANGE = (0.9, 1.35)
# Assumption: this share of a modelled change in communication may be wrong.
COMMUNICATION_DOUBT = 0.5


@dataclass(frozen=True)
class Bill:
    textbook_gpu_hours: Numbers
    factors: dict[str, Numbers]  # one multiplier for each of LINES
    likely_gpu_hours: Numbers


@dataclass(frozen=True)
class Checkpointing:
    """Hours, as Daly's formula takes them."""

    interval: Numbers
    checkpoint: Numbers
    restart: Numbers
    mean_between: Numbers


def bill(job: Job) -> Bill:
    hours = textbook = job.pinned_gpu_hours
    if job.run.speedups:
        hours = textbook = textbook * job.gpus / scaling.table_speedup(job.gpus, job.run.speedups)
    factors = {}
    for line, modelled in zip(LINES, (_attention, _communication, _restarts, _downtime), strict=True):
        own = getattr(job.run, f"{line}_overhead")
        factors[line] = modelled(job, hours) if own is None else 1.0 + own
        hours = hours * factors[line]
    return Bill(textbook, factors, hours)


def step_slowdown(job: Job, gpus: Numbers) -> Numbers:
    """Without a model and a batch, only the wait for the slowest GPU can be counted."""
    params: Numbers = 0.0
    batch_seconds: Numbers = np.inf
    if job.shape and job.batch_tokens is not None and job.flops_per_item is not None:
        params, batch_seconds = job.shape.total, job.batch_tokens * job.flops_per_item / job.peak_flops_per_s
    return scaling.step_slowdown(gpus, params, batch_seconds, job.card.links, job.fit.scaling)


def checkpoint_times(checkpoint: float | None, restart: float | None, spot: bool) -> tuple[float, float]:
    """Hours to save and to restart: the user's, or else the assumption for this kind of capacity."""
    assumed_checkpoint, assumed_restart = SPOT_TIMES if spot else ON_DEMAND_TIMES
    return checkpoint or assumed_checkpoint, assumed_restart if restart is None else restart


def checkpointing(job: Job, work_hours: Numbers) -> Checkpointing:
    run = job.run
    checkpoint, restart = checkpoint_times(
        run.checkpoint_takes, run.restart_takes, job.interrupt_every is not None
    )
    mean_between = interruptions.mean_hours_between(job.gpus, job.interrupt_every)
    if run.checkpoint_every is None:
        return Checkpointing(
            interruptions.best_interval(checkpoint, mean_between), checkpoint, restart, mean_between
        )
    interval = work_hours if run.checkpoint_every == "never" else run.checkpoint_every
    return Checkpointing(*interruptions.schedule(work_hours, interval, checkpoint), restart, mean_between)


def _attention(job: Job, _hours: Numbers) -> Numbers:
    if job.run.speed_is_measured or job.flops_per_item is None or job.textbook_flops_per_item is None:
        return 1.0
    return job.flops_per_item / job.textbook_flops_per_item


def _communication(job: Job, _hours: Numbers) -> Numbers:
    """Only the change from the pinned count: the speed there already holds its own communication."""
    if job.run.speedups:
        return 1.0
    change = step_slowdown(job, job.gpus) / step_slowdown(job, job.pinned_gpus)
    # Fewer GPUs than the pin wait less, but cannot beat their peak.
    return change if job.mfu is None else np.maximum(change, job.mfu)


def _restarts(job: Job, hours: Numbers) -> Numbers:
    if job.run.gpu_hours and job.interrupt_every is None:
        return 1.0
    plan = checkpointing(job, hours / job.gpus)
    return interruptions.slowdown(plan.interval, plan.checkpoint, plan.restart, plan.mean_between)


def _downtime(job: Job, _hours: Numbers) -> Numbers:
    return 1.0 if job.run.gpu_hours else 1.0 + DOWNTIME


def range_factors(job: Job, priced: Bill) -> tuple[Numbers, Numbers]:
    """The 10th and 90th percentile of the bill, as multiples of the likely one."""
    low: Numbers = job.fit.low_factor
    high: Numbers = job.fit.high_factor
    if job.run.speed_is_measured:
        doubt = COMMUNICATION_DOUBT * np.log(priced.factors["communication"])
        near_low, near_high = np.log((1.0, 1.0) if job.run.gpu_hours else MEASURED_RANGE)
        low = np.maximum(low, np.exp(-np.hypot(near_low, doubt)))
        high = np.minimum(high, np.exp(np.hypot(near_high, doubt)))
    elif job.mfu is not None:
        # No run beats the GPU's peak.
        low = np.maximum(low, np.minimum(job.mfu * priced.textbook_gpu_hours / priced.likely_gpu_hours, 1.0))
    return low, high
