"""Warnings that a user should read before trusting an estimate."""

from collections.abc import Callable, Iterator
from enum import Enum, auto

from costcore.base import display
from costcore.base.origin import Source
from costcore.estimator import uncertainty
from costcore.estimator.bill import Bill
from costcore.estimator.describe import speed_origin
from costcore.estimator.layouts import TIGHT_MEMORY
from costcore.estimator.overheads import LINES, is_in_speed
from costcore.estimator.sample_data import SampleData

# Below this share of useful GPU time, GPUs count as mostly wasted.
MOSTLY_WASTED = 0.5
# Assumptions: what one GPU's share of the host's cores decodes and augments. Larger images are slower.
LOADER_IMAGES_PER_S, LOADER_RESOLUTION, LOADER_CLIPS_PER_S = 1500.0, 224.0, 200.0
_AWAITED = {
    "tokens_per_second": "the tokens per second that you measured",
    "samples_per_second": "the samples per second that you measured",
    "seconds_per_step": "the seconds per step that you measured",
    "gpu_hours": "the run's GPU-hours",
    "run_time": "the time that one run took",
}


class Caution(Enum):
    """The kinds of warning."""

    DOES_NOT_FIT = auto()
    TIGHT_MEMORY = auto()
    IDLE_RANKS = auto()
    MORE_GPUS_THAN_SEQUENCES = auto()
    MICRO_BATCH_TOO_LARGE = auto()
    MOSTLY_WASTED = auto()
    MAY_NEVER_FINISH = auto()
    PAST_SPEEDUP_TABLE = auto()
    BEATS_BEST_MATMUL = auto()
    SEQUENCE_TOO_LONG = auto()
    DATA_LOADER = auto()
    FLOPS_GUESSED = auto()
    LENGTH_ESTIMATED = auto()
    COUNTED_TWICE = auto()
    SPEED_AWAITED = auto()
    MODEL_NOTE = auto()
    UNDATED_PRICE = auto()
    ASSUMED_PRICE = auto()
    OUTSIDE_DATA = auto()


Found = Iterator[tuple[Caution, str]]


def cautions_for(bill: Bill, min_gpus: Callable[[], int | None]) -> dict[Caution, str]:
    """Return the warnings that apply to one run, by kind. `min_gpus` is called only if the run does not fit."""
    return dict(
        [
            *_memory(bill, min_gpus),
            *_scale(bill),
            *_speed(bill),
            *_data_loader(bill),
            *_inputs(bill),
            *_evidence(bill),
        ]
    )


def _memory(bill: Bill, min_gpus: Callable[[], int | None]) -> Found:
    step, card = bill.sized_step, bill.resolved.card
    if step is None or step.memory_share <= TIGHT_MEMORY:
        return
    peak = (
        f"expect a peak of {display.gib(float(step.memory.total))} per GPU, "
        f"and the {card.name} has {display.gib(card.memory_bytes)}"
    )
    if step.fits:
        yield (
            Caution.TIGHT_MEMORY,
            f"Memory is tight: {peak}. So close to the limit, runs often fail or slow down.",
        )
        return
    fewest = min_gpus()
    remedy = (
        f"It needs at least {fewest:,} GPUs." if fewest else "With these settings, no GPU count is enough."
    )
    yield Caution.DOES_NOT_FIT, f"This run does not fit in memory: {peak}. {remedy}"


def _scale(bill: Bill) -> Found:
    run, step, gpus = bill.resolved.run, bill.sized_step, int(bill.resolved.gpus)
    noun = "sample" if run.in_samples else "sequence"
    if step and bill.resolved.items is not None:
        sequences = max(int(step.work.sequences), 1)
        fewer = f"There are more GPUs ({gpus:,}) than {noun}s in a batch ({sequences:,})"
        if step.has_idle_ranks:
            yield Caution.IDLE_RANKS, f"{fewer}, so some sit idle. Use fewer GPUs or a larger batch."
        elif gpus > sequences and run.gpu_multiple == 1:
            yield (
                Caution.MORE_GPUS_THAN_SEQUENCES,
                f"{fewer}. The estimate assumes that your trainer can split the model or each sequence across GPUs.",
            )
    if step and run.micro_batch and run.stated_batch_tokens and not step.has_idle_ranks:
        ranks, sequences = int(step.layout.dp), round(float(step.work.sequences))
        if ranks * run.micro_batch > sequences:
            yield (
                Caution.MICRO_BATCH_TOO_LARGE,
                f"A micro-batch of {run.micro_batch:,} on {display.plural(ranks, 'rank')} exceeds the batch of "
                f"{display.plural(sequences, noun)}. The time is for your batch. Lower the micro-batch.",
            )
    if step and not run.speedups and step.waiting_share > MOSTLY_WASTED:
        cause = "the longest response, which more GPUs do not shorten" if step.rollout else "the others"
        yield (
            Caution.MOSTLY_WASTED,
            f"On {gpus:,} GPUs each one is mostly wasted: for {display.percent(float(step.waiting_share))} of a "
            f"step it waits for {cause}.",
        )
    restarts = float(bill.factors["restarts"])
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


def _speed(bill: Bill) -> Found:
    resolved, run = bill.resolved, bill.resolved.run
    if run.awaits:
        yield (
            Caution.SPEED_AWAITED,
            f"Type {_AWAITED[run.awaits]}. Until then the speed is {speed_origin(resolved)}.",
        )
    lines = [line for line in LINES if is_in_speed(resolved, line) and getattr(run, f"{line}_overhead")]
    if lines:
        yield (
            Caution.COUNTED_TWICE,
            f"Your own figure for {display.listing(lines)} is not added: "
            f"it is already inside your {'hours' if run.hours_are_known else 'measured speed'}.",
        )


def _data_loader(bill: Bill) -> Found:
    resolved, run, rate = bill.resolved, bill.resolved.run, bill.rate
    if rate is None or not run.kind.is_image_or_audio:
        return
    if run.speed_is_measured and not run.changed_since_measured:
        return  # The measurement includes the loader.
    noun, limit = f"{run.kind.example}s", LOADER_CLIPS_PER_S
    if run.kind.id == "images":
        assert isinstance(resolved.data, SampleData)
        limit = LOADER_IMAGES_PER_S * min(LOADER_RESOLUTION / float(resolved.data.input_size), 1.0) ** 2
    if rate > limit:
        in_all = f", or {display.count(float(rate * resolved.gpus))} in all" if resolved.gpus > 1 else ""
        yield (
            Caution.DATA_LOADER,
            f"The data loader is likely to be the limit: it must deliver {display.count(float(rate))} {noun} per "
            f"second for each GPU{in_all}. A typical one is assumed to manage {display.count(limit)}, and the "
            "estimate assumes that yours keeps up.",
        )


def _inputs(bill: Bill) -> Found:
    resolved, mfu = bill.resolved, bill.throughput.mfu
    run, card, ceiling = resolved.run, resolved.card, resolved.card.best_matmul_tflops
    if ceiling and mfu is not None and resolved.precision != "fp8" and mfu * card.peak_tflops > ceiling:
        yield (
            Caution.BEATS_BEST_MATMUL,
            f"An MFU of {display.percent(float(mfu))} beats the best matrix product measured on this GPU "
            f"({display.percent(ceiling / card.peak_tflops)} of its peak). Check the speed.",
        )
    if run.model and run.model.max_seq_len and run.context > run.model.max_seq_len:
        yield (
            Caution.SEQUENCE_TOO_LONG,
            f"The sequence ({run.context:,}) is longer than the model's limit ({run.model.max_seq_len:,}).",
        )
    if run.samples and resolved.shape and not (run.flops_per_sample or run.kind.is_image_or_audio):
        yield (
            Caution.FLOPS_GUESSED,
            "FLOPs are taken as 6 × parameters per sample. That holds for dense networks on tables, but not "
            "for convolutions or vision transformers: choose a preset or give FLOPs per sample for those.",
        )
    if run.length_is_estimated:
        yield (
            Caution.LENGTH_ESTIMATED,
            "The mean length is estimated from the dataset's characters, since the model's tokenizer was not "
            "available. The range is therefore wider.",
        )


def _evidence(bill: Bill) -> Found:
    resolved = bill.resolved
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
    outside = [name for name, applies in uncertainty.unseen(resolved, bill.step).items() if applies]
    # A measured size is rounded, so one just past it is no news.
    if resolved.shape and uncertainty.e_folds_outside(resolved) > 0.1:
        outside.append(f"a model with {display.count(float(resolved.shape.active))} active parameters")
    if outside and (run.changed_since_measured or not run.speed_is_measured):
        yield (
            Caution.OUTSIDE_DATA,
            f"This case lies outside the data: too few of the published runs behind the range cover "
            f"{display.listing(outside, last='or')}. The range is therefore wider. Measure a speed if you can.",
        )
