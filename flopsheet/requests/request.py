"""A request for compute: a plan, with the terms that a review checks."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import model_validator

from costcore.base.documents import Document, with_defaults
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.catalog.offers import Terms
from costcore.estimator.conditions import LAYOUT_FIELDS
from costcore.estimator.pricing import on_terms
from costcore.estimator.scenario import SPEEDS, Scenario
from costcore.estimator.workloads import OWN_INPUTS
from costcore.planning.payoff import Payoff
from costcore.planning.plan import Plan
from flopsheet.advice.config_record import describe_changes, describe_source
from flopsheet.ledger.entries import PROJECT
from flopsheet.requests import format_1, format_2

MAX_REQUESTS_RANKED = 20
_SETTINGS = (*LAYOUT_FIELDS, "packing", "optimizer", "offload")
_SPEED_FIELDS = (*SPEEDS, "pilot_share", "exponent", "measured_on")
_STATED = ("lora_rank", "tokens", "steps", *OWN_INPUTS, "seq_len", *_SETTINGS, *_SPEED_FIELDS)


class Request(Payoff, Plan, Document):
    """A plan that can be saved, reviewed and sent for approval."""

    noun: ClassVar[str] = "request"

    project: Annotated[str | None, PROJECT] = None
    requested_gpu_hours: Annotated[
        float | None, Quantity("GPU-hours asked for", "For all the stages together.", "count", 1e-6, 1e15)
    ] = None
    invented: bool | None = None  # whether it is example data, which it stays when it is edited

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Fill in the defaults that format 1 left out."""
        return with_defaults(stored, format_1.DEFAULTS)

    @classmethod
    def from_format_2(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Turn its runs and sweeps into stages."""
        return format_2.upgraded(stored)

    @model_validator(mode="after")
    def _check_hours(self) -> Self:
        if self.requested_gpu_hours and not self.uses_gpus:
            raise InputError(
                "Work on a CPU machine takes no GPU-hours. To ask for more than its likely cost, give a margin.",
                "requested_gpu_hours",
            )
        return self

    def on(self, terms: Terms) -> Self:
        """Return the request with every run on spot or on demand, at the price that it has there."""
        return self.edit(
            stages=[stage.edit(run=stage.run and on_terms(stage.run, terms)) for stage in self.stages]
        )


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
