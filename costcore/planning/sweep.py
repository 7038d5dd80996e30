"""Hyperparameter sweeps against a monthly budget. Grids are counted, never enumerated."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Quantity, Text
from costcore.base.sums import usd_split
from costcore.estimator import Estimate
from costcore.estimator.quantities import PRICE
from costcore.formulas import Array

MAX_AXES = 64
MAX_SWEEPS = 20
MAX_RUNS = 10**30
MONTH_DAYS = 30
EVEN_PACE = f"assumed: the sweeps run at an even pace through a {MONTH_DAYS}-day month"
# A billionth over is float noise, not overspending.
_TOLERANCE = 1e-9

SPENT = Quantity("Already spent", "Dollars of this month's budget that are gone.", "usd", 0, 1e12)


class Axis(Inputs):
    name: Annotated[str, Text("Axis name", "", required=True)]
    count: Annotated[int, Quantity("Values on an axis", "How many values it tries.", "whole", 1, 1e12)]
    keep: Annotated[
        int | None, Quantity("Values kept", "How many are left after trimming.", "whole", 1, 1e12)
    ] = None
    locked: bool = False

    @property
    def kept(self) -> int:
        return min(self.keep or self.count, self.count)


class Sweep(Inputs):
    name: Annotated[str, Text("Sweep name", "A name to know it by.", 60, required=True)] = "Sweep"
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
    price: Annotated[float | None, replace(PRICE, help="Dollars per GPU-hour.")] = None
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

    note: Annotated[str, Text("Sweep note", "What its file said besides the count.", 1000)] = ""
    source: str | None = Field(default=None, max_length=40)  # a digest of the file that it was read from
    needs_runs: bool = False  # True if its file is no grid, so that its axes cannot stand in for `runs`

    @model_validator(mode="after")
    def _countable(self) -> Self:
        names = [axis.name for axis in self.axes]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"The axis {quoted(repeated)} appears twice.", "axes")
        if self.runs is None and self.needs_runs:
            raise InputError(
                f"How many runs will {quoted(self.name)} launch? Its axes do not give the count, as a grid's do.",
                "runs",
            )
        if self.runs is None and self.full_runs > MAX_RUNS:
            raise InputError(
                f"This grid has more than {display.scientific(MAX_RUNS)} runs, the limit.", "axes"
            )
        return self

    @property
    def full_runs(self) -> int:
        return self.runs or math.prod(axis.count for axis in self.axes)

    @property
    def kept_runs(self) -> int:
        return self.runs or math.prod(axis.kept for axis in self.axes)

    @property
    def trim_label(self) -> str:
        cuts = [f"{axis.name} {axis.count:,} → {axis.kept:,}" for axis in self.axes if axis.kept < axis.count]
        return display.plural(self.kept_runs, "run") + (
            f": {', '.join(cuts)}" if cuts and not self.runs else ""
        )

    @property
    def factors(self) -> list[str]:
        """Whatever multiplies its cost besides its runs, their hours and the price, in words."""
        factors = []
        if self.data_multiplier != 1:
            factors.append(f"{display.precise(self.data_multiplier)}× the data")
        if self.failed_share:
            factors.append(f"{display.percent(self.failed_share)} more for failed runs")
        if self.repeats > 1:
            factors.append(f"{self.repeats:,} sweeps like it")
        return factors

    def without_file(self) -> "Sweep":
        """Return it as a request holds it: the same work is the same request, whether typed or read."""
        return self.edit(source=None, needs_runs=False)

    def trimmed_to(self, counts: tuple[int, ...]) -> "Sweep":
        pairs = zip(self.axes, counts, strict=True)
        return self.edit(axes=[axis.edit(keep=keep if keep < axis.count else None) for axis, keep in pairs])


@dataclass(frozen=True)
class PricedSweep:
    sweep: Sweep
    base_gpu_hours: float
    usd_per_gpu_hour: float

    @property
    def gpu_hours_per_run(self) -> float:
        return self.base_gpu_hours * self.sweep.data_multiplier * (1 + self.sweep.failed_share)

    @property
    def usd_per_run(self) -> float:
        return self.gpu_hours_per_run * self.usd_per_gpu_hour

    @property
    def runs(self) -> int:
        return self.sweep.kept_runs * self.sweep.repeats

    @property
    def gpu_hours(self) -> float:
        return self.runs * self.gpu_hours_per_run

    @property
    def cost_usd(self) -> float:
        return self.gpu_hours * self.usd_per_gpu_hour

    @property
    def untrimmed(self) -> "PricedSweep":
        return replace(self, sweep=self.sweep.trimmed_to(tuple(axis.count for axis in self.sweep.axes)))

    @property
    def saving_usd(self) -> float:
        return self.untrimmed.cost_usd - self.cost_usd

    @property
    def working(self) -> list[Step]:
        sweep, n = self.sweep, display.precise
        counts = [sweep.runs] if sweep.runs else [axis.kept for axis in sweep.axes] or [1]
        formula = "stated runs" if sweep.runs else "product of the axes"
        if sweep.repeats > 1:
            counts, formula = [*counts, sweep.repeats], f"{formula} × sweeps"
        return [
            Step(
                f"{sweep.name}: runs",
                display.plural(self.runs, "run"),
                formula,
                " × ".join(f"{count:,}" for count in counts),
            ),
            Step(
                f"{sweep.name}: GPU time",
                f"{n(self.gpu_hours)} GPU-hours",
                "runs × GPU-hours per run × data multiplier × (1 + failed share)",
                f"{n(self.runs)} × {n(self.base_gpu_hours)} × {n(sweep.data_multiplier)} × (1 + "
                f"{n(sweep.failed_share)})",
                "" if sweep.gpu_hours else "a run is the likely bill from Estimate",
            ),
            Step(
                f"{sweep.name}: cost",
                display.usd_exact(self.cost_usd),
                "GPU-hours × price",
                f"{n(self.gpu_hours)} × ${n(self.usd_per_gpu_hour)}",
            ),
        ]


def price_sweep(sweep: Sweep, run: Estimate | None = None) -> PricedSweep:
    """What the sweep does not say about one run comes from the run's estimate."""
    hours = sweep.gpu_hours or (run.likely.gpu_hours if run else None)
    price = sweep.price or (run.usd_per_gpu_hour if run else None)
    if hours is None or price is None:
        field = "gpu_hours" if hours is None else "price"
        raise InputError(f"{Sweep.declared(field).label} is required for {quoted(sweep.name)}.", field)
    return PricedSweep(sweep, hours, price)


def exceeds(cost_usd: float, limit_usd: float) -> bool:
    return cost_usd > limit_usd + _TOLERANCE * abs(limit_usd)


@dataclass(frozen=True)
class SweepMonth:
    sweeps: tuple[PricedSweep, ...]
    budget_usd: float
    spent_usd: float = 0.0

    @property
    def runs(self) -> int:
        return sum(each.runs for each in self.sweeps)

    @property
    def gpu_hours(self) -> float:
        return sum(each.gpu_hours for each in self.sweeps)

    @property
    def cost_usd(self) -> float:
        return sum(each.cost_usd for each in self.sweeps)

    @property
    def budget_share(self) -> float:
        return self.cost_usd / self.budget_usd

    @property
    def left_usd(self) -> float:
        return self.budget_usd - self.spent_usd - self.cost_usd

    @property
    def fits(self) -> bool:
        return not exceeds(self.spent_usd + self.cost_usd, self.budget_usd)

    def spend_by(self, day: Array) -> Array:
        """Dollars gone by the end of each day, at an even pace."""
        return self.spent_usd + self.cost_usd * day / MONTH_DAYS

    @property
    def runs_out_on(self) -> int | None:
        """The day of the month on which the money runs out, at an even pace. None if it lasts."""
        if self.fits:
            return None
        days = MONTH_DAYS * (self.budget_usd - self.spent_usd) / self.cost_usd
        return min(max(math.ceil(days - _TOLERANCE), 1), MONTH_DAYS)

    @property
    def amounts_shown(self) -> list[str]:
        """The budget, what is already spent, the cost, and what is left or over."""
        *given, left = usd_split(self.budget_usd, self.spent_usd, self.cost_usd, exact=(0, 1))
        return [*given, left.lstrip("−")]

    def affordable_runs(self, index: int) -> int:
        """The most runs that one sweep's grid may have, with the other sweeps as they are."""
        chosen = self.sweeps[index]
        others = sum(each.cost_usd for place, each in enumerate(self.sweeps) if place != index)
        room = self.budget_usd * (1 + _TOLERANCE) - self.spent_usd - others
        return max(math.floor(room / (chosen.usd_per_run * chosen.sweep.repeats)), 0)

    @property
    def sentence(self) -> str:
        budget, spent, cost, rest = self.amounts_shown
        share = f"{display.percent(self.budget_share)} of the {budget} monthly budget"
        if self.budget_share >= 2:
            share = f"{display.count(self.budget_share)} months of a {budget} budget"
        lead = f"After the {spent} already spent, that" if self.spent_usd else "That"
        verdict = f"leaves {rest}" if self.fits else f"is {rest} over"
        verb = "costs" if self.runs == 1 else "cost"
        return f"{display.plural(self.runs, 'run')} {verb} {cost}, {share}. {lead} {verdict}."

    @property
    def working(self) -> list[Step]:
        budget, spent, cost = map(display.usd_exact, (self.budget_usd, self.spent_usd, self.cost_usd))
        steps = [
            *(step for each in self.sweeps for step in each.working),
            Step(
                "Share of the budget",
                display.percent(self.budget_share),
                "cost / budget",
                f"{cost} / {budget}",
            ),
            Step(
                "Left",
                display.usd_exact(self.left_usd),
                "budget − already spent − cost",
                f"{budget} − {spent} − {cost}",
            ),
        ]
        if day := self.runs_out_on:
            formula = f"{MONTH_DAYS} days × (budget − already spent) / cost, rounded up"
            values = f"{MONTH_DAYS} × ({budget} − {spent}) / {cost}"
            steps.append(Step("The money runs out on", f"day {day}", formula, values, EVEN_PACE))
        return steps
