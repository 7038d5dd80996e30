"""Findings about one run. Each carries the edit that resolves it, unless that would override a measurement."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from costcore.base import display
from costcore.estimator import Estimate, GridEstimate, estimate, estimate_grid, kernel
from costcore.estimator.cautions import MOSTLY_WASTED, Caution
from costcore.estimator.moving import on_gpus
from costcore.formulas import Array
from costcore.planning import odds
from costcore.planning.tradeoff import rentable_counts, room_in
from flopsheet.advice.generation import wait_is_left_out, waiting_of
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

    def as_dict(self) -> dict[str, str]:
        return {"code": self.code, "severity": self.severity, "message": self.message}


def _measured_here(result: Estimate) -> bool:
    """Whether the run has really run like this. Then no model may replace its speed, its count or its memory."""
    run = result.run
    on_these_gpus = result.job.pinned_gpus == result.gpus and not run.speedups
    as_it_is = not (run.speed_is_carried or run.changed_since_measured)
    return run.speed_is_measured and as_it_is and bool(on_these_gpus)


def _step_is_assumed(result: Estimate) -> bool:
    """Whether a measured speed rests on the size of a step that nobody gave. That is no evidence against it."""
    run = result.run
    rests_on_it = run.kind.generates or run.seconds_per_step is not None
    return run.speed_is_measured and rests_on_it and not run.data.step_is_known


def _priced_at_every_count(result: Estimate) -> tuple[Array, GridEstimate]:
    counts = rentable_counts(result.job.card.node_size)
    return counts, estimate_grid(result.run, gpus=counts)


def memory(result: Estimate) -> Iterator[Finding]:
    tight = None if _measured_here(result) else result.cautions.get(Caution.TIGHT_MEMORY)
    if not (result.memory_problem or tight):
        return
    counts, grid = _priced_at_every_count(result)
    room = room_in(grid)
    enough = counts[room.counts]
    edit = {"gpus": enough[0]} if enough.size else {}
    if problem := result.memory_problem:
        # Adapters are no way to pretrain.
        lighter = (
            ", or train with LoRA"
            if result.run.method == "full" and not result.run.kind.is_pretraining
            else ""
        )
        remedy = f"Ask for {enough[0]:,.0f} GPUs{lighter}." if edit else "No count of this GPU helps."
        yield Finding("does_not_fit", "blocking", problem, remedy, edit)
    elif tight and room.is_tight:
        remedy = (
            "More GPUs do not help: recompute, lower the micro-batch or the length, or choose a larger GPU."
        )
        yield Finding("tight_memory", "warning", tight, remedy)
    elif tight:
        remedy = f"Ask for {enough[0]:,.0f} GPUs, or try one step first."
        yield Finding("tight_memory", "warning", tight, remedy, edit)


def speed(result: Estimate) -> Iterator[Finding]:
    """A guess may be replaced by the usual speed. A measurement is only ever questioned."""
    run = result.run
    if outdated := result.cautions.get(Caution.SPEED_OUTDATED):
        yield Finding("speed_outdated", "warning", outdated, "Time a few steps of the run as it is now.")
    if result.mfu is None or run.stated_speed is None:
        return
    check, measured = check_mfu(result), run.speed_is_measured
    usual: dict[str, Any] = {} if measured else {run.stated_speed: None}
    mfu = display.percent(check.mfu)
    plan_on_usual = (
        f"Measure it, or plan on the usual {display.percent(check.typical)}, which costs "
        f"{display.usd(check.at_typical.likely.cost_usd)}."
    )
    if check.verdict is Verdict.IMPLAUSIBLE:
        problem = f"An MFU of {mfu} beats this GPU's best matrix product ({display.percent(check.ceiling)} of peak)."
        remedy = (
            "Check the figure, and the model and GPU count that it is for." if measured else plan_on_usual
        )
        yield Finding("mfu_implausible", "blocking", problem, remedy, usual)
    elif check.is_optimistic:
        yield Finding(
            "mfu_high", "warning", f"An MFU of {mfu} is hopeful: {check.peers}.", plan_on_usual, usual
        )
    elif check.verdict is Verdict.STARVED and not _step_is_assumed(result):
        look = f"Look first at the {check.causes[0][0].lower()}"
        remedy = f"{look}; reaching the usual MFU saves {display.usd(check.saving_usd)}."
        if measured:
            remedy = f"It is priced as measured. {look}, and measure again if you find a fault."
        if run.kind.is_pretraining and run.workload is None:
            remedy += " If this is not pretraining, give its workload."
        yield Finding("mfu_low", "warning", f"An MFU of {mfu} is starved: {check.peers}.", remedy, usual)


def size(result: Estimate) -> Iterator[Finding]:
    if _step_is_assumed(result) and not result.run.speedups:
        return
    waiting = waiting_of(result)
    problem, leaner = _waste(result)
    if waiting:
        problem, leaner = f"{waiting.cause}.", waiting.leaner or leaner
    if leaner is None:
        return
    effect = (
        f"costs {display.usd(leaner.likely.cost_usd)} instead of {display.usd(result.likely.cost_usd)}, and takes "
        f"{display.duration(leaner.likely.wall_hours)} instead of {display.duration(result.likely.wall_hours)}"
    )
    if _measured_here(result):
        remedy = f"Time a few steps on {leaner.gpus:,}: by the model, that {effect}."
        yield Finding("oversized", "warning", problem, remedy)
    else:
        remedy = f"Ask for {leaner.gpus:,}: that {effect}."
        yield Finding("oversized", "warning", problem, remedy, {"gpus": leaner.gpus})


def _waste(result: Estimate) -> tuple[str, Estimate | None]:
    """What scaling loses, and the run on the most GPUs that are well used, if its own are not."""
    job = result.job
    counts = np.union1d(rentable_counts(job.card.node_size, result.gpus), [result.gpus])
    grid = estimate_grid(result.run, gpus=counts)
    kept = room_in(grid).counts | (counts == result.gpus)
    # Scaling alone: interruptions have a finding of their own.
    slowdown = grid.textbook.gpu_hours if result.run.speedups else kernel.step_slowdown(job, counts)
    efficiency = np.asarray(slowdown)[kept][0] / np.asarray(slowdown)[kept]
    split = Caution.MORE_GPUS_THAN_SEQUENCES in result.cautions
    problem = f"On {result.gpus:,} GPUs, {display.percent(1 - efficiency[-1])} of the GPU time is wasted."
    # Within a node, fine-tunes lose time to their trainers' overheads, which differ too much to judge by.
    one_node = job.pace and not result.run.speedups and result.gpus <= job.card.node_size
    if one_node or efficiency[-1] >= (SPLIT_TOO_FINE if split else MOSTLY_WASTED):
        return problem, None
    # RL loses some efficiency with every GPU, so asking for more of it would make the run several times as long.
    enough = MOSTLY_WASTED if result.run.kind.generates else WELL_USED
    return problem, estimate(on_gpus(result.run, counts[kept][efficiency >= enough][-1]))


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


def count_on_time(
    result: Estimate, deadline_hours: float, confidence: float = ON_TIME_CONFIDENCE
) -> int | None:
    """The fewest GPUs that fit and are on time with this confidence."""
    if wait_is_left_out(result):
        return None
    counts, grid = _priced_at_every_count(result)
    on_time = odds.deadline_margin(grid, deadline_hours) >= odds.margin_needed(confidence)
    return next(map(int, counts[room_in(grid).counts & on_time]), None)
