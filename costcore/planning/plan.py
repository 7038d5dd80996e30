"""The inputs of a project's plan: named stages, a margin and a budget."""

from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Annotated, Self

from pydantic import Field, model_validator

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Day, Quantity, Switch, Text
from costcore.catalog import prices
from costcore.estimator.pricing import with_price
from costcore.estimator.quantities import DEADLINE, PARAMS
from costcore.estimator.scenario import Scenario
from costcore.planning.sweep import Sweep

MAX_STAGES = 1000
MAX_SIZES = 20
UNITS = ("dollars", "GPU-hours", "node-hours")


class Stage(Sweep):
    """One row of a plan: a run, a ladder of sizes, known hours or a flat cost, as many times as its sweep says."""

    # Without a name, a stage is called after what it trains.
    name: Annotated[str, Text("Stage name", "What this stage is for.", 120)] = ""
    run: Scenario | None = None
    sizes: tuple[Annotated[float, PARAMS], ...] = Field(default=(), max_length=MAX_SIZES)
    tokens_per_param: Annotated[
        float | None,
        Quantity(
            "Tokens per parameter",
            "For a ladder. By default, every size has the run's data.",
            "number",
            0.01,
            1e6,
        ),
    ] = None
    cost_usd: Annotated[
        float | None,
        Quantity("Flat cost", "Storage, data or anything else that is not compute.", "usd", 0, 1e12),
    ] = None
    start: Annotated[date | None, Day("Start", "By default, when the stage before it ends.")] = None

    @classmethod
    def of_sweep(cls, sweep: Sweep, run: Scenario | None) -> Self:
        """Return a sweep as a stage. It keeps the run only if it takes its hours or its price from it."""
        is_complete = sweep.own_hours and sweep.price
        return cls.build(**dict(sweep.without_file()), run=None if is_complete else run)

    @model_validator(mode="after")
    def _check_work(self) -> Self:
        if self.cost_usd is not None:
            if self.run or self.own_hours:
                raise InputError(
                    "A flat cost cannot also have a run or hours. Make it a stage of its own.", "cost_usd"
                )
            for field in ("failed_share", "data_multiplier", "first_fold", "parallel"):
                if getattr(self, field) != Sweep.model_fields[field].default:
                    raise InputError(f"{self.declared(field).label} does not apply to a flat cost.", field)
        elif not (self.run or self.own_hours):
            raise InputError("A stage needs a run, GPU-hours or a flat cost.", "gpu_hours")
        if self.sizes and not self.is_modeled:
            raise InputError("A ladder needs a run whose cost follows from its model and data.", "sizes")
        if self.tokens_per_param and not self.sizes:
            raise InputError("Tokens per parameter are for a ladder of sizes.", "tokens_per_param")
        return self

    @property
    def sweep(self) -> Sweep:
        """Its counts, hours and price alone."""
        fields = {field: getattr(self, field) for field in Sweep.model_fields}
        return Sweep.build(**fields | {"name": self.name[:60] or Sweep().name})

    @property
    def count(self) -> int:
        """How many times its run, each size of its ladder, its hours or its cost is repeated."""
        return self.kept_runs * self.runs_per_trial * self.repeats

    @property
    def is_modeled(self) -> bool:
        """Whether its hours are estimated from a run, and not given."""
        return self.run is not None and not (self.own_hours or self.run.hours_are_known)

    @property
    def is_single_run(self) -> bool:
        """Whether it is its run, once."""
        return self.run is not None and self.count == 1 and not (self.own_hours or self.sizes)

    @property
    def on_cpu(self) -> bool:
        """Whether it runs on machines without a GPU."""
        if self.own_hours or self.run is None:
            return bool(self.machine_hours)
        return self.run.card.is_cpu

    @property
    def uses_gpus(self) -> bool:
        """Whether it takes GPU-hours."""
        return self.cost_usd is None and not self.on_cpu

    @property
    def scenarios(self) -> list[Scenario]:
        """Its run, or the run at each size of its ladder."""
        if self.run is None:
            return []
        return [self.run_at(self.run, size) for size in self.sizes] or [self.run]

    def run_at(self, run: Scenario, size: float) -> Scenario:
        """Return a run at one size of the ladder."""
        if self.tokens_per_param:
            return run.edit(params=size, tokens=size * self.tokens_per_param)
        return run.edit(params=size)

    def with_run(self, run: Scenario) -> Self:
        """Return the stage with another run. A ladder keeps its proportions, with that run as its largest size."""
        size = run.total_params
        if not (self.sizes and size) or run.hours_are_known:
            own = dict.fromkeys(
                ("gpu_hours", "machine_hours", "gpus", "price", "cost_usd", "tokens_per_param")
            )
            return self.edit(run=run, sizes=(), **own)
        tokens_per_param = self.tokens_per_param and run.total_tokens and run.total_tokens / size
        sizes = [round(rung * size / max(self.sizes)) for rung in self.sizes]
        return self.edit(run=run, sizes=sizes, tokens_per_param=tokens_per_param)


class Plan(Inputs):
    """A project's stages, which run in order unless they state a start."""

    name: Annotated[str, Text("Purpose", "The plan's name: what the compute is for.", 300, required=True)] = (
        "Compute request"
    )
    stages: tuple[Stage, ...] = Field(max_length=MAX_STAGES)
    start: Annotated[
        date | None, Day("Starts on", "A day like 2026-04-03. By default, as soon as possible.")
    ] = None
    margin: Annotated[
        float,
        Quantity("Margin", "Extra compute for failures and reruns. Flat costs get none.", "fraction", 0, 100),
    ] = 0.0
    budget: Annotated[
        float | None, Quantity("Budget", "The dollars that are available for it.", "usd", 0, 1e12)
    ] = None
    allocation: Annotated[
        float | None,
        Quantity(
            "Allocation",
            "The hours that are available: node-hours if the totals are, or else GPU-hours.",
            "count",
            0,
            1e15,
        ),
    ] = None
    deadline: Annotated[float | None, replace(DEADLINE, help="For the whole plan, such as 14d.")] = None
    unit: Annotated[str, Choice("Totals in", "", UNITS)] = "dollars"
    no_price: Annotated[
        str, Switch("No price", "The GPUs are not paid for by the hour, as on an academic cluster.")
    ] = "off"
    gpus_per_node: Annotated[
        int | None,
        replace(
            Sweep.quantity("gpus"), label="GPUs per node", help="For node-hours. By default, the catalog's."
        ),
    ] = None

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        if not self.stages:
            raise InputError("A plan needs at least one stage.", "stages")
        return self

    @property
    def uses_gpus(self) -> bool:
        """Whether any stage takes GPU-hours."""
        return any(stage.uses_gpus for stage in self.stages)

    def with_stage(self, index: int, *stages: Stage) -> Self:
        """Return the plan with these stages, if any, in place of the one at `index`."""
        return self.edit(stages=[*self.stages[:index], *stages, *self.stages[index + 1 :]])

    def with_prices(self) -> Self:
        """Return the plan with today's price written into each run, so that a price update does not change it."""
        return self.edit(stages=[_with_price(stage, prices.edition()) for stage in self.stages])


# Every edit of a plan passes through here, and most of its stages are as they were.
@lru_cache(maxsize=2 * MAX_STAGES)
def _with_price(stage: Stage, _price_edition: int) -> Stage:
    return stage.edit(run=stage.run and with_price(stage.run))
