"""A plan's hours, cost, range and schedule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Literal, TypeVar

import numpy as np

from costcore.base.errors import InputError, quoted
from costcore.catalog import prices
from costcore.estimator import Estimate, estimate
from costcore.estimator.pricing import quote_of
from costcore.formulas import Array
from costcore.planning.odds import Range, exceeds
from costcore.planning.plan import MAX_STAGES, Plan, Stage
from costcore.planning.price_edits import with_own_price
from costcore.planning.sweep import PricedSweep, price_sweep, total_range
from costcore.planning.timeline import Timeline

# Assumption, for hours that name no GPU.
ASSUMED_GPUS_PER_NODE = 8

Amount = Literal["gpu_hours", "cost_usd"]
AnyPlan = TypeVar("AnyPlan", bound=Plan)


@dataclass(frozen=True)
class PricedStage:
    """A stage's amounts, before the plan's margin."""

    stage: Stage
    sweeps: tuple[PricedSweep, ...]  # one for each size of a ladder, and none for a flat cost

    @cached_property
    def name(self) -> str:
        """The stage's name, or else what it trains."""
        if self.stage.name:
            return self.stage.name
        if self.stage.sizes:
            return "Ladder"
        subject = self.estimates[0].subject if self.estimates else "this stage"
        return subject[0].upper() + subject[1:]

    @cached_property
    def estimates(self) -> list[Estimate]:
        """The estimates that give its hours."""
        return [sweep.run for sweep in self.sweeps if sweep.run]

    @cached_property
    def runs(self) -> int:
        """The number of runs."""
        return sum(sweep.runs for sweep in self.sweeps)

    @cached_property
    def gpu_hours(self) -> float:
        """The likely GPU-hours."""
        return sum((sweep.gpu_hours for sweep in self.sweeps), 0.0)

    @cached_property
    def machine_hours(self) -> float:
        """The likely hours on CPU machines."""
        return sum((sweep.machine_hours for sweep in self.sweeps), 0.0)

    @cached_property
    def flat_usd(self) -> float:
        """Its flat cost, times its count."""
        return (self.stage.cost_usd or 0.0) * self.stage.count

    @cached_property
    def cost_usd(self) -> float:
        """The likely cost."""
        return self.flat_usd + sum(sweep.cost_usd for sweep in self.sweeps)

    @cached_property
    def wall_hours(self) -> float:
        """The likely duration. The sizes of a ladder go one after another."""
        return sum((sweep.wall_hours for sweep in self.sweeps), 0.0)

    @cached_property
    def range_factors(self) -> tuple[float, float]:
        """The ends of its duration's 80% range, as multiples of the likely one."""
        if not self.sweeps:
            return 1.0, 1.0
        low, high = (
            sum(sweep.wall_hours * sweep.range_factors[end] for sweep in self.sweeps) / self.wall_hours
            for end in (0, 1)
        )
        return low, high

    @cached_property
    def pace_is_stated(self) -> bool:
        """Whether its duration follows without assuming how many runs go at once, or their GPUs."""
        return all(sweep.pace_is_stated for sweep in self.sweeps)


@dataclass(frozen=True)
class PricedPlan:
    """A plan with every stage priced. Its totals include the margin.

    If the GPUs have no price, they add nothing to the cost. Their runs are then estimated at $1 an hour, so any
    cost inside an `Estimate` is a number of GPU-hours.
    """

    plan: Plan
    stages: tuple[PricedStage, ...]
    has_price: bool

    @cached_property
    def sweeps(self) -> list[PricedSweep]:
        """The work of all stages."""
        return [sweep for stage in self.stages for sweep in stage.sweeps]

    @cached_property
    def runs(self) -> list[Estimate]:
        """The estimates of its distinct runs."""
        return distinct_runs(self.stages)

    @cached_property
    def flat_usd(self) -> float:
        """The flat costs."""
        return sum(stage.flat_usd for stage in self.stages)

    @cached_property
    def cost_range(self) -> Range:
        """The total cost with its 80% range."""
        return total_range(self.sweeps, "cost_usd").scaled(1 + self.plan.margin, self.flat_usd)

    @cached_property
    def hours_range(self) -> Range:
        """The total GPU-hours with their 80% range."""
        return total_range(self.sweeps, "gpu_hours").scaled(1 + self.plan.margin)

    @property
    def cost_usd(self) -> float:
        """The likely cost."""
        return self.cost_range.likely

    @property
    def gpu_hours(self) -> float:
        """The likely GPU-hours."""
        return self.hours_range.likely

    @cached_property
    def machine_hours(self) -> float:
        """The likely hours on CPU machines."""
        return (1 + self.plan.margin) * sum(stage.machine_hours for stage in self.stages)

    @cached_property
    def machine_usd(self) -> float:
        """The likely cost of CPU machines."""
        return (1 + self.plan.margin) * sum(sweep.cost_usd for sweep in self.sweeps if sweep.on_cpu)

    def by_stage(self, amount: Amount) -> Array:
        """Return each stage's likely GPU-hours or cost, with its margin."""
        margins = [self.plan.margin if stage.sweeps else 0.0 for stage in self.stages]
        amounts: Array = np.array([getattr(stage, amount) for stage in self.stages]) * np.add(margins, 1)
        return amounts

    @cached_property
    def main_run(self) -> tuple[PricedStage, Estimate] | None:
        """The largest single run that is estimated from its model and data, and its stage."""
        modeled = [(stage, run) for stage in self.stages if stage.stage.is_modeled for run in stage.estimates]
        return max(modeled, key=lambda pair: pair[1].likely.cost_usd, default=None)

    @property
    def gpus_per_node(self) -> int:
        """The GPUs in a node: as stated, or else as for the GPU type of the largest stage."""
        run = max(self.stages, key=lambda stage: stage.gpu_hours).stage.run
        return self.plan.gpus_per_node or (run.card.node_size if run else ASSUMED_GPUS_PER_NODE)

    @property
    def node_hours(self) -> float:
        """The likely node-hours."""
        return self.gpu_hours / self.gpus_per_node

    @property
    def allocation_gpu_hours(self) -> float | None:
        """The allocation in GPU-hours, if there is one."""
        if self.plan.allocation is None or self.plan.unit != "node-hours":
            return self.plan.allocation
        return self.plan.allocation * self.gpus_per_node

    @property
    def budget_usd(self) -> float | None:
        """The budget, unless nothing in the plan costs dollars."""
        return self.plan.budget if self.has_price or self.cost_usd else None

    @property
    def _limits(self) -> list[tuple[Range, float]]:
        limits = ((self.cost_range, self.budget_usd), (self.hours_range, self.allocation_gpu_hours))
        return [(total, limit) for total, limit in limits if limit is not None]

    @property
    def fits(self) -> bool:
        """Whether the likely totals are within the budget and the allocation."""
        return not any(exceeds(total.likely, limit) for total, limit in self._limits)

    @property
    def over_budget_probability(self) -> float | None:
        """The chance of exceeding the tighter of the budget and the allocation, or None if it has neither."""
        return max((total.chance_above(limit) for total, limit in self._limits), default=None)

    def timeline(self, today: date, only_stated: bool = False) -> Timeline:
        """Return when each stage runs. With `only_stated`, a stage whose pace is assumed takes no time."""
        durations = [
            (1 + self.plan.margin) * stage.wall_hours if stage.pace_is_stated or not only_stated else 0.0
            for stage in self.stages
        ]
        return Timeline.in_order(
            self.plan.start or today, durations, [stage.start for stage in self.plan.stages]
        )


def price_plan(plan: Plan) -> PricedPlan:
    """Return the priced plan, or raise an InputError that names the stage.

    The GPUs have no price if the plan says so, or if none of them has one and nothing is measured against dollars.
    """
    has_price = plan.no_price == "off" or not plan.uses_gpus
    if has_price and plan.uses_gpus and plan.budget is None:
        has_price = any(map(_has_gpu_price, plan.stages))
    stages, edition = [], prices.edition()
    for number, stage in enumerate(plan.stages, start=1):
        try:
            stages.append(_price_stage(stage, has_price or stage.on_cpu, edition))
        except InputError as error:
            if len(plan.stages) == 1 and not stage.name:
                raise
            raise stage_error(number, stage.name, error) from None
    return PricedPlan(plan, tuple(stages), has_price)


def in_unit(plan: AnyPlan, unit: str) -> AnyPlan:
    """Return the plan with its totals in another unit, and with its allocation converted."""
    converted = plan.edit(unit=unit)
    if plan.allocation is None:
        return converted
    priced = price_plan(plan)
    gpu_hours = priced.allocation_gpu_hours or 0.0
    return converted.edit(
        allocation=gpu_hours / priced.gpus_per_node if converted.unit == "node-hours" else gpu_hours
    )


def distinct_runs(stages: Iterable[PricedStage]) -> list[Estimate]:
    """Return the estimates that give these stages' hours, without repeats."""
    return list({run.run: run for stage in stages for run in stage.estimates}.values())


def stage_error(number: int, name: object, error: InputError) -> InputError:
    """Return an error that also names the stage and its key."""
    stage = f"Stage {number} ({quoted(name)})" if name else f"Stage {number}"
    key = f", {error.field.removeprefix('run.')}" if error.field else ""
    return InputError(f"{stage}{key}: {error}")


def _has_gpu_price(stage: Stage) -> bool:
    return stage.uses_gpus and bool(stage.price or (stage.run and quote_of(stage.run, stage.run.terms)))


# An edit changes one stage, and a slider often none, so the others need no new estimate.
@lru_cache(maxsize=2 * MAX_STAGES)
def _price_stage(stage: Stage, has_price: bool, _price_edition: int) -> PricedStage:
    if stage.cost_usd is not None:
        return PricedStage(stage, ())
    own_price = stage.price if has_price else 1.0
    sweep = stage.edit(price=own_price)
    runs = [with_own_price(run, run.terms, own_price) if own_price else run for run in stage.scenarios]
    sweeps = [price_sweep(sweep, estimate(run)) for run in runs] or [price_sweep(sweep)]
    if not has_price:
        sweeps = [replace(priced, usd_per_hour=0.0) for priced in sweeps]
    return PricedStage(stage, tuple(sweeps))
