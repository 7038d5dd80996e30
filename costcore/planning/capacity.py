"""Spot against on-demand capacity: expected cost and finish time under interruptions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np

from costcore.base.display import rate
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.base.origin import TYPED, Origin, assumed
from costcore.catalog.offers import Terms
from costcore.estimator import Estimate, GridEstimate, estimate_grid, overheads, pricing, quantities
from costcore.estimator.records import Quote
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array, Numbers, interruptions
from costcore.planning import odds
from costcore.planning.price_edits import with_own_price

# Assumption for a job with its own GPU count, whose number of nodes is unknown.
JOB_INTERRUPTED_EVERY_HOURS = 24.0
ASSUMED_JOB_RATE = assumed("once a day; no provider publishes a rate")
# The fields that `Capacity` and `Scenario` have in common.
RUN_FIELDS = ("interrupt_every", "checkpoint_every", "checkpoint_takes", "restart_takes")
PRICE_FIELDS: dict[str, Terms] = {"price": "on_demand", "spot_price": "spot"}
# A job that is slowed down this much is reported as never finishing.
_MAX_SLOWDOWN = 1e6
_PRICE = replace(quantities.PRICE, help="Dollars per GPU-hour, or per hour of a CPU machine.")


class Capacity(Inputs):
    """A job entered by hand. Without `work` and `gpus`, the job is the run, and values set here override the run's."""

    work: Annotated[
        float | None, Quantity("Work", "Wall time without interruptions.", "hours", 1 / 3600, 1e7)
    ] = None
    gpus: Annotated[int | None, quantities.GPUS] = None
    price: Annotated[float | None, replace(_PRICE, label="On-demand price")] = None
    spot_price: Annotated[float | None, replace(_PRICE, label="Spot price")] = None
    interrupt_every: Annotated[float | None, quantities.INTERRUPT_EVERY] = None
    interrupt_origin: Origin | None = None  # None if the rate was typed
    checkpoint_takes: Annotated[float | None, quantities.CHECKPOINT_TAKES] = None
    restart_takes: Annotated[float | None, quantities.RESTART_TAKES] = None
    checkpoint_every: Annotated[float | Literal["never"] | None, quantities.CHECKPOINT_EVERY] = None
    hardware_failures: bool | None = None

    def edit(self, /, **changes: Any) -> Self:
        """Return a changed copy. A new interruption rate counts as typed, unless its origin comes with it."""
        if "interrupt_every" in changes:
            changes.setdefault("interrupt_origin", None)
        return super().edit(**changes)

    @property
    def is_the_run(self) -> bool:
        """Whether the job is the run from the Estimate page."""
        return self.work is None and self.gpus is None and self.counts_failures

    @property
    def counts_failures(self) -> bool:
        """Whether hardware failures count. By default they do for the run, and not for work entered by hand."""
        if self.hardware_failures is None:
            return self.work is None
        return self.hardware_failures


@dataclass(frozen=True)
class Outcome:
    """A job on one kind of capacity, by Daly's model. All times are in hours."""

    work: float
    usd_per_hour: float  # for the whole cluster
    interval: float  # work between checkpoints
    checkpoint: float  # 0 if the job never saves
    restart: float
    mean_between: float  # infinite if interruptions are not modeled
    overhead: float = 1.0  # a run's downtime, and its restart overhead if the user set one
    grid: GridEstimate | None = None  # a run's estimate

    @classmethod
    def of_run(cls, run: Scenario) -> Self:
        """Return the outcome that has exactly the wall time and cost of the run's estimate."""
        grid = estimate_grid(run)
        resolved, factors = grid.bill.resolved, grid.bill.factors
        overhead = float(factors["downtime"])
        work = float(grid.likely.wall_hours / factors["restarts"]) / overhead
        plan = grid.bill.checkpointing
        if plan is None:
            plan = overheads.Checkpointing(work, 0.0, 0.0, math.inf)
            overhead *= float(factors["restarts"])
        times = {name: float(hours) for name, hours in vars(plan).items()}
        return cls(
            work, float(resolved.required_price() * resolved.gpus), overhead=overhead, grid=grid, **times
        )

    def rescheduled(self, every: float | str | None, save_hours: float, mean_between: float) -> Self:
        """Return the outcome with a checkpoint `every` so many hours, "never", or (None) at the best interval."""
        if math.isinf(self.mean_between):
            return self
        if every is None:
            # A short job may do better with no checkpoints than with Daly's interval.
            best = float(interruptions.best_interval(save_hours, mean_between))
            candidates = (
                self.rescheduled(interval, save_hours, mean_between) for interval in (best, "never")
            )
            return min(candidates, key=lambda outcome: outcome.wall_hours)
        if every == "never":
            every = self.work
        interval, checkpoint = map(float, interruptions.schedule(self.work, float(every), save_hours))
        return replace(self, interval=interval, checkpoint=checkpoint, mean_between=mean_between, grid=None)

    @property
    def schedule(self) -> tuple[float, float, float, float]:
        """The arguments of Daly's formulas."""
        return self.interval, self.checkpoint, self.restart, self.mean_between

    @cached_property
    def wall_hours(self) -> float:
        """The expected wall time."""
        if math.isinf(self.mean_between):
            return self.work * self.overhead
        return self.work * self.overhead * float(interruptions.slowdown(*self.schedule))

    @property
    def cost_usd(self) -> float:
        """The expected cost."""
        return self.wall_hours * self.usd_per_hour

    @property
    def finishes(self) -> bool:
        """Whether the job finishes in any practical sense."""
        return self.wall_hours < _MAX_SLOWDOWN * self.work

    def chance_done_by(self, hours: Numbers) -> Array:
        """Return the chance of finishing within these times."""
        if self.grid:
            with np.errstate(divide="ignore"):
                return np.asarray(np.vectorize(odds.probability)(odds.deadline_margin(self.grid, hours)))
        from scipy.special import gammainc

        earliest, interrupted, shape, scale = self._finish_times()
        delay = np.asarray(hours) - earliest
        return np.where(
            delay < 0, 0.0, 1 - interrupted + interrupted * gammainc(shape, np.abs(delay) / scale)
        )

    def done_by(self, chance: float) -> float:
        """Return the time within which the job finishes with this chance."""
        if self.grid:
            return float(odds.done_by(self.grid, chance))
        from scipy.special import gammaincinv

        earliest, interrupted, shape, scale = self._finish_times()
        if chance <= 1 - interrupted:
            return earliest
        return earliest + scale * float(gammaincinv(shape, (chance - 1 + interrupted) / interrupted))

    def _finish_times(self) -> tuple[float, float, float, float]:
        """Return the uninterrupted time, the chance of any interruption, and the delay's gamma shape and scale.

        This is for work that is known exactly. The gamma has the exact mean and variance of Daly's process.
        """
        earliest = self.work * (1 + self.checkpoint / self.interval)
        interrupted = -math.expm1(-earliest / self.mean_between)
        if interrupted < 1e-6:
            return earliest, 0.0, 1.0, 1.0
        delay = max(self.wall_hours - earliest, 1e-12)
        second_moment = float(interruptions.wall_variance(self.work, *self.schedule)) + delay**2
        mean = delay / interrupted
        variance = max(second_moment / interrupted - mean**2, 1e-12 * mean**2)
        return earliest, interrupted, mean**2 / variance, variance / mean


@dataclass(frozen=True)
class CapacityChoice:
    """One job on spot and on demand. `run` is set if the job is the run."""

    inputs: Capacity
    work: float
    gpus: int
    on_demand_quote: Quote
    spot_quote: Quote
    run: Scenario | None = None
    device: str = "GPU"  # what `gpus` counts, which is "machine" for a run without a GPU

    @property
    def interruption_rate(self) -> tuple[float, Origin]:
        """The mean hours between spot interruptions, and where that value came from."""
        if self.inputs.interrupt_every:
            return self.inputs.interrupt_every, self.inputs.interrupt_origin or TYPED
        return JOB_INTERRUPTED_EVERY_HOURS, ASSUMED_JOB_RATE

    def checkpoint_times(self, spot: bool = True) -> tuple[float, float]:
        """Return the hours to save a checkpoint, and to restart."""
        return overheads.checkpoint_times(self.inputs.checkpoint_takes, self.inputs.restart_takes, spot)

    def _mean_between(self, preempted_every: float) -> float:
        """Return the mean hours between interruptions, with hardware failures if they count."""
        if self.inputs.counts_failures:
            return float(interruptions.mean_hours_between(self.gpus, preempted_every))
        return preempted_every

    def _outcome(self, terms: Terms, quote: Quote, mean_between: float) -> Outcome:
        if self.run:
            return Outcome.of_run(pricing.on_terms(self.run, terms))
        save_hours, restart = self.checkpoint_times(terms == "spot")
        without_checkpoints = Outcome(
            self.work, quote.usd_per_gpu_hour * self.gpus, self.work, 0.0, restart, mean_between
        )
        return without_checkpoints.rescheduled(self.inputs.checkpoint_every, save_hours, mean_between)

    def _spot_with(self, checkpoint_every: float | str | None, mean_between: float) -> Outcome:
        return self.spot.rescheduled(checkpoint_every, self.checkpoint_times()[0], mean_between)

    @cached_property
    def mean_between(self) -> float:
        """The mean hours between interruptions of any kind, on spot."""
        return self._mean_between(self.interruption_rate[0])

    @cached_property
    def on_demand(self) -> Outcome:
        """The job on on-demand capacity."""
        return self._outcome("on_demand", self.on_demand_quote, self._mean_between(math.inf))

    @cached_property
    def spot(self) -> Outcome:
        """The job on spot, with the user's checkpoint interval."""
        return self._outcome("spot", self.spot_quote, self.mean_between)

    @cached_property
    def best_spot(self) -> Outcome:
        """The job on spot, with the cheapest checkpoint interval or with no checkpoints."""
        return self._spot_with(None, self.mean_between)

    @property
    def best_checkpoint_hours(self) -> float:
        """Daly's optimal checkpoint interval on spot, however short the job is."""
        return float(interruptions.best_interval(self.checkpoint_times()[0], self.mean_between))

    @property
    def cost_ratio(self) -> float:
        """The expected cost on spot divided by the cost on demand."""
        return self.spot.cost_usd / self.on_demand.cost_usd

    def cost_by_interval(self) -> tuple[Array, Array]:
        """Return checkpoint intervals, from very short to the whole job, and spot's expected cost at each."""
        shortest = min(self.best_spot.interval / 30, self.spot.interval)
        intervals = np.geomspace(shortest, max(self.spot.work, self.spot.interval), 80)
        return intervals, np.array(
            [self._spot_with(hours, self.mean_between).cost_usd for hours in intervals]
        )

    @cached_property
    def break_even_interrupt_hours(self) -> float | None:
        """The time between interruptions below which spot costs more. None if spot always costs more."""
        from scipy.optimize import brentq

        def log_cost_ratio(log_hours: float) -> float:
            """Return the log of spot's cost over on-demand's, at this interruption rate."""
            spot = self._spot_with(self.inputs.checkpoint_every, self._mean_between(math.exp(log_hours)))
            return math.log(spot.cost_usd / self.on_demand.cost_usd)

        often, rarely = math.log(1e-4), math.log(1e9)
        if log_cost_ratio(rarely) >= 0:
            return None
        if log_cost_ratio(often) <= 0:
            return math.exp(often)
        return math.exp(brentq(log_cost_ratio, often, rarely))


def choose_capacity(inputs: Capacity, result: Estimate | None = None) -> CapacityChoice:
    """Compare spot with on-demand. Whatever `inputs` leaves empty comes from the run's estimate, if there is one."""
    if result is None:
        work, gpus, price, spot_price = (_required(inputs, name) for name in ("work", "gpus", *PRICE_FIELDS))
        return CapacityChoice(inputs, work, gpus, Quote(price, TYPED), Quote(spot_price, TYPED))
    run = result.run
    for name, terms in PRICE_FIELDS.items():
        if getattr(inputs, name):
            run = with_own_price(run, terms, getattr(inputs, name))
    on_demand, spot = on_demand_quote(run), pricing.known_quote(run, "spot")
    if spot is None:
        price = rate(on_demand.usd_per_gpu_hour, run.card.billed_unit)
        raise InputError(
            f"No spot price below {price} is listed for the {run.card.name}. Give one to compare.",
            "spot_price",
        )
    compared_run = None
    if inputs.is_the_run:
        overrides = inputs.model_dump(include=set(RUN_FIELDS), exclude_none=True)
        compared_run = run.edit(**overrides, spot=run.terms == "spot")
        shared = compared_run.model_dump(include=set(RUN_FIELDS))
        inputs = inputs.edit(**shared, interrupt_origin=inputs.interrupt_origin)
    if not (inputs.gpus or inputs.interrupt_every):
        # A job on the run's GPUs is interrupted as often as the run is assumed to be.
        every = float(pricing.assumed_interrupt_hours(result.gpus, run.card.node_size))
        inputs = inputs.edit(interrupt_every=every, interrupt_origin=pricing.ASSUMED_RATE)
    work = inputs.work or result.likely.wall_hours / result.line("restarts").factor
    device = "machine" if run.card.is_cpu and not inputs.gpus else "GPU"
    return CapacityChoice(inputs, work, inputs.gpus or result.gpus, on_demand, spot, compared_run, device)


def _required(inputs: Capacity, name: str) -> Any:
    if getattr(inputs, name) is None:
        raise InputError(f"{inputs.declared(name).label} is required.", name)
    return getattr(inputs, name)


def on_demand_quote(run: Scenario) -> Quote:
    """Return the price that the run would pay on demand, even if it is on spot."""
    quote = pricing.quote_of(run, "on_demand")
    if quote is None:
        raise InputError(
            f"The catalog has no on-demand price for the {run.card.name}. Give one to compare.", "price"
        )
    return quote
