"""The parts of a study: axes, limits, cost accounting, curves, options and the resource contract."""

import re
from functools import partial
from typing import Annotated, Self

from pydantic import Field, model_validator

from costcore.base import units
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.example_data import ExampleFlag
from costcore.base.inputs import Choice, Quantity, Text
from costcore.estimator.quantities import GPUS, PRICE

MAX_POINTS = 200_000

# An accounting boundary counts its own part of the cost, and all parts listed before it.
BOUNDARIES = {
    "final": "the final run only",
    "search": "the final run and search",
    "failed": "the final run, search and failed runs",
    "shared": "the final run, search, failed runs and shared or sunk cost",
}
RESOURCES = {
    "steps": "steps",
    "tokens": "tokens",
    "flops": "FLOPs",
    "gpu_hours": "GPU-hours",
    "wall_hours": "wall hours",
    "usd": "dollars",
}

Value = Annotated[float, Field(ge=-1e100, le=1e100)]
Name = Annotated[str, Text("Name", "", 300, required=True)]
_Term = partial(Text, longest=500)
_DIRECTION = Choice("Direction", "Whether higher or lower values are better.", ("max", "min"))


class Goal(Inputs):
    """An axis of the comparison: a column to maximize or minimize."""

    column: Name
    direction: Annotated[str, _DIRECTION]


def split_limit(text: str) -> list[str]:
    """Return the column, the relation and the amount of a typed limit such as `latency <= 50 ms`."""
    match = re.fullmatch(
        r"(.+?)(<=|>=|<|>)([^<>=]+)", text.replace("≤", "<=").replace("≥", ">=").strip()[:400]
    )
    if match is None:
        raise InputError(
            f"Write a limit like latency<=50, with <, <=, > or >=, not {quoted(text)}.", "limits"
        )
    return [part.strip() for part in match.groups()]


class Limit(Inputs):
    """A constraint that a method must meet to be feasible."""

    column: Name
    relation: Annotated[str, Choice("Relation", "", ("<", "<=", ">", ">="))]
    value: Value  # on the column's own scale
    written: Annotated[str, Text("Limit", "", 100)] = ""  # as typed, such as 50 ms

    def __str__(self) -> str:
        relation = self.relation.replace("<=", "≤").replace(">=", "≥")
        return f"{self.column} {relation} {self.written or units.typed(self.value, 'number')}"


class Accounting(Inputs):
    """Which columns hold the parts of a method's cost, and which of those parts are counted."""

    boundary: Annotated[
        str, Choice("Costs to count", "The same costs are counted for every method.", tuple(BOUNDARIES))
    ] = "final"
    final: Name | None = None
    search: Name | None = None
    failed: Name | None = None
    shared: Name | None = None

    @property
    def boundaries(self) -> list[str]:
        """The boundaries that have a column. There are none until the final run has one."""
        return [part for part in BOUNDARIES if self.final and getattr(self, part)]

    @property
    def active_boundary(self) -> str:
        """The selected boundary, or "final" if the selected one has no column."""
        return self.boundary if self.boundary in self.boundaries else "final"

    @property
    def columns(self) -> list[str]:
        """Every column that is a part of the cost."""
        return [getattr(self, part) for part in self.boundaries]

    def summands(self, column: str, boundary: str) -> list[str]:
        """Return the columns to add up for `column`. Only the final run's column has more than itself."""
        if column != self.final or boundary not in self.boundaries:
            return [column]
        return list(dict.fromkeys(self.columns[: self.boundaries.index(boundary) + 1]))


class Spread(Inputs):
    """The lowest and the highest seed at each x of a mean curve."""

    low: tuple[Value, ...] = Field(max_length=MAX_POINTS)
    high: tuple[Value, ...] = Field(max_length=MAX_POINTS)
    seeds: int | None = Field(default=None, ge=2)  # None for a W&B chart, which has no count
    is_cut: bool = False  # whether points were dropped because some seed does not cover them


def sorted_points(y_by_x: dict[float, float]) -> dict[str, list[float]]:
    """Return the `x` and `y` fields of a curve through these points."""
    return {"x": sorted(y_by_x), "y": [y_by_x[x] for x in sorted(y_by_x)]}


class Curve(Inputs):
    """One metric of one method during training, with the rates that convert its x to other resources."""

    name: Name
    metric: Name = "quality"
    resource: Annotated[str, Choice("Resource", "The unit of x.", tuple(RESOURCES))] = "steps"
    x: tuple[Annotated[float, Field(ge=0, le=1e40)], ...] = Field(min_length=1, max_length=MAX_POINTS)
    y: tuple[Value, ...] = Field(min_length=1, max_length=MAX_POINTS)
    tokens_per_step: Annotated[
        float | None, Quantity("Tokens per step", "Including padding.", "count", 1, 1e12)
    ] = None
    padding: Annotated[
        float | None, Quantity("Padding share", "The share of tokens that are padding.", "fraction", 0, 0.999)
    ] = None
    flops_per_step: Annotated[float | None, Quantity("FLOPs per step", "", "count", 1, 1e25)] = None
    seconds_per_step: Annotated[float | None, Quantity("Seconds per step", "", "number", 1e-9, 1e7)] = None
    gpus: Annotated[int | None, GPUS] = None
    price: Annotated[float | None, PRICE] = None
    search_gpu_hours: Annotated[
        float | None, Quantity("Search GPU-hours", "Spent on tuning this method.", "count", 0, 1e12)
    ] = None
    spread: Spread | None = None  # if y is a mean
    invented: ExampleFlag = False

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if self.spread and not len(self.spread.low) == len(self.spread.high) == len(self.x):
            raise InputError(
                f"The spread of the curve {quoted(self.name)} needs a low and a high for each x."
            )
        if len(self.x) != len(self.y) or any(map(float.__ge__, self.x, self.x[1:])):
            raise InputError(f"The curve {quoted(self.name)} needs one y for each x, with x increasing.")
        return self

    def with_points(self, y_by_x: dict[float, float]) -> Self:
        """Return the curve with these points. Unchanged points keep their spread, and edited ones have none."""
        points, spread = sorted_points(y_by_x), None
        if self.spread:
            old_points = zip(self.x, self.y, self.spread.low, self.spread.high, strict=True)
            bounds = {(x, y): (low, high) for x, y, low, high in old_points}
            lows, highs = zip(*(bounds.get((x, y), (y, y)) for x, y in sorted(y_by_x.items())), strict=True)
            if lows != highs:
                spread = self.spread.edit(low=lows, high=highs)
        return self.edit(spread=spread, **points)


class CurveView(Inputs):
    """How the curves are compared: on which metric and resource, and at which budget and target."""

    metric: Name | None = None
    direction: Annotated[str, _DIRECTION] = "max"
    resource: Annotated[
        str, Choice("X axis", "The resource on which the curves are compared.", tuple(RESOURCES))
    ] = "steps"
    budget: Annotated[
        float | None,
        Quantity("Budget", "The point on the x axis at which quality is compared.", "count", 0, 1e60),
    ] = None
    target: Annotated[
        float | None, Quantity("Target quality", "In the metric's unit.", "number", -1e100, 1e100)
    ] = None


class Option(Inputs):
    """A way to serve a model, with a fixed cost and a cost per request in USD."""

    name: Name
    fixed: Annotated[float, Quantity("Fixed cost F", "Training and search, paid once.", "usd", 0, 1e15)]
    per_request: Annotated[
        float, Quantity("Cost per request s", "The measured cost of serving one request.", "usd", 0, 1e9)
    ]
    feasible: bool = True
    invented: ExampleFlag = False

    def cost_usd(self, requests: float) -> float:
        """Return the lifetime cost of serving this many requests."""
        return self.fixed + requests * self.per_request


class Demand(Inputs):
    """The expected range of requests."""

    low: Annotated[float, Quantity("Minimum requests", "Over the model's lifetime.", "count", 0, 1e18)] = (
        50_000.0
    )
    high: Annotated[float, Quantity("Maximum requests", "Over the model's lifetime.", "count", 1, 1e18)] = (
        500_000.0
    )


class Contract(Inputs):
    """The conditions that were the same for every method. An empty term is reported as a gap."""

    unit: Annotated[str, _Term("Unit", "The resource that is compared, such as A100-hours.")] = ""
    budget: Annotated[str, _Term("Budget", "How much of it each method was given.")] = ""
    hardware: Annotated[str, _Term("Hardware", "GPU type and count.")] = ""
    precision: Annotated[str, _Term("Precision", "Such as bf16.")] = ""
    batch: Annotated[str, _Term("Batch", "Batch size, sequence length and padding.")] = ""
    timing_policy: Annotated[
        str, _Term("Timing policy", "Whether warmup, compilation and evaluation are timed.")
    ] = ""
    quality_target: Annotated[
        str, _Term("Quality target", "The metric, the test set and the value to reach.")
    ] = ""
    search_allowance: Annotated[
        str, _Term("Search allowance", "The tuning that each method was allowed.")
    ] = ""
    failed_attempts: Annotated[
        str, _Term("Failed attempts", "How crashed and abandoned runs are counted.")
    ] = ""
    serving_conditions: Annotated[
        str, _Term("Serving conditions", "The hardware, batch size, load and percentile of any latency.")
    ] = ""
