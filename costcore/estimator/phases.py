"""Splits a run's GPU-hours by phase."""

from dataclasses import dataclass

from costcore.base import display
from costcore.base.calculation import Calculation, Step
from costcore.estimator.load import flops_per_item
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.steps import Key, n
from costcore.estimator.workloads import Phase

# Stands for all the phases, where the model's size or the data is unknown.
UNSPLIT = "all"


@dataclass(frozen=True)
class PhaseHours:
    """The GPU-hours of one phase."""

    name: str
    gpu_hours: float


def phases_of(resolved: ResolvedRun, gpu_hours: float, work: Calculation) -> tuple[PhaseHours, ...]:
    """Return the GPU-hours of each phase. Generation takes its modeled share, and the rest is split by FLOPs."""
    phases = list(resolved.run.kind.phases)
    if len(phases) == 1 or not (resolved.pace and resolved.shape):
        return (PhaseHours(phases[0].value if len(phases) == 1 else UNSPLIT, gpu_hours),)
    flops: dict[Phase, float] = {
        phase: float(flops_per_item(resolved.run, resolved.shape, resolved.span, resolved.teacher, [phase]))
        for phase in phases
        if phase is not Phase.GENERATE
    }
    generating = float(resolved.pace.generating_share(resolved.gpus))
    shares = {phase: (1 - generating) * count / sum(flops.values()) for phase, count in flops.items()}
    shares = {phase: shares.get(phase, generating) for phase in phases}

    def step() -> Step:
        hours = " + ".join(n(gpu_hours * share) for share in shares.values())
        parts = ", ".join(f"{phase} {display.percent(share)}" for phase, share in shares.items())
        return Key.PHASES.step(f"{n(gpu_hours)} GPU-hours", " + ".join(shares), hours, parts)

    work.note(step)
    return tuple(PhaseHours(phase.value, gpu_hours * share) for phase, share in shares.items())
