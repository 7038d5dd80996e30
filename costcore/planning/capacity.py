"""Spot against on-demand: expected cost, finish time and its spread, under interruptions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.base.working import Step
from costcore.catalog.prices import catalog_price
from costcore.estimator import Estimate, kernel
from costcore.estimator.quantities import (
    CHECKPOINT_EVERY,
    CHECKPOINT_TAKES,
    GPUS,
    INTERRUPT_EVERY,
    PRICE,
    RESTART_TAKES,
)
from costcore.formulas import Array, Numbers, interruptions

# Assumption, for a GPU with no spot offer below its on-demand price.
ASSUMED_SPOT_SHARE = 0.4
# Past this slowdown, figures are of no use to anyone.
_HOPELESS_SLOWDOWN = 1e6


class Capacity(Inputs):
    """The first four inputs may be left out, and then come from the run."""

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
    interrupt_every: Annotated[float, INTERRUPT_EVERY] = 24.0
    checkpoint_takes: Annotated[float | None, CHECKPOINT_TAKES] = None
    restart_takes: Annotated[float | None, RESTART_TAKES] = None
    checkpoint_every: Annotated[float | Literal["never"] | None, CHECKPOINT_EVERY] = None
    hardware_failures: bool | None = None

    @property
    def counts_failures(self) -> bool:
        """By default they count for the run, as in its estimate, and not for work typed by hand."""
        return self.work is None if self.hardware_failures is None else self.hardware_failures


@dataclass(frozen=True)
class Outcome:
    """One kind of capacity. With no interruptions at all, `mean_between` is infinite."""

    work: float
    usd_per_hour: float  # for the whole cluster
    interval: float
    checkpoint: float
    restart: float
    mean_between: float

    @property
    def _daly(self) -> tuple[float, float, float, float]:
        return self.interval, self.checkpoint, self.restart, self.mean_between

    @property
    def wall_hours(self) -> float:
        if math.isinf(self.mean_between):
            return self.work
        return self.work * float(interruptions.slowdown(*self._daly))

    @property
    def cost_usd(self) -> float:
        return self.wall_hours * self.usd_per_hour

    @property
    def finishes(self) -> bool:
        return self.wall_hours < _HOPELESS_SLOWDOWN * self.work

    @property
    def unbroken_hours(self) -> float:
        return self.work * (1 + self.checkpoint / self.interval)

    @cached_property
    def _delay(self) -> tuple[float, float, float]:
        """The chance of any interruption, and a gamma shape and scale for the delay if there is one.

        The gamma has the exact mean and variance of Daly's process.
        """
        chance = -math.expm1(-self.unbroken_hours / self.mean_between)
        if chance < 1e-6:
            return 0.0, 1.0, 1.0
        delay = max(self.wall_hours - self.unbroken_hours, 1e-12)
        second_moment = float(interruptions.wall_variance(self.work, *self._daly)) + delay**2
        mean = delay / chance
        variance = max(second_moment / chance - mean**2, 1e-12 * mean**2)
        return chance, mean**2 / variance, variance / mean

    def chance_done_by(self, hours: Numbers) -> Array:
        from scipy.special import gammainc

        chance, shape, scale = self._delay
        slack = np.asarray(hours) - self.unbroken_hours
        return np.where(slack < 0, 0.0, 1 - chance + chance * gammainc(shape, np.maximum(slack, 0) / scale))

    def done_by(self, probability: float) -> float:
        from scipy.special import gammaincinv

        chance, shape, scale = self._delay
        if probability <= 1 - chance:
            return self.unbroken_hours
        return self.unbroken_hours + scale * float(gammaincinv(shape, (probability - 1 + chance) / chance))


@dataclass(frozen=True)
class CapacityChoice:
    inputs: Capacity
    work: float
    gpus: int
    price: float
    spot_price: float
    spot_price_basis: str = "your figure"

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

    def _spot(self, reclaimed_every: float, every: float | str | None) -> Outcome:
        if self.inputs.counts_failures:
            reclaimed_every = float(interruptions.mean_hours_between(self.gpus, reclaimed_every))
        return self._outcome(True, reclaimed_every, every)

    @cached_property
    def spot(self) -> Outcome:
        return self._spot(self.inputs.interrupt_every, self.inputs.checkpoint_every)

    @cached_property
    def best_spot(self) -> Outcome:
        return self._spot(self.inputs.interrupt_every, None)

    @cached_property
    def on_demand(self) -> Outcome:
        between = (
            float(interruptions.mean_hours_between(self.gpus)) if self.inputs.counts_failures else math.inf
        )
        return self._outcome(False, between, self.inputs.checkpoint_every)

    @property
    def best_checkpoint_hours(self) -> float:
        return float(interruptions.best_interval(self.checkpoint_times(spot=True)[0], self.spot.mean_between))

    @property
    def cost_ratio(self) -> float:
        return self.spot.cost_usd / self.on_demand.cost_usd

    def cost_by_interval(self) -> tuple[Array, Array]:
        """Spot's expected cost from very frequent checkpoints up to none."""
        spot = self.spot
        intervals = np.geomspace(min(self.best_spot.interval / 30, spot.interval), self.work, 80)
        plan = interruptions.schedule(self.work, intervals, self.checkpoint_times(spot=True)[0])
        slowdown = interruptions.slowdown(*plan, spot.restart, spot.mean_between)
        return intervals, np.asarray(self.work * spot.usd_per_hour * slowdown)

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
        n, usd, inputs = display.precise, display.usd_exact, self.inputs
        rate = "an assumption: no provider publishes a rate"
        if inputs.counts_failures:
            rate += (
                f"; with a hardware failure per {interruptions.GPU_HOURS_PER_FAILURE:,.0f} GPU-hours, "
                "as in Llama 3 405B"
            )
        steps = [
            Step(
                "Work",
                f"{n(self.work)} hours",
                source="your figure" if inputs.work else "the run's likely wall time, less restarts",
            ),
            Step("Spot price", f"${n(self.spot_price)} per GPU-hour", source=self.spot_price_basis),
            Step("Mean time between interruptions, M", f"{n(self.spot.mean_between)} hours", source=rate),
            Step(
                "Best checkpoint interval",
                f"{n(self.best_checkpoint_hours)} hours",
                "√(2dM) (1 + √f / 3 + f / 9) − d",
                source=f"Daly 2006, with d = {n(self.checkpoint_times(spot=True)[0])} hours and f = d / "
                "2M; M itself once d ≥ 2M",
            ),
        ]
        for name, outcome, price in (
            ("Spot", self.spot, self.spot_price),
            ("On-demand", self.on_demand, self.price),
        ):
            wall = f"{n(outcome.wall_hours)} hours"
            if math.isinf(outcome.mean_between):
                steps.append(Step(f"{name} wall time", wall, source="no interruptions"))
            else:
                tau, d, r, m = map(n, outcome._daly)
                values = f"{n(self.work)} × {m} e^({r}/{m}) (e^(({tau} + {d})/{m}) − 1) / {tau}"
                steps.append(
                    Step(
                        f"{name} wall time",
                        wall,
                        "work × M e^(R/M) (e^((τ + d)/M) − 1) / τ",
                        values,
                        "Daly 2006; d and R are assumed unless you gave them",
                    )
                )
            values = f"{n(outcome.wall_hours)} × {self.gpus:,} × ${n(price)}"
            steps.append(Step(f"{name} cost", usd(outcome.cost_usd), "wall time × GPUs × price", values))
        spread = f"{display.duration(self.spot.done_by(0.1))} to {display.duration(self.spot.done_by(0.9))}"
        basis = (
            "a gamma curve with the exact mean and variance of the delay; the work itself is taken as known"
        )
        return [*steps, Step("80% of spot runs finish in", spread, source=basis)]


def choose_capacity(inputs: Capacity, result: Estimate | None = None) -> CapacityChoice:
    if result is None:
        for field in ("work", "gpus", "price", "spot_price"):
            if getattr(inputs, field) is None:
                raise InputError(f"{inputs.declared(field).label} is required.", field)
        return CapacityChoice(inputs, **inputs.model_dump(include={"work", "gpus", "price", "spot_price"}))
    run, price = result.run, inputs.price or on_demand_price(result)
    listed = None if run.peak_tflops else catalog_price(run.gpu, "spot")
    if inputs.spot_price:
        spot = inputs.spot_price, "your figure"
    elif run.interrupt_every:
        spot = result.usd_per_gpu_hour, "the run's price"
    elif listed and listed.usd_per_gpu_hour < price:
        spot = listed.usd_per_gpu_hour, listed.basis
    else:
        spot = ASSUMED_SPOT_SHARE * price, f"assumed: {display.percent(ASSUMED_SPOT_SHARE)} of on-demand"
    work = inputs.work or result.likely.wall_hours / result.line("restarts").factor
    return CapacityChoice(inputs, work, inputs.gpus or result.gpus, price, *spot)


def on_demand_price(result: Estimate) -> float:
    """The run's price, unless the run is on spot and the catalog knows the other one."""
    listed = catalog_price(result.run.gpu) if result.run.interrupt_every else None
    return listed.usd_per_gpu_hour if listed else result.usd_per_gpu_hour
