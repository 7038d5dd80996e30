"""Judges a run's MFU against published runs, and lists the likely causes of a low one."""

from dataclasses import dataclass
from enum import StrEnum

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate, uncertainty
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import SPEEDS
from costcore.estimator.step import model_step
from costcore.estimator.steps import Key
from costcore.estimator.throughput import throughput_of
from costcore.formulas import flops
from costcore.formulas.step_time import padding

# Thresholds for pretraining, as multiples of the typical MFU. They are our own choice, not measurements.
STARVED_BELOW = 0.6
GOOD_FROM = 1.1
_SMALL_BATCH_TOKENS = 4096


class Verdict(StrEnum):
    """How an MFU compares with real runs, from lowest to highest."""

    STARVED = "starved"
    TYPICAL = "typical"
    GOOD = "good"
    IMPLAUSIBLE = "implausible"


@dataclass(frozen=True)
class MfuCheck:
    """A run's MFU next to that of similar runs. All MFUs are fractions."""

    result: Estimate
    mfu: float
    typical: float  # at the GPU count where the speed was measured
    ceiling: float  # what the GPU's best matmul reaches
    at_typical: Estimate  # the same run at the typical MFU
    slow: float  # 80% of similar runs reach between `slow` and `fast` times the typical MFU
    fast: float

    @property
    def _thresholds(self) -> tuple[float, float]:
        """The multiples of the typical MFU at which starved ends and good begins."""
        if self.result.run.kind.is_pretraining:
            return STARVED_BELOW, GOOD_FROM
        # Fine-tuning and RL have a long tail of slow runs, so starved is three times as far out on a log scale.
        return self.slow**3, self.fast

    @property
    def is_optimistic(self) -> bool:
        """Whether an unmeasured MFU is far above similar runs, like a pretraining MFU used for RL."""
        run = self.result.run
        return (
            not (run.kind.is_pretraining or run.speed_is_measured) and self.mfu > self.typical * self.fast**2
        )

    @property
    def typical_text(self) -> str:
        """The typical MFU of similar runs, in words."""
        kind = self.result.run.kind
        if kind.is_pretraining:
            return f"{display.percent(self.typical)} is typical"
        low, high = (
            display.percent(min(self.typical * factor, self.ceiling)) for factor in (self.slow, self.fast)
        )
        return f"{low} to {high} is typical for {kind.name} with these settings"

    @property
    def _flops_per_trained_weight(self) -> float:
        """The run's FLOPs per token, for each weight whose forward pass recomputation repeats."""
        resolved = self.result.resolved
        per_weight = resolved.pass_flops()[0]
        if resolved.teacher and resolved.shape:
            per_weight += float(2 * resolved.teacher.active / resolved.shape.active)
        return per_weight / resolved.training_passes

    @property
    def hfu(self) -> float:
        """The hardware FLOPs utilization if every layer is recomputed."""
        return float(flops.hfu(self.mfu, self._flops_per_trained_weight))

    @property
    def bands(self) -> list[tuple[Verdict, float, float]]:
        """Each verdict, with the MFUs at which it starts and ends."""
        resolved = self.result.resolved
        starved, good = (min(factor * self.typical, self.ceiling) for factor in self._thresholds)
        edges = [0.0, starved, good, self.ceiling, resolved.highest_mfu]
        return list(zip(Verdict, edges, edges[1:], strict=False))

    @property
    def verdict(self) -> Verdict:
        """The band that the run's MFU is in."""
        return next((verdict for verdict, _, end in self.bands if self.mfu <= end), Verdict.IMPLAUSIBLE)

    @property
    def saving_usd(self) -> float:
        """What reaching the typical MFU would save."""
        return max(self.result.likely.cost_usd - self.at_typical.likely.cost_usd, 0.0)

    @property
    def sentence(self) -> str:
        """The verdict, with what it is based on or what a fix would save."""
        verdict: str = self.verdict
        if verdict == Verdict.TYPICAL and self.mfu < self.typical * self.slow:
            verdict = "low but plausible"
        text = f"An MFU of {display.percent(self.mfu)} is {verdict} for this run on the {self.result.run.card.name}."
        if verdict == Verdict.IMPLAUSIBLE:
            text += f" Its best matrix multiplications reach about {display.percent(self.ceiling)}."
        elif not self.result.run.kind.is_pretraining:
            text += f" {self.typical_text}."
            if self.is_optimistic:
                text += " Measure it before you rely on it."
        elif self.mfu < 0.98 * self.typical:
            text += f" Reaching the typical {display.percent(self.typical)} would save {display.usd(self.saving_usd)}."
        return text

    @property
    def causes(self) -> list[tuple[str, str]]:
        """Possible causes of a low MFU, each with how to check it, most likely first."""
        gpus = self.result.resolved.pinned_gpus
        step = model_step(self.result.resolved.on_gpus(gpus))
        assert step
        generation, communication = float(step.generating_share), float(step.communication_share)
        padded = 1 - 1 / float(padding(step.work, step.layout.micro_batch))
        batch_weight, batch_advice = 0.0, "Small matrices leave a GPU partly idle. Raise the micro-batch size"
        if not self.result.run.in_samples:
            tokens_per_gpu = float(step.items / gpus)
            batch_advice = f"Each GPU gets {display.count(tokens_per_gpu)} tokens per step. {batch_advice}"
            if min(float(step.layout.micro_batch * step.work.seq_len), tokens_per_gpu) < _SMALL_BATCH_TOKENS:
                batch_weight = 0.2
        if gpus > 1:
            batch_advice += ", or use fewer GPUs"

        # A cause is weighted by its modeled share of a step, or by an assumed share if it is not modeled.
        weighted = [
            (
                1.0 if self.result.run.kind.is_image_or_audio else 0.1,
                "Data loader",
                "Time a few steps on one cached batch. If they are faster, the GPUs are waiting for data.",
            ),
            (
                communication,
                "Communication",
                f"On {display.plural(float(gpus), 'GPU')} it should take about {display.percent(communication)} of a "
                "step. Time a single node: a larger gap points to the network.",
            ),
            (batch_weight, "Small batch", f"{batch_advice}."),
        ]
        if generation:
            advice = (
                f"It should take about {display.percent(generation)} of a step. Use an inference engine, "
                "lower the maximum response length, or overlap generation with training."
            )
            weighted.append((generation, "Generation", advice))
        if padded:
            advice = f"About {display.percent(padded)} of each micro-batch is padding. Pack the examples."
            weighted.append((padded, "Padding", advice))
        return [(name, advice) for _, name, advice in sorted(weighted, reverse=True)]

    @property
    def calculation(self) -> list[Step]:
        """The steps to the MFU, the HFU, the typical MFU, the ceiling and the saving."""
        percent, usd = display.percent, display.usd_exact
        ratio = f"{self._flops_per_trained_weight + 2:g} / {self._flops_per_trained_weight:g}"
        starved, good = map(percent, self._thresholds)
        ceiling_source = "assumed, because no matrix multiplication was measured on this GPU"
        if self.result.resolved.card.best_matmul_tflops:
            ceiling_source = "the best measured matrix multiplication, as a share of the peak"
        return [
            *self.result.steps(Key.SPEED, Key.CARRIED_SPEED, Key.MFU),
            Step(
                "HFU",
                percent(self.hfu),
                f"MFU × {ratio}",
                f"{percent(self.mfu)} × {ratio}",
                "if every layer is recomputed; without recomputation it equals the MFU",
            ),
            Step(
                "Typical MFU",
                percent(self.typical),
                source=f"modeled for a typical {self.result.run.kind.evidence} run, at your GPU count; "
                f"under {starved} of it counts as starved, and over {good} as good",
            ),
            Step("Ceiling", percent(self.ceiling), source=ceiling_source),
            Step(
                "Saving",
                usd(self.saving_usd),
                "likely cost − likely cost at the typical MFU, or zero",
                f"{usd(self.result.likely.cost_usd)} − {usd(self.at_typical.likely.cost_usd)}",
            ),
        ]


def check_mfu(result: Estimate) -> MfuCheck:
    """Compare the run's MFU with the typical one. Raise an InputError if the run's inputs do not give an MFU."""
    resolved, run = result.resolved, result.run
    if result.mfu is None and run.seconds_per_step and resolved.shape:
        needed = "the prompts per step and the response tokens" if run.kind.generates else "the batch"
        raise InputError(f"An MFU needs the size of a step: give {needed}.", "seconds_per_step")
    if result.mfu is None:
        raise InputError(
            "An MFU needs the model's size, or its FLOPs per sample, and the amount of data.", "params"
        )

    # The typical MFU comes from published runs only, without the user's speed or the team's history.
    typical_run = run.edit(gpus=result.gpus, past_runs=None, **dict.fromkeys(SPEEDS))
    pinned = resolve(typical_run).on_gpus(resolved.pinned_gpus)
    step = model_step(pinned)
    ceiling = resolved.best_matmul_mfu
    typical = min(float(throughput_of(pinned, step).mfu or 0.0), ceiling)
    shortest, longest = uncertainty.unmeasured_range(pinned, step)
    return MfuCheck(
        result, result.mfu, typical, ceiling, estimate(typical_run), 1 / float(longest), 1 / float(shortest)
    )
