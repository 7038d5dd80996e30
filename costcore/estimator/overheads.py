"""Adds overheads to the textbook GPU-hours, and gives the range. Everything here broadcasts over arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.calculation import Calculation, Step
from costcore.base.origin import TYPED, Origin, assumed
from costcore.estimator import uncertainty
from costcore.estimator.load import forward_flops, pass_flops
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers, interruptions, scaling

# Assumed hours to save and to restart. These leave 16,384 GPUs about 90% productive, as Llama 3 405B was.
ON_DEMAND_TIMES = (0.5 / 60, 5 / 60)
# On spot a checkpoint must leave the machine, and a new machine must be found.
SPOT_TIMES = (3 / 60, 15 / 60)
# Assumption: evaluation, start-up, stalls and repeated steps.
DOWNTIME = 0.10
# Assumption: around a measured speed, from no downtime at all to as much as PaLM's run had.
MEASURED_RANGE = (0.9, 1.35)
# Assumption: this share of a modeled change in communication may be wrong.
COMMUNICATION_DOUBT = 0.5
_PALM = "PaLM, arXiv 2204.02311; an embedding look-up is not a product"


@dataclass(frozen=True)
class Bill:
    """The textbook GPU-hours, the factor of each overhead, and their product."""

    textbook_gpu_hours: Numbers
    factors: dict[str, Numbers]  # one multiplier for each of LINES
    likely_gpu_hours: Numbers
    working: Calculation = field(default_factory=Calculation, compare=False, repr=False)


@dataclass(frozen=True)
class Checkpointing:
    """The inputs of Daly's formula, in hours."""

    interval: Numbers
    checkpoint: Numbers
    restart: Numbers
    mean_between: Numbers


class Range(NamedTuple):
    """The 10th and 90th percentile of the bill, as multiples of the likely one."""

    low: Numbers
    high: Numbers
    basis: Origin | str


def bill(resolved: ResolvedRun) -> Bill:
    """Return the textbook GPU-hours multiplied by each overhead."""
    work = Calculation(kept=resolved.working.kept)
    hours = textbook = _textbook(resolved, work)
    factors = {}
    for key, modeled in _MODELED.items():
        own = getattr(resolved.run, f"{key.id}_overhead")
        if own is None or key.id in counted_twice(resolved):
            factor = modeled(resolved, hours, work)
        else:
            factor = _flat(key, 1.0 + own, TYPED if own else "turned off", work)
        factors[key.id], hours = factor, hours * factor
    work.note(
        lambda: Key.LIKELY_TIME.step(
            f"{n(hours)} GPU-hours",
            "textbook GPU time × the four overheads above",
            " × ".join(map(n, (textbook, *factors.values()))),
        )
    )
    return Bill(textbook, factors, hours, work)


def counted_twice(resolved: ResolvedRun) -> list[str]:
    """Return the overheads that the user stated but that their measured speed already includes. These are ignored."""
    run = resolved.run
    held = {
        "attention": run.speed_is_measured,
        "communication": bool(run.gpu_hours),
        "restarts": _hours_hold_restarts(resolved),
        "downtime": bool(run.gpu_hours),
    }
    return [line for line in LINES if held[line] and getattr(run, f"{line}_overhead")]


def step_slowdown(resolved: ResolvedRun, gpus: Numbers) -> Numbers:
    """Return step time divided by compute time. Without a model and a batch, only stragglers are counted."""
    if resolved.pace:
        return resolved.pace.seconds(gpus) / resolved.pace.seconds(1.0)
    params: Numbers = 0.0
    batch_seconds: Numbers = np.inf
    if resolved.shape and resolved.batch_tokens is not None and resolved.flops_per_item is not None:
        params, batch_seconds = (
            resolved.shape.total,
            resolved.batch_tokens * resolved.flops_per_item / resolved.peak_flops_per_s,
        )
    return scaling.step_slowdown(gpus, params, batch_seconds, resolved.card.links, resolved.fit.scaling)


def checkpoint_times(checkpoint: float | None, restart: float | None, spot: bool) -> tuple[float, float]:
    """Return the hours to save and to restart: the user's, or else the assumption for this kind of capacity."""
    assumed_checkpoint, assumed_restart = SPOT_TIMES if spot else ON_DEMAND_TIMES
    return checkpoint or assumed_checkpoint, assumed_restart if restart is None else restart


def checkpointing(resolved: ResolvedRun, work_hours: Numbers) -> Checkpointing:
    """Return the checkpoint schedule for a run with this many hours of work."""
    run, every = resolved.run, resolved.checkpoint_every
    checkpoint, restart = checkpoint_times(
        run.checkpoint_takes, run.restart_takes, resolved.interrupt_every is not None
    )
    mean_between = interruptions.mean_hours_between(resolved.gpus, resolved.interrupt_every)
    if every is None:
        return Checkpointing(
            interruptions.best_interval(checkpoint, mean_between), checkpoint, restart, mean_between
        )
    interval = work_hours if isinstance(every, str) else every
    return Checkpointing(*interruptions.schedule(work_hours, interval, checkpoint), restart, mean_between)


def restart_plan(resolved: ResolvedRun, priced: Bill) -> Checkpointing | None:
    """Return the checkpoint schedule behind a bill, or None if the user's own figures replace it."""
    if resolved.run.restarts_overhead is not None or _hours_hold_restarts(resolved):
        return None
    before = priced.textbook_gpu_hours * priced.factors["attention"] * priced.factors["communication"]
    return checkpointing(resolved, before / resolved.gpus)


def _hours_hold_restarts(resolved: ResolvedRun) -> bool:
    """Known GPU-hours are the whole bill, but for what spot adds."""
    return bool(resolved.run.gpu_hours) and resolved.interrupt_every is None


def _textbook(resolved: ResolvedRun, work: Calculation) -> Numbers:
    if not resolved.run.speedups:
        return resolved.pinned_gpu_hours
    speedup = scaling.table_speedup(resolved.gpus, resolved.run.speedups)
    hours = resolved.pinned_gpu_hours * resolved.gpus / speedup
    work.note(
        lambda: Key.TEXTBOOK_TIME.step(
            f"{n(hours)} GPU-hours",
            "time on one GPU × GPUs / speedup",
            f"{n(resolved.pinned_gpu_hours)} × {n(resolved.gpus)} / {n(speedup)}",
            "your speedup table",
        )
    )
    return hours


def _flat(key: Key, factor: float, source: Origin | str, work: Calculation) -> float:
    work.note(lambda: key.step(f"{n(factor)}×", source=source))
    return factor


def _attention(resolved: ResolvedRun, _hours: Numbers, work: Calculation) -> Numbers:
    shape, full, textbook = resolved.shape, resolved.flops_per_item, resolved.textbook_flops_per_item
    if (
        resolved.run.speed_is_measured
        or resolved.run.samples
        or shape is None
        or full is None
        or textbook is None
    ):
        return _flat(Key.ATTENTION, 1.0, "already included in your figures", work)
    factor, (w, a) = full / textbook, (f"{count:g}" for count in pass_flops(resolved.run))

    def step() -> Step:
        spans, source = f"{n(shape.attention_width)} × {n(resolved.span)}", _PALM
        if shape.window:
            spans = f"({spans} + {n(shape.window_width)} × {n(min(shape.window, float(resolved.span)))})"
            source += "; a sliding layer sees only its window"
        formula = f"{w} × weights in products + {a} × layers × width × sequence"
        values, below = f"{w} × {n(shape.in_products)} + {a} × {spans}", f"{w}N"
        if resolved.teacher:
            formula, below = f"{formula} + the teacher's", f"({below} + 2 × teacher)"
            values += f" + {n(forward_flops(resolved.teacher, resolved.span))}"
        return Key.ATTENTION.step(
            f"{n(factor)}×", f"({formula}) / {below}", f"({values}) / {n(textbook)}", source
        )

    work.note(step)
    return factor


def _communication(resolved: ResolvedRun, _hours: Numbers, work: Calculation) -> Numbers:
    """Only the change from the pinned count: the speed there already holds its own communication."""
    if resolved.run.speedups:
        return _flat(Key.COMMUNICATION, 1.0, "already included in your speedup table", work)
    if resolved.pace and not resolved.run.stated_speed:
        return _flat(Key.COMMUNICATION, 1.0, "already included in the MFU, which is for this GPU count", work)
    here, pinned = step_slowdown(resolved, resolved.gpus), step_slowdown(resolved, resolved.pinned_gpus)
    change = here / pinned
    # Fewer GPUs than the pin wait less, but cannot beat their peak.
    factor = change if (least := resolved.share_of_peak) is None else np.maximum(change, least)

    def step() -> Step:
        if factor > change:
            held = "capped at the GPU's peak: your speed is too high for the count that it was measured on"
            return Key.COMMUNICATION.step(f"{n(factor)}×", source=held)
        return Key.COMMUNICATION.step(
            f"{n(factor)}×",
            f"efficiency on {n(resolved.pinned_gpus)} / efficiency on {n(resolved.gpus)}",
            f"{display.percent(1 / float(pinned))} / {display.percent(1 / float(here))}",
            f"fitted to published {resolved.run.kind.evidence if resolved.pace else 'scaling'} series; {_network(resolved)}",
        )

    work.note(step)
    return factor


def _network(resolved: ResolvedRun) -> str:
    card, words = resolved.card, "model size unknown, so only the wait for the slowest GPU is counted"
    if resolved.shape and resolved.batch_tokens is not None:
        words = (
            f"{display.count(float(resolved.batch_tokens / resolved.gpus))} tokens per GPU per step, nodes of {card.node_size}, "
            f"{n(card.links.node_bytes_per_s / 1e9)} GB/s inside a node and "
            f"{n(card.links.network_bytes_per_s / 1e9)} between"
        )
    return f"{words}; assumed: {display.listing(card.assumed_links)}" if card.assumed_links else words


def _restarts(resolved: ResolvedRun, hours: Numbers, work: Calculation) -> Numbers:
    if _hours_hold_restarts(resolved):
        return _flat(Key.RESTARTS, 1.0, "already included in your GPU-hours", work)
    plan = checkpointing(resolved, hours / resolved.gpus)
    factor = interruptions.slowdown(plan.interval, plan.checkpoint, plan.restart, plan.mean_between)

    def step() -> Step:
        m, r, tau, d = map(n, (plan.mean_between, plan.restart, plan.interval, plan.checkpoint))
        rate = f"one failure per {interruptions.GPU_HOURS_PER_FAILURE:,.0f} GPU-hours, as in Llama 3 405B"
        if resolved.interrupt_every is not None:
            rate += ", and the spot interruptions"
        source = f"Daly 2006, in hours; M from {rate}; τ is the work between checkpoints"
        times = {
            "checkpoint time d": resolved.run.checkpoint_takes,
            "restart time R": resolved.run.restart_takes,
        }
        if unstated := [name for name, stated in times.items() if stated is None]:
            source += f"; assumed: {display.listing(unstated)}"
        values = f"{m} e^({r}/{m}) (e^(({tau} + {d})/{m}) − 1) / {tau}"
        return Key.RESTARTS.step(f"{n(factor)}×", "M e^(R/M) (e^((τ + d)/M) − 1) / τ", values, source)

    work.note(step)
    return factor


def _downtime(resolved: ResolvedRun, _hours: Numbers, work: Calculation) -> Numbers:
    if resolved.run.gpu_hours:
        return _flat(Key.DOWNTIME, 1.0, "already included in your GPU-hours", work)
    return _flat(
        Key.DOWNTIME, 1.0 + DOWNTIME, assumed("evaluation, start-up, stalls and repeated steps"), work
    )


# What the textbook leaves out. Each takes the GPU-hours so far, and gives its multiplier.
_MODELED: dict[Key, Callable[[ResolvedRun, Numbers, Calculation], Numbers]] = {
    Key.ATTENTION: _attention,
    Key.COMMUNICATION: _communication,
    Key.RESTARTS: _restarts,
    Key.DOWNTIME: _downtime,
}
LINES = tuple(key.id for key in _MODELED)


def range_of(resolved: ResolvedRun, priced: Bill) -> Range:
    """Return the 80% range of a bill, with its basis."""
    low, high = uncertainty.unmeasured_range(resolved)
    if not resolved.run.speed_is_measured:
        if (share := resolved.share_of_peak) is not None:
            # No run beats the GPU's peak.
            at_peak = share * priced.textbook_gpu_hours / priced.likely_gpu_hours
            low = np.maximum(low, np.minimum(at_peak, 1.0))
        published = f"published {resolved.run.kind.evidence} runs"
        own = ", and narrower for your team's own runs" if np.any(resolved.learned_share) else ""
        return Range(low, high, f"from the errors on held-out {published}; wider for runs unlike them{own}")
    basis: Origin | str
    if resolved.run.gpu_hours:
        near, basis = (
            (1.0, 1.0),
            "your GPU-hours are taken as known, so only a change of GPU count adds uncertainty",
        )
    else:
        near = MEASURED_RANGE
        basis = assumed(
            "around a measured speed, from no downtime to as much as PaLM had; wider if the run has changed"
        )
    doubt = np.hypot(COMMUNICATION_DOUBT * np.log(priced.factors["communication"]), resolved.carried_doubt)
    below, above = uncertainty.widened(*near, doubt)
    return Range(np.maximum(low, below), np.minimum(high, above), basis)


def range_factors(resolved: ResolvedRun, priced: Bill) -> tuple[Numbers, Numbers]:
    """Return the low and high factors of the 80% range."""
    return range_of(resolved, priced)[:2]
