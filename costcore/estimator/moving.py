"""Moves a run to other GPU counts, GPUs and layouts without changing what its stated speed means."""

from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario


def with_pin(run: Scenario) -> Scenario:
    """Return the run with an assumed speed tied to its current GPU count, so that more GPUs add communication."""
    return run.edit(measured_on=int(resolve(run).gpus)) if run.pin_follows_gpus else run


def on_gpus(run: Scenario, gpus: float) -> Scenario:
    """Return the run on another GPU count, as charts and searches show it."""
    return with_pin(run).edit(gpus=gpus)


def with_conditions(run: Scenario) -> Scenario:
    """Return the run with a typed speed tied to its conditions, as a measured one is.

    On another GPU or in another layout, the speed then keeps its ratio to the modeled speed.
    """
    if run.stated_speed is None or run.measured_with or run.is_only_timed:
        return run
    return with_pin(run).edit(measured_with=run.conditions)
