"""What a whole run adds to the textbook GPU-hours. Everything here broadcasts over arrays."""

from dataclasses import dataclass

from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.throughput import Throughput
from costcore.formulas import Numbers, interruptions

LINES = ("attention", "communication", "restarts", "downtime")
# Assumed hours to save and to restart. These leave 16,384 GPUs about 90% productive, as Llama 3 405B was.
ON_DEMAND_TIMES = (0.5 / 60, 5 / 60)
# On spot a checkpoint must leave the machine, and a new machine must be found.
SPOT_TIMES = (3 / 60, 15 / 60)
# Assumption: evaluation, start-up, stalls and repeated steps.
DOWNTIME = 0.10


@dataclass(frozen=True)
class Checkpointing:
    """The inputs of Daly's formula, in hours."""

    interval: Numbers
    checkpoint: Numbers
    restart: Numbers
    mean_between: Numbers


def factors(resolved: ResolvedRun, throughput: Throughput) -> dict[str, Numbers]:
    """Return the multiplier of each overhead: the modeled one, the user's own, or 1 if the speed includes it."""
    multipliers: dict[str, Numbers] = {line: 1.0 + (own_overhead(resolved, line) or 0.0) for line in LINES}
    full, textbook = resolved.flops_per_item, resolved.textbook_flops_per_item
    if is_modeled(resolved, "attention") and full is not None and textbook is not None:
        multipliers["attention"] = full / textbook
    if own_overhead(resolved, "communication") is None:
        multipliers["communication"] = throughput.scaling
    if is_modeled(resolved, "restarts"):
        gpu_hours = throughput.textbook_gpu_hours * multipliers["attention"] * multipliers["communication"]
        multipliers["restarts"] = interruptions.slowdown(
            **vars(checkpointing(resolved, gpu_hours / resolved.gpus))
        )
    if is_modeled(resolved, "downtime"):
        multipliers["downtime"] = 1.0 + DOWNTIME
    return multipliers


def is_in_speed(resolved: ResolvedRun, line: str) -> bool:
    """Return whether the user's speed already includes an overhead. Known hours lack only what spot adds."""
    run = resolved.run
    if line == "attention":
        return run.speed_is_measured
    return run.hours_are_known and (line != "restarts" or run.terms != "spot")


def own_overhead(resolved: ResolvedRun, line: str) -> float | None:
    """Return the user's figure for an overhead, or None if there is none or the speed already includes it."""
    return None if is_in_speed(resolved, line) else getattr(resolved.run, f"{line}_overhead")


def is_modeled(resolved: ResolvedRun, line: str) -> bool:
    """Return whether an overhead is neither in the user's speed nor replaced by their own figure."""
    return not is_in_speed(resolved, line) and own_overhead(resolved, line) is None


def checkpoint_times(checkpoint: float | None, restart: float | None, spot: bool) -> tuple[float, float]:
    """Return the hours to save and to restart: the user's, or else the assumption for this kind of capacity."""
    assumed_checkpoint, assumed_restart = SPOT_TIMES if spot else ON_DEMAND_TIMES
    return checkpoint or assumed_checkpoint, assumed_restart if restart is None else restart


def checkpointing(resolved: ResolvedRun, work_hours: Numbers) -> Checkpointing:
    """Return the checkpoint schedule for a run with this many hours of work."""
    run = resolved.run
    checkpoint, restart = checkpoint_times(run.checkpoint_takes, run.restart_takes, run.terms == "spot")
    mean_between = interruptions.mean_hours_between(resolved.gpus, resolved.interrupt_every)
    if run.checkpoint_every is None:
        return Checkpointing(
            interruptions.best_interval(checkpoint, mean_between), checkpoint, restart, mean_between
        )
    interval = work_hours if run.checkpoint_every == "never" else run.checkpoint_every
    return Checkpointing(*interruptions.schedule(work_hours, interval, checkpoint), restart, mean_between)
