"""A request for compute: runs and sweeps, against a budget and a deadline."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from costcore.base.documents import Document, with_defaults
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Quantity, Text
from costcore.catalog.offers import Terms
from costcore.estimator.pricing import on_terms
from costcore.estimator.quantities import DEADLINE
from costcore.estimator.scenario import SPEEDS, Scenario
from costcore.estimator.workloads import OWN_INPUTS
from costcore.planning.sweep import MAX_SWEEPS, PricedSweep, Sweep
from flopsheet.ledger.entries import PROJECT, Day
from flopsheet.requests import format_1

MAX_RUNS = 20
MAX_REQUESTS_RANKED = 20
_TERMS: dict[str, Terms] = {"on-demand": "on_demand", "spot": "spot"}
_SETTINGS = ("micro_batch", "packing", "recompute", "optimizer", "offload")


class Request(Document):
    noun: ClassVar[str] = "request"

    purpose: Annotated[str, Text("Purpose", "What the compute is for.", 300, required=True)] = (
        "Compute request"
    )
    project: Annotated[str | None, PROJECT] = None
    runs: tuple[Scenario, ...] = Field(default=(), max_length=MAX_RUNS)
    sweeps: tuple[Sweep, ...] = Field(default=(), max_length=MAX_SWEEPS)
    requested_gpu_hours: Annotated[
        float | None,
        Quantity("GPU-hours asked for", "For all the runs and sweeps together.", "count", 1e-6, 1e15),
    ] = None
    rerun_allowance: Annotated[
        float,
        Quantity(
            "Allowance for reruns", "Extra on top of the runs, for search and mistakes.", "fraction", 0, 100
        ),
    ] = 0.0
    budget: Annotated[
        float | None, Quantity("Budget left", "Dollars that the month has left for it.", "usd", 0, 1e12)
    ] = None
    deadline: Annotated[
        float | None, replace(DEADLINE, help="For the runs, one after another, such as 14d.")
    ] = None
    starts: Annotated[
        date | None, Day("Starts on", "A day like 2026-04-03. By default, as soon as it is approved.")
    ] = None
    capacity: Annotated[
        str, Choice("Capacity", "Spot is cheaper, and can be taken away at any time.", tuple(_TERMS))
    ] = "on-demand"
    payoff_usd: Annotated[
        float | None, Quantity("Payoff", "What success would be worth.", "usd", 0.01, 1e15)
    ] = None
    payoff_probability: Annotated[
        float | None, Quantity("Chance of success", "How likely that payoff is.", "fraction", 0, 1)
    ] = None
    invented: bool | None = None  # An example stays one, whatever it is called.

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return with_defaults(stored, format_1.DEFAULTS)

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not self.runs and not self.sweeps:
            raise InputError("A request needs at least one run or sweep.", "runs")
        return self

    @property
    def runs_as_priced(self) -> list[Scenario]:
        """In a request for spot every run is on spot, and a price typed for a run is what it pays there."""
        return [run.edit(spot=True) if self.capacity == "spot" else run for run in self.runs]

    def on(self, capacity: str) -> Self:
        """With every run on this capacity, at the price that it has there on every page."""
        moved = self.edit(capacity=capacity)
        return moved.edit(runs=[on_terms(run, _TERMS[moved.capacity]) for run in self.runs_as_priced])

    def with_run(self, run: Scenario) -> Self:
        return self.edit(runs=[*self.runs, on_terms(run, "spot") if self.capacity == "spot" else run])


def standing_alone(priced: PricedSweep) -> Sweep:
    """The sweep with what it takes from a run written in."""
    return priced.sweep.edit(gpu_hours=priced.base_gpu_hours, price=priced.usd_per_gpu_hour)


def kind_name(run: Scenario) -> str | None:
    """None for bare hours or samples, which are priced as pretraining without being it."""
    unsaid = run.kind.is_pretraining and run.workload is None and run.total_tokens is None
    return None if unsaid else run.kind.name


def stated_inputs(run: Scenario) -> str:
    """A run's workload, and what the requester said of its data, its settings and its speed."""
    fields = ("lora_rank", "tokens", "steps", *OWN_INPUTS, "seq_len", *_SETTINGS, *SPEEDS, "measured_on")
    stated = [
        f"{run.declared(field).label} {run.declared(field).show(value)}"
        for field in fields
        if (value := getattr(run, field)) is not None
    ]
    kind = [f"Workload {name}", f"Method {run.method}"] if (name := kind_name(run)) else []
    return "; ".join([*kind, *stated]) + "."
