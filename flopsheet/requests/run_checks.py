"""Findings about one run. Each carries the edit that resolves it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from costcore.base import display
from costcore.estimator import Estimate, estimate, estimate_grid, kernel
from costcore.estimator.cautions import MOSTLY_WASTED
from costcore.planning import odds
from costcore.planning.tradeoff import rentable_counts
from flopsheet.advice.mfu_check import Verdict, check_mfu

Severity = Literal["blocking", "warning", "note"]

ON_TIME_CONFIDENCE = 0.8
# Our own lines. A right-sized job keeps the first efficiency. With more GPUs than sequences, the second is too little.
WELL_USED, SPLIT_TOO_FINE = 0.85, 0.75
# Spot is risky when its checkpoints make a run this many times as long as the best interval would.
RISKY_SLOWDOWN = 1.25


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    problem: str
    remedy: str
    edit: dict[str, Any] = field(default_factory=dict)

    @property
    def message(self) -> str:
        return f"{self.problem} {self.remedy}"


def memory(result: Estimate) -> Iterator[Finding]:
    if (problem := result.memory_problem) is None:
        return
    counts = rentable_counts(result.job.card.node_size)
    enough = counts[counts >= result.fewest_gpus]
    lighter = ", or train with LoRA" if result.run.method == "full" else ""
    if enough.size:
        yield Finding(
            "does_not_fit",
            "blocking",
            problem,
            f"Ask for {enough[0]:,.0f} GPUs{lighter}.",
            {"gpus": enough[0]},
        )
    else:
        yield Finding("does_not_fit", "blocking", problem, "No count of this GPU helps.")


def speed(result: Estimate) -> Iterator[Finding]:
    run = result.run
    if result.mfu is None or run.stated_speed is None:
        return
    check, usual = check_mfu(result), {run.stated_speed: None}
    mfu, typical = display.percent(check.mfu), display.percent(check.typical)
    if check.verdict is Verdict.IMPLAUSIBLE:
        problem = f"An MFU of {mfu} beats this GPU's best matrix product ({display.percent(check.ceiling)} of peak)."
        remedy = (
            f"Measure it, or plan on the usual {typical}, which costs "
            f"{display.usd(check.at_typical.likely.cost_usd)}."
        )
        yield Finding("mfu_implausible", "blocking", problem, remedy, usual)
    elif check.verdict is Verdict.STARVED:
        problem = f"An MFU of {mfu} is starved: {typical} is usual."
        remedy = (
            f"Look first at the {check.causes[0][0].lower()}; reaching the usual MFU saves "
            f"{display.usd(check.saving_usd)}."
        )
        yield Finding("mfu_low", "warning", problem, remedy, usual)


def size(result: Estimate) -> Iterator[Finding]:
    job = result.job
    counts = np.union1d(rentable_counts(job.card.node_size, result.gpus), [result.gpus])
    counts = counts[counts >= min(result.fewest_gpus, result.gpus)]
    grid = estimate_grid(result.run, gpus=counts)
    # Scaling alone: interruptions have a finding of their own.
    slowdown = grid.textbook.gpu_hours if result.run.speedups else kernel.step_slowdown(job, counts)
    efficiency = np.asarray(slowdown)[0] / np.asarray(slowdown)
    split = job.batch_tokens is not None and result.gpus > job.batch_tokens / job.seq_len
    if efficiency[-1] >= (SPLIT_TOO_FINE if split else MOSTLY_WASTED):
        return
    best = np.flatnonzero(efficiency >= WELL_USED)[-1]
    yield Finding(
        "oversized",
        "warning",
        f"On {result.gpus:,} GPUs, {display.percent(1 - efficiency[-1])} of the GPU time is wasted.",
        f"Ask for {counts[best]:,.0f}: that costs {display.usd(grid.likely.cost_usd[best])} and takes "
        f"{display.duration(grid.likely.wall_hours[best])}.",
        {"gpus": counts[best]},
    )


def checkpoints(result: Estimate) -> Iterator[Finding]:
    run, interrupt_every = result.run, result.job.interrupt_every
    if interrupt_every is None or run.checkpoint_every is None:
        return
    best = estimate(run.edit(checkpoint_every=None))
    if (slower := result.likely.wall_hours / best.likely.wall_hours) > RISKY_SLOWDOWN:
        interval = float(kernel.checkpointing(best.job, best.likely.wall_hours).interval)
        saved = (
            "never saved"
            if run.checkpoint_every == "never"
            else f"saved every {display.duration(float(run.checkpoint_every))}"
        )
        yield Finding(
            "spot_risky",
            "warning",
            f"Interrupted every {display.duration(float(interrupt_every))} and {saved}, it takes "
            f"{display.times(slower)} as long as it needs to.",
            f"Checkpoint every {display.duration(interval)}, or use on-demand.",
            {"checkpoint_every": None},
        )


RUN_CHECKS: tuple[Callable[[Estimate], Iterator[Finding]], ...] = (speed, memory, checkpoints, size)


def count_on_time(result: Estimate, deadline_hours: float) -> int | None:
    """The fewest GPUs that fit and are on time with the usual confidence."""
    counts = rentable_counts(result.job.card.node_size)
    counts = counts[counts >= result.fewest_gpus]
    if not counts.size:
        return None
    margin = odds.deadline_margin(estimate_grid(result.run, gpus=counts), deadline_hours)
    return next((int(count) for count in counts[margin >= odds.margin_needed(ON_TIME_CONFIDENCE)]), None)
