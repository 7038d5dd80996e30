"""A request for compute: runs and sweeps, against a budget and a deadline."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from costcore.base.documents import Document, with_defaults
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Day, Quantity, Text
from costcore.catalog.offers import Terms
from costcore.estimator.conditions import LAYOUT_FIELDS
from costcore.estimator.pricing import on_terms, with_price
from costcore.estimator.quantities import DEADLINE
from costcore.estimator.scenario import SPEEDS, Scenario
from costcore.estimator.workloads import OWN_INPUTS
from costcore.planning.sweep import MAX_SWEEPS, PricedSweep, Sweep
from flopsheet.advice.config_record import describe_changes, describe_source
from flopsheet.ledger.entries import PROJECT
from flopsheet.requests import format_1

MAX_RUNS = 20
MAX_REQUESTS_RANKED = 20
_TERMS: dict[str, Terms] = {"on-demand": "on_demand", "spot": "spot"}
_SETTINGS = (*LAYOUT_FIELDS, "packing", "optimizer", "offload")
_SPEED_FIELDS = (*SPEEDS, "pilot_share", "exponent", "measured_on")
_STATED = ("lora_rank", "tokens", "steps", *OWN_INPUTS, "seq_len", *_SETTINGS, *_SPEED_FIELDS)


class Request(Document):
    """The runs and sweeps that someone wants compute for, with the terms that a review checks."""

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
            "Allowance for reruns",
            "A fraction of the runs' cost, added for search and mistakes.",
            "fraction",
            0,
            100,
        ),
    ] = 0.0
    budget: Annotated[
        float | None, Quantity("Budget left", "The dollars that are available for it.", "usd", 0, 1e12)
    ] = None
    deadline: Annotated[
        float | None, replace(DEADLINE, help="For the runs, one after another, such as 14d.")
    ] = None
    starts: Annotated[
        date | None, Day("Starts on", "A day like 2026-04-03. By default, as soon as it is approved.")
    ] = None
    capacity: Annotated[
        str, Choice("Capacity", "Spot is cheaper, but can be interrupted at any time.", tuple(_TERMS))
    ] = "on-demand"
    payoff_usd: Annotated[
        float | None, Quantity("Payoff", "What success would be worth.", "usd", 0.01, 1e15)
    ] = None
    payoff_probability: Annotated[
        float | None, Quantity("Chance of success", "How likely that payoff is.", "fraction", 0, 1)
    ] = None
    invented: bool | None = None  # whether it is example data, which it stays when it is edited

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Fill in the defaults that format 1 left out."""
        return with_defaults(stored, format_1.DEFAULTS)

    @model_validator(mode="after")
    def _check_work(self) -> Self:
        if not self.runs and not self.sweeps:
            raise InputError("A request needs at least one run or sweep.", "runs")
        if self.requested_gpu_hours and not self.uses_gpus:
            raise InputError(
                "Work on a CPU machine takes no GPU-hours. To ask for more than its likely cost, "
                "give an allowance for reruns.",
                "requested_gpu_hours",
            )
        return self

    @property
    def uses_gpus(self) -> bool:
        """Whether any of its runs or sweeps is on GPUs."""
        if any(not run.card.is_cpu for run in self.runs):
            return True
        if self.runs:
            return any(sweep.gpu_hours for sweep in self.sweeps)
        return not all(sweep.machine_hours for sweep in self.sweeps)

    @property
    def runs_as_priced(self) -> list[Scenario]:
        """The runs, all on spot if the request is. A price that was typed for a run is then its spot price."""
        if self.capacity == "spot":
            return [run.edit(spot=True) for run in self.runs]
        return list(self.runs)

    def with_prices(self) -> Self:
        """Return the request with today's price written into each run, so that a price update does not change it."""
        return self.edit(runs=list(map(with_price, self.runs)))

    def on(self, capacity: str) -> Self:
        """Return the request with every run on this capacity, at the price that it has there."""
        moved = self.edit(capacity=capacity)
        return moved.edit(runs=[on_terms(run, _TERMS[moved.capacity]) for run in self.runs_as_priced])

    def with_run(self, run: Scenario) -> Self:
        """Return the request with one more run, which is moved to spot if the request is on spot."""
        if self.capacity == "spot":
            run = on_terms(run, "spot")
        return self.edit(runs=[*self.runs, run])


def standalone_sweep(priced: PricedSweep) -> Sweep:
    """Return the sweep with the hours and price that it takes from a run written in."""
    # A sweep's own hours are proportional to its data, so they take in the run's exponent.
    hours = priced.base_hours * priced.sweep.data_multiplier ** (priced.exponent - 1)
    field = "machine_hours" if priced.on_cpu else "gpu_hours"
    return priced.sweep.edit(**{field: hours}, price=priced.usd_per_hour)


def workload_name(run: Scenario) -> str | None:
    """Return the name of a run's workload, or None if it gives only hours or samples, which could be anything."""
    if run.kind.is_pretraining and run.workload is None and run.total_tokens is None:
        return None
    return run.kind.name


def stated_inputs(run: Scenario) -> str:
    """Return a sentence with a run's workload, and what the requester stated about its data, settings and speed."""
    stated = []
    if workload_name(run):
        stated += [f"Workload {run.kind.name}", f"Method {run.method}"]
    for field in _STATED:
        declared, value = run.declared(field), getattr(run, field)
        if value is not None:
            stated.append(f"{declared.label} {declared.show(value)}")
    return " ".join(["; ".join(stated) + ".", *describe_config(run)])


def describe_config(run: Scenario) -> Iterator[str]:
    """Yield sentences on what was read from the run's config, if it has one, and on what was changed after that."""
    if run.config:
        values = "; ".join(f"{label} {value} ({source})" for label, value, source in run.config.values)
        yield f"{describe_source(run.config)}: {values}."
        yield from describe_changes(run)
        yield from run.config.notes
