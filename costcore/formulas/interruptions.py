"""Time lost to random interruptions, with checkpoints (Daly 2006). All times share one unit."""

import numpy as np

from costcore.formulas import Numbers

# Llama 3 405B: 419 unplanned stops in 54 days on 16,384 GPUs (arXiv 2407.21783).
GPU_HOURS_PER_FAILURE = 50_700.0
# Past e^100 a job never finishes in any practical sense; the cap keeps results finite.
MAX_EXPONENT = 100.0


def mean_hours_between(gpus: Numbers, reclaimed_every: Numbers | None = None) -> Numbers:
    """Return the mean hours between interruptions, from hardware failures and spot preemptions.

    Failures grow in proportion to the GPU count.
    """
    failures = gpus / GPU_HOURS_PER_FAILURE
    return 1.0 / (failures if reclaimed_every is None else failures + 1.0 / reclaimed_every)


def best_interval(checkpoint: Numbers, mean_between: Numbers) -> Numbers:
    """Return the optimal work time between two checkpoints, by Daly's higher-order formula."""
    f = checkpoint / (2.0 * mean_between)
    root = np.sqrt(f)
    return np.where(
        f < 1.0, 2.0 * mean_between * root * (1.0 + root / 3.0 + f / 9.0) - checkpoint, mean_between
    )


def _relative_to_mean(time: Numbers, mean_between: Numbers) -> Numbers:
    return np.minimum(time / mean_between, MAX_EXPONENT)


def slowdown(interval: Numbers, checkpoint: Numbers, restart: Numbers, mean_between: Numbers) -> Numbers:
    """Return the expected wall time divided by the work time: M e^(R/M) (e^((τ + d)/M) − 1) / τ."""
    attempt = np.expm1(_relative_to_mean(interval + checkpoint, mean_between))
    return mean_between * np.exp(_relative_to_mean(restart, mean_between)) * attempt / interval


def schedule(work: Numbers, interval: Numbers, checkpoint: Numbers) -> tuple[Numbers, Numbers]:
    """Return the checkpoint interval and cost that apply. A job shorter than its interval never saves."""
    return np.minimum(interval, work), np.where(interval < work, checkpoint, 0.0)


def wall_variance(
    work: Numbers, interval: Numbers, checkpoint: Numbers, restart: Numbers, mean_between: Numbers
) -> Numbers:
    """Return the variance of the wall time under Daly's assumptions.

    A segment is one attempt and then, if that was cut short, the wait for an unbroken stretch as
    long as the restart and the segment together. Segments are independent, so their variances add.
    """
    length = _relative_to_mean(interval + checkpoint, mean_between)
    retry = length + _relative_to_mean(restart, mean_between)
    fails = -np.expm1(-length)
    time_to_failure = fails - length * np.exp(-length)
    wait = np.expm1(retry)
    wait_squared = 2.0 * np.exp(retry) * (wait - retry)
    second_moment = 2.0 * time_to_failure * (1.0 + wait) + fails * wait_squared
    per_segment = np.maximum(second_moment - (fails * (1.0 + wait)) ** 2, 0.0)
    variance: Numbers = work / interval * mean_between**2 * per_segment
    return variance
