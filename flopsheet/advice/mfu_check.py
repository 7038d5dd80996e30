"""Is this speed good? MFU and HFU against real runs, the likely causes, and what a fix would save."""

from dataclasses import dataclass
from enum import StrEnum

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.working import Step
from costcore.estimator import Estimate, estimate, kernel
from costcore.estimator.job import resolve
from costcore.estimator.steps import Key
from costcore.formulas import flops

# As shares of the typical MFU. Both are our own lines, not measurements.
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
    def hfu(self) -> float:
        return float(flops.hfu(self.mfu, self.result.job.per_weight))

    @property
    def bands(self) -> list[tuple[Verdict, float, float]]:
        """Each verdict, with the MFU at which it starts and ends."""
        edges = [
            0.0,
            STARVED_BELOW * self.typical,
            min(GOOD_FROM * self.typical, self.ceiling),
            self.ceiling,
            1.0,
        ]
        return list(zip(Verdict, edges, edges[1:], strict=False))

    @property
    def verdict(self) -> Verdict:
        return next(name for name, _, end in self.bands if min(self.mfu, 1.0) <= end)

    @property
    def saving_usd(self) -> float:
        return max(self.result.likely.cost_usd - self.at_typical.likely.cost_usd, 0.0)

    @property
    def sentence(self) -> str:
        text = (
            f"An MFU of {display.percent(self.mfu)} is {self.verdict} for this run on the "
            f"{self.result.job.card.name}."
        )
        if self.verdict is Verdict.IMPLAUSIBLE:
            return f"{text} Its best matrix products reach about {display.percent(self.ceiling)}."
        if self.mfu < 0.98 * self.typical:
            return (
                f"{text} Reaching the usual {display.percent(self.typical)} would save "
                f"{display.usd(self.saving_usd)}."
            )
        return text

    @property
    def causes(self) -> list[tuple[str, str]]:
        """What to look at when the MFU is low, the likeliest first."""
        job = self.result.job
        count = display.plural(float(job.pinned_gpus), "GPU")
        waiting = 1 - 1 / float(kernel.step_slowdown(job, job.pinned_gpus))
        per_gpu = None if job.batch_tokens is None else float(job.batch_tokens / job.pinned_gpus)
        gets = "" if per_gpu is None else f"Each GPU gets {display.count(per_gpu)} tokens a step. "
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
                0.2 if per_gpu is not None and per_gpu < _FEW_TOKENS_PER_GPU else 0.0,
                "Small batch",
                f"{gets}Small matrix products leave a GPU partly idle: raise the micro-batch, or use fewer GPUs.",
            ),
        ]
        return [(name, advice) for _, name, advice in sorted(ranked, reverse=True)]

    @property
    def working(self) -> list[Step]:
        percent, usd, w = display.percent, display.usd_exact, self.result.job.per_weight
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
                source=f"the fitted default, at your GPU count; we call under {percent(STARVED_BELOW)} of "
                f"it starved, and over {percent(GOOD_FROM)} good",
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
    if result.mfu is None:
        raise InputError(
            "An MFU needs the model's size, or its FLOPs per sample, and the amount of data.", "params"
        )
    unstated = run.edit(gpus=result.gpus, **({run.stated_speed: None} if run.stated_speed else {}))
    default = resolve(unstated)
    lost = kernel.step_slowdown(job, default.pinned_gpus) / kernel.step_slowdown(job, job.pinned_gpus)
    ceiling = card.best_matmul_tflops / card.peak_tflops if card.best_matmul_tflops else _ASSUMED_MATMUL_SHARE
    if job.precision == "fp8":
        ceiling = min(
            1.0, ceiling * (card.fp8_tflops / card.peak_tflops if card.fp8_tflops else job.fit.fp8_gain)
        )
    return MfuCheck(
        result, result.mfu, min(float((default.mfu or 0.0) * lost), ceiling), ceiling, estimate(unstated)
    )
