"""Sentences and calculation steps for the part of an RL step that more GPUs do not shorten."""

from costcore.base.calculation import Step
from costcore.base.display import chance, duration, percent, plural, precise, rounded, usd
from costcore.estimator import Estimate
from costcore.planning.generation import GenerationWait, ResizedSweeps, wait_is_left_out
from costcore.planning.sweep_month import SweepMonth


def describe_cause(wait: GenerationWait) -> str:
    """Return a clause, without a period, that gives the share of a step spent waiting."""
    return (
        f"On {plural(wait.result.gpus, 'GPU')}, {chance(wait.share)} of each step waits for the longest response "
        "and the new weights, which more GPUs do not shorten"
    )


def describe_wait(result: Estimate, wait: GenerationWait | None) -> str:
    """Return how generation limits the run's speed, or "" if the run does not generate."""
    if wait:
        other = wait.alternative
        return (
            f"{describe_cause(wait)}: no count takes less than {duration(wait.floor_hours)}. On {other.gpus:,} "
            f"the run takes {duration(other.likely.wall_hours)} and costs {usd(other.likely.cost_usd)}."
        )
    if wait_is_left_out(result):
        return (
            "In RL each step waits for its longest response, which more GPUs do not shorten. Without the model's "
            "size and the number of steps, that wait is left out, so the GPU count affects the time less than shown."
        )
    return ""


def describe_time_change(wait: GenerationWait) -> str:
    """Return when the run ends on the alternative GPU count, such as "12% later"."""
    change = wait.alternative.likely.wall_hours / wait.result.likely.wall_hours - 1
    return f"{percent(rounded(abs(change), 2))} {'later' if change > 0 else 'sooner'}"


def describe_resized(month: SweepMonth, resized: ResizedSweeps) -> str:
    """Return what another GPU count per run would do to the month's sweeps."""
    wait = resized.wait
    return (
        f"{describe_cause(wait)}. With {wait.alternative.gpus:,} for each run, a run ends "
        f"{describe_time_change(wait)}, and the month's runs cost {usd(resized.month.cost_usd)} instead of "
        f"{usd(month.cost_usd)}. To finish sooner, launch more runs in parallel."
    )


def wait_steps(wait: GenerationWait) -> list[Step]:
    """Return the calculation of the shortest possible wall time."""
    step = wait.step
    longest, sync, total = (
        precise(float(seconds)) for seconds in (step.longest_response, step.weight_sync, step.total)
    )
    return [
        Step(
            "Share of a step that GPUs do not shorten",
            percent(wait.share),
            "(longest response + weight sync) / step time",
            f"({longest} + {sync}) / {total}",
            "modeled, in seconds; a measured speed is assumed to have the same shares",
        ),
        Step(
            "Shortest possible wall time",
            f"{precise(wait.floor_hours)} hours",
            "wall time without restarts × that share",
            f"{precise(wait.work_hours)} × {precise(wait.share)}",
        ),
    ]
