"""A study: the methods, the axes and limits that they are compared on, their curves and their costs."""

from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from costcore.base import display
from costcore.base.documents import Document
from costcore.base.errors import InputError, quoted
from costcore.base.example_data import ExampleFlag, example_prefix, is_all_example_data
from costcore.base.inputs import Text
from flopsheet.compare import format_1
from flopsheet.compare.column_names import default_axes
from flopsheet.compare.column_units import PERCENT, conversion_factor, parse_limit_value, unit_in_name
from flopsheet.compare.parts import (
    BOUNDARIES,
    Accounting,
    Contract,
    Curve,
    CurveView,
    Demand,
    Goal,
    Limit,
    Name,
    Option,
    Value,
    split_limit,
)

MAX_METHODS = 1_000_000
MAX_COLUMNS = 500
MAX_CURVES = 60
MAX_OPTIONS = 12
UNTITLED = "Comparison"


class Study(Document):
    """Everything on the Compare page. `columns` has one value per method, or None where it is missing."""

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
    # Which rows are example data. It is empty if none is.
    invented_methods: tuple[ExampleFlag, ...] = Field(default=(), max_length=MAX_METHODS)
    units: dict[Name, Name] = Field(default_factory=dict, max_length=MAX_COLUMNS)  # of the cells, by column
    source: Annotated[str, Text("Source", "", 300)] = ""  # the file that the methods came from
    # Warnings from reading that file.
    notes: tuple[Annotated[str, Text("Note", "", 1000)], ...] = Field(default=(), max_length=10)
    # The user's edits to the file's table, by method. None is a deleted row.
    typed_cells: dict[Name, dict[Name, Value | None] | None] = Field(default_factory=dict)
    # Data that did not fit in a link, until it is uploaded again: the row count, and each curve's last point.
    missing_methods: int = Field(default=0, ge=0, le=MAX_METHODS)
    missing_curves: tuple[Curve, ...] = Field(default=(), max_length=2 * MAX_CURVES)

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of a format 1 study in the current format."""
        return format_1.migrate(stored)

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if len(self.invented_methods) not in (0, len(self.methods)):
            raise InputError("invented_methods needs one true or false for each method.")
        for name, values in self.columns.items():
            if len(values) != len(self.methods):
                raise InputError(f"The column {quoted(name)} needs one value, or null, for each method.")
        if len({goal.column for goal in self.goals}) < len(self.goals):
            raise InputError("A column can be an axis only once, in one direction.")
        for name in (*self.compared_columns, *self.accounting.columns):
            if name not in self.columns:
                raise InputError(
                    f"There is no numeric column {quoted(name)}. There are {display.listing(list(self.columns), 20)}."
                )
        return self

    @property
    def size(self) -> int:
        """The number of values in the table and the curves."""
        return len(self.methods) * (1 + len(self.columns)) + sum(2 * len(curve.x) for curve in self.curves)

    @property
    def compared_columns(self) -> list[str]:
        """The columns that are an axis or have a limit."""
        return [goal.column for goal in self.goals] + [limit.column for limit in self.limits]

    @property
    def metrics(self) -> list[str]:
        """The distinct metrics of the curves."""
        return list(dict.fromkeys(curve.metric for curve in self.curves))

    @property
    def selected_metric(self) -> str:
        """The metric to compare the curves on: the selected one, or else the first."""
        if self.curve_view.metric in self.metrics:
            return self.curve_view.metric
        return next(iter(self.metrics), "quality")

    def heading(self, column: str) -> str:
        """Return the column's name with its unit, unless the name or the values already show the unit."""
        unit = self.units.get(column, PERCENT)
        if unit == PERCENT or conversion_factor(unit, unit_in_name(column)) == 1:
            return column
        return f"{column} ({unit})"

    def _parse_limit(self, text: str) -> Limit:
        """Return a typed limit on the scale of its column, whose name may be typed in any letter case."""
        column, relation, amount = split_limit(text)
        if column not in self.columns:
            spellings = (column.casefold(), f"{column.casefold()} (hours)")
            column = next((name for name in self.columns if name.casefold() in spellings), column)
        value = parse_limit_value(amount, column, self.units.get(column, ""), self.columns.get(column, ()))
        return Limit.build(column=column, relation=relation, value=value, written=amount)

    def with_limits(self, *texts: str) -> "Study":
        """Return the study with these typed limits in place of its own."""
        return self.edit(limits=[self._parse_limit(text) for text in texts if text.strip()])

    def with_table(self, methods: Any, columns: dict[str, Any], example_flags: Any = ()) -> "Study":
        """Return the study with another table. Axes, limits and cost parts stay if their column still exists."""
        removed_parts = {part: None for part in BOUNDARIES if getattr(self.accounting, part) not in columns}
        return self.edit(
            methods=methods,
            columns=columns,
            goals=[goal for goal in self.goals if goal.column in columns],
            limits=[limit for limit in self.limits if limit.column in columns],
            accounting=self.accounting.edit(**removed_parts),
            invented_methods=example_flags if any(example_flags) else (),
            units={column: unit for column, unit in self.units.items() if column in columns},
            missing_methods=0 if methods else self.missing_methods,
        )

    def with_methods_from(self, other: "Study") -> "Study":
        """Return the study with another's table, axes and limits. Curves, options, title and contract stay."""
        return self.edit(**{field: getattr(other, field) for field in _TABLE_FIELDS})

    def with_file(self, uploaded: "Study") -> "Study":
        """Return the study with an uploaded table. The user's axes and limits stay where they still apply."""
        previous = self if self.has_own_methods else Study()
        study = previous.with_table(uploaded.methods, uploaded.columns)
        study = study.edit(units=uploaded.units, source=uploaded.source, notes=uploaded.notes, typed_cells={})
        limits = []
        for limit in study.limits:
            text, old_unit = str(limit), previous.units.get(limit.column, PERCENT)
            # A limit without a unit was in the unit of the previous table.
            if text[-1].isdigit() and old_unit != PERCENT and limit.column in study.units:
                text += f" {old_unit}"
            with suppress(InputError):
                limits.append(study._parse_limit(text))
        goals = study.goals
        if len(goals) < 2:
            axes = default_axes(study.columns).items()
            goals = tuple(Goal(column=column, direction=direction) for column, direction in axes)
        return self.with_methods_from(study.edit(limits=limits, goals=goals))

    @property
    def has_own_methods(self) -> bool:
        """Whether the table has any data of the user's, or had some that did not fit in a link."""
        return bool(
            self.missing_methods
            or (self.methods and not is_all_example_data(self.invented_methods or [False]))
        )

    @property
    def example_prefix(self) -> str:
        """The label for example data, or "" if all methods are the user's."""
        return example_prefix(self.methods, self.invented_methods)

    @property
    def without_examples(self) -> "Study":
        """The study without the parts that are only example data, unless all of it is example data."""
        example_fields: list[str] = []
        if not self.has_own_methods:
            example_fields += _TABLE_FIELDS
        if is_all_example_data(curve.invented for curve in self.curves + self.missing_curves):
            example_fields += ["curves", "curve_view"]
        if is_all_example_data(option.invented for option in self.options):
            example_fields.append("options")
        if {"methods", "curves", "options"} <= set(example_fields):
            return self
        return self.model_copy(update={field: getattr(Study(), field) for field in example_fields})


_TABLE_FIELDS = (
    *("methods", "columns", "goals", "limits", "accounting"),
    *("invented_methods", "units", "source", "notes", "missing_methods", "typed_cells"),
)
