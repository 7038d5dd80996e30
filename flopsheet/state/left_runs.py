"""The runs that are kept while another is open: at most one of each kind.

The kinds share a model, a GPU and its prices. A run that arrives whole, such as an example or a file, brings its
own, and those are not passed on to the runs that were there before it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.estimator.job import resolve
from costcore.estimator.pricing import with_price
from costcore.estimator.scenario import Scenario
from flopsheet.state.example_runs import EXAMPLE_RUNS
from flopsheet.state.ways_in import SIZE, Way, is_sized

HISTORY = ("past_runs", "learn")
_SHARED = (
    *("gpu", "peak_tflops", "memory_gb", "precision", "watts", "pue", "grid"),
    *("price", "spot", "on_demand_quote", "spot_quote"),
    *("interrupt_every", "checkpoint_every", "checkpoint_takes", "restart_takes"),
    *HISTORY,
)


class LeftRun(Inputs):
    """A run as it was when the visitor turned to another."""

    run: Scenario
    set_aside: dict[Way, Scenario] = Field(default={})
    standalone: bool = False  # True if it does not share the open run's model, GPU and prices

    def updated_from(self, current: "LeftRun") -> "LeftRun":
        """Return this run with the open run's model, GPU and prices, unless they make its speed impossible."""
        if self.standalone:
            return self
        try:
            run = Scenario.build(**{**dict(self.run), **self._shared_with(current)})
            resolve(run)
        except InputError:
            return self
        return self.edit(run=run)

    def left_for(self, incoming: "LeftRun") -> "LeftRun":
        """Return it as standalone if the incoming run has another model, GPU or price."""
        shared = self._shared_with(incoming)
        return self.edit(standalone=any(getattr(self.run, field) != shared[field] for field in shared))

    def _shared_with(self, other: "LeftRun") -> dict[str, Any]:
        shared = {field: getattr(other.run, field) for field in _SHARED}
        sized = next(filter(is_sized, [other.run, *reversed(other.set_aside.values())]), None)
        if sized and is_sized(self.run):
            shared |= {field: getattr(sized, field) for field in SIZE}
        return shared


def kept_after(kept: Sequence[LeftRun], current: LeftRun, incoming: LeftRun) -> list[LeftRun]:
    """Return the runs to keep once `incoming` is opened in place of `current`, the last one left at the end.

    An untouched example never takes the place of the visitor's own run of its kind.
    """
    by_kind = {left.run.kind.id: left.updated_from(current) for left in kept}
    kind = current.run.kind.id
    if kind not in by_kind or not is_example(current.run):
        by_kind.pop(kind, None)
        by_kind[kind] = current
    same_kind = by_kind.get(incoming.run.kind.id)
    if same_kind and (is_example(same_kind.run) or not is_example(incoming.run)):
        del by_kind[incoming.run.kind.id]
    return [left.left_for(incoming) for left in by_kind.values()]


def is_example(run: Scenario) -> bool:
    """Return whether the run is an example in which the visitor has changed nothing."""
    history = {field: getattr(run, field) for field in HISTORY}
    examples = (example.model_copy(update=history) for example in _examples_with_data_of(run))
    return any(with_price(example) == with_price(run) for example in examples)


def has_example_data(run: Scenario) -> bool:
    """Return whether the run differs from an example only in what the kinds share."""
    return any(_examples_with_data_of(run))


def _examples_with_data_of(run: Scenario) -> Iterable[Scenario]:
    fields = Scenario.model_fields.keys() - {*_SHARED, *SIZE}
    for example in EXAMPLE_RUNS:
        if all(getattr(example, field) == getattr(run, field) for field in fields):
            yield example
