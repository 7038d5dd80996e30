"""What a study is made of: axes, limits, cost parts, curves, options and the contract."""

import re
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from costcore.base import units
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.example_data import Invented
from costcore.base.inputs import Choice, Quantity, Text
from costcore.estimator.quantities import GPUS, PRICE

MAX_POINTS = 200_000

# Each boundary counts its own part of the cost, and those before it.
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
_DIRECTION = Choice("Direction", "Whether more or less of it is wanted.", ("max", "min"))


class Goal(Inputs):
    column: Name
    direction: Annotated[str, _DIRECTION]


class TypedLimit(NamedTuple):
    """A limit before its column is known."""

    column: str
    relation: str
    amount: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(
            r"(.+?)(<=|>=|<|>)([^<>=]+)", text.replace("≤", "<=").replace("≥", ">=").strip()[:400]
        )
        if match is None:
            raise InputError(
                f"A limit looks like latency<=50, with <, <=, > or >=; not {quoted(text)}.", "limits"
            )
        return cls(*map(str.strip, match.groups()))


class Limit(Inputs):
    column: Name
    relation: Annotated[str, Choice("Relation", "", ("<", "<=", ">", ">="))]
    value: Value  # on the column's own scale
    written: Annotated[str, Text("Limit", "", 100)] = ""  # as typed, such as 50 ms

    def __str__(self) -> str:
        relation = self.relation.replace("<=", "≤").replace(">=", "≥")
        return f"{self.column} {relation} {self.written or units.typed(self.value, 'number')}"


class Accounting(Inputs):
    """Which columns hold the parts of a method's cost, and how many of them are counted."""

    boundary: Annotated[str, Choice("Count", "One boundary applies to every method.", tuple(BOUNDARIES))] = (
        "final"
    )
    final: Name | None = None
    search: Name | None = None
    failed: Name | None = None
    shared: Name | None = None

    @property
    def boundaries(self) -> list[str]:
        """Those that add a column of their own."""
        return [part for part in BOUNDARIES if self.final and getattr(self, part)]

    def parts(self, boundary: str) -> list[str]:
        counted = list(BOUNDARIES)[: list(BOUNDARIES).index(boundary) + 1]
        return list(dict.fromkeys(getattr(self, part) for part in self.boundaries if part in counted))


class Spread(Inputs):
    """The lowest and the highest seed, at each x of their mean."""

    low: tuple[Value, ...] = Field(max_length=MAX_POINTS)
    high: tuple[Value, ...] = Field(max_length=MAX_POINTS)
    seeds: int | None = Field(default=None, ge=2)  # A W&B chart does not say.
    is_cut: bool = False  # Some seed has points where another has none.


class Curve(Inputs):
    name: Name
    metric: Name = "quality"
    resource: Annotated[str, Choice("Resource", "What x counts.", tuple(RESOURCES))] = "steps"
    x: tuple[Annotated[float, Field(ge=0, le=1e40)], ...] = Field(min_length=1, max_length=MAX_POINTS)
    y: tuple[Value, ...] = Field(min_length=1, max_length=MAX_POINTS)
    tokens_per_step: Annotated[
        float | None, Quantity("Tokens per step", "Padding included.", "count", 1, 1e12)
    ] = None
    padding: Annotated[float | None, Quantity("Padding share", "Of those tokens.", "fraction", 0, 0.999)] = (
        None
    )
    flops_per_step: Annotated[float | None, Quantity("FLOPs per step", "", "count", 1, 1e25)] = None
    seconds_per_step: Annotated[float | None, Quantity("Seconds per step", "", "number", 1e-9, 1e7)] = None
    gpus: Annotated[int | None, GPUS] = None
    price: Annotated[float | None, PRICE] = None
    search_gpu_hours: Annotated[
        float | None, Quantity("Search GPU-hours", "Spent tuning it.", "count", 0, 1e12)
    ] = None
    spread: Spread | None = None  # if y is a mean
    invented: Invented = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.spread and not len(self.spread.low) == len(self.spread.high) == len(self.x):
            raise InputError(
                f"The spread of the curve {quoted(self.name)} needs a low and a high for each x."
            )
        if len(self.x) != len(self.y) or any(map(float.__ge__, self.x, self.x[1:])):
            raise InputError(f"The curve {quoted(self.name)} needs one y for each x, with x rising.")
        return self

    @classmethod
    def through(cls, points: dict[float, float], **fields: Any) -> Self:
        return cls.build(x=sorted(points), y=[points[x] for x in sorted(points)], **fields)

    def with_points(self, points: dict[float, float]) -> Self:
        """A point that was typed has no seeds. The others keep theirs."""
        fields, spread = self.model_dump(exclude={"x", "y", "spread"}), self.spread
        if spread:
            ends = dict(
                zip(zip(self.x, self.y, strict=True), zip(spread.low, spread.high, strict=True), strict=True)
            )
            low, high = zip(*(ends.get((x, y), (y, y)) for x, y in sorted(points.items())), strict=True)
            spread = spread.edit(low=low, high=high) if low != high else None
        return self.through(points, spread=spread, **fields)


class CurveView(Inputs):
    metric: Name | None = None
    direction: Annotated[str, _DIRECTION] = "max"
    resource: Annotated[str, Choice("Axis", "The resource that is held equal.", tuple(RESOURCES))] = "steps"
    budget: Annotated[float | None, Quantity("Fixed resource", "In the axis's unit.", "count", 0, 1e60)] = (
        None
    )
    target: Annotated[
        float | None, Quantity("Target quality", "In the metric's unit.", "number", -1e100, 1e100)
    ] = None

    @property
    def sign(self) -> int:
        return 1 if self.direction == "max" else -1


class Option(Inputs):
    name: Name
    fixed: Annotated[float, Quantity("Fixed cost F", "Training and search, paid once.", "usd", 0, 1e15)]
    per_request: Annotated[float, Quantity("Cost per request s", "Measured by you.", "usd", 0, 1e9)]
    feasible: bool = True
    invented: Invented = False


class Demand(Inputs):
    low: Annotated[float, Quantity("Fewest requests", "Over the model's whole life.", "count", 0, 1e18)] = (
        50_000.0
    )
    high: Annotated[float, Quantity("Most requests", "Over the model's whole life.", "count", 1, 1e18)] = (
        500_000.0
    )


def _term(label: str, help_: str) -> Text:
    return Text(label, help_, 500)


class Contract(Inputs):
    """What was held equal. A blank is a gap."""

    unit: Annotated[str, _term("Unit", "The resource that is compared, such as A100-hours.")] = ""
    budget: Annotated[str, _term("Budget", "How much of it each method was given.")] = ""
    hardware: Annotated[str, _term("Hardware", "GPU type and count.")] = ""
    precision: Annotated[str, _term("Precision", "Such as bf16.")] = ""
    batch: Annotated[str, _term("Batch", "Its size, the sequence length and any padding.")] = ""
    timing_policy: Annotated[
        str, _term("Timing policy", "Whether warm-up, compiling and evaluation count.")
    ] = ""
    quality_target: Annotated[str, _term("Quality target", "The metric, the test set and the level.")] = ""
    search_allowance: Annotated[
        str, _term("Search allowance", "The tuning that each method was allowed.")
    ] = ""
    failed_attempts: Annotated[
        str, _term("Failed attempts", "How crashed and abandoned runs are counted.")
    ] = ""
    serving_conditions: Annotated[
        str, _term("Serving conditions", "Hardware, batch, load and percentile behind any latency.")
    ] = ""
