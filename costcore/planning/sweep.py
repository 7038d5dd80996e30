"""Hyperparameter sweeps: their runs, cost, range and duration. Grids are counted, never enumerated."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity, Text
from costcore.estimator import Estimate
from costcore.estimator.quantities import GPUS, PRICE
from costcore.planning.odds import TOLERANCE, Range

MAX_AXES = 64
MAX_SWEEPS = 20
MAX_RUNS = 10**30
_FOLDS_SUMMED = 10_000  # More folds than this have the same mean size.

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
    """Trials from a grid of axes, or a fixed number of them. Each trial is one run, unless `per_trial` repeats it."""

    name: Annotated[str, Text("Sweep name", "A name for this sweep.", 60, required=True)] = "Sweep"
    axes: tuple[Axis, ...] = Field(default=(), max_length=MAX_AXES)
    runs: Annotated[
        int | None,
        Quantity(
            "Runs", "A fixed number of trials, for a random, Bayesian or capped search.", "whole", 1, 1e15
        ),
    ] = None
    per_trial: tuple[Axis, ...] = Field(default=(), max_length=8)  # such as folds and seeds
    first_fold: Annotated[
        float | None,
        Quantity(
            "First fold's size",
            "For walk-forward folds that grow: the first one's data as a share of the last one's, which is the run's.",
            "fraction",
            1e-4,
            1,
        ),
    ] = None
    parallel: Annotated[
        int | None, Quantity("Runs at a time", "How many runs go at once. By default, one.", "whole", 1, 1e9)
    ] = None
    gpus: Annotated[
        int | None,
        replace(GPUS, label="GPUs per run", help="With GPU-hours, they give a run's time. By default, one."),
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
            "Allowance for failed runs",
            "Extra spend on runs that crash and are repeated.",
            "fraction",
            0,
            100,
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
        names = [axis.name for axis in (*self.axes, *self.per_trial)]
        for name in names:
            if names.count(name) > 1:
                raise InputError(
                    f"The axis {quoted(name)} appears twice.", "per_trial" if self.per_trial else "axes"
                )
        if self.first_fold and not self.folds:
            raise InputError(
                "A first fold's size needs folds for each trial, such as folds=12.", "first_fold"
            )
        if self.runs is None and self.needs_runs:
            raise InputError(
                f"How many runs will {quoted(self.name)} launch? It is not a grid, so its axes do not give the count.",
                "runs",
            )
        if self.full_runs * self.runs_per_trial > MAX_RUNS:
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
        """The number of trials before trimming."""
        return self.runs or math.prod(axis.count for axis in self.axes)

    @property
    def kept_runs(self) -> int:
        """The number of trials after trimming."""
        return self.runs or math.prod(axis.kept for axis in self.axes)

    @property
    def runs_per_trial(self) -> int:
        """How many times each trial is run."""
        return math.prod(axis.kept for axis in self.per_trial)

    @property
    def folds(self) -> int:
        """The count of the axis or per-trial repeat that has "fold" in its name, or 0 if there is none."""
        return next((axis.kept for axis in (*self.per_trial, *self.axes) if "fold" in axis.name.lower()), 0)

    def without_file(self) -> Self:
        """Return the sweep without its link to a file, so that typed and uploaded copies compare equal."""
        return self.edit(source=None, needs_runs=False)

    def trimmed_to(self, counts: tuple[int, ...]) -> Self:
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
    run: Estimate | None = None  # the estimate that gives the hours, unless the sweep has its own

    @property
    def billed_unit(self) -> str:
        """What the price is for: "GPU-hour" or "machine-hour"."""
        return "machine-hour" if self.on_cpu else "GPU-hour"

    @property
    def exponent(self) -> float:
        """A run's time grows as its data to this power."""
        return (self.run and self.run.run.exponent) or 1.0

    @property
    def fold_factor(self) -> float:
        """The mean time of a fold over that of the last one. Their data grows in equal steps."""
        if not self.sweep.first_fold:
            return 1.0
        shares = np.linspace(1.0, self.sweep.first_fold, min(self.sweep.folds, _FOLDS_SUMMED))
        return float(np.mean(shares**self.exponent))

    @cached_property
    def hours_per_run(self) -> float:
        """A run's mean hours, with the data multiplier, growing folds and the allowance for failures."""
        data_factor = math.pow(self.sweep.data_multiplier, self.exponent) * self.fold_factor
        return self.base_hours * data_factor * (1 + self.sweep.failed_share)

    @cached_property
    def runs(self) -> int:
        """The number of runs: trials × the repeats of each × the repeats of the sweep."""
        return self.sweep.kept_runs * self.sweep.runs_per_trial * self.sweep.repeats

    @property
    def billed_hours(self) -> float:
        """The total hours that the price applies to."""
        return self.runs * self.hours_per_run

    @cached_property
    def gpu_hours(self) -> float:
        """The total GPU-hours."""
        return 0.0 if self.on_cpu else self.billed_hours

    @property
    def machine_hours(self) -> float:
        """The total hours on CPU machines."""
        return self.billed_hours - self.gpu_hours

    @cached_property
    def cost_usd(self) -> float:
        """The total cost."""
        return self.billed_hours * self.usd_per_hour

    @cached_property
    def range_factors(self) -> tuple[float, float]:
        """The ends of the run's 80% range, as multiples of its likely hours. Hours that are given have no range."""
        if self.run is None:
            return 1.0, 1.0
        likely = self.run.likely.wall_hours
        return self.run.low.wall_hours / likely, self.run.high.wall_hours / likely

    @property
    def gpus_per_run(self) -> int:
        """The GPUs of one run: its estimate's, the sweep's own, or else one."""
        return self.run.gpus if self.run else self.sweep.gpus or 1

    @property
    def parallel(self) -> int:
        """The number of runs that go at once."""
        return min(self.sweep.parallel or 1, self.runs)

    @property
    def waves(self) -> int:
        """How many runs go one after another."""
        return -(-self.runs // self.parallel)

    @cached_property
    def wall_hours(self) -> float:
        """The time until the last run ends. It is at least the time of the largest fold."""
        return max(self.waves, 1 / self.fold_factor) * self.hours_per_run / self.gpus_per_run

    @property
    def pace_is_stated(self) -> bool:
        """Whether the wall time follows without assuming how many runs go at once, or their GPUs."""
        has_gpus = self.run or self.sweep.gpus
        return bool(self.sweep.parallel or (has_gpus and self.runs == 1))

    @property
    def untrimmed(self) -> "PricedSweep":
        """The same sweep with every value of every axis."""
        return replace(self, sweep=self.sweep.trimmed_to(tuple(axis.count for axis in self.sweep.axes)))

    def trials_within(self, budget_usd: float) -> int:
        """Return the most trials that a budget pays for."""
        return max(math.floor(budget_usd * (1 + TOLERANCE) * self.sweep.kept_runs / self.cost_usd), 0)


def price_sweep(sweep: Sweep, run: Estimate | None = None) -> PricedSweep:
    """Return the priced sweep. Its hours and price per run default to those of the run's estimate."""
    hours, price, on_cpu = sweep.own_hours, sweep.price, bool(sweep.machine_hours)
    if run and hours is None:
        hours, on_cpu = run.billed_hours, run.run.card.is_cpu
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
    return PricedSweep(sweep, hours, price, on_cpu, None if sweep.own_hours else run)


def total_range(sweeps: Iterable[PricedSweep], quantity: Literal["gpu_hours", "cost_usd"]) -> Range:
    """Return the sweeps' total with its 80% range.

    An error in speed affects all runs on one GPU type together, so their errors add up. Those of different types
    are independent, and add in quadrature.
    """
    likely = known = 0.0
    below: dict[str, float] = defaultdict(float)
    above: dict[str, float] = defaultdict(float)
    for priced in sweeps:
        amount, (low, high) = getattr(priced, quantity), priced.range_factors
        likely += amount
        if priced.run and low != high:
            below[priced.run.run.gpu] += amount * (1 - low)
            above[priced.run.run.gpu] += amount * (high - 1)
        else:
            known += amount
    return Range(likely - math.hypot(*below.values()), likely, likely + math.hypot(*above.values()), known)
