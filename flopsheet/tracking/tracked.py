"""A run that is being tracked: its log's reading, and what the user adds to it."""

from dataclasses import dataclass, replace
from typing import Annotated, Generic, NamedTuple, TypeVar

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity, Text
from costcore.estimator.quantities import GPUS, PRICE
from costcore.estimator.scenario import Scenario
from flopsheet.tracking.summary import Reading

T = TypeVar("T")


class Tracked(Inputs):
    """What is typed outranks the log, which outranks the plan."""

    reading: Reading | None = None
    gpus: Annotated[int | None, replace(GPUS, help="How many the run holds.")] = None
    total_steps: Annotated[
        int | None, Quantity("Total steps", "Optimiser steps in the whole run.", "whole", 1, 1e12)
    ] = None
    epochs: Annotated[
        int | None,
        Quantity(
            "Epochs", "In the whole run, where the log's progress bar covers one epoch.", "whole", 1, 1e6
        ),
    ] = None
    bar: Annotated[
        str | None,
        Text("Training bar", "Which of the log's progress bars is training, such as train:500.", 60),
    ] = None
    gpu: Annotated[str | None, Text("GPU type", "A catalog id. It gives the price.", 60)] = None
    price: Annotated[float | None, PRICE] = None
    step: Annotated[
        int | None, Quantity("Steps done", "For a log that cannot be read.", "whole", 1, 1e12)
    ] = None
    elapsed: Annotated[
        float | None,
        Quantity("Time so far", "That all the steps done have taken, such as 3h.", "hours", 1e-6, 1e6),
    ] = None
    seq_len: Annotated[int | None, replace(Scenario.quantity("seq_len"), help="Tokens in a sequence.")] = None
    budget: Annotated[
        float | None,
        Quantity("Amount approved", "In dollars, for a run that has no request.", "usd", 0.01, 1e15),
    ] = None
    request: str | None = Field(default=None, pattern=r"^\w{1,40}$")
    run: Annotated[
        int | None, Quantity("Run", "Which of the request's runs the log is of.", "whole", 1, 100)
    ] = None
    is_own_run: bool = False  # the log is of the sheet's run

    def with_log(self, reading: Reading) -> "Tracked":
        """Return a copy with another log. Typed figures stay only where that log has none of its own."""
        before, bars = self.reading or Reading(), (reading, *reading.other_bars)
        followed_a_log = bool(self.step or (self.reading and not before.is_invented))
        has_other_epochs = followed_a_log and reading.epoch_steps != before.epoch_steps
        is_same_question = reading.is_bar_unclear and any(bar.bar == self.bar for bar in bars)
        states_total = reading.total_steps and not reading.is_total_assumed
        has_totals = states_total or (reading.is_bar_unclear and not is_same_question)
        outdated = {
            "gpus": reading.gpus or (followed_a_log and reading.data_parallel),
            "total_steps": has_totals or (has_other_epochs and reading.epoch_steps),
            "epochs": has_totals or has_other_epochs,
            "seq_len": reading.seq_len,
            "bar": not is_same_question,
        }
        cleared = {field: None for field, is_outdated in outdated.items() if is_outdated}
        return self.edit(reading=reading, step=None, elapsed=None, **cleared)


class Known(NamedTuple, Generic[T]):
    value: T
    source: str


@dataclass(frozen=True)
class Approval:
    usd: float
    gpu_hours: float  # infinite for a bare amount
    spent_usd: float = 0.0  # as imported, which may hold part of this run
    spent_gpu_hours: float = 0.0
    other_usd: float = 0.0  # the forecasts, or else the estimates, of the request's other runs and sweeps
    run: int | None = None  # this one's number in the request


@dataclass(frozen=True)
class RunPlan:
    """What was planned for the run, as far as it is known."""

    price: Known[float] | None = None
    run: Scenario | None = None
    source: str = ""  # of the run, in words
    estimate_usd: float | None = None
    approval: Approval | None = None
