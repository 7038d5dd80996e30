"""Spot against on-demand: expected cost, finish time and its spread, under interruptions."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.base.origin import TYPED, Origin, assumed
from costcore.catalog.offers import Terms
from costcore.estimator import Estimate, GridEstimate, kernel
from costcore.estimator.job import resolve
from costcore.estimator.pricing import ASSUMED_RATE, assumed_interrupt_hours, known_quote, on_terms, quote_of
from costcore.estimator.quantities import (
    CHECKPOINT_EVERY,
    CHECKPOINT_TAKES,
    GPUS,
    INTERRUPT_EVERY,
    PRICE,
    RESTART_TAKES,
)
from costcore.estimator.records import Quote
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, Numbers, interruptions
from costcore.planning.outcomes import Outcome, RunOutcome
from costcore.planning.price_edits import with_own_price

# Assumption, for a job with a GPU count of its own, whose nodes are unknown.
JOB_INTERRUPTED_EVERY_HOURS = 24.0
ASSUMED_JOB_RATE = assumed("once a day; no provider publishes a rate")
# The inputs that mean the same on a run.
RUN_FIELDS = ("interrupt_every", "checkpoint_every", "checkpoint_takes", "restart_takes")


class Capacity(Inputs):
    """A job typed by hand. With no work and no GPU count, the job is the run, and what is given here outranks it."""

    work: Annotated[
        float | None, Quantity("Work", "Wall time without interruptions.", "hours", 1 / 3600, 1e7)
    ] = None
    gpus: Annotated[int | None, GPUS] = None
    price: Annotated[float | None, replace(PRICE, label="On-demand price", help="Dollars per GPU-hour.")] = (
        None
    )
    spot_price: Annotated[float | None, replace(PRICE, label="Spot price", help="Dollars per GPU-hour.")] = (
        None
    )
    interrupt_every: Annotated[float | None, INTERRUPT_EVERY] = None
    interrupt_origin: Origin | None = None  # if that rate was not typed
    checkpoint_takes: Annotated[float | None, CHECKPOINT_TAKES] = None
    restart_takes: Annotated[float | None, RESTART_TAKES] = None
    checkpoint_every: Annotated[float | Literal["never"] | None, CHECKPOINT_EVERY] = None
    hardware_failures: bool | None = None

    def edit(self, /, **changes: Any) -> Self:
        implied = {"interrupt_origin": None} if "interrupt_every" in changes else {}
        return super().edit(**{**implied, **changes})

    @property
    def is_the_run(self) -> bool:
        return self.work is None and self.gpus is None and self.counts_failures

    @property
    def held_apart(self) -> list[str]:
        """The names of the figures given here that outrank the run's."""
        given = (name for name in ("price", "spot_price", *RUN_FIELDS) if getattr(self, name) is not None)
        return [self.declared(name).label.lower() for name in given]

    @property
    def counts_failures(self) -> bool:
        """By default they count for the run, as in its estimate, and not for work typed by hand."""
        return self.work is None if self.hardware_failures is None else self.hardware_failures


@dataclass(frozen=True)
class CapacityChoice:
    inputs: Capacity
    work: float
    gpus: int
    price: float
    spot_price: float
    spot_price_basis: str = str(TYPED)
    spot_price_origin: Origin = TYPED
    price_origin: Origin = TYPED

    @property
    def interruption_rate(self) -> tuple[float, Origin]:
        """Mean hours between spot interruptions, and where that came from."""
        if self.inputs.interrupt_every:
            return self.inputs.interrupt_every, self.inputs.interrupt_origin or TYPED
        return JOB_INTERRUPTED_EVERY_HOURS, ASSUMED_JOB_RATE

    def checkpoint_times(self, spot: bool) -> tuple[float, float]:
        return kernel.checkpoint_times(self.inputs.checkpoint_takes, self.inputs.restart_takes, spot)

    def _outcome(self, spot: bool, mean_between: float, every: float | str | None) -> Outcome:
        takes, restart = self.checkpoint_times(spot)
        price = self.spot_price if spot else self.price
        if every == "never" or math.isinf(mean_between):
            every = self.work
        if every is None:
            # A short job may do better with no checkpoint than with Daly's interval.
            best = float(interruptions.best_interval(takes, mean_between))
            return min(
                (self._outcome(spot, mean_between, each) for each in (best, "never")),
                key=lambda o: o.cost_usd,
            )
        interval, checkpoint = map(float, interruptions.schedule(self.work, float(every), takes))
        return Outcome(self.work, price * self.gpus, interval, checkpoint, restart, mean_between)

    def _with_failures(self, reclaimed_every: float) -> float:
        if self.inputs.counts_failures:
            return float(interruptions.mean_hours_between(self.gpus, reclaimed_every))
        return reclaimed_every

    def _spot(self, reclaimed_every: float, every: float | str | None) -> Outcome:
        return self._outcome(True, self._with_failures(reclaimed_every), every)

    @property
    def mean_between(self) -> float:
        """Mean hours between stops of any kind, on spot."""
        return self._with_failures(self.interruption_rate[0])

    @cached_property
    def spot(self) -> Outcome:
        return self._spot(self.interruption_rate[0], self.inputs.checkpoint_every)

    @cached_property
    def best_spot(self) -> Outcome:
        return self._spot(self.interruption_rate[0], None)

    @cached_property
    def on_demand(self) -> Outcome:
        between = (
            float(interruptions.mean_hours_between(self.gpus)) if self.inputs.counts_failures else math.inf
        )
        return self._outcome(False, between, self.inputs.checkpoint_every)

    @property
    def best_checkpoint_hours(self) -> float:
        return float(interruptions.best_interval(self.checkpoint_times(spot=True)[0], self.mean_between))

    @property
    def checkpoints_pay(self) -> bool:
        """A short job on spot does best with none."""
        return self.best_spot.checkpoint > 0

    @property
    def cost_ratio(self) -> float:
        return self.spot.cost_usd / self.on_demand.cost_usd

    def cost_by_interval(self) -> tuple[Array, Array]:
        """Spot's expected cost from very frequent checkpoints up to none."""
        intervals = np.geomspace(min(self.best_spot.interval / 30, self.spot.interval), self.work, 80)
        return intervals, self._spot_costs(intervals)

    def _spot_costs(self, intervals: Array) -> Array:
        spot = self.spot
        plan = interruptions.schedule(self.work, intervals, self.checkpoint_times(spot=True)[0])
        slowdown = interruptions.slowdown(*plan, spot.restart, spot.mean_between)
        return np.asarray(self.work * spot.usd_per_hour * slowdown)

    @cached_property
    def break_even_interrupt_hours(self) -> float | None:
        """Spot stops paying when interruptions come more often than this. None if it never pays."""
        from scipy.optimize import brentq

        def excess(log_hours: float) -> float:
            spot = self._spot(math.exp(log_hours), self.inputs.checkpoint_every)
            return math.log(spot.cost_usd / self.on_demand.cost_usd)

        often, rarely = math.log(1e-4), math.log(1e9)
        if excess(rarely) >= 0:
            return None
        return math.exp(brentq(excess, often, rarely) if excess(often) > 0 else often)

    @property
    def sentence(self) -> str:
        spot, sure = self.spot, self.on_demand
        against = f"{display.usd(sure.cost_usd)} and {display.duration(sure.wall_hours)} on demand"
        if not spot.finishes:
            return f"On spot this job would practically never finish, against {against}."
        verdict = "Spot pays" if self.cost_ratio < 1 else "Spot does not pay"
        return (
            f"{verdict}: expect {display.usd(spot.cost_usd)} and {display.duration(spot.wall_hours)}, "
            f"against {against}."
        )

    @property
    def working(self) -> list[Step]:
        n, (every, rate_origin) = display.precise, self.interruption_rate
        failures = "spot interruptions alone"
        if self.inputs.counts_failures:
            failures = (
                f"with a hardware failure per {interruptions.GPU_HOURS_PER_FAILURE:,.0f} GPU-hours, "
                "as in Llama 3 405B"
            )
        work = TYPED if self.inputs.work else "the run's likely wall time, less restarts"
        steps = [
            Step.of("Work", f"{n(self.work)} hours", work),
            Step.of("On-demand price", f"${n(self.price)} per GPU-hour", self.price_origin),
            Step.of("Spot price", f"${n(self.spot_price)} per GPU-hour", self.spot_price_origin),
            Step.of("Spot interruptions", f"one every {display.duration(every)}", rate_origin),
            Step.of("Mean time between interruptions, M", f"{n(self.mean_between)} hours", failures),
            self.best_interval_step,
        ]
        for name, outcome, price in (
            ("Spot", self.spot, self.spot_price),
            ("On-demand", self.on_demand, self.price),
        ):
            values = f"{n(outcome.wall_hours)} × {self.gpus:,} × ${n(price)}"
            cost = Step(
                f"{name} cost", display.usd_exact(outcome.cost_usd), "wall time × GPUs × price", values
            )
            steps += [outcome.wall_step(f"{name} wall time"), cost]
        spread = f"{display.duration(self.spot.done_by(0.1))} to {display.duration(self.spot.done_by(0.9))}"
        return [*steps, Step.of("80% of spot runs finish in", spread, self.spot.spread_basis)]

    @property
    def best_interval_step(self) -> Step:
        takes = display.precise(self.checkpoint_times(spot=True)[0])
        return Step(
            "Best checkpoint interval",
            f"{display.precise(self.best_checkpoint_hours)} hours",
            "√(2dM) (1 + √f / 3 + f / 9) − d",
            source=f"Daly 2006, with d = {takes} hours and f = d / 2M; M itself once d ≥ 2M",
        )


@dataclass(frozen=True)
class RunCapacityChoice(CapacityChoice):
    """The same choice for a run. Its figures come from the estimator, so they are those of every other page."""

    runs: dict[Terms, Scenario] = field(kw_only=True)

    def _spot(self, reclaimed_every: float, every: float | str | None) -> Outcome:
        run = self.runs["spot"].edit(checkpoint_every=every)
        return RunOutcome.of(_priced(run, interrupt_every=reclaimed_every))

    @cached_property
    def on_demand(self) -> Outcome:
        return RunOutcome.of(_priced(self.runs["on_demand"]))

    def _spot_costs(self, intervals: Array) -> Array:
        return _priced(self.runs["spot"], checkpoint_every=intervals).likely.cost_usd


def _priced(run: Scenario, **varied: Numbers) -> GridEstimate:
    """Unchecked, since a search for the break-even rate goes past the rates that a user may type."""
    job = resolve(run, card=None, fit=None, **varied)
    return GridEstimate(job, kernel.bill(job), np.broadcast_shapes(*map(np.shape, varied.values())))


def choose_capacity(inputs: Capacity, result: Estimate | None = None) -> CapacityChoice:
    if result is None:
        for name in ("work", "gpus", "price", "spot_price"):
            if getattr(inputs, name) is None:
                raise InputError(f"{inputs.declared(name).label} is required.", name)
        return CapacityChoice(inputs, **inputs.model_dump(include={"work", "gpus", "price", "spot_price"}))
    run = _at_own_prices(inputs, result.run)
    sure, spot = _on_demand_quote(run), known_quote(run, "spot")
    if spot is None:
        raise InputError(
            f"No spot price below {display.rate(sure.usd_per_gpu_hour)} is listed for the {run.card.name}. "
            "Give one to compare.",
            "spot_price",
        )
    work = inputs.work or result.likely.wall_hours / result.line("restarts").factor
    prices = (sure.usd_per_gpu_hour, spot.usd_per_gpu_hour, str(spot.origin), spot.origin, sure.origin)
    if not inputs.is_the_run:
        return CapacityChoice(_with_rate(inputs, result), work, inputs.gpus or result.gpus, *prices)
    run = run.edit(**inputs.model_dump(include=set(RUN_FIELDS), exclude_none=True), spot=run.terms == "spot")
    inputs = inputs.edit(**run.model_dump(include=set(RUN_FIELDS)), interrupt_origin=inputs.interrupt_origin)
    runs: dict[Terms, Scenario] = {"on_demand": on_terms(run, "on_demand"), "spot": on_terms(run, "spot")}
    return RunCapacityChoice(_with_rate(inputs, result), work, result.gpus, *prices, runs=runs)


def _with_rate(inputs: Capacity, result: Estimate) -> Capacity:
    """A job on the run's GPUs, with no rate given, is interrupted as often as the run is assumed to be."""
    if inputs.gpus or inputs.interrupt_every:
        return inputs
    every = float(assumed_interrupt_hours(result.gpus, result.job.card.node_size))
    return inputs.edit(interrupt_every=every, interrupt_origin=ASSUMED_RATE)


def _at_own_prices(inputs: Capacity, run: Scenario) -> Scenario:
    if inputs.price:
        run = with_own_price(run, "on_demand", inputs.price)
    return with_own_price(run, "spot", inputs.spot_price) if inputs.spot_price else run


def _on_demand_quote(run: Scenario) -> Quote:
    if quote := quote_of(run, "on_demand"):
        return quote
    raise InputError(
        f"The catalog has no on-demand price for the {run.card.name}. Give one to compare.", "price"
    )


def on_demand_price(result: Estimate) -> float:
    """What the run would pay on demand, whichever terms it is on."""
    return _on_demand_quote(result.run).usd_per_gpu_hour
