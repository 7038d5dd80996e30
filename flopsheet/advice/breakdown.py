"""Describes a run's hours by phase and its memory by part, with rounded values that add up."""

import math
from collections.abc import Sequence

from costcore.base import display
from costcore.estimator import Estimate
from costcore.estimator.result import Line


def describe_phases(result: Estimate) -> str:
    """Return each phase's GPU-hours and its share of the run, in words."""
    hours = [phase.gpu_hours for phase in result.phases]
    shares = round_parts([each / result.likely.gpu_hours for each in hours])
    phases = (
        f"{phase.name} {display.count(rounded)} ({display.percent(share)})"
        for phase, rounded, share in zip(result.phases, round_parts(hours), shares, strict=True)
    )
    return f"GPU-hours by phase: {', '.join(phases)}."


def breakdown_lines(result: Estimate) -> list[Line]:
    """Return the overheads to show. A CPU run has only restarts, and any that the user has set."""
    run = result.run
    return [
        line
        for line in result.lines
        if not run.card.is_cpu or line.name == "restarts" or getattr(run, f"{line.name}_overhead") is not None
    ]


def breakdown_notes(result: Estimate) -> list[str]:
    """Return notes on the overheads that have no line in the cost breakdown, and on a negative line."""
    run, notes = result.run, []
    step = result.step
    if step and run.stated_speed:
        notes.append(
            "Your speed is assumed to include every phase, padding and recomputation. Communication is the effect of "
            "running on another GPU count, where the layout may differ too."
        )
    elif step and not run.speedups:
        notes.append(
            "The textbook cost is at the modeled MFU, which already includes padding, recomputation and the "
            f"{display.percent(float(step.waiting_share))} of a step that is spent waiting."
        )
    if result.line("attention").share < 0:
        notes.append(
            "Attention is negative because this line also subtracts the embeddings, which need no FLOPs."
        )
    return notes


def memory_parts(result: Estimate) -> dict[str, str]:
    """Return each part of the expected peak memory that the run can have, formatted in GiB."""
    optional = ("frozen models", "logits") if result.run.in_samples else ("frozen models",)
    parts = {name: size for name, size in result.expected_memory.items() if size or name not in optional}
    sizes = round_parts([size / display.GIB for size in parts.values()])
    return {name: f"{display.count(size)} GiB" for name, size in zip(parts, sizes, strict=True)}


def describe_peak_memory(result: Estimate) -> str:
    """Return the expected peak per GPU, the state within it, the GPU's capacity and the fewest GPUs, in words."""
    card, memory = result.resolved.card, result.expected_memory
    state_bytes = sum(memory[part] for part in ("weights", "gradients", "optimizer", "frozen models"))
    # Hand calculations use decimal GB.
    text = (
        f"Expect a peak of {display.gib(sum(memory.values()))} per GPU, of which {display.gib(state_bytes)} "
        f"({display.count(state_bytes / 1e9)} GB) is weights, gradients and optimizer state. "
        f"The {card.name} has {display.gib(card.memory_bytes)}."
    )
    if cache_fills_gpu(result):
        text += " The generation cache uses all remaining memory."
    if result.fits and result.min_gpus:
        text += f" The run needs at least {display.plural(result.min_gpus, 'GPU')}."
    return text


def cache_fills_gpu(result: Estimate) -> bool:
    """Return whether the peak equals the GPU's capacity only because the generation cache takes the free memory."""
    is_full = math.isclose(result.expected_memory_bytes or 0.0, result.resolved.card.memory_bytes)
    return is_full and bool(result.expected_memory.get("generation cache"))


def round_parts(parts: Sequence[float]) -> list[float]:
    """Round the parts so that they add up to their total's three significant digits (largest remainder method)."""
    unit = 10.0 ** (math.floor(math.log10(display.rounded(sum(parts)))) - 2)
    counts = [math.floor(part / unit) for part in parts]
    by_remainder = sorted(range(len(parts)), key=lambda index: counts[index] - parts[index] / unit)
    for index in by_remainder[: round(sum(parts) / unit) - sum(counts)]:
        counts[index] += 1
    # A part that rounds to zero keeps one digit.
    return [count * unit or display.rounded(part, 1) for count, part in zip(counts, parts, strict=True)]
