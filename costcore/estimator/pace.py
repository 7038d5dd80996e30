"""The speed of fine-tuning and RL, from the run's settings and its GPU count."""

from dataclasses import dataclass

import numpy as np

from costcore.base import display
from costcore.base.calculation import Calculation, Step
from costcore.base.origin import TYPED, assumed
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted
from costcore.estimator.footprint import Footprint
from costcore.estimator.load import forward_flops
from costcore.estimator.steps import Key, n
from costcore.estimator.workloads import Phase
from costcore.formulas import Numbers, rollout, scaling, speed, trainer
from costcore.formulas.rollout import RolloutWork, StepTime
from costcore.formulas.trainer import TrainerTime, TrainerWork

_FITTED_TO_RL = "fitted to published RL steps"


@dataclass(frozen=True)
class Pace:
    """The speed model of a fine-tuning or RL run, as a function of the GPU count."""

    trainer: TrainerWork
    rollout: RolloutWork | None
    trained: Numbers  # weights whose gradients the GPUs exchange
    card: Accelerator
    fit: Fitted

    def communication(self, gpus: Numbers) -> Numbers:
        """Return a step's arithmetic plus communication, divided by the arithmetic alone."""
        batch_seconds = self.trainer.step_tokens * self.trainer.peak_seconds
        return scaling.step_slowdown(gpus, self.trained, batch_seconds, self.card.links, self.fit.scaling)

    def trainer_time(self, gpus: Numbers) -> TrainerTime:
        """Return the trainer's GPU-seconds per token, by part."""
        return trainer.trainer_time(self.trainer, gpus, self.communication(gpus) - 1.0, self.fit.trainer)

    def step_time(self, work: RolloutWork, gpus: Numbers) -> StepTime:
        """Return the wall time of one RL step, by part."""
        trainer_gpu_s = self.trainer_time(gpus).total * self.trainer.step_tokens
        return rollout.step_time(work, trainer_gpu_s, gpus, self.fit.rollout)

    def seconds(self, gpus: Numbers) -> Numbers:
        """Return the GPU-seconds per token during training steps."""
        if self.rollout is None:
            return self.trainer_time(gpus).total
        return self.step_time(self.rollout, gpus).total * gpus / self.trainer.step_tokens

    def generating_share(self, gpus: Numbers) -> Numbers:
        """Return the fraction of a step spent on generation, weight synchronization included."""
        if self.rollout is None:
            return 0.0
        step = self.step_time(self.rollout, gpus)
        generation = step.longest_response + step.other_generation + step.fixed
        return generation / (generation + step.trainer)


def fp8_gain(card: Accelerator, fit: Fitted) -> float:
    """Return the fitted speedup from fp8, capped by the GPU's fp8 peak."""
    return min(fit.fp8_gain, card.highest_mfu("fp8"))


def pace_of(held: Footprint, card: Accelerator, fit: Fitted, precision: str, recompute: Numbers) -> Pace:
    """Return the speed model for a run with these memory settings."""
    run, load, shape, data = held.given.run, held.load, held.shape, held.load.data
    assert load.flops_per_item is not None
    peak = card.peak_flops_per_s(precision) * (fp8_gain(card, fit) if precision == "fp8" else 1.0)
    forward, trainings = forward_flops(shape, data.span), run.kind.passes(Phase.TRAIN)
    computed = load.flops_per_item + forward * (recompute * trainings - run.kind.passes(Phase.GENERATE))
    # A training pass is one forward and two back.
    passes = recompute * (trainings / 3.0) + (trainings + run.kind.passes(Phase.SCORE) / 3.0)
    layers = shape.layers * passes + (load.teacher.layers / 3.0 if load.teacher else 0.0)
    trained, bandwidth = shape.total * (held.trained_share * trainings), card.memory_bytes_per_s
    work = TrainerWork(
        peak_seconds=computed * (padding_of(held) / peak),
        starvation=speed.starvation(card.ridge),
        layers=layers,
        # RL frameworks group their experts' products, which everyday fine-tuning trainers launch one by one.
        idle_share=0.0 if run.kind.generates else shape.idle_share,
        unpack_s_per_byte=shape.total * passes / bandwidth if run.method == "qlora" else 0.0,
        update_s_per_byte=trained / bandwidth,
        offloaded_billions=trained / 1e9 if run.offload == "on" else 0.0,
        micro_tokens=held.micro_batch * data.row,
        step_tokens=data.batch,
    )
    return Pace(
        work, _rollout(held, card, forward / peak) if run.kind.generates else None, trained, card, fit
    )


def padding_of(held: Footprint) -> Numbers:
    """Return the tokens computed, padding included, for each real token."""
    data = held.load.data
    return 1.0 if data.is_packed else trainer.padding(held.micro_batch, data.row, data.longest_row)


def _rollout(held: Footprint, card: Accelerator, forward_s: Numbers) -> RolloutWork:
    shape, data, bandwidth = held.shape, held.load.data, rollout.BANDWIDTH_SHARE * card.memory_bytes_per_s
    cached = shape.cache_bytes
    # Each new token reads the cache of its prompt and, on average, of half its response.
    read = data.prompts * data.samples * data.response * (data.prompt + data.response / 2.0)
    return RolloutWork(
        weights_s=np.minimum(2.0 * shape.active, rollout.WEIGHTS_SHARE * held.card_bytes) / bandwidth,
        layers=shape.layers,
        response=data.response,
        cap=data.cap,
        caches=cached * (data.batch / (rollout.CACHE_SHARE * held.card_bytes)),
        shared_s=cached * (read / bandwidth) + forward_s * (data.batch / rollout.PEAK_SHARE),
        overlap=float(held.given.run.overlap == "on"),
    )


def note_pace(pace: Pace, held: Footprint, gpus: Numbers, work: Calculation) -> None:
    """Record the steps of the speed calculation in `work`."""

    def trainer_step() -> Step:
        time, fit = pace.trainer_time(gpus), pace.fit.trainer
        return Key.TRAINER_TIME.step(
            f"{n(1e6 * time.total)} GPU-µs per token",
            "√(arithmetic² + launch floor²) + unpacking + update + communication",
            "√({}² + {}²) + {} + {} + {}".format(*(n(1e6 * part) for part in time)),
            f"fitted to published fine-tunes: matmuls run at about {display.percent(fit.utilisation)} of the peak, "
            f"and a layer takes at least {display.number(1000 * fit.floor_s)} ms for each micro-batch",
        )

    work.note(trainer_step)
    if not held.load.data.is_packed:
        origin = TYPED if held.given.run.packing else assumed("no packing")
        why = (
            f"{origin}; assumed: examples pad to micro-batch^{trainer.PADDING_EXPONENT:g} times their length"
        )
        work.note(lambda: Key.PADDING.step(f"{n(padding_of(held))}× the tokens are computed", source=why))
    if pace.rollout and work.kept:
        _note_rollout(pace, pace.rollout, gpus, work)


def _note_rollout(pace: Pace, made: RolloutWork, gpus: Numbers, work: Calculation) -> None:
    step, fit = pace.step_time(made, gpus), pace.fit.rollout
    serial, other = n(step.longest_response), n(step.other_generation)
    scoring = f"{n(step.trainer / fit.trainer_slowdown)} × {n(fit.trainer_slowdown)}"
    joined = "√({}² + ({} + {})²) + {}" if made.overlap else "{} + {} + {} + {}"
    steps = (
        Key.SERIAL_GENERATION.step(
            f"{serial} s per step",
            "longest response × (reading the weights + layers × latency)",
            f"{n(made.cap)} × ({n(made.weights_s)} + {n(made.layers)} × {n(fit.layer_s)})",
            f"more GPUs do not shorten it; the latency is {_FITTED_TO_RL}",
        ),
        Key.SHARED_GENERATION.step(
            f"{other} s per step",
            "(cache reads and arithmetic + later waves) / GPUs",
            f"({n(made.shared_s)} + {n(max(step.other_generation * gpus - made.shared_s, 0.0))}) / {n(gpus)}",
            assumed(
                f"an engine reaches {display.percent(rollout.BANDWIDTH_SHARE)} of the bandwidth, "
                f"and has {display.percent(rollout.CACHE_SHARE)} of GPU memory for its cache"
            ),
        ),
        Key.STEP_TIME.step(
            f"{n(step.total)} s",
            joined.format("longest response", "other generation", "trainer's time × slowdown", "weight sync"),
            joined.format(serial, other, scoring, n(step.fixed)),
            f"the slowdown and the weight sync are {_FITTED_TO_RL}",
        ),
    )
    work.extend(steps)
