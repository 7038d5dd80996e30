"""Splits a run's GPU-hours by phase."""

from dataclasses import dataclass

from costcore.estimator.bill import Bill
from costcore.estimator.workloads import Phase

# Stands for all the phases, where the model's size or the data is unknown.
UNSPLIT = "all"


@dataclass(frozen=True)
class PhaseHours:
    """The GPU-hours of one phase."""

    name: str
    gpu_hours: float


def phases_of(bill: Bill) -> tuple[PhaseHours, ...]:
    """Return the GPU-hours of each phase. Generation takes its modeled share, and the rest is split by FLOPs."""
    resolved, step, gpu_hours = bill.resolved, bill.step, bill.gpu_hours_in(float(bill.likely_gpu_hours))
    phases = list(resolved.run.kind.phases)
    if len(phases) == 1 or not (step and resolved.shape):
        return (PhaseHours(phases[0].value if len(phases) == 1 else UNSPLIT, gpu_hours),)
    computed = [phase for phase in phases if phase is not Phase.GENERATE]
    flops = {phase: float(resolved.phase_flops(resolved.shape, [phase])) for phase in computed}
    generating = float(step.generating_share)
    shares: dict[Phase, float] = {
        phase: (1 - generating) * count / sum(flops.values()) for phase, count in flops.items()
    }
    return tuple(PhaseHours(phase.value, gpu_hours * shares.get(phase, generating)) for phase in phases)
