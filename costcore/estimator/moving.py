"""Moves a run to other GPU counts, GPUs and sizes without changing what its stated speed means."""

from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import RATES, Scenario


def with_pin(run: Scenario) -> Scenario:
    """Return the run with its stated speed tied to its current GPU count, so that more GPUs add communication."""
    return run.edit(measured_on=int(resolve(run).pinned_gpus)) if run.pin_follows_gpus else run


def on_gpus(run: Scenario, gpus: float) -> Scenario:
    """Return the run on another GPU count, as charts and searches show it."""
    return with_pin(run).edit(gpus=gpus)


def portable(run: Scenario) -> Scenario:
    """Return the run with a speed that applies to other GPUs and sizes.

    A measured rate is left as it is, because the estimator rescales it.
    """
    return run if run.stated_speed in RATES else with_speed_as_mfu(run)


def with_speed_as_mfu(run: Scenario) -> Scenario:
    """Return the run with its stated speed converted to an MFU, which applies to other models and GPUs."""
    resolved = resolve(run)
    if run.stated_speed in (None, "mfu") or resolved.mfu is None:
        return run
    # Known GPU-hours are the whole bill, so nothing may be added on top of their MFU.
    whole = {"restarts_overhead": 0, "downtime_overhead": 0} if run.gpu_hours else {}
    pin = None if run.speedups else int(resolved.pinned_gpus)
    return run.edit(mfu=min(max(float(resolved.mfu), 0.001), 1.0), measured_on=pin, **whole)
