"""Describes a run's hours by phase and its memory by part, with rounded values that add up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from costcore.base import display
from costcore.estimator import Estimate
from costcore.estimator.resolved import ResolvedRun

RECOMPUTATION = "recomputation"
OPTIMIZER_NAMES = {"adamw-bf16": "a 16-bit optimizer", "adamw-8bit": "an 8-bit optimizer"}


class PhaseShare(NamedTuple):
    """One phase's GPU-hours and its fraction of the run, exact and as text."""

    phase: str
    gpu_hours: float
    share: float
    hours_text: str
    share_text: str


def phase_shares(result: Estimate) -> list[PhaseShare]:
    """Return each phase's share of the GPU-hours, or an empty list if the run has only one phase."""
    if len(result.phases) < 2:
        return []
    hours = [phase.gpu_hours for phase in result.phases]
    shares = [phase_hours / result.likely.gpu_hours for phase_hours in hours]
    hours_texts = map(display.count, _round_parts(hours))
    share_texts = map(display.percent, _round_parts(shares))
    return list(
        map(PhaseShare, [phase.name for phase in result.phases], hours, shares, hours_texts, share_texts)
    )


def breakdown_notes(result: Estimate) -> list[str]:
    """Return notes on the overheads that have no line in the cost breakdown, and on a negative line."""
    run, notes = result.run, []
    # In fine-tuning and RL, most overheads are part of the speed.
    phases = "every phase, " if len(run.kind.phases) > 1 else ""
    if result.resolved.pace and run.stated_speed:
        notes.append(
            f"Your speed is assumed to include {phases}padding and recomputation. Communication is the effect of "
            "running on another GPU count: gradient exchange and, in RL, the wait for the longest response."
        )
    elif result.resolved.pace:
        notes.append(
            f"For {run.kind.name}, the textbook cost already includes {phases}padding, recomputation "
            "and communication, because they determine its MFU."
        )
    if result.line("attention").share < 0:
        notes.append(
            "Attention is negative because this line also subtracts the embeddings, which need no FLOPs."
        )
    return notes


def memory_parts(result: Estimate) -> dict[str, str]:
    """Return each nonzero part of the expected peak memory, formatted in GiB."""
    parts = {name: size / display.GIB for name, size in result.expected_memory.items() if size}
    texts = (f"{display.count(size)} GiB" for size in _round_parts(list(parts.values())))
    return dict(zip(parts, texts, strict=True))


def describe_peak_memory(result: Estimate) -> str:
    """Return the expected peak per GPU, its assumptions, the GPU's capacity and the lower bound, in words."""
    resolved = result.resolved
    text = f"Expect a peak of {display.gib(result.expected_memory_bytes or 0)} per GPU"
    if assumed_savings(resolved):
        text += f", assuming {display.listing(assumed_savings(resolved))}"
    if cache_fills_gpu(result):
        text += ". The generation cache uses all remaining memory"
    return (
        f"{text}. The {resolved.card.name} has {display.gib(resolved.card.memory_bytes)}, "
        f"and the lower bound is {display.gib(resolved.total_memory_bytes)}."
    )


def describe_lower_bound(result: Estimate) -> str:
    """Return the model state within the lower bound, and the fewest GPUs that it fits on, in words."""
    state_bytes = result.resolved.total_memory_bytes - result.memory_bytes["activations"]
    # Hand calculations use decimal GB.
    text = (
        f"Of the lower bound, {display.gib(state_bytes)} ({display.count(state_bytes / 1e9)} GB) "
        "is weights, gradients and optimizer state."
    )
    if result.min_gpus is None:
        return f"{text} Even that bound does not fit on any number of GPUs."
    return f"{text} The run needs at least {display.plural(result.min_gpus, 'GPU')}."


def cache_fills_gpu(result: Estimate) -> bool:
    """Return whether the peak equals the GPU's capacity only because the generation cache takes the free memory."""
    is_full = math.isclose(result.expected_memory_bytes or 0.0, result.resolved.card.memory_bytes)
    return is_full and bool(result.expected_memory.get("generation cache"))


def assumed_savings(resolved: ResolvedRun) -> list[str]:
    """Return the memory-saving settings that the expected peak assumes although the user did not set them."""
    footprint, run, savings = resolved.footprint, resolved.run, []
    if footprint is None:
        return []
    if not (run.recompute or run.samples) and footprint.recomputes(resolved.gpus):
        savings.append(RECOMPUTATION)
    optimizer = footprint.optimizers[int(footprint.optimizer_on(resolved.gpus))]
    if not run.optimizer and optimizer in OPTIMIZER_NAMES:
        savings.append(OPTIMIZER_NAMES[optimizer])
    return savings


def _round_parts(parts: Sequence[float]) -> list[float]:
    """Round the parts so that they add up to their total's three significant digits (largest remainder method)."""
    unit = 10.0 ** (math.floor(math.log10(display.rounded(sum(parts)))) - 2)
    counts = [math.floor(part / unit) for part in parts]
    by_remainder = sorted(range(len(parts)), key=lambda index: counts[index] - parts[index] / unit)
    for index in by_remainder[: round(sum(parts) / unit) - sum(counts)]:
        counts[index] += 1
    # A part that rounds to zero keeps one digit.
    return [count * unit or display.rounded(part, 1) for count, part in zip(counts, parts, strict=True)]
