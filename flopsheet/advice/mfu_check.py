"""Is this speed good? MFU and HFU against real runs, the likely causes, and what a fix would save."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate, evidence, kernel
from costcore.estimator.job import resolve
from costcore.estimator.pace import padding_of
from costcore.estimator.steps import Key
from costcore.estimator.workloads import Phase
from costcore.formulas import flops

# In pretraining, as shares of the typical MFU. Both are our own lines, not measurements.
STARVED_BELOW = 0.6
GOOD_FROM = 1.1
# Assumption, for a GPU whose best matrix product was not measured: between the A100's 87% and the H100's 80%.
_ASSUMED_MATMUL_SHARE = 0.85
_FEW_TOKENS_PER_GPU = 4096


class Verdict(StrEnum):
    """From the lowest MFU to the highest."""

    STARVED = "starved"
    TYPICAL = "typical"
    GOOD = "good"
    IMPLAUSIBLE = "implausible"


@dataclass(frozen=True)
class MfuCheck:
    result: Estimate
    mfu: float
    typical: float  # at the count where the speed was measured
    ceiling: float
    at_typical: Estimate

    @property
    def _speeds(self) -> tuple[float, float]:
        """The slowest and the fastest of 80% of such runs, as shares of the typical MFU."""
        low, high = evidence.unmeasured_range(self.result.job)
        return 1 / float(high), 1 / float(low)

    @property
    def _lines(self) -> tuple[float, float]:
        """Where starved ends and good begins.

        After pretraining, real runs trail far behind their range, so only three times as far out is starved.
        """
        slow, fast = self._speeds
        return (STARVED_BELOW, GOOD_FROM) if self.result.run.kind.is_pretraining else (slow**3, fast)

    @property
    def is_optimistic(self) -> bool:
        """Whether a guess lies twice as far out as the fastest such runs, as pretraining's MFU does in RL."""
        run = self.result.run
        guessed = not (run.kind.is_pretraining or run.speed_is_measured)
        return guessed and self.mfu > self.typical * self._speeds[1] ** 2

    @property
    def peers(self) -> str:
        """What the run is judged against."""
        kind = self.result.run.kind
        if kind.is_pretraining:
            return f"{display.percent(self.typical)} is usual"
        slow, fast = (display.percent(min(self.typical * each, self.ceiling)) for each in self._speeds)
        return f"{slow} to {fast} is usual for {kind.name} with these settings"

    @property
    def _per_recomputed(self) -> float:
        """The run's FLOPs for each weight that recomputation passes again."""
        job = self.result.job
        teacher = float(2 * job.teacher.active / job.shape.active) if job.teacher and job.shape else 0.0
        return (job.per_weight + teacher) / job.run.kind.passes(Phase.TRAIN)

    @property
    def hfu(self) -> float:
        return float(flops.hfu(self.mfu, self._per_recomputed))

    @property
    def highest(self) -> float:
        return self.result.job.card.highest_mfu(self.result.job.precision)

    @property
    def bands(self) -> list[tuple[Verdict, float, float]]:
        """Each verdict, with the MFU at which it starts and ends."""
        starved, good = (min(line * self.typical, self.ceiling) for line in self._lines)
        edges = [0.0, starved, good, self.ceiling, self.highest]
        return list(zip(Verdict, edges, edges[1:], strict=False))

    @property
    def verdict(self) -> Verdict:
        return next(name for name, _, end in self.bands if min(self.mfu, self.highest) <= end)

    @property
    def saving_usd(self) -> float:
        return max(self.result.likely.cost_usd - self.at_typical.likely.cost_usd, 0.0)

    @property
    def sentence(self) -> str:
        trails = self.verdict is Verdict.TYPICAL and self.mfu < self.typical * self._speeds[0]
        verdict = "low but believable" if trails else self.verdict
        text = f"An MFU of {display.percent(self.mfu)} is {verdict} for this run on the {self.result.job.card.name}."
        if self.verdict is Verdict.IMPLAUSIBLE:
            return f"{text} Its best matrix products reach about {display.percent(self.ceiling)}."
        if not self.result.run.kind.is_pretraining:
            doubt = " Measure it before you plan on it." if self.is_optimistic else ""
            return f"{text} {self.peers}.{doubt}"
        if self.mfu < 0.98 * self.typical:
            return (
                f"{text} Reaching the usual {display.percent(self.typical)} would save "
                f"{display.usd(self.saving_usd)}."
            )
        return text

    @property
    def _communication_share(self) -> float:
        """Of a step. In RL, the wait for generation is a cause of its own."""
        job, gpus = self.result.job, self.result.job.pinned_gpus
        if job.pace is None:
            return 1 - 1 / float(kernel.step_slowdown(job, gpus))
        time = job.pace.trainer_time(gpus)
        return float(time.waiting / time.total * (1 - job.pace.generating_share(gpus)))

    @property
    def causes(self) -> list[tuple[str, str]]:
        """What to look at when the MFU is low, the likeliest first."""
        job = self.result.job
        count = display.plural(float(job.pinned_gpus), "GPU")
        waiting = self._communication_share
        per_gpu = None if job.batch_tokens is None else float(job.batch_tokens / job.pinned_gpus)
        at_once = min(float(job.pace.trainer.micro_tokens), per_gpu) if job.pace and per_gpu else per_gpu
        gets = "" if per_gpu is None else f"Each GPU gets {display.count(per_gpu)} tokens a step. "
        fewer = ", or use fewer GPUs" if job.pinned_gpus > 1 else ""
        ranked = [
            (
                0.1,
                "Data loader",
                "Time a few steps on one cached batch. If they run faster, the GPUs are waiting for data.",
            ),
            (
                waiting,
                "Communication",
                f"On {count} it should take about {display.percent(waiting)} of a step. "
                "Time one node alone: a larger gap points to the network.",
            ),
            (
                0.2 if at_once is not None and at_once < _FEW_TOKENS_PER_GPU else 0.0,
                "Small batch",
                f"{gets}Small matrix products leave a GPU partly idle: raise the micro-batch{fewer}.",
            ),
            *self._causes_after_pretraining(),
        ]
        return [(name, advice) for _, name, advice in sorted(ranked, reverse=True)]

    def _causes_after_pretraining(self) -> Iterator[tuple[float, str, str]]:
        job = self.result.job
        if not (job.pace and job.footprint):
            return
        if share := float(job.pace.generating_share(job.pinned_gpus)):
            yield (
                share,
                "Generation",
                f"It should take about {display.percent(share)} of a step. Generate with an inference engine, "
                "lower the cap on responses, or overlap it with training.",
            )
        if share := 1 - 1 / float(padding_of(job.footprint)):
            yield (
                share,
                "Padding",
                f"About {display.percent(share)} of each micro-batch is padding: pack the examples.",
            )

    @property
    def working(self) -> list[Step]:
        percent, usd, w = display.percent, display.usd_exact, self._per_recomputed
        starved, good = self._lines
        measured = self.result.job.card.best_matmul_tflops
        return [
            *self.result.steps(Key.SPEED, Key.CARRIED_SPEED, Key.MFU),
            Step(
                "HFU",
                percent(self.hfu),
                f"MFU × {w + 2:g} / {w:g}",
                f"{percent(self.mfu)} × {w + 2:g} / {w:g}",
                "if every layer is recomputed; without recomputation it equals the MFU",
            ),
            Step(
                "Usual MFU",
                percent(self.typical),
                source=f"fitted to published {self.result.run.kind.evidence} runs, at your GPU count; we call under "
                f"{percent(starved)} of it starved, and over {percent(good)} good",
            ),
            Step(
                "Ceiling",
                percent(self.ceiling),
                source="the best measured matrix product over the peak"
                if measured
                else "assumed: no matrix product was measured on this GPU",
            ),
            Step(
                "Saving",
                usd(self.saving_usd),
                "likely cost − likely cost at the usual MFU, or zero",
                f"{usd(self.result.likely.cost_usd)} − {usd(self.at_typical.likely.cost_usd)}",
            ),
        ]


def check_mfu(result: Estimate) -> MfuCheck:
    job, run, card = result.job, result.run, result.job.card
    if result.mfu is None and run.seconds_per_step and job.shape:
        size = "the prompts per step and the response tokens" if run.kind.generates else "the batch"
        raise InputError(f"An MFU needs the size of a step: give {size}.", "seconds_per_step")
    if result.mfu is None:
        raise InputError(
            "An MFU needs the model's size, or its FLOPs per sample, and the amount of data.", "params"
        )
    # What is usual is what others reach, however slow the team's own runs have been.
    unstated = run.edit(
        gpus=result.gpus, past_runs=None, **({run.stated_speed: None} if run.stated_speed else {})
    )
    # After pretraining, the usual speed depends on the count, and so do the settings that it assumes.
    default = resolve(unstated.edit(gpus=int(job.pinned_gpus)))
    lost = kernel.step_slowdown(job, default.pinned_gpus) / kernel.step_slowdown(job, job.pinned_gpus)
    ceiling = card.best_matmul_tflops / card.peak_tflops if card.best_matmul_tflops else _ASSUMED_MATMUL_SHARE
    ceiling *= card.highest_mfu(job.precision)
    return MfuCheck(
        result, result.mfu, min(float((default.mfu or 0.0) * lost), ceiling), ceiling, estimate(unstated)
    )
