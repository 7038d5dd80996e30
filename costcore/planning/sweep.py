"""Hyperparameter sweeps against a monthly budget. Grids are counted, never enumerated."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity, Text
from costcore.estimator import Estimate
from costcore.estimator.quantities import PRICE
from costcore.formulas import Array

MAX_AXES = 64
MAX_SWEEPS = 20
MAX_RUNS = 10**30
MONTH_DAYS = 30
# A billionth over is float noise, not overspending.
_TOLERANCE = 1e-9

SPENT = Quantity("Already spent", "How much of this month's budget is already spent.", "usd", 0, 1e12)


class Axis(Inputs):
    """One hyperparameter of a grid. Suggested cuts leave a locked axis alone."""

    name: Annotated[str, Text("Axis name", "", required=True)]
    count: Annotated[int, Quantity("Values on an axis", "How many values to try.", "whole", 1, 1e12)]
    keep: Annotated[
        int | None, Quantity("Values kept", "How many are left after trimming.", "whole", 1, 1e12)
    ] = None
    locked: bool = False

    @property
    def kept(self) -> int:
        """The number of values after trimming."""
        return min(self.keep or self.count, self.count)


class Sweep(Inputs):
    """A grid of axes, or a fixed number of runs."""

    name: Annotated[str, Text("Sweep name", "A name for this sweep.", 60, required=True)] = "Sweep"
    axes: tuple[Axis, ...] = Field(default=(), max_length=MAX_AXES)
    runs: Annotated[
        int | None,
        Quantity(
            "Runs", "A fixed number of runs, for a random, Bayesian or capped search.", "whole", 1, 1e15
        ),
    ] = None
    gpu_hours: Annotated[
        float | None, Quantity("GPU-hours per run", "One run's GPUs × its wall hours.", "count", 1e-6, 1e11)
    ] = None
    machine_hours: Annotated[
        float | None,
        Quantity("Machine-hours per run", "One run's hours on a machine without a GPU.", "count", 1e-6, 1e11),
    ] = None
    price: Annotated[
        float | None, replace(PRICE, help="Dollars per GPU-hour, or per hour of a CPU machine.")
    ] = None
    data_multiplier: Annotated[
        float,
        Quantity(
            "Data multiplier",
            "Each run trains on this many times the data, such as 10 or 2%.",
            "number",
            1e-4,
            1e6,
        ),
    ] = 1.0
    failed_share: Annotated[
        float,
        Quantity(
            "Allowance for failed runs", "Extra spend on runs that crash and are repeated.", "fraction", 0, 10
        ),
    ] = 0.0
    repeats: Annotated[
        int, Quantity("Sweeps like this", "How many times the whole sweep is run.", "whole", 1, 1e4)
    ] = 1

    note: Annotated[str, Text("Sweep note", "Other information from its file.", 1000)] = ""
    source: str | None = Field(default=None, max_length=40)  # a digest of the file that it was read from
    needs_runs: bool = False  # True if its file is not a grid search, so `runs` is required

    @model_validator(mode="after")
    def _check_run_count(self) -> Self:
        names = [axis.name for axis in self.axes]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"The axis {quoted(name)} appears twice.", "axes")
        if self.runs is None and self.needs_runs:
            raise InputError(
                f"How many runs will {quoted(self.name)} launch? It is not a grid, so its axes do not give the count.",
                "runs",
            )
        if self.runs is None and self.full_runs > MAX_RUNS:
            raise InputError(
                f"This grid has more than {display.scientific(MAX_RUNS)} runs, the limit.", "axes"
            )
        return self

    @model_validator(mode="after")
    def _check_hours(self) -> Self:
        if self.gpu_hours and self.machine_hours:
            raise InputError("Give a run's GPU-hours or its machine-hours, not both.", "machine_hours")
        return self

    @property
    def own_hours(self) -> float | None:
        """The GPU-hours or machine-hours of one run, or None if they come from a run's estimate."""
        return self.gpu_hours or self.machine_hours

    @property
    def full_runs(self) -> int:
        """The number of runs before trimming."""
        return self.runs or math.prod(axis.count for axis in self.axes)

    @property
    def kept_runs(self) -> int:
        """The number of runs after trimming."""
        return self.runs or math.prod(axis.kept for axis in self.axes)

    def without_file(self) -> "Sweep":
        """Return the sweep without its link to a file, so that typed and uploaded copies compare equal."""
        return self.edit(source=None, needs_runs=False)

    def trimmed_to(self, counts: tuple[int, ...]) -> "Sweep":
        """Return the sweep with this many values kept on each axis."""
        pairs = zip(self.axes, counts, strict=True)
        return self.edit(axes=[axis.edit(keep=keep if keep < axis.count else None) for axis, keep in pairs])


@dataclass(frozen=True)
class PricedSweep:
    """A sweep with the hours and price of one run. They are GPU-hours, or machine-hours if it is `on_cpu`."""

    sweep: Sweep
    base_hours: float
    usd_per_hour: float
    on_cpu: bool = False
    exponent: float = 1.0  # A run's time grows as its data to this power.

    @property
    def billed_unit(self) -> str:
        """What the price is for: "GPU-hour" or "machine-hour"."""
        return "machine-hour" if self.on_cpu else "GPU-hour"

    @property
    def hours_per_run(self) -> float:
        """One run's hours, with the data multiplier and the allowance for failures."""
        data_factor = math.pow(self.sweep.data_multiplier, self.exponent)
        return self.base_hours * data_factor * (1 + self.sweep.failed_share)

    @property
    def usd_per_run(self) -> float:
        """The cost of one run."""
        return self.hours_per_run * self.usd_per_hour

    @property
    def runs(self) -> int:
        """The number of runs, over all repeats of the sweep."""
        return self.sweep.kept_runs * self.sweep.repeats

    @property
    def billed_hours(self) -> float:
        """The total hours that the price applies to."""
        return self.runs * self.hours_per_run

    @property
    def gpu_hours(self) -> float:
        """The total GPU-hours."""
        return 0.0 if self.on_cpu else self.billed_hours

    @property
    def machine_hours(self) -> float:
        """The total hours on CPU machines."""
        return self.billed_hours - self.gpu_hours

    @property
    def cost_usd(self) -> float:
        """The total cost."""
        return self.billed_hours * self.usd_per_hour

    @property
    def untrimmed(self) -> "PricedSweep":
        """The same sweep with every value of every axis."""
        return replace(self, sweep=self.sweep.trimmed_to(tuple(axis.count for axis in self.sweep.axes)))


def price_sweep(sweep: Sweep, run: Estimate | None = None) -> PricedSweep:
    """Return the priced sweep. Its hours and price per run default to those of the run's estimate."""
    hours, price, on_cpu, exponent = sweep.own_hours, sweep.price, bool(sweep.machine_hours), 1.0
    if run and hours is None:
        hours, on_cpu, exponent = run.billed_hours, run.run.card.is_cpu, run.run.exponent or 1.0
    if run and price is None:
        if run.run.card.is_cpu != on_cpu:
            raise InputError(
                f"{quoted(sweep.name)} needs its own price, because the run's is per {run.run.card.billed_unit}.",
                "price",
            )
        price = run.usd_per_gpu_hour
    if hours is None or price is None:
        field = "gpu_hours" if hours is None else "price"
        raise InputError(f"{Sweep.declared(field).label} is required for {quoted(sweep.name)}.", field)
    return PricedSweep(sweep, hours, price, on_cpu, exponent)


def exceeds(cost_usd: float, limit_usd: float) -> bool:
    """Return whether a cost is over a limit by more than float noise."""
    return cost_usd > limit_usd + _TOLERANCE * abs(limit_usd)


@dataclass(frozen=True)
class SweepMonth:
    """A month's sweeps against its budget."""

    sweeps: tuple[PricedSweep, ...]
    budget_usd: float
    spent_usd: float = 0.0

    @property
    def runs(self) -> int:
        """The total number of runs."""
        return sum(priced.runs for priced in self.sweeps)

    @property
    def gpu_hours(self) -> float:
        """The total GPU-hours."""
        return sum(priced.gpu_hours for priced in self.sweeps)

    @property
    def machine_hours(self) -> float:
        """The total hours on CPU machines."""
        return sum(priced.machine_hours for priced in self.sweeps)

    @property
    def cost_usd(self) -> float:
        """The total cost of the sweeps."""
        return sum(priced.cost_usd for priced in self.sweeps)

    @property
    def budget_share(self) -> float:
        """The sweeps' cost as a fraction of the budget."""
        return self.cost_usd / self.budget_usd

    @property
    def left_usd(self) -> float:
        """The budget that remains after the sweeps. It is negative if they do not fit."""
        return self.budget_usd - self.spent_usd - self.cost_usd

    @property
    def fits(self) -> bool:
        """Whether the sweeps fit in what remains of the budget."""
        return not exceeds(self.spent_usd + self.cost_usd, self.budget_usd)

    def spend_by(self, day: ArrayLike) -> Array:
        """Return the USD spent by the end of each day, at an even pace."""
        month_share: Array = np.asarray(day, dtype=float) / MONTH_DAYS
        return self.spent_usd + self.cost_usd * month_share

    @property
    def runs_out_on(self) -> int | None:
        """The day of the month on which the money runs out, at an even pace. None if it lasts."""
        if self.fits:
            return None
        days = MONTH_DAYS * (self.budget_usd - self.spent_usd) / self.cost_usd
        return min(max(math.ceil(days - _TOLERANCE), 1), MONTH_DAYS)

    def affordable_runs(self, index: int) -> int:
        """Return the most runs that the sweep at `index` can have, if the others stay as they are."""
        chosen = self.sweeps[index]
        others = sum(priced.cost_usd for position, priced in enumerate(self.sweeps) if position != index)
        available_usd = self.budget_usd * (1 + _TOLERANCE) - self.spent_usd - others
        return max(math.floor(available_usd / (chosen.usd_per_run * chosen.sweep.repeats)), 0)
