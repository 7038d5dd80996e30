"""A run's speed: the modeled one, or the user's own, rescaled by the model wherever the run has changed since."""

from dataclasses import dataclass, replace

import numpy as np

from costcore.base.display import percent
from costcore.base.errors import InputError
from costcore.estimator.conditions import Conditions
from costcore.estimator.learning import correction_of
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import Scenario
from costcore.estimator.step import TrainingStep, model_step
from costcore.formulas import Numbers, flops, scaling
from costcore.formulas.flops import SECONDS_PER_HOUR

# Stands in for a speed that is still to be given, where no FLOPs give a better guess.
PLACEHOLDER_RATE = 1500.0


@dataclass(frozen=True, eq=False)
class Throughput:
    """A run's speed on the GPU count that it applies to, and how that changes on the run's own count."""

    pinned_gpu_hours: Numbers  # the textbook figure on that count
    mfu: Numbers | None  # None if the FLOPs are unknown
    rate: Numbers | None = None  # tokens or samples per second per GPU, if measured
    rescaling: Numbers = 1.0  # the time under the run's conditions, over that under the measured ones
    scaling: Numbers = 1.0  # the GPU time on the run's count, over that on the pinned count
    speedup_loss: Numbers = 1.0  # the same by the user's speedup table, which the textbook figure includes
    correction: Numbers = 1.0  # of the time, from the team's own runs
    learned_share: Numbers = 0.0

    @property
    def textbook_gpu_hours(self) -> Numbers:
        """The GPU-hours before any overhead."""
        return self.pinned_gpu_hours * self.speedup_loss


def throughput_of(resolved: ResolvedRun, step: TrainingStep | None) -> Throughput:
    """Return the run's speed. Raise an InputError if a stated speed beats the GPU's peak."""
    run, pinned = resolved.run, resolved.pinned_gpus
    pinned_step = step if np.array_equal(pinned, resolved.gpus) else model_step(resolved.on_gpus(pinned))
    speed = _stated(resolved, pinned_step) if run.stated_speed else _modeled(resolved, pinned_step)
    if run.speedups:
        return replace(speed, speedup_loss=resolved.gpus / scaling.table_speedup(resolved.gpus, run.speedups))
    if not run.stated_speed:
        return speed
    change = relative_time(resolved, step) / relative_time(resolved.on_gpus(pinned), pinned_step)
    if speed.mfu is not None:
        change = np.maximum(change, speed.mfu / _mfu_limit(resolved, speed.mfu))
    return replace(speed, scaling=change)


def _mfu_limit(resolved: ResolvedRun, stated_mfu: Numbers) -> Numbers:
    """Return the highest MFU that rescaling may give: that of the GPU's best matrix product, or the stated one."""
    limit: Numbers = np.clip(stated_mfu, resolved.best_matmul_mfu, resolved.highest_mfu)
    return limit


def relative_time(resolved: ResolvedRun, step: TrainingStep | None) -> Numbers:
    """Return a figure in proportion to the GPU time per token. Without a model, only the peak and stragglers count."""
    if step:
        return step.gpu_seconds_per_item
    stragglers = resolved.fit.pretraining.step.stragglers
    return (1.0 + stragglers * np.log2(resolved.gpus)) / resolved.peak_flops_per_s


def _modeled(resolved: ResolvedRun, step: TrainingStep | None) -> Throughput:
    if step is None:
        return _at_rate(resolved, PLACEHOLDER_RATE)
    seconds = step.gpu_seconds_per_item
    if resolved.run.communication_overhead is not None:
        seconds = seconds * (1.0 - step.communication_share)  # The user's own figure replaces it.
    mfu = flops.mfu(1.0 / seconds, resolved.required_flops_per_item(), resolved.peak_flops_per_s)
    correction, share = correction_of(resolved)
    correction = np.maximum(correction, mfu / resolved.highest_mfu)
    return replace(_at_mfu(resolved, mfu / correction), correction=correction, learned_share=share)


def _stated(resolved: ResolvedRun, step: TrainingStep | None) -> Throughput:
    then = measured_run(resolved)
    measured = as_stated(then)
    if then is resolved:
        return measured
    then_step = model_step(then)
    if not (step and then_step):
        step = then_step = None
    rescaling = relative_time(resolved.on_gpus(then.gpus), step) / relative_time(then, then_step)
    if measured.mfu is None or resolved.flops_per_item is None:
        if measured.rate is None:
            return Throughput(measured.pinned_gpu_hours * rescaling, None, rescaling=rescaling)
        return replace(_at_rate(resolved, measured.rate / rescaling), rescaling=rescaling)
    then_rate = measured.mfu * then.peak_flops_per_s / then.required_flops_per_item()
    unscaled_mfu = flops.mfu(then_rate, resolved.required_flops_per_item(), resolved.peak_flops_per_s)
    rescaling = np.maximum(rescaling, unscaled_mfu / _mfu_limit(resolved, measured.mfu))
    if resolved.run.speed_is_measured:
        return replace(_at_rate(resolved, then_rate / rescaling), rescaling=rescaling)
    return replace(_at_mfu(resolved, unscaled_mfu / rescaling), rescaling=rescaling)


def measured_run(resolved: ResolvedRun) -> ResolvedRun:
    """Return the run under the conditions that its speed was measured with. It is the run itself if none changed."""
    run, varied = resolved.run, resolved.varied.keys()
    has_changed = run.changed_since_measured or varied & {*Conditions.model_fields, "size_factor"}
    # Each of a grid's own speeds is stated for its own element.
    if run.measured_with and has_changed and run.stated_speed not in varied:
        return resolved.under(run.measured_with)
    return resolved


def as_stated(resolved: ResolvedRun) -> Throughput:
    """Return the user's speed, taken to hold for this run. Raise an InputError if it beats the GPU's peak."""
    field = str(resolved.run.stated_speed)
    value = resolved.stated(field)
    if field == "run_time":
        value = value * resolved.run.pilot_factor * resolved.pinned_gpus
    if field == "mfu":
        speed = _at_mfu(resolved, value)
    elif field == "sustained_tflops":
        speed = _at_mfu(resolved, value * 1e12 / resolved.peak_flops_per_s)
    elif field == "seconds_per_step":
        speed = _at_rate(resolved, resolved.batch / (value * resolved.pinned_gpus))
    elif not resolved.run.hours_are_known:
        speed = _at_rate(resolved, value)
    elif resolved.items is None:
        speed = Throughput(value, None)
    else:
        speed = replace(
            _at_rate(resolved, resolved.items / (value * SECONDS_PER_HOUR)), pinned_gpu_hours=value
        )

    # The margin lets a speed of exactly the peak through, despite float rounding.
    if speed.mfu is None or np.max(speed.mfu) <= resolved.highest_mfu + 1e-12:
        return speed
    cause = {
        "gpu_hours": "Are those wall hours? Multiply them by the GPU count.",
        "run_time": "Check the GPU count, and the share of the data that was timed.",
        "seconds_per_step": "Check the size of a step, and the GPU count.",
    }.get(field, "Is it the whole cluster's rate? Give one GPU's.")
    raise InputError(
        f"{resolved.run.declared(field).label}: this implies an MFU of {percent(float(np.max(speed.mfu)))} "
        f"on the {resolved.card.name}, and {percent(resolved.highest_mfu)} is the limit. {cause}",
        field,
    )


def check_speed(run: Scenario) -> None:
    """Raise an InputError if the run states a speed that beats the GPU's peak."""
    if run.stated_speed:
        as_stated(measured_run(resolve(run)))


def _at_mfu(resolved: ResolvedRun, mfu: Numbers) -> Throughput:
    assert resolved.flops is not None
    return Throughput(flops.gpu_hours(resolved.flops, resolved.peak_flops_per_s, mfu), mfu)


def _at_rate(resolved: ResolvedRun, rate: Numbers) -> Throughput:
    assert resolved.items is not None
    hours, per_item = resolved.items / (rate * SECONDS_PER_HOUR), resolved.flops_per_item
    # A step of assumed size says nothing about utilization.
    if per_item is None or (resolved.run.seconds_per_step and not resolved.data.step_is_known):
        return Throughput(hours, None, rate)
    return Throughput(hours, flops.mfu(rate, per_item, resolved.peak_flops_per_s), rate)
