"""The inputs of the Track page and the `track` command."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity, Text
from costcore.estimator.quantities import GPUS, PRICE
from costcore.estimator.scenario import Scenario
from flopsheet.tracking.summary import LogSummary


class TrackInputs(Inputs):
    """A log's summary, and what the user adds to it. Typed values override the log, which overrides the plan."""

    reading: LogSummary | None = None
    gpus: Annotated[int | None, replace(GPUS, help="The number of GPUs that the run uses.")] = None
    total_steps: Annotated[
        int | None, Quantity("Total steps", "Optimizer steps in the whole run.", "whole", 1, 1e12)
    ] = None
    epochs: Annotated[
        int | None,
        Quantity(
            "Epochs", "Epochs in the whole run, if the log's progress bar covers only one.", "whole", 1, 1e6
        ),
    ] = None
    bar: Annotated[
        str | None,
        Text("Training bar", "Which of the log's progress bars is training, such as train:500.", 60),
    ] = None
    gpu: Annotated[
        str | None,
        Text("GPU type", "A catalog id, which sets the price, or cpu for a machine without one.", 60),
    ] = None
    price: Annotated[float | None, PRICE] = None
    step: Annotated[
        int | None, Quantity("Steps done", "For a log that cannot be read.", "whole", 1, 1e12)
    ] = None
    elapsed: Annotated[
        float | None,
        Quantity("Time so far", "The time that the steps done have taken, such as 3h.", "hours", 1e-6, 1e6),
    ] = None
    seq_len: Annotated[int | None, replace(Scenario.quantity("seq_len"), help="Tokens per sequence.")] = None
    budget: Annotated[
        float | None,
        Quantity("Amount approved", "In dollars, for a run that has no request.", "usd", 0.01, 1e15),
    ] = None
    request: str | None = Field(default=None, pattern=r"^\w{1,40}$")
    run: Annotated[
        int | None, Quantity("Run", "The number of the request's run that wrote the log.", "whole", 1, 100)
    ] = None
    is_own_run: bool = False  # the log belongs to the run on the Estimate page

    def with_log(self, log: LogSummary) -> "TrackInputs":
        """Return a copy with another log. Typed values are cleared if the new log states them or makes them stale."""
        previous = self.reading or LogSummary()
        had_own_log = bool(self.step or (self.reading and not previous.is_invented))
        has_other_epochs = had_own_log and log.epoch_steps != previous.epoch_steps
        has_same_bar = log.is_bar_unclear and any(bar.bar == self.bar for bar in log.other_bars)
        has_own_total = (log.total_steps and not log.is_total_assumed) or (
            log.is_bar_unclear and not has_same_bar
        )
        is_stale = {
            "gpus": log.gpus or (had_own_log and log.data_parallel),
            "total_steps": has_own_total or (has_other_epochs and log.epoch_steps),
            "epochs": has_own_total or has_other_epochs,
            "seq_len": log.seq_len,
            "bar": not has_same_bar,
        }
        cleared = {field: None for field in is_stale if is_stale[field]}
        return self.edit(reading=log, step=None, elapsed=None, **cleared)
