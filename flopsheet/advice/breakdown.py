"""A run's hours by phase and its memory by part, in words and in figures that add up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator import Estimate
from costcore.estimator.job import Job

RECOMPUTATION = "recomputation"
OPTIMISER_NAMES = {"adamw-bf16": "a 16-bit optimiser", "adamw-8bit": "an 8-bit optimiser"}


class PhaseShare(NamedTuple):
    name: str
    gpu_hours: float
    share: float
    shown_hours: str
    shown_share: str


def phase_shares(result: Estimate) -> list[PhaseShare]:
    """Empty for a run with one phase."""
    if len(result.phases) < 2:
        return []
    hours = [phase.gpu_hours for phase in result.phases]
    shares = [each / result.likely.gpu_hours for each in hours]
    shown_hours = map(display.count, _adding_up(hours))
    shown_shares = map(display.percent, _in_steps(shares, 0.01))
    names = [phase.name for phase in result.phases]
    return list(map(PhaseShare, names, hours, shares, shown_hours, shown_shares))


def bill_notes(result: Estimate) -> list[str]:
    """What the lines from the textbook figure to the bill would otherwise leave a reader puzzled by."""
    notes = [_textbook_holds(result)] if result.job.pace else []
    if result.line("attention").share < 0:
        notes.append(
            "Attention is below zero as its line also takes out the embeddings, which are only looked up."
        )
    return notes


def _textbook_holds(result: Estimate) -> str:
    """After pretraining most of what slows a run is in its speed, where no line of the bill shows it."""
    run = result.run
    phases = "every phase, " if len(run.kind.phases) > 1 else ""
    if not run.stated_speed:
        return (
            f"For {run.kind.name} the textbook figure already holds {phases}padding, recomputation "
            "and the wait between GPUs: they set its MFU."
        )
    waiting = ", and the wait for the longest response" if run.kind.generates else ""
    return (
        f"Your speed is taken to hold {phases}padding and recomputation. "
        f"Communication is what another GPU count changes: the exchange of gradients{waiting}."
    )


def memory_parts(result: Estimate) -> dict[str, str]:
    """The parts of the expected peak, as they are shown."""
    parts = {name: size / display.GIB for name, size in result.expected_memory.items() if size}
    shown = (f"{display.count(size)} GiB" for size in _adding_up(list(parts.values())))
    return dict(zip(parts, shown, strict=True))


def memory_sentence(result: Estimate) -> str:
    peak, job = result.expected_memory_bytes, result.job
    if peak is None:
        raise InputError("Memory needs the model's size.")
    lean = assumed_savings(job)
    assuming = f", assuming {display.listing(lean)}" if lean else ""
    filled = " The generation cache takes what room is left." if cache_fills_card(result) else ""
    return (
        f"Expect a peak of {display.gib(peak)} per GPU{assuming}.{filled} The {job.card.name} has "
        f"{display.gib(job.card.memory_bytes)}, and the lower bound is {display.gib(job.total_memory_bytes)}."
    )


def state_sentence(result: Estimate) -> str:
    """In GB too, as it is worked out by hand."""
    state = result.job.total_memory_bytes - result.memory_bytes["activations"]
    size = f"{display.gib(state)} ({display.count(state / 1e9)} GB)"
    return f"Of the lower bound, {size} is weights, gradients and optimiser."


def cache_fills_card(result: Estimate) -> bool:
    """Then a peak of the card's whole size is no near miss."""
    is_full = math.isclose(result.expected_memory_bytes or 0.0, result.job.card.memory_bytes)
    return is_full and bool(result.expected_memory.get("generation cache"))


def fewest_sentence(result: Estimate) -> str:
    if result.min_gpus is None:
        return "By that bound, no GPU count holds it."
    return f"By that bound, the fewest that could hold it is {display.plural(result.min_gpus, 'GPU')}."


def assumed_savings(job: Job) -> list[str]:
    """What the expected peak counts on, though the user did not state it."""
    held, run = job.footprint, job.run
    if held is None:
        return []
    recomputes = not (run.recompute or run.samples) and held.recomputes(job.gpus)
    optimizer = held.optimizers[int(held.optimizer_on(job.gpus))]
    smaller = None if run.optimizer else OPTIMISER_NAMES.get(optimizer)
    return list(filter(None, [RECOMPUTATION if recomputes else None, smaller]))


def _adding_up(parts: Sequence[float]) -> list[float]:
    """Rounded to the last of their total's three digits."""
    return _in_steps(parts, 10.0 ** (math.floor(math.log10(display.rounded(sum(parts)))) - 2))


def _in_steps(parts: Sequence[float], step: float) -> list[float]:
    """Whole steps, with the spare ones given to the largest remainders."""
    steps = [math.floor(part / step) for part in parts]
    by_remainder = sorted(range(len(parts)), key=lambda place: steps[place] - parts[place] / step)
    for place in by_remainder[: round(sum(parts) / step) - sum(steps)]:
        steps[place] += 1
    # A part too small to show in the sum is still not nothing.
    return [count * step or display.rounded(part, 1) for count, part in zip(steps, parts, strict=True)]
