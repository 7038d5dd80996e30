"""Taking a run to other GPU counts, GPUs and sizes, without changing what its speed means."""

from costcore.estimator.job import resolve
from costcore.estimator.scenario import RATES, Scenario


def with_pin(run: Scenario) -> Scenario:
    """The run with a stated speed pinned to its present count, so that more GPUs still cost more."""
    return run.edit(measured_on=int(resolve(run).pinned_gpus)) if run.pin_follows_gpus else run


def on_gpus(run: Scenario, gpus: float) -> Scenario:
    """The run that a chart or a search shows at this count."""
    return with_pin(run).edit(gpus=gpus)


def portable(run: Scenario) -> Scenario:
    """The run with a speed that holds on other GPUs and sizes. The estimator carries a measured rate itself."""
    return run if run.stated_speed in RATES else with_speed_as_mfu(run)


def with_speed_as_mfu(run: Scenario) -> Scenario:
    """A speed in tokens or TFLOP/s holds for one model on one GPU; its MFU can be carried to others."""
    job = resolve(run)
    if run.stated_speed in (None, "mfu") or job.mfu is None:
        return run
    # Known GPU-hours are the whole bill, so nothing may be added on top of their MFU.
    whole = {"restarts_overhead": 0, "downtime_overhead": 0} if run.gpu_hours else {}
    pin = None if run.speedups else int(job.pinned_gpus)
    return run.edit(mfu=min(max(float(job.mfu), 0.001), 1.0), measured_on=pin, **whole)
