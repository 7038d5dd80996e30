"""Converts the runs and sweeps of a format 2 request into the stages of a plan."""

from typing import Annotated, Any

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice
from costcore.estimator.scenario import Scenario
from costcore.planning.plan import Plan, Stage
from costcore.planning.sweep import Sweep

CAPACITY = Choice("Capacity", "Spot is cheaper, but can be interrupted at any time.", ("on-demand", "spot"))
_RENAMED = {"purpose": "name", "starts": "start"}


class _Work(Inputs):
    """The fields of a format 2 request that its stages replace."""

    runs: tuple[Scenario, ...] = ()
    sweeps: tuple[Sweep, ...] = ()
    rerun_allowance: Annotated[float, Plan.declared("margin")] = 0.0
    capacity: Annotated[str, CAPACITY] = "on-demand"


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a request's fields in the current format. Its cost stays the same."""
    work = _Work.build(**{field: stored[field] for field in stored.keys() & _Work.model_fields})
    fields = {_RENAMED.get(field, field): stored[field] for field in stored.keys() - _Work.model_fields}
    runs = [run.edit(spot=True) if work.capacity == "spot" else run for run in work.runs]
    # The allowance was for the runs alone, and a margin would be added to the sweeps too.
    failed_share, margin = (work.rerun_allowance, 0.0) if work.sweeps else (0.0, work.rerun_allowance)
    stages = [Stage.build(run=run, failed_share=failed_share) for run in runs]
    stages += [Stage.of_sweep(sweep, next(iter(runs), None)) for sweep in work.sweeps]
    return {**fields, "stages": stages, "margin": margin}
