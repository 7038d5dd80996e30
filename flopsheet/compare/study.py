"""A study: methods, what they are judged on, and the contract that makes the comparison fair."""

import re
from contextlib import suppress
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from costcore.base import display, units
from costcore.base.documents import Document, Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Quantity, Text
from costcore.estimator.quantities import GPUS, PRICE
from flopsheet.compare import format_1, measures
from flopsheet.compare.meanings import opening_axes
from flopsheet.tables.invented import Invented, invented_mark, is_an_example

MAX_METHODS = 1_000_000
MAX_COLUMNS = 500
MAX_CURVES = 60
MAX_POINTS = 200_000
MAX_OPTIONS = 12
UNTITLED = "Comparison"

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

    @classmethod
    def parse(cls, text: str) -> Self:
        """As released; `Study.limit` knows the column. With no table to give a scale, a percentage is a fraction."""
        column, relation, amount = TypedLimit.parse(text)
        return cls.build(
            column=column, relation=relation, value=measures.limit_value(amount, column, None, ())
        )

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


class Study(Document):
    noun: ClassVar[str] = "study"

    title: Annotated[str, Text("Title", "", required=True)] = UNTITLED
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
    invented_methods: tuple[Invented, ...] = Field(default=(), max_length=MAX_METHODS)  # empty if none is
    units: dict[Name, Name] = Field(default_factory=dict, max_length=MAX_COLUMNS)  # as the cells were written
    source: Annotated[str, Text("Source", "", 300)] = ""  # the file that the methods came from
    notes: tuple[Annotated[str, Text("Note", "", 1000)], ...] = Field(
        default=(), max_length=10
    )  # its reader's

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return format_1.migrated(stored)

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        if len(self.invented_methods) not in (0, len(self.methods)):
            raise InputError("invented_methods needs one true or false for each method.")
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
        wanted = (name.strip().casefold(), f"{name.strip()} (hours)".casefold())
        matches = (column for column in self.columns if column.casefold() in wanted)
        return name if name in self.columns else next(matches, name)

    def heading(self, column: str) -> str:
        """With its cells' unit, unless the name has it or each figure shows it."""
        unit = self.units.get(column)
        return (
            column
            if unit in (None, measures.PERCENT, measures.unit_in_name(column))
            else f"{column} ({unit})"
        )

    def limit(self, text: str) -> Limit:
        """A typed limit, on the scale of its column."""
        name, relation, amount = TypedLimit.parse(text)
        column = self.column_named(name)
        value = measures.limit_value(amount, column, self.units.get(column), self.columns.get(column, ()))
        return Limit.build(column=column, relation=relation, value=value, written=amount)

    def with_limits(self, *texts: str) -> "Study":
        return self.edit(limits=[self.limit(text) for text in texts if text.strip()])

    def with_table(self, methods: Any, columns: dict[str, Any], invented: Any = ()) -> "Study":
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
            invented_methods=invented if any(invented) else (),
            units={column: unit for column, unit in self.units.items() if column in columns},
        )

    def with_methods_of(self, other: "Study") -> "Study":
        """The other's table and all that is set on it. Curves, options, title and contract stay."""
        return self.edit(**{field: getattr(other, field) for field in _OF_THE_TABLE})

    def with_file(self, read: "Study") -> "Study":
        """A newly read table, under the axes and limits that the user gave the last one, where they still apply."""
        before = self if self.has_own_methods else Study()
        study = before.with_table(read.methods, read.columns)
        study = study.edit(units=read.units, source=read.source, notes=read.notes)
        limits = []
        for limit in study.limits:
            # A bare number was in the unit of the last table.
            was = before.units.get(limit.column, "") if str(limit)[-1].isdigit() else ""
            unit = was if was != measures.PERCENT and limit.column in study.units else ""
            with suppress(InputError):
                limits.append(study.limit(f"{limit} {unit}"))
        axes = [Goal(column=column, direction=way) for column, way in opening_axes(study.columns).items()]
        return self.with_methods_of(study.edit(limits=limits, goals=study.goals if study.goals[1:] else axes))

    @property
    def has_own_methods(self) -> bool:
        return bool(self.methods) and not is_an_example(self.invented_methods or [False])

    @property
    def methods_mark(self) -> str:
        return invented_mark(self.methods, self.invented_methods)

    @property
    def own(self) -> "Study":
        """Without each part that is only an example, as soon as any part is the user's."""
        owns_curves, owns_options = (
            not is_an_example(each.invented for each in part) for part in (self.curves, self.options)
        )
        if not (self.has_own_methods or owns_curves or owns_options):
            return self
        dropped = [
            *(() if self.has_own_methods else _OF_THE_TABLE),
            *(() if owns_curves else ("curves", "curve_view")),
            *(() if owns_options else ("options",)),
        ]
        return self.model_copy(update={field: getattr(Study(), field) for field in dropped})

    def without_invented_methods(self) -> "Study":
        rows = [row for row, invented in enumerate(self.invented_methods) if invented is not True]
        flags = [self.invented_methods[row] for row in rows]
        columns = {name: [values[row] for row in rows] for name, values in self.columns.items()}
        return (
            self.with_table([self.methods[row] for row in rows], columns, flags)
            if self.invented_methods
            else self
        )


_OF_THE_TABLE = (
    *("methods", "columns", "goals", "limits", "accounting"),
    *("invented_methods", "units", "source", "notes"),
)
