"""A study: methods, what they are judged on, and the contract that makes the comparison fair."""

from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from costcore.base import display
from costcore.base.documents import Document
from costcore.base.errors import InputError, quoted
from costcore.base.example_data import Invented, invented_mark, is_an_example
from costcore.base.inputs import Text
from flopsheet.compare import column_units, format_1
from flopsheet.compare.column_names import opening_axes
from flopsheet.compare.parts import (
    Accounting,
    Contract,
    Curve,
    CurveView,
    Demand,
    Goal,
    Limit,
    Name,
    Option,
    TypedLimit,
    Value,
)

MAX_METHODS = 1_000_000
MAX_COLUMNS = 500
MAX_CURVES = 60
MAX_OPTIONS = 12
UNTITLED = "Comparison"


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
    # By method, what was typed over the file's table. None is a deleted row.
    typed_cells: dict[Name, dict[Name, Value | None] | None] = Field(default_factory=dict)
    # What a link had no room for, until its file is uploaded again: a count, and each curve's last point.
    missing_methods: int = Field(default=0, ge=0, le=MAX_METHODS)
    missing_curves: tuple[Curve, ...] = Field(default=(), max_length=2 * MAX_CURVES)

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
            if unit in (None, column_units.PERCENT, column_units.unit_in_name(column))
            else f"{column} ({unit})"
        )

    def limit(self, text: str) -> Limit:
        """A typed limit, on the scale of its column."""
        name, relation, amount = TypedLimit.parse(text)
        column = self.column_named(name)
        value = column_units.limit_value(amount, column, self.units.get(column), self.columns.get(column, ()))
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
            missing_methods=0 if methods else self.missing_methods,
        )

    def with_methods_of(self, other: "Study") -> "Study":
        """The other's table and all that is set on it. Curves, options, title and contract stay."""
        return self.edit(**{field: getattr(other, field) for field in _OF_THE_TABLE})

    def with_file(self, read: "Study") -> "Study":
        """A newly read table, under the axes and limits that the user gave the last one, where they still apply."""
        before = self if self.has_own_methods else Study()
        study = before.with_table(read.methods, read.columns)
        study = study.edit(units=read.units, source=read.source, notes=read.notes, typed_cells={})
        limits = []
        for limit in study.limits:
            # A bare number was in the unit of the last table.
            was = before.units.get(limit.column, "") if str(limit)[-1].isdigit() else ""
            unit = was if was != column_units.PERCENT and limit.column in study.units else ""
            with suppress(InputError):
                limits.append(study.limit(f"{limit} {unit}"))
        axes = [Goal(column=column, direction=way) for column, way in opening_axes(study.columns).items()]
        return self.with_methods_of(study.edit(limits=limits, goals=study.goals if study.goals[1:] else axes))

    @property
    def has_own_methods(self) -> bool:
        if self.missing_methods:
            return True
        return bool(self.methods) and not is_an_example(self.invented_methods or [False])

    @property
    def methods_mark(self) -> str:
        return invented_mark(self.methods, self.invented_methods)

    @property
    def own(self) -> "Study":
        """Without each part that is only an example, as soon as any part is the user's."""
        owns_curves, owns_options = (
            not is_an_example(each.invented for each in part)
            for part in (self.curves + self.missing_curves, self.options)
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
    *("invented_methods", "units", "source", "notes", "missing_methods", "typed_cells"),
)
