"""The runs that are saved while another is open, at most one for each training type.

Training types share the model, the GPU and its prices. An example or a loaded file brings its own, and does not
pass them on to the runs that were saved before it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.estimator.conditions import MODEL_FIELDS
from costcore.estimator.pricing import with_price
from costcore.estimator.resolved import resolve
from costcore.estimator.scenario import Scenario
from costcore.estimator.throughput import check_speed
from flopsheet.state.example_runs import EXAMPLE_RUNS, default_run
from flopsheet.state.input_modes import InputMode, has_model_size, without_model_size

_HISTORY_FIELDS = ("past_runs", "learn")
_SHARED_FIELDS = (
    *("gpu", "peak_tflops", "memory_gb", "precision", "watts", "pue", "grid"),
    *("price", "spot", "on_demand_quote", "spot_quote"),
    *("interrupt_every", "checkpoint_every", "checkpoint_takes", "restart_takes"),
    *_HISTORY_FIELDS,
)
# A trainer's config keeps these from the run that it replaces. It states its own precision.
HARDWARE_FIELDS = frozenset(_SHARED_FIELDS) - {"precision"}


class SavedRun(Inputs):
    """A run as it was when the visitor switched to another."""

    run: Scenario
    set_aside: dict[InputMode, Scenario] = Field(default={})  # the same run in its other input modes
    standalone: bool = False  # True if it does not share the open run's model, GPU and prices

    def synced_with(self, current: Self) -> Self:
        """Return this run with the open run's model, GPU and prices, unless they make its speed impossible."""
        if self.standalone:
            return self
        try:
            run = Scenario.build(**dict(self.run) | self.shared_values(current))
            check_speed(run)
        except InputError:
            return self
        return self.edit(run=run)

    def shared_values(self, other: Self) -> dict[str, Any]:
        """Return the values that this run would take from the other, by field."""
        # A run time holds only for the hardware that it was measured on.
        fields = _HISTORY_FIELDS if self.run.run_time else _SHARED_FIELDS
        shared = {field: getattr(other.run, field) for field in fields}
        sized = next(filter(has_model_size, [other.run, *reversed(other.set_aside.values())]), None)
        if sized and has_model_size(self.run):
            shared |= {field: getattr(sized, field) for field in MODEL_FIELDS}
        return shared


def save_run(saved_runs: Sequence[SavedRun], current: SavedRun, incoming: SavedRun) -> Iterator[SavedRun]:
    """Yield the runs that stay saved once `incoming` replaces `current`, oldest first.

    An unedited example never replaces the visitor's own run of the same training type.
    """
    by_workload = {saved.run.kind.id: saved.synced_with(current) for saved in saved_runs}
    workload = current.run.kind.id
    if workload not in by_workload or not is_example(current.run):
        by_workload.pop(workload, None)
        by_workload[workload] = current
    for saved in by_workload.values():
        is_same_workload = saved.run.kind.id == incoming.run.kind.id
        if is_same_workload and (is_example(saved.run) or not is_example(incoming.run)):
            continue
        shared = saved.shared_values(incoming)
        yield saved.edit(standalone=any(getattr(saved.run, field) != shared[field] for field in shared))


def with_history_from(source: Scenario, run: Scenario) -> Scenario:
    """Return the run with the source's finished runs. They belong to the team, whichever run is open."""
    return run.model_copy(update={field: getattr(source, field) for field in _HISTORY_FIELDS})


def is_example(run: Scenario) -> bool:
    """Return whether the run is an example in which the visitor has changed nothing."""
    examples = examples_with_same_data(run)
    return any(with_price(with_history_from(run, example)) == with_price(run) for example in examples)


def after_edit(before: Scenario, run: Scenario) -> Scenario:
    """Return an edited run, with what only the run before the edit can tell."""
    if run.measured_with and not (before.stated_speed or run.changed_since_measured):
        run = _with_first_speed(before, run)
    if before.speed_awaits_model and run.measured_on == before.measured_on == resolve(before).gpus:
        # The example's GPU count was not the measurement's either.
        run = run.edit(measured_on=int(resolve(run).gpus)) if run.stated_speed else run
    if run.sized_for_hours and not (run.gpus or run.run_time) and resolve(run).flops is None:
        # Without FLOPs the count cannot follow the run, so it stays.
        return run.edit(gpus=int(resolve(before).gpus))
    return run


def _with_first_speed(before: Scenario, run: Scenario) -> Scenario:
    """Return the run. A speed that was typed over an untouched example belongs to the next model.

    A speed that is impossible for the example's model shows that the model is another, so that is removed.
    """
    if not (run.measured_on or run.speedups):
        # An assumed count follows the run, and a measurement must not.
        run = run.edit(measured_on=int(resolve(run).gpus))
    example = default_run(before.kind)
    if before.model or run.model:
        return run
    if before.params != example.params or example not in examples_with_same_data(before.edit(awaits=None)):
        return run
    try:
        check_speed(run)
    except InputError:
        return without_model_size(run)
    return run.edit(speed_awaits_model=True)


def examples_with_same_data(run: Scenario) -> Iterator[Scenario]:
    """Yield the examples that differ from the run only in the model, the GPU and its prices."""
    fields = Scenario.model_fields.keys() - {*_SHARED_FIELDS, *MODEL_FIELDS}
    for example in EXAMPLE_RUNS:
        if all(getattr(example, field) == getattr(run, field) for field in fields):
            yield example
