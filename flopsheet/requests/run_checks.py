"""Checks one run's speed, memory, checkpoints and GPU count."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from costcore.base import display
from costcore.estimator import Estimate, estimate, overheads
from costcore.estimator.cautions import MOSTLY_WASTED, Caution
from costcore.estimator.moving import on_gpus
from costcore.planning.generation import generation_wait, wait_is_left_out
from costcore.planning.recommendation import Counts
from flopsheet.advice.generation import describe_cause
from flopsheet.advice.mfu_check import Verdict, check_mfu

SEVERITIES = ("blocking", "warning", "note")
ON_TIME_CONFIDENCE = 0.8
# Our own thresholds for scaling efficiency: what a right-sized run keeps, and the least that is acceptable
# when there are more GPUs than sequences in a batch.
TARGET_EFFICIENCY = 0.85
MIN_SPLIT_EFFICIENCY = 0.75
# A run that was timed as it is has shown that it fits, unless its expected peak is this many times the memory.
MEMORY_DOUBT = 1.5
# Spot is risky when its checkpoints make a run this many times as long as the best interval would.
RISKY_SLOWDOWN = 1.25

ShowCost = Callable[[float], str]


@dataclass(frozen=True)
class Finding:
    """Something that a reviewer should know. `edit` has the inputs that fix it, unless they override a measurement."""

    code: str
    severity: str  # one of SEVERITIES
    problem: str
    remedy: str
    edit: dict[str, Any] = field(default_factory=dict)

    @property
    def message(self) -> str:
        """The problem and the remedy."""
        return f"{self.problem} {self.remedy}"

    def as_dict(self) -> dict[str, str]:
        """Return the finding as the commands print it in JSON."""
        return {"code": self.code, "severity": self.severity, "message": self.message}


def _is_measured_as_is(result: Estimate) -> bool:
    """Return whether the speed was measured on exactly this setup, in which case no model may override it."""
    run = result.run
    on_these_gpus = result.resolved.pinned_gpus == result.gpus and not run.speedups
    return run.speed_is_measured and not run.changed_since_measured and bool(on_these_gpus)


def _step_is_assumed(result: Estimate) -> bool:
    """Return whether a measured speed depends on a step size that nobody gave, and so cannot be judged."""
    run = result.run
    rests_on_it = run.kind.generates or run.seconds_per_step is not None
    return run.speed_is_measured and rests_on_it and not run.data.step_is_known


def check_memory(result: Estimate) -> Iterator[Finding]:
    """Yield a finding if the run does not fit in GPU memory, or barely does."""
    problem = result.memory_problem or result.cautions.get(Caution.TIGHT_MEMORY)
    if not (problem and result.step) or (
        _is_measured_as_is(result) and result.step.memory_share < MEMORY_DOUBT
    ):
        return
    counts, edit = Counts.of(result.run), {}
    enough = counts.gpus[counts.launchable & ~counts.is_tight]
    less = "smaller inputs" if result.run.in_samples else "shorter sequences"
    remedy = f"No rentable count of these GPUs is enough: use a larger GPU, {less} or leaner settings"
    if enough.size:
        remedy, edit = f"Ask for {enough[0]:,.0f} GPUs", {"gpus": enough[0]}
    if result.run.method == "full" and not (result.run.kind.is_pretraining or result.run.in_samples):
        remedy += ", or train with LoRA"
    if result.memory_problem:
        yield Finding("does_not_fit", "blocking", problem, f"{remedy}.", edit)
    else:
        yield Finding("tight_memory", "warning", problem, f"{remedy}.", edit)


def check_batch(result: Estimate) -> Iterator[Finding]:
    """Yield Estimate's warning if there are more GPUs than sequences in a batch, unless the run was timed as it is."""
    cautions = result.cautions
    problem = cautions.get(Caution.IDLE_RANKS) or cautions.get(Caution.MORE_GPUS_THAN_SEQUENCES)
    if problem and not _is_measured_as_is(result):
        yield Finding(
            "few_sequences", "warning", problem, "State the batch and the layout that it will run with."
        )


def check_speed(result: Estimate, show_cost: ShowCost) -> Iterator[Finding]:
    """Yield findings about a stated speed. A guess may be replaced, but a measurement is only questioned."""
    run = result.run
    if result.mfu is None or run.stated_speed is None:
        return
    check, measured = check_mfu(result), run.speed_is_measured
    edit: dict[str, Any] = {} if measured else {run.stated_speed: None}
    mfu = display.percent(check.mfu)
    plan_on_usual = (
        f"Measure it, or plan on the usual {display.percent(check.typical)}, which costs "
        f"{show_cost(check.at_typical.likely.cost_usd)}."
    )
    if check.verdict is Verdict.IMPLAUSIBLE:
        problem = (
            f"An MFU of {mfu} exceeds this GPU's best matmul ({display.percent(check.ceiling)} of peak)."
        )
        remedy = plan_on_usual
        if measured:
            remedy = "Check the measured speed, and the model and GPU count that it was measured on."
        yield Finding("mfu_implausible", "blocking", problem, remedy, edit)
    elif check.is_optimistic:
        yield Finding(
            "mfu_high",
            "warning",
            f"An MFU of {mfu} is optimistic: {check.typical_text}.",
            plan_on_usual,
            edit,
        )
    elif check.verdict is Verdict.STARVED and not _step_is_assumed(result):
        look = f"Look first at the {check.causes[0][0].lower()}"
        remedy = f"{look}; reaching the usual MFU saves {show_cost(check.saving_usd)}."
        if measured:
            remedy = f"It is priced as measured. {look}, and measure again if you find a fault."
        if run.kind.is_pretraining and run.workload is None:
            remedy += " If this is not pretraining, choose its training type."
        yield Finding(
            "mfu_low", "warning", f"An MFU of {mfu} is unusually low: {check.typical_text}.", remedy, edit
        )


def check_size(result: Estimate, deadline_hours: float | None, show_cost: ShowCost) -> Iterator[Finding]:
    """Yield a warning if the cluster cannot be rented, or if fewer GPUs would do the run much more cheaply."""
    card = result.run.card
    if result.gpus > card.largest_cluster and not _is_measured_as_is(result):
        yield Finding(
            "not_rentable",
            "warning",
            f"The {card.name} is assumed to be rented one machine at a time, with no network for {result.gpus:,}.",
            "Choose a data center GPU, or measure the speed on your own cluster.",
        )
        return
    if result.run.is_only_timed or (_step_is_assumed(result) and not result.run.speedups):
        return
    waiting = generation_wait(result)
    problem, smaller = _scaling_loss(result)
    if waiting:
        problem, smaller = f"{describe_cause(waiting)}.", waiting.leaner or smaller
    if smaller is None:
        return
    # If no count is safely on time, fewer GPUs must still not make a run late that was likely on time.
    needed = deadline_hours and (
        count_on_time(result, deadline_hours) or count_on_time(result, deadline_hours, 0.5)
    )
    if needed and needed >= result.gpus:
        yield Finding(
            "oversized", "warning", problem, "Fewer GPUs would cost less, but the deadline needs these."
        )
        return
    if needed and needed > smaller.gpus:
        smaller = estimate(on_gpus(result.run, needed))
    effect = (
        f"costs {show_cost(smaller.likely.cost_usd)} instead of {show_cost(result.likely.cost_usd)}, and takes "
        f"{display.duration(smaller.likely.wall_hours)} instead of {display.duration(result.likely.wall_hours)}"
    )
    if _is_measured_as_is(result):
        remedy = f"Time a few steps on {smaller.gpus:,}: by the estimate, that {effect}."
        yield Finding("oversized", "warning", problem, remedy)
    else:
        remedy = f"Ask for {smaller.gpus:,}: that {effect}."
        yield Finding("oversized", "warning", problem, remedy, {"gpus": smaller.gpus})


def _scaling_loss(result: Estimate) -> tuple[str, Estimate | None]:
    """Return a sentence on the GPU time lost to scaling and, if that is too much, the run on fewer GPUs."""
    counts = Counts.of(result.run, result.gpus, also=[result.gpus])
    is_usable = counts.launchable & (counts.gpus <= result.gpus) | (counts.gpus == result.gpus)
    # Only scaling counts here, since interruptions have their own finding.
    gpu_hours = (counts.grid.likely.gpu_hours / counts.grid.bill.factors["restarts"])[is_usable]
    efficiency = gpu_hours.min() / gpu_hours
    split = result.cautions.keys() & {Caution.IDLE_RANKS, Caution.MORE_GPUS_THAN_SEQUENCES}
    problem = f"On {result.gpus:,} GPUs, {display.percent(1 - efficiency[-1])} of the GPU time is wasted."
    # Within a node, fine-tunes lose time to their trainers' overheads, which differ too much to judge by.
    one_node = (
        not (result.run.kind.is_pretraining or result.run.speedups)
        and result.gpus <= result.run.card.node_size
    )
    if one_node or efficiency[-1] >= (MIN_SPLIT_EFFICIENCY if split else MOSTLY_WASTED):
        return problem, None
    # RL loses some efficiency with every GPU, so the usual target would make the run several times as long.
    enough = MOSTLY_WASTED if result.run.kind.generates else TARGET_EFFICIENCY
    return problem, estimate(on_gpus(result.run, counts.gpus[is_usable][efficiency >= enough][-1]))


def check_checkpoints(result: Estimate) -> Iterator[Finding]:
    """Yield a warning if rare checkpoints make an interrupted run much longer than it needs to be."""
    run, interrupt_every = result.run, result.resolved.interrupt_every
    if interrupt_every is None or run.checkpoint_every is None:
        return
    best = estimate(run.edit(checkpoint_every=None))
    slower = result.likely.wall_hours / best.likely.wall_hours
    if slower > RISKY_SLOWDOWN:
        interval = float(overheads.checkpointing(best.resolved, best.likely.wall_hours).interval)
        saved = "no checkpoints"
        if run.checkpoint_every != "never":
            saved = f"a checkpoint every {display.duration(float(run.checkpoint_every))}"
        yield Finding(
            "spot_risky",
            "warning",
            f"With an interruption every {display.duration(float(interrupt_every))} and {saved}, it takes "
            f"{display.times(slower)} as long as it needs to.",
            f"Checkpoint every {display.duration(interval)}, or use on-demand.",
            {"checkpoint_every": None},
        )


def run_checks(
    deadline_hours: float | None, show_cost: ShowCost
) -> list[Callable[[Estimate], Iterator[Finding]]]:
    """Return every check of a run, in the order in which their edits are applied."""
    size = partial(check_size, deadline_hours=deadline_hours, show_cost=show_cost)
    return [partial(check_speed, show_cost=show_cost), check_memory, check_checkpoints, size, check_batch]


def count_on_time(
    result: Estimate, deadline_hours: float, confidence: float = ON_TIME_CONFIDENCE
) -> int | None:
    """Return the recommended GPU count for a deadline, or None if no count can be recommended."""
    if result.run.is_only_timed or wait_is_left_out(result):
        return None
    counts = Counts.of(result.run)
    index = counts.recommended(deadline_hours, confidence)
    return None if index is None else int(counts.gpus[index])
