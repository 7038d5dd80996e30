"""How fast a run goes. Each way to state a speed is one entry in a table."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import percent
from costcore.base.errors import InputError
from costcore.base.origin import Origin, Source, assumed
from costcore.estimator.carrying import carried_rate
from costcore.estimator.footprint import Footprint
from costcore.estimator.learning import learned
from costcore.estimator.load import Given
from costcore.estimator.pace import Pace, fp8_gain, note_pace, pace_of
from costcore.estimator.setting import Setting
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers, flops, speed
from costcore.formulas.flops import SECONDS_PER_HOUR

# Stands in for a speed that is still to be given, where no FLOPs give a better guess.
PLACEHOLDER_RATE = 1500.0
_SETTINGS = ("micro_batch", "packing", "recompute", "offload")


@dataclass(frozen=True)
class Speed:
    """A run's speed: its MFU and textbook GPU-hours on `pinned_gpus` GPUs."""

    origin: Origin
    pinned_gpus: Numbers
    gpu_hours: Numbers  # the textbook figure, at the pinned count
    mfu: Numbers | None  # None while the FLOPs are unknown
    carried_doubt: Numbers = 0.0  # in logs: how far off a measured speed may be, away from its GPU and model
    correction: Numbers = 1.0
    learned_share: Numbers = 0.0


def speed_of(at: Setting) -> Speed:
    """Return the run's speed, stated or assumed. Raise an InputError if a stated speed beats the GPU's peak."""
    found = _WAYS[at.run.stated_speed](at)
    _refuse_impossible(at, found.mfu)
    return found


def _unstated(at: Setting) -> Speed:
    if at.pace and at.held:
        return _paced(at, at.pace, at.held)
    if at.load.textbook_flops_per_item is not None:
        return _fitted(at)
    origin = assumed("a placeholder")
    _note_rate(at, PLACEHOLDER_RATE, origin)
    return _at_rate(at, PLACEHOLDER_RATE, origin)


def _paced(at: Setting, pace: Pace, held: Footprint) -> Speed:
    seconds, per_token = pace.seconds(at.pinned_gpus), at.load.flops_per_item
    assert per_token is not None
    mfu = per_token / (seconds * at.peak)
    count = display.plural(at.pin, "GPU")
    origin = assumed(f"fitted to published {at.run.kind.evidence} runs; for these settings on {count}")
    note_pace(pace, held, at.pinned_gpus, at.work)
    formula = "FLOPs per token / (GPU-seconds per token × peak)"
    return _corrected(at, mfu, origin, formula, lambda: f"{n(per_token)} / ({n(seconds)} × {n(at.peak)})")


def _corrected(at: Setting, mfu: Numbers, origin: Origin, formula: str, values: Callable[[], str]) -> Speed:
    """Return an assumed MFU corrected by the team's past runs, capped at the GPU's peak."""
    correction, share = (found := learned(at)) or (1.0, 0.0)
    if found:
        correction = np.maximum(correction, np.minimum(mfu / at.card.highest_mfu(at.precision), 1.0))
        mfu, formula = mfu / correction, f"{formula} / correction"

    def step() -> Step:
        shown = f"{values()} / {n(correction)}" if found else values()
        return Key.MFU.step(percent(float(mfu)), formula, shown, origin)

    at.work.note(step)
    return replace(_at_mfu(at, mfu, origin), correction=correction, learned_share=share)


def _settings_speed(at: Setting, held: Footprint) -> Numbers:
    """Return pretraining's speed with its stated settings relative to none, by the fine-tuning model."""
    gpus, recompute = at.pinned_gpus, float(at.run.recompute == "on")
    stated = pace_of(held, at.card, at.fit, at.precision, recompute)
    varied = {field: values for field, values in at.given.varied.items() if field not in _SETTINGS}
    given = Given(at.run.edit(**dict.fromkeys(_SETTINGS)), varied)
    load = replace(at.load, data=replace(at.load.data, stated=given.__getitem__))
    plain = pace_of(replace(held, given=given, load=load), at.card, at.fit, at.precision, 0.0)
    return plain.seconds(gpus) / stated.seconds(gpus)


def _fitted(at: Setting) -> Speed:
    run, shape, pooled = at.run, at.load.shape, at.fit.pooled_mfu
    active = shape.active if shape else speed.TYPICAL_SIZE
    gains = {
        "fitted factor for bandwidth and model size": speed.bandwidth_speed(
            at.card.ridge, active, at.fit.bandwidth
        )
    }
    if shape and run.is_sparse:
        gains["fitted expert routing"] = speed.routing_speed(shape.idle_share, at.fit.sparse_speed)
    if at.precision == "fp8":
        gains["fp8 gain"] = fp8_gain(at.card, at.fit)
    if run.method == "qlora":
        gains["assumed QLoRA speed"] = speed.QLORA_SPEED
    if at.held and run.total_tokens and any(getattr(run, setting) for setting in _SETTINGS):
        gains["your settings, as in fine-tunes"] = _settings_speed(at, at.held)
    mfu: Numbers = math.prod(gains.values(), start=pooled)

    count = display.plural(at.pin, "GPU")
    origin = assumed(
        f"fitted to published runs; applies to {count if run.speedups else 'one node of ' + count}"
    )
    formula = " × ".join(["typical MFU", *gains])
    return _corrected(
        at, mfu, origin, formula, lambda: " × ".join([percent(pooled), *map(n, gains.values())])
    )


def _typed_mfu(at: Setting) -> Speed:
    mfu, origin = at.given["mfu"], _typed(at)
    at.work.note(lambda: Key.MFU.step(percent(mfu), source=origin))
    return _at_mfu(at, mfu, origin)


def _sustained_tflops(at: Setting) -> Speed:
    sustained, origin = at.given["sustained_tflops"] * 1e12, _typed(at)
    mfu = sustained / at.peak
    at.work.note(
        lambda: Key.MFU.step(percent(mfu), "sustained / peak", f"{n(sustained)} / {n(at.peak)}", origin)
    )
    return _at_mfu(at, mfu, origin)


def _measured_rate(at: Setting) -> Speed:
    field = str(at.run.stated_speed)
    rate, then = at.given[field], at.run.measured_with
    assert then
    words = f"on {at.pin:,} × {then.card.name}" + (f", with {then.model_name}" if then.model_name else "")
    if at.run.pin_follows_gpus:
        words += "; the GPU count is assumed to be the run's"
    origin = Origin(Source.MEASURED, words, gpu=then.gpu, gpus=at.pin, model=then.model_name)
    if at.run.seconds_per_step:
        rate = _rate_of_steps(at, rate, origin)
    else:
        _note_rate(at, rate, origin)
    # Each of a grid's own speeds is stated for its own element.
    if field in at.given.varied:
        return _at_rate(at, rate, origin)
    carried, doubt = carried_rate(at, rate, then)
    return replace(_at_rate(at, carried, origin), carried_doubt=doubt)


def _rate_of_steps(at: Setting, seconds: Numbers, origin: Origin) -> Numbers:
    batch, gpus = at.load.data.batch, at.pinned_gpus
    rate = batch / (seconds * gpus)
    at.work.note(lambda: Key.STEP_TIME.step(f"{n(seconds)} s", source=origin))
    at.work.note(
        lambda: Key.SPEED.step(
            f"{n(rate)} tokens per second per GPU",
            "batch / (step time × GPUs)",
            f"{n(batch)} / ({n(seconds)} × {n(gpus)})",
        )
    )
    return rate


def _note_rate(at: Setting, rate: Numbers, origin: Origin) -> None:
    at.work.note(lambda: Key.SPEED.step(f"{n(rate)} {at.item}s per second per GPU", source=origin))


def _known_hours(at: Setting) -> Speed:
    hours, origin = at.given["gpu_hours"], _typed(at)
    items, per_item = at.load.items, at.load.flops_per_item
    at.work.note(lambda: at.time_key.step(f"{n(hours)} GPU-hours", source=origin))
    if items is None or per_item is None:
        return Speed(origin, at.pinned_gpus, hours, None)
    mfu = flops.mfu(items / (hours * SECONDS_PER_HOUR), per_item, at.peak)
    at.work.note(
        lambda: Key.MFU.step(
            percent(float(mfu)),
            f"D × FLOPs per {at.item} / (GPU time × peak)",
            f"{n(items)} × {n(per_item)} / ({n(hours)} × 3,600 × {n(at.peak)})",
            "over the whole run",
        )
    )
    return Speed(origin, at.pinned_gpus, hours, mfu)


_WAYS: dict[str | None, Callable[[Setting], Speed]] = {
    None: _unstated,
    "mfu": _typed_mfu,
    "sustained_tflops": _sustained_tflops,
    "tokens_per_second": _measured_rate,
    "samples_per_second": _measured_rate,
    "seconds_per_step": _measured_rate,
    "gpu_hours": _known_hours,
}


def _typed(at: Setting) -> Origin:
    count = display.plural(at.pin, "GPU")
    holds = f"assumed to apply to the run's {count}" if at.run.pin_follows_gpus else f"for {count}"
    return Origin(Source.TYPED, f"your figure, {holds}", gpus=at.pin)


def _at_mfu(at: Setting, mfu: Numbers, origin: Origin) -> Speed:
    per_item, items = at.load.textbook_flops_per_item, at.load.items
    assert per_item is not None
    assert items is not None
    compute = per_item * items
    hours = flops.gpu_hours(compute, at.peak, mfu)
    at.work.note(
        lambda: at.time_key.step(
            f"{n(hours)} GPU-hours",
            "compute / (peak × MFU)",
            f"{n(compute)} / ({n(at.peak)} × {n(mfu)}) / 3,600 s",
        )
    )
    return Speed(origin, at.pinned_gpus, hours, mfu)


def _at_rate(at: Setting, rate: Numbers, origin: Origin) -> Speed:
    items, per_item = at.load.items, at.load.flops_per_item
    assert items is not None
    hours = items / (rate * SECONDS_PER_HOUR)
    at.work.note(
        lambda: at.time_key.step(
            f"{n(hours)} GPU-hours", "D / speed per GPU", f"{n(items)} / {n(rate)} / 3,600 s"
        )
    )
    # A step of assumed size says nothing about utilization.
    if per_item is None or (at.run.seconds_per_step and not at.load.data.step_is_known):
        return Speed(origin, at.pinned_gpus, hours, None)
    mfu = flops.mfu(rate, per_item, at.peak)
    at.work.note(
        lambda: Key.MFU.step(
            percent(float(mfu)),
            f"{at.item}s per second × FLOPs per {at.item} / peak",
            f"{n(rate)} × {n(per_item)} / {n(at.peak)}",
        )
    )
    return Speed(origin, at.pinned_gpus, hours, mfu)


def _refuse_impossible(at: Setting, mfu: Numbers | None) -> None:
    field, limit = at.run.stated_speed, at.card.highest_mfu(at.precision)
    # The margin lets a speed of exactly the peak through, despite float rounding.
    if mfu is None or field is None or np.max(mfu) <= limit + 1e-12:
        return
    cause = "Is it the whole cluster's rate? Give one GPU's."
    if at.run.gpu_hours:
        cause = "Are those wall hours? Multiply them by the GPU count."
    if at.run.seconds_per_step:
        cause = "Check the size of a step, and the GPU count."
    raise InputError(
        f"{at.run.declared(field).label}: this implies an MFU of {percent(float(np.max(mfu)))} "
        f"on the {at.card.name}, and {percent(limit)} is the limit. {cause}",
        field,
    )
