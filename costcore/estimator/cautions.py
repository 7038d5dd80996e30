"""Warnings that a user should read before trusting an estimate."""

from collections.abc import Iterator
from enum import Enum, auto

from costcore.base import display
from costcore.base.origin import Source
from costcore.estimator import overheads, uncertainty
from costcore.estimator.resolved import ResolvedRun

# Below this share of useful GPU time, GPUs count as mostly wasted.
MOSTLY_WASTED = 0.5
_AWAITED = {
    "tokens_per_second": "the tokens per second that you measured",
    "samples_per_second": "the samples per second that you measured",
    "seconds_per_step": "the seconds per step that you measured",
    "gpu_hours": "the run's GPU-hours",
}


class Caution(Enum):
    """The kinds of warning."""

    DOES_NOT_FIT = auto()
    TIGHT_MEMORY = auto()
    MORE_GPUS_THAN_SEQUENCES = auto()
    MOSTLY_WASTED = auto()
    MAY_NEVER_FINISH = auto()
    PAST_SPEEDUP_TABLE = auto()
    BEATS_BEST_MATMUL = auto()
    SEQUENCE_TOO_LONG = auto()
    FLOPS_GUESSED = auto()
    COUNTED_TWICE = auto()
    SPEED_AWAITED = auto()
    SPEED_CARRIED = auto()
    SPEED_OUTDATED = auto()
    MODEL_NOTE = auto()
    UNDATED_PRICE = auto()
    ASSUMED_PRICE = auto()
    OUTSIDE_DATA = auto()


Found = Iterator[tuple[Caution, str]]


def cautions_for(resolved: ResolvedRun, restarts: float) -> dict[Caution, str]:
    """Return the warnings that apply, by kind. `restarts` is the factor that restarts add to the cost."""
    return dict(
        [
            *_memory(resolved),
            *_scale(resolved, restarts),
            *_speed(resolved),
            *_inputs(resolved),
            *_evidence(resolved),
        ]
    )


def _memory(resolved: ResolvedRun) -> Found:
    if resolved.fits and resolved.footprint and not resolved.footprint.has_room(resolved.gpus):
        peak = float(sum(resolved.expected_memory.values()))
        yield (
            Caution.TIGHT_MEMORY,
            f"With these settings, expect a peak of {display.gib(peak)} per GPU, and the {resolved.card.name} has "
            f"{display.gib(resolved.card.memory_bytes)}. It fits only with leaner settings, which may be slower.",
        )
    if resolved.fits is not False:
        return
    remedy = "Its activations alone fill the GPU: shorten the sequence, or choose a larger GPU."
    if resolved.min_gpus is not None and resolved.min_gpus < float("inf"):
        remedy = f"It needs at least {int(resolved.min_gpus):,} GPUs."
        if resolved.needed_gpus and resolved.needed_gpus > resolved.min_gpus:
            remedy += f" Expect to need {int(resolved.needed_gpus):,}."
    needed, card = display.gib(resolved.total_memory_bytes), resolved.card
    yield (
        Caution.DOES_NOT_FIT,
        f"This run does not fit in memory: it needs at least {needed} per GPU, "
        f"and the {card.name} has {display.gib(card.memory_bytes)}. {remedy}",
    )


def _scale(resolved: ResolvedRun, restarts: float) -> Found:
    run, gpus = resolved.run, int(resolved.gpus)
    if resolved.batch_tokens is not None and gpus > (
        sequences := max(
            float(resolved.batch_tokens / (resolved.span if run.kind.generates else resolved.seq_len)), 1
        )
    ):
        yield (
            Caution.MORE_GPUS_THAN_SEQUENCES,
            f"There are more GPUs ({gpus:,}) than sequences in a batch ({int(sequences):,}): "
            "the model or each sequence must be split across GPUs, or some will sit idle.",
        )
    if (
        not run.speedups
        and (efficiency := 1 / float(overheads.step_slowdown(resolved, resolved.gpus))) < MOSTLY_WASTED
    ):
        why = " the rest. No benchmark goes this far, so the figure is rough."
        if run.kind.generates:
            why = " the longest response, which more GPUs do not shorten."
        yield (
            Caution.MOSTLY_WASTED,
            f"On {gpus:,} GPUs each one is mostly wasted: it computes for {display.percent(efficiency)} "
            f"of a step and waits for{why}",
        )
    if run.restarts_overhead is None and restarts > 1 / MOSTLY_WASTED:
        yield (
            Caution.MAY_NEVER_FINISH,
            f"Interruptions make this run {display.times(restarts)} as long. It may never finish in practice.",
        )
    if run.speedups and gpus > run.speedups[-1][0]:
        yield (
            Caution.PAST_SPEEDUP_TABLE,
            f"Your speedup table ends at {run.speedups[-1][0]:,} GPUs; beyond that it is extrapolated.",
        )


def _speed(resolved: ResolvedRun) -> Found:
    run = resolved.run
    if run.awaits:
        asked = f"Type {_AWAITED[run.awaits]}. Until then the speed is {resolved.speed_origin}."
        yield Caution.SPEED_AWAITED, asked
    if run.speed_is_carried:
        yield (
            Caution.SPEED_CARRIED,
            f"Your speed was {resolved.speed_origin}. It is rescaled to this run "
            f"{'by the modeled change in speed' if resolved.pace else 'at the same MFU'}, with a wider range.",
        )
    if changed := [run.declared(field).label.lower() for field in run.changed_since_measured]:
        yield (
            Caution.SPEED_OUTDATED,
            f"Your speed was given before a change to {display.listing(changed)}. It is used as you typed it, "
            "so the cost is right only if it was measured with the current values.",
        )
    if lines := overheads.counted_twice(resolved):
        yield (
            Caution.COUNTED_TWICE,
            f"Your own figure for {display.listing(lines)} is not added: "
            f"it is already inside your {'GPU-hours' if run.gpu_hours else 'measured speed'}.",
        )


def _inputs(resolved: ResolvedRun) -> Found:
    run, card, ceiling = resolved.run, resolved.card, resolved.card.best_matmul_tflops
    if (
        ceiling
        and resolved.mfu is not None
        and resolved.precision != "fp8"
        and resolved.mfu * card.peak_tflops > ceiling
    ):
        yield (
            Caution.BEATS_BEST_MATMUL,
            f"An MFU of {display.percent(float(resolved.mfu))} beats the best matrix product measured on this GPU "
            f"({display.percent(ceiling / card.peak_tflops)} of its peak). Check the speed.",
        )
    if run.model and run.model.max_seq_len and run.context > run.model.max_seq_len:
        yield (
            Caution.SEQUENCE_TOO_LONG,
            f"The sequence ({run.context:,}) is longer than the model's limit ({run.model.max_seq_len:,}).",
        )
    if run.samples and resolved.shape and not run.flops_per_sample:
        yield (
            Caution.FLOPS_GUESSED,
            "FLOPs are taken as 6 × parameters per sample. That holds for dense networks on tables, but not "
            "for convolutions or vision transformers: give FLOPs per sample for those.",
        )


def _evidence(resolved: ResolvedRun) -> Found:
    run, card = resolved.run, resolved.card
    if run.model and run.model.note:
        yield Caution.MODEL_NOTE, run.model.note
    if resolved.price_origin and resolved.price_origin.is_undated:
        yield (
            Caution.UNDATED_PRICE,
            f"The catalog's only offers for the {card.name} are undated. Check the price.",
        )
    if resolved.price_origin and resolved.price_origin.kind is Source.ASSUMED:
        yield Caution.ASSUMED_PRICE, f"The price is {resolved.price_origin}. Give your own if you have one."
    if (run.speed_is_carried or not run.speed_is_measured) and (outside := uncertainty.gaps(resolved)):
        yield (
            Caution.OUTSIDE_DATA,
            f"This case lies outside the data: too few of the published runs behind the range cover "
            f"{display.listing(outside, last='or')}. The range is therefore wider. Measure a speed if you can.",
        )
