"""Records that a scenario keeps about its values, so that a link or a file can say where they came from."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from costcore.base.inputs import Choice, Quantity, Text
from costcore.base.origin import Origin, Source
from costcore.catalog.offers import Price
from costcore.estimator.quantities import PARAMS, PRICE
from costcore.estimator.workloads import WORKLOADS, Workload

YOUR_PRICE = Origin(Source.TYPED, "your price")
MAX_PAST_RUNS = 100
_HOURS = Quantity("GPU-hours", "", "count", 1e-12, 1e20)
MAX_RECORD_CHARS = 600
_Line = Annotated[str, Text("A line of the config's record", "", MAX_RECORD_CHARS)]


@dataclass(frozen=True)
class Quote:
    """A price and its origin. A catalog price applies only to the GPU that it was looked up for."""

    usd_per_gpu_hour: Annotated[float, PRICE]
    origin: Origin = YOUR_PRICE

    @classmethod
    def listed(cls, price: Price, gpu: str) -> "Quote":
        """Return the quote for a catalog price."""
        return cls(price.usd_per_gpu_hour, Origin(Source.CATALOG, price.basis, price.date, gpu))


@dataclass(frozen=True)
class PastRun:
    """One of the team's finished runs, with its actual GPU-hours and the estimate made without a measured speed."""

    params: Annotated[float, PARAMS]
    tokens: Annotated[float, Quantity("Tokens", "", "count", 1, 1e16)]
    gpu: Annotated[str, Text("GPU type", "", 60)]
    gpu_hours: Annotated[float, _HOURS]
    estimated_gpu_hours: Annotated[float, _HOURS]
    workload: Annotated[str, Choice("Workload", "", tuple(WORKLOADS))] = "pretrain"
    method: Annotated[str, Text("Method", "", 20)] = "full"
    request: Annotated[str | None, Text("Request", "", 40)] = None  # its id, if it comes from a ledger
    # Never written to a link or a file: people who cannot read the ledger may get those.
    name: Annotated[str, Text("Name", "", 80), Field(exclude=True)] = ""

    @property
    def label(self) -> str:
        """The name to show. A run from a link or a file has lost its own name."""
        if self.name:
            return self.name
        return f"request {self.request}" if self.request else "an earlier run"

    @property
    def kind(self) -> Workload:
        """The run's workload."""
        return WORKLOADS[self.workload]

    @property
    def miss(self) -> float:
        """Actual GPU-hours divided by estimated GPU-hours."""
        return self.gpu_hours / self.estimated_gpu_hours


@dataclass(frozen=True)
class ConfigRecord:
    """What was read from the trainer's config that a run was made from.

    Attributes:
        name: The file's name.
        trainer: The trainer, with the version that its defaults come from.
        values: The label, value and source of each setting. The source is a key, or says that it is a default.
        notes: What is priced only approximately, or not at all.
        fields: The run's fields that the config gave, each with its value as text.
        batch_per_gpu: The sequences or prompts per GPU in a step, if the trainer's batch grows with the GPU count.
    """

    name: _Line
    trainer: _Line
    values: Annotated[tuple[tuple[_Line, _Line, _Line], ...], Field(max_length=100)]
    notes: Annotated[tuple[_Line, ...], Field(max_length=30)]
    fields: Annotated[tuple[tuple[_Line, _Line], ...], Field(max_length=100)]
    batch_per_gpu: Annotated[float | None, Field(gt=0, le=1e8)] = None
