"""Chooses a parallel layout.

Whatever the user did not state is taken from the fastest candidate that fits with headroom. An estimate tries the
catalog's short table of common layouts, so that a grid of estimates stays fast. `every_layout` lists them all.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.catalog import rows
from costcore.catalog.fitted import Evidence
from costcore.estimator.conditions import DEGREES
from costcore.estimator.degrees import divisors, layer_count
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, Numbers
from costcore.formulas.memory import ADAM_BYTES, OPTIMIZER_BYTES, peak_memory
from costcore.formulas.parallelism import RECOMPUTE, Hardware, Layout, StepWork, has_idle_ranks
from costcore.formulas.step_time import step_time

# A chosen layout uses at most this share of a GPU's memory. Measured layouts closer to the limit often ran far slower.
USABLE_MEMORY = 0.88
# Above this share, memory is tight. A fine-tune goes up to it before it gives up AdamW's 32-bit state.
TIGHT_MEMORY = 0.95
# Assumption: context parallelism is chosen only if each GPU keeps this many tokens of a sequence.
MIN_CONTEXT_PER_GPU = 4096
# Assumption: an image or audio model is not sharded if its state takes less than this share of a GPU.
DDP_SHARE = 0.25
# The limits of the full search, apart from those that the model sets.
MAX_TP, MAX_EP, MAX_MICRO_BATCH = 64, 256, 4096

# Penalties that rank a candidate behind all those without that fault.
_IDLE, _TOO_LARGE, _IMPOSSIBLE = np.float32(2.0**30), np.float32(2.0**120), np.float32(2.0**124)
_LONGEST_STEP = np.float32(2.0**80)


class Candidates(NamedTuple):
    """Layouts to try, before the GPU count and the sequence length are known."""

    tp: Array
    pp: Array
    cp: Array
    ep: Array
    zero: Array
    micro_tokens: Array  # a micro-batch has at most this many, or else one sequence
    recompute: Array
    optimizer_bytes: Array
    memory_share: Array  # the most that it may use: USABLE_MEMORY or TIGHT_MEMORY
    min_gpus: Array  # it is tried on counts between these two
    max_gpus: Array


def choose_layout(resolved: ResolvedRun, work: StepWork, gpu: Hardware) -> Layout:
    """Return the fastest common layout that fits with headroom, or else the leanest."""
    run, stated = resolved.run, _stated(resolved.run)
    inputs = (resolved.gpus, resolved.stated("micro_batch") if run.micro_batch else 0.0, *work)
    shape = np.broadcast_shapes(*map(np.shape, inputs))
    use = Evidence.FINE_TUNING if run.samples and not run.kind.is_image_or_audio else run.kind.evidence
    table = _with_stated(_common_layouts(use), stated)
    # The candidates lie along a new first axis.
    table = table.reshape(*table.shape, *[1] * len(shape))
    possible = _is_possible(Candidates(*table), run, work, resolved.gpus)
    tried = possible.reshape(len(possible), -1).any(axis=1)
    table, choice = table[:, tried], np.intp(0)
    if tried.sum() > 1:
        # Single precision is enough to rank layouts, and twice as fast.
        single: list[Any] = [np.float32(values) for values in inputs]
        single_work = StepWork(*single[2:])
        candidates = Candidates(*table.astype(np.float32))
        layouts = _place(candidates, run, single_work, *single[:2])
        scores = _scores(resolved, single_work, gpu, layouts, candidates.memory_share)
        choice = (scores + _IMPOSSIBLE * ~possible[tried]).argmin(axis=0)
    chosen = Candidates(*np.asarray(table.reshape(len(table), -1).take(choice, axis=1)))
    return _place(chosen, run, work, *inputs[:2])


def every_layout(resolved: ResolvedRun, work: StepWork, optimizer_bytes: float) -> Layout:
    """Return every possible layout of one run that agrees with what the user stated, as arrays."""
    run, gpus = resolved.run, int(resolved.gpus)
    degrees = np.array([1] if run.kind.is_image_or_audio else divisors(gpus))
    options = Candidates(
        tp=degrees[degrees <= MAX_TP],
        pp=degrees[degrees <= (layer_count(run) or 1)],
        cp=degrees[(degrees == 1) | (degrees * MIN_CONTEXT_PER_GPU <= work.longest_seq)],
        ep=degrees[degrees <= (MAX_EP if run.is_sparse else 1)],
        zero=np.arange(4.0),
        micro_tokens=float(work.longest_seq) * np.exp2(np.arange(MAX_MICRO_BATCH.bit_length())),
        recompute=np.arange(3.0) if run.kind.is_pretraining else np.array([0.0, 2.0]),
        optimizer_bytes=np.array([optimizer_bytes]),
        memory_share=np.array([USABLE_MEMORY]),
        min_gpus=np.array([gpus]),
        max_gpus=np.array([gpus]),
    )._replace(**{name: np.array([value]) for name, value in _stated(run).items()})
    # Degrees first: most of their combinations do not divide the GPUs.
    splits = np.array(np.meshgrid(*options[:4]), dtype=float).reshape(4, -1)
    splits = splits[:, gpus % splits.prod(axis=0) == 0]
    settings = np.array(np.meshgrid(*options[4:], indexing="ij"), dtype=float).reshape(7, -1)
    table = np.vstack([splits.repeat(settings.shape[1], axis=1), np.tile(settings, splits.shape[1])])
    candidates = Candidates(*table[:, _is_possible(Candidates(*table), run, work, gpus)])
    layouts = _place(candidates, run, work, float(gpus), run.micro_batch or 0.0)
    # A micro-batch that was cut down to a rank's share repeats a smaller candidate, and one rank has nothing to shard.
    is_new = (2.0 * layouts.micro_batch * work.longest_seq > candidates.micro_tokens) & (
        (layouts.dp * layouts.cp > 1) | (layouts.zero == options.zero[0])
    )
    return Layout(*np.array(np.broadcast_arrays(*layouts))[:, is_new])


def _is_possible(candidates: Candidates, run: Scenario, work: StepWork, gpus: Numbers) -> NDArray[np.bool_]:
    """Return whether each candidate divides the GPUs and the model, and leaves each GPU enough of a sequence."""
    tp, pp, cp, ep, *_ = candidates
    model = run.model
    # If the heads are unknown, only powers of two are chosen. Every degree divides 0, as it does unknown experts.
    heads = run.tp or (model and math.gcd(model.heads or 0, model.kv_heads or 0)) or MAX_TP
    experts = (model and model.experts) or 0 if run.is_sparse else 1
    possible = (heads % tp == 0) & (experts % ep == 0) & (pp <= (model.layers if model else np.inf))
    groups = gpus / (tp * pp * cp * ep)
    possible = (
        possible
        & (groups == np.floor(groups))
        & (candidates.min_gpus <= gpus)
        & (gpus <= candidates.max_gpus)
    )
    # Where every sequence is short, one number stands for them all.
    longest = work.longest_seq if np.max(work.longest_seq) >= 2 * MIN_CONTEXT_PER_GPU else 0.0
    return np.asarray(possible & (cp <= np.maximum(longest / MIN_CONTEXT_PER_GPU, run.cp or 1)))


def _scores(
    resolved: ResolvedRun, work: StepWork, gpu: Hardware, layouts: Layout, memory_share: Array
) -> Array:
    """Return the step time of each layout that can be launched, and far higher scores for the others."""
    fit, gpu = resolved.fit.for_run(resolved.run.kind.evidence), Hardware(*np.array(gpu, np.float32))
    # A step of a century overflows single precision. Such layouts tie, behind all others.
    with np.errstate(over="ignore", invalid="ignore"):
        seconds = np.fmin(step_time(work, layouts, gpu, fit.step).total, _LONGEST_STEP)
    is_too_large = peak_memory(work, layouts, gpu, fit.memory).total > memory_share * gpu.memory_bytes
    # If none has room, the table's last is the leanest.
    too_large = is_too_large * (_TOO_LARGE / np.ones_like(layouts.tp).cumsum(axis=0))
    return np.asarray(seconds + has_idle_ranks(work, layouts) * _IDLE * seconds + too_large)


def _place(candidates: Candidates, run: Scenario, work: StepWork, gpus: Numbers, micro_batch: Any) -> Layout:
    """Return the candidates as layouts of this work on this many GPUs. `micro_batch` is used if the run states one."""
    tp, pp, cp, ep, zero, micro_tokens, recompute, optimizer_bytes, *_ = candidates
    if not run.micro_batch:
        per_rank = work.sequences * (tp * pp * cp) / gpus
        most = np.maximum(np.floor(micro_tokens / work.longest_seq), 1.0)
        # A rank's share of the batch is split evenly.
        micro_batch = np.maximum(np.rint(per_rank / np.ceil(per_rank / most)), 1.0)
        if run.batch_sequences or run.batch_tokens:
            # A stated batch that the ranks can share equally is also split into equal micro-batches.
            whole = np.where(per_rank == np.floor(per_rank), per_rank, 0.0).astype(int)
            power_of_two = np.exp2(np.floor(np.log2(np.minimum(most, np.maximum(per_rank, 1.0)))))
            sizes = [np.gcd(size.astype(int), whole) for size in (micro_batch, power_of_two)]
            micro_batch = np.maximum(*sizes).astype(most.dtype)
    return Layout(gpus, tp, pp, cp, ep, zero, micro_batch, recompute, optimizer_bytes)


@cache
def _common_layouts(use: Evidence) -> Array:
    """Return the catalog's candidates, with one row for each field of `Candidates`."""
    table = [
        [row[name] for name in Candidates._fields] for row in rows("common_layouts") if row["use"] == use
    ]
    return np.array(table, dtype=float).T


def _stated(run: Scenario) -> dict[str, float]:
    """Return the fields of `Candidates` that the run's inputs decide."""
    stated = {field: getattr(run, field) for field in (*DEGREES, "zero") if getattr(run, field) is not None}
    if stated.keys() == {"zero"}:
        stated |= dict.fromkeys(DEGREES, 1)  # A ZeRO stage alone describes a data-parallel run.
    if run.micro_batch:
        stated["micro_tokens"] = 0
    if run.recompute:
        stated["recompute"] = RECOMPUTE.index(run.recompute)
    if (
        run.model
        and run.model.sample
        and ADAM_BYTES * run.model.params_total < DDP_SHARE * run.card.memory_bytes
    ):
        stated.setdefault("zero", 0)
    # A smaller optimizer is the last resort, for a run whose state is fully sharded already.
    if run.optimizer or (run.zero in (0, 1, 2) and run.gpus != 1):
        stated["optimizer_bytes"] = OPTIMIZER_BYTES[run.optimizer or "adamw"]
    return stated


def _with_stated(table: Array, stated: dict[str, float]) -> Array:
    """Return the table with the stated values in it, and without the duplicates that this makes."""
    if not stated:
        return table
    table = table.copy()
    table[[Candidates._fields.index(name) for name in stated]] = np.array([*stated.values()])[:, None]
    table[-2:] = [[1], [MAX_GPUS]]  # With fewer choices left, every candidate is tried on every count.
    last_of_each = {tuple(settings): index for index, settings in enumerate(table[:-3].T.tolist())}
    # A tie goes to the first row, so a smaller optimizer must come later.
    return table[
        :,
        sorted(
            last_of_each.values(), key=lambda index: (-Candidates(*table[:, index]).optimizer_bytes, index)
        ),
    ]
