"""The steps from a layout or a stated speed to the MFU and the textbook GPU-hours."""

from collections.abc import Iterator

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import percent
from costcore.base.origin import Origin, Source, assumed
from costcore.estimator import describe
from costcore.estimator.bill import Bill
from costcore.estimator.learning import past_run_shares
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.step import TrainingStep, model_step
from costcore.estimator.steps import Key, n
from costcore.estimator.throughput import as_stated, measured_run
from costcore.estimator.work import rollout_work
from costcore.formulas import rollout
from costcore.formulas.step_time import PADDING_EXPONENT, padding


def speed_steps(bill: Bill) -> Iterator[Step]:
    """Yield the steps of the modeled or the stated speed, and of the textbook time that follows from it."""
    resolved, speed, run = bill.resolved, bill.throughput, bill.resolved.run
    step = model_step(resolved.on_gpus(1.0)) if run.speedups else bill.step
    if step and not run.stated_speed:
        yield from step_time_steps(step)
        yield from _learning(bill)
        yield _modeled_mfu(bill, step)
    else:
        yield from _stated(bill)

    key, hours = (
        Key.ONE_GPU_TIME if run.speedups else Key.TEXTBOOK_TIME,
        f"{n(speed.pinned_gpu_hours)} GPU-hours",
    )
    if run.run_time:
        yield from _timed(resolved, run.run_time)
        values = f"{n(run.run_time * run.pilot_factor)} h × {n(resolved.pinned_gpus)} × {n(speed.rescaling)}"
        yield key.step(hours, "time × GPUs × modeled change", values)
    elif run.gpu_hours and speed.rescaling == 1:
        yield key.step(hours, source=describe.speed_origin(resolved))
    elif run.gpu_hours:
        yield key.step(hours, "your GPU-hours × modeled change", f"{n(run.gpu_hours)} × {n(speed.rescaling)}")
    elif speed.rate is not None:
        yield key.step(hours, "D / speed per GPU", f"{n(resolved.items or 0)} / {n(speed.rate)} / 3,600 s")
    else:
        values = (
            f"{n(resolved.flops or 0)} / ({n(resolved.peak_flops_per_s)} × {n(speed.mfu or 0)}) / 3,600 s"
        )
        yield key.step(hours, "compute / (peak × MFU)", values)
    if run.speedups:
        yield Key.TEXTBOOK_TIME.step(
            f"{n(speed.textbook_gpu_hours)} GPU-hours",
            "time on one GPU × GPUs / speedup",
            f"{n(speed.pinned_gpu_hours)} × {n(resolved.gpus)} / {n(resolved.gpus / speed.speedup_loss)}",
            "your speedup table",
        )


def _timed(resolved: ResolvedRun, hours: float) -> Iterator[Step]:
    run = resolved.run
    yield Key.RUN_TIME.step(display.duration(hours), source=describe.speed_origin(resolved))
    if run.pilot_share:
        yield Key.FULL_TIME.step(
            f"{n(hours * run.pilot_factor)} hours",
            "pilot's time × (1 / share of the data)^k",
            f"{n(hours)} × (1 / {n(run.pilot_share)})^{n(run.exponent or 1)}",
            "your exponent" if run.exponent else assumed("time is proportional to the data"),
        )


def step_time_steps(step: TrainingStep) -> Iterator[Step]:
    """Yield the time of a step in a tuned benchmark and in a typical run, and for RL its generation."""
    resolved, card = step.resolved, step.resolved.card
    if step.work.padding_exponent:
        origin = resolved.run.origin_of("packing") if resolved.run.packing else assumed("no packing")
        micro_batch = np.clip(step.work.sequences / step.layout.dp, 1.0, step.layout.micro_batch)
        why = f"{origin}; assumed: examples pad to micro-batch^{PADDING_EXPONENT:g} times their length"
        yield Key.PADDING.step(f"{n(padding(step.work, micro_batch))}× the tokens are computed", source=why)

    formula = " + ".join(step.time._fields).replace("_", " ")
    node_size, inside, between = card.links
    links = f"nodes of {node_size:g}, with {n(inside / 1e9)} GB/s inside and {n(between / 1e9)} between"
    if card.assumed_links:
        links += f"; assumed: {display.listing(card.assumed_links)}"
    tuned, typical = min(step.tuned_time, step.time, key=lambda time: float(time.total)), step.time
    yield Key.TUNED_STEP.step(
        f"{n(tuned.total)} s", formula, " + ".join(map(n, tuned)), f"fitted to vendors' benchmarks; {links}"
    )
    yield Key.TYPICAL_STEP.step(
        f"{n(typical.total)} s",
        formula,
        " + ".join(map(n, typical)),
        f"{display.times(float(typical.total / tuned.total))} the tuned step: the same formulas, fitted to ordinary "
        "trainers and networks",
    )
    yield from _generation(step)


def _generation(step: TrainingStep) -> Iterator[Step]:
    work, time, fit, gpus = (
        rollout_work(step.resolved),
        step.rollout,
        step.resolved.fit.rollout,
        step.layout.gpus,
    )
    if not (work and time):
        return
    serial, other = n(time.longest_response), n(time.other_generation)
    yield Key.SERIAL_GENERATION.step(
        f"{serial} s per step",
        "longest response × (reading the weights + layers × latency)",
        f"{n(work.cap)} × ({n(work.weights_s)} + {n(work.layers)} × {n(fit.decode_s)})",
        "more GPUs do not shorten it; the latency is fitted to published RL steps",
    )
    yield Key.SHARED_GENERATION.step(
        f"{other} s per step",
        "(cache reads and arithmetic + later waves) / GPUs",
        f"({n(work.shared_s)} + {n(max(time.other_generation * gpus - work.shared_s, 0.0))}) / {n(gpus)}",
        assumed(
            f"an engine reaches {percent(rollout.BANDWIDTH_SHARE)} of the bandwidth, "
            f"and has {percent(rollout.CACHE_SHARE)} of GPU memory for its cache"
        ),
    )
    joined = "√({}² + ({} + {})²) + {}" if work.overlap else "{} + {} + {} + {}"
    yield Key.STEP_TIME.step(
        f"{n(time.total)} s",
        joined.format("longest response", "other generation", "typical step × slowdown", "weight sync"),
        joined.format(
            serial, other, f"{n(step.time.total)} × {n(fit.trainer_slowdown)}", n(time.weight_sync)
        ),
        "the slowdown and the weight sync are fitted to published RL steps",
    )


def _learning(bill: Bill) -> Iterator[Step]:
    found = past_run_shares(bill.resolved)
    if found is None:
        return
    effects = sorted(zip(*found, strict=True), key=lambda effect: -abs(effect[2] * np.log(effect[0].miss)))
    for past, weight, share in effects:
        yield Key.PAST_RUN.step(
            f"{n(past.miss**share)}×",
            "(its GPU-hours / their estimate)^share",
            f"({n(past.gpu_hours)} / {n(past.estimated_gpu_hours)})^{display.number(share)}",
            f"{past.label} ({display.count(past.params)} on {past.gpu}; similarity {display.number(weight, 2)})",
        )
    moves = [past.miss**share for past, _, share in effects]
    yield Key.LEARNED.step(
        f"{display.number(float(np.prod(moves)))}× the time",
        "the product of the corrections above",
        " × ".join(map(n, moves)),
        Origin(Source.MEASURED, f"on {display.plural(len(effects), 'finished run')} by your team"),
    )


def _modeled_mfu(bill: Bill, step: TrainingStep) -> Step:
    resolved, speed, seconds = bill.resolved, bill.throughput, step.seconds
    formula = "FLOPs per step / (step time × GPUs × peak)"
    if resolved.run.communication_overhead is not None:
        seconds = seconds * (1.0 - step.communication_share)
        formula = formula.replace("step time", "step time without communication")
    per_step = resolved.required_flops_per_item() * step.items
    values = f"{n(per_step)} / ({n(seconds)} × {n(step.layout.gpus)} × {n(resolved.peak_flops_per_s)})"
    if speed.learned_share:
        formula, values = f"{formula} / correction", f"{values} / {n(speed.correction)}"
    return Key.MFU.step(percent(float(speed.mfu or 0)), formula, values, describe.speed_origin(resolved))


def _stated(bill: Bill) -> Iterator[Step]:
    resolved, speed, run = bill.resolved, bill.throughput, bill.resolved.run
    origin, then = describe.speed_origin(resolved), measured_run(resolved)
    stated = as_stated(then) if run.stated_speed else speed
    item, peak = "sample" if run.in_samples else "token", n(resolved.peak_flops_per_s)
    unit, mfu = f"{item}s per second per GPU", percent(float(speed.mfu or 0))
    if run.stated_speed and not run.speed_is_measured:
        yield _typed_mfu(resolved, then, bill, origin)
        return
    if run.seconds_per_step:
        yield Key.STEP_TIME.step(f"{n(run.seconds_per_step)} s", source=origin)
        values = f"{n(then.batch)} / ({n(run.seconds_per_step)} × {n(resolved.pinned_gpus)})"
        yield Key.SPEED.step(f"{n(stated.rate or 0)} {unit}", "batch / (step time × GPUs)", values)
    elif not run.hours_are_known:
        yield Key.SPEED.step(f"{n(stated.rate or 0)} {unit}", source=origin)
    if then is not resolved and not run.hours_are_known:
        pinned = float(resolved.pinned_gpus)
        on_count = "" if pinned == resolved.gpus else f", if it ran on {display.plural(pinned, 'GPU')}"
        yield Key.CARRIED_SPEED.step(
            f"{display.number(float(speed.rate or 0))} {unit}{on_count}",
            f"measured speed / (modeled time per {item} now / then)",
            f"{n(stated.rate or 0)} / {n(speed.rescaling)}",
            assumed("the model has the same error on both runs"),
        )
    if speed.mfu is not None:
        values = f"{n(speed.rate or 0)} × {n(resolved.required_flops_per_item())} / {peak}"
        source = "over the whole run" if run.hours_are_known else ""
        yield Key.MFU.step(mfu, f"{item}s per second × FLOPs per {item} / peak", values, source)


def _typed_mfu(resolved: ResolvedRun, then: ResolvedRun, bill: Bill, origin: Origin) -> Step:
    mfu, typed = float(bill.throughput.mfu or 0), float(as_stated(then).mfu or 0)
    if then is not resolved:
        values = f"{percent(typed)} × {n(mfu / typed)}"
        return Key.MFU.step(
            percent(mfu), "your MFU × modeled MFU now / then", values, assumed(f"rescaled from {origin}")
        )
    if resolved.run.sustained_tflops:
        values = f"{n(resolved.run.sustained_tflops * 1e12)} / {n(resolved.peak_flops_per_s)}"
        return Key.MFU.step(percent(mfu), "sustained / peak", values, origin)
    return Key.MFU.step(percent(mfu), source=origin)
