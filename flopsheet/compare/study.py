"""A study: methods, what they are judged on, and the contract that makes the comparison fair."""

import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from costcore.base import display, units
from costcore.base.documents import Document, Inputs, with_defaults
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Quantity, Text
from costcore.estimator.quantities import GPUS, PRICE
from flopsheet.compare import format_1

MAX_METHODS = 1_000_000
MAX_COLUMNS = 500
MAX_CURVES = 60
MAX_POINTS = 200_000
MAX_OPTIONS = 12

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


class Limit(Inputs):
    column: Name
    relation: Annotated[str, Choice("Relation", "", ("<", "<=", ">", ">="))]
    value: Value

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(
            r"(.+?)(<=|>=|<|>)([^<>=]+)", text.replace("≤", "<=").replace("≥", ">=").strip()[:400]
        )
        if match is None:
            raise InputError(
                f"A limit looks like latency<=50, with <, <=, > or >=; not {quoted(text)}.", "limits"
            )
        value = units.parse(match[3], "fraction" if "%" in match[3] else "usd")
        return cls.build(column=match[1], relation=match[2], value=value)

    def __str__(self) -> str:
        return (
            f"{self.column} {self.relation.replace('<=', '≤').replace('>=', '≥')} "
            f"{units.typed(self.value, 'number')}"
        )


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

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if len(self.x) != len(self.y) or any(map(float.__ge__, self.x, self.x[1:])):
            raise InputError(f"The curve {quoted(self.name)} needs one y for each x, with x rising.")
        return self

    @classmethod
    def through(cls, points: dict[float, float], **fields: Any) -> Self:
        return cls.build(x=sorted(points), y=[points[x] for x in sorted(points)], **fields)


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


class Study(Document):
    noun: ClassVar[str] = "study"

    title: Annotated[str, Text("Title", "", required=True)] = "Comparison"
    methods: tuple[Annotated[str, Field(min_length=1, max_length=300)], ...] = Field(
        default=(), max_length=MAX_METHODS
    )
    columns: dict[Name, tuple[Value | None, ...]] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    goals: tuple[Goal, ...] = Field(default=(), max_length=12)
    limits: tuple[Limit, ...] = Field(default=(), max_length=50)
    accounting: Accounting = Accounting()
    curves: tuple[Curve, ...] = Field(default=(), max_length=MAX_CURVES)
    curve_view: CurveView = CurveView()
    options: tuple[Option, ...] = Field(default=(), max_length=MAX_OPTIONS)
    demand: Demand = Demand()
    contract: Contract = Contract()

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return with_defaults(stored, format_1.DEFAULTS)

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        for name, values in self.columns.items():
            if len(values) != len(self.methods):
                raise InputError(f"The column {quoted(name)} needs one value, or null, for each method.")
        axes = [goal.column for goal in self.goals]
        if len(set(axes)) < len(axes):
            raise InputError("A column can be an axis only once, in one direction.")
        for name in (*axes, *(limit.column for limit in self.limits), *self.accounting.parts("shared")):
            if name not in self.columns:
                raise InputError(
                    f"There is no numeric column {quoted(name)}. There are {display.listing(list(self.columns), 20)}."
                )
        return self

    @property
    def size(self) -> int:
        """How many values it holds."""
        return len(self.methods) * (1 + len(self.columns)) + sum(2 * len(curve.x) for curve in self.curves)

    def column_named(self, name: str) -> str:
        """The column that a typed name means, whatever its letter case; the name itself if none does."""
        matches = (column for column in self.columns if column.casefold() == name.strip().casefold())
        return name if name in self.columns else next(matches, name)

    def with_limits(self, *texts: str) -> "Study":
        limits = map(Limit.parse, filter(str.strip, texts))
        return self.edit(limits=[limit.edit(column=self.column_named(limit.column)) for limit in limits])

    def with_table(self, methods: Any, columns: dict[str, Any]) -> "Study":
        """New methods or columns. Axes, limits and cost parts are kept where their column still exists."""
        parts = {
            part: column if column in columns else None
            for part, column in self.accounting
            if part != "boundary"
        }
        return self.edit(
            methods=methods,
            columns=columns,
            goals=[goal for goal in self.goals if goal.column in columns],
            limits=[limit for limit in self.limits if limit.column in columns],
            accounting=self.accounting.edit(**parts),
        )


def wanted_direction(name: str) -> str:
    """A first guess for the user to correct."""
    return (
        "min"
        if re.search(r"(?i)loss|err|perplex|ppl|cost|hour|time|duration|latenc|mae|mse|usd", name)
        else "max"
    )
