"""Sorts methods into the Pareto frontier, the dominated and the infeasible."""

import operator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.formulas import Array
from flopsheet.compare.column_units import PERCENT, drop_float_error
from flopsheet.compare.dominance import find_dominators
from flopsheet.compare.parts import BOUNDARIES, Limit
from flopsheet.compare.study import Study

# Our own threshold: a value within this fraction of a limit could land on its other side in a rerun.
NEAR_LIMIT = 0.05
MAX_METHODS_ON_MANY_AXES = 20_000
TABLE_HEADER = ("Method", "Status", "Values")
ADJECTIVES = {"max": "higher", "min": "lower"}
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MAX_TRADEOFFS = 12


@dataclass(frozen=True)
class Comparison:
    """The result of a comparison. Methods are identified by row, and each is in one of the last four fields."""

    study: Study
    boundary: str
    values: dict[str, Array]  # the columns in use, with the cost summed up to the boundary
    frontier: list[int]
    dominated_pairs: NDArray[np.intp]  # each dominated method, and a frontier method that dominates it
    infeasible: dict[int, Limit]  # with the first limit that each fails
    incomplete: dict[int, str]  # with a column in which each has no value

    @cached_property
    def dominated(self) -> dict[int, int]:
        """Each dominated method, with a frontier method that dominates it."""
        return dict(self.dominated_pairs.tolist())

    def names(self, rows: Any) -> list[str]:
        """Return the names of the methods in these rows."""
        return [self.study.methods[row] for row in rows]

    def label(self, column: str) -> str:
        """Return a column's heading, or the sum of headings if it is a cost with several parts."""
        return " + ".join(map(self.study.heading, self.study.accounting.summands(column, self.boundary)))

    def format_value(self, column: str, value: float | None) -> str:
        """Format a value the way its column was written."""
        if value is None:
            return "missing"
        if self.study.units.get(column) == PERCENT:
            return f"{display.number(100 * value, 5)}%"
        if abs(value) >= 1e6 and value == display.rounded(value):
            return display.count(value)
        return display.number(value, 5)

    def status(self, row: int) -> str:
        """Return a method's result in a few words, such as "dominated by A"."""
        if row in self.dominated:
            return f"dominated by {self.study.methods[self.dominated[row]]}"
        if row in self.infeasible:
            return f"fails {self.infeasible[row]}"
        if row in self.incomplete:
            return f"has no {self.incomplete[row]}"
        return "on the frontier"

    def table(self, max_rows: int) -> list[tuple[str, str, str]]:
        """Return the rows to show under TABLE_HEADER, frontier first."""
        rows = islice(chain(self.frontier, self.infeasible, self.dominated, self.incomplete), max_rows)
        return [(self.study.methods[row], self.status(row), self._describe_values(row)) for row in rows]

    def _describe_values(self, row: int) -> str:
        equations = []
        for column in self.values:
            parts = self.study.accounting.summands(column, self.boundary)
            total = " + ".join(self.format_value(part, self.study.columns[part][row]) for part in parts)
            equations.append(f"{self.label(column)} = {total}")
        return "; ".join(equations)

    @cached_property
    def path(self) -> list[int]:
        """The frontier of the first two axes, from the best on the second axis to the best on the first."""
        points = _points_to_minimize(self.study, self.values)[self.frontier][:, :2]
        undominated = np.flatnonzero(find_dominators(points) < 0)
        _, distinct = np.unique(points[undominated, 1], return_index=True)
        return [self.frontier[index] for index in undominated[distinct]]

    @property
    def tradeoffs(self) -> list[Step]:
        """What each move along the frontier costs on the second axis, per unit gained on the first."""
        gained, paid = (goal.column for goal in self.study.goals[:2])
        scale, unit = (100, "point") if self.study.units.get(gained) == PERCENT else (1, "unit")
        steps = []
        for before, after in pairwise(self.path[: _MAX_TRADEOFFS + 1]):
            gain = scale * abs(self.values[gained][after] - self.values[gained][before])
            price = abs(self.values[paid][after] - self.values[paid][before])
            steps.append(
                Step(
                    " to ".join(self.names((before, after))),
                    f"{display.number(float(price) / float(gain))} per {unit}",
                    f"change in {self.label(paid)} / change in {self.label(gained)}",
                    f"{display.number(price)} / {display.number(gain)}",
                )
            )
        return steps

    @cached_property
    def warnings(self) -> list[str]:
        """Methods that are close to a limit or lack a value, and boundaries that give another frontier."""
        warnings = []
        is_near = {
            limit: np.abs(self.values[limit.column] - limit.value) <= NEAR_LIMIT * abs(limit.value)
            for limit in self.study.limits
        }
        # Noise does not matter for a method that clearly fails another limit.
        could_pass = np.all([near | ~_fails(self.values, limit) for limit, near in is_near.items()], axis=0)
        for limit, near in is_near.items():
            names = display.listing(self.names(np.flatnonzero(near & could_pass)), 4)
            if names:
                warnings.append(
                    f"Within {display.percent(NEAR_LIMIT)} of the limit {limit}, so noise could matter: {names}."
                )
        if self.incomplete:
            warnings.append(
                f"Excluded because a value is missing: {display.listing(self.names(self.incomplete), 4)}."
            )
        for boundary in self.study.accounting.boundaries:
            frontier = compare(self.study, boundary).frontier
            if frontier != self.frontier:
                names = display.listing(self.names(frontier), 4) or "empty"
                warnings.append(
                    f"The result depends on the costs counted. With {BOUNDARIES[boundary]}, the frontier is {names}."
                )
        return warnings

    @property
    def sentence(self) -> str:
        """Which methods are on the frontier, and why the others are not."""
        prefix = self.study.example_prefix
        if not self.frontier:
            return f"{prefix}No method has all its values and meets every limit."
        axes = [f"{ADJECTIVES[goal.direction]} {self.label(goal.column)}" for goal in self.study.goals]
        names = display.listing(self.names(self.frontier), 5)
        verb = "are" if len(self.frontier) > 1 else "is alone"
        text = f"{prefix}{names} {verb} on the frontier of {display.listing(axes, 12)}"
        for rows, group, verb in ((self.dominated, "dominated", "is "), (self.infeasible, "infeasible", "")):
            if len(rows) == 1:
                (row,) = rows
                text += f"; {self.study.methods[row]} {verb}{self.status(row)}"
            elif rows:
                text += f"; {len(rows):,} are {group}"
        return f"{text}."

    @property
    def claim(self) -> str:
        """The sentence, followed by the scope in which it holds."""
        scope = display.plural(len(self.study.methods), "method")
        if self.study.accounting.final:
            scope += f", counting {BOUNDARIES[self.boundary]}"
        if self.study.limits:
            scope += f", subject to {display.listing([str(limit) for limit in self.study.limits])}"
        return (
            f"{self.sentence} This compares {scope}. "
            "It says nothing about other resources, budgets or hardware, or about run-to-run noise."
        )

    @property
    def calculation(self) -> list[Step]:
        """The definition of dominance, and the tradeoffs along the frontier."""
        rule = Step(
            "Dominance",
            "no worse on every axis, and better on at least one",
            source="limits are applied first; identical methods do not dominate each other",
        )
        return [rule, *self.tradeoffs]

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON-ready values, with methods by name."""
        groups = {
            group: self.names(getattr(self, group))
            for group in ("frontier", "dominated", "infeasible", "incomplete")
        }
        return {
            **groups,
            "dominated_by": dict(map(self.names, self.dominated.items())),
            "warnings": self.warnings,
            "claim": self.claim,
            "invented": self.names(row for row, flag in enumerate(self.study.invented_methods) if flag),
        }


def _fails(values: dict[str, Array], limit: Limit) -> NDArray[np.bool_]:
    """Return which methods fail the limit. A missing value does not."""
    column = values[limit.column]
    fails: NDArray[np.bool_] = ~_RELATIONS[limit.relation](column, limit.value) & ~np.isnan(column)
    return fails


def _points_to_minimize(study: Study, values: dict[str, Array]) -> Array:
    signs = {"max": -1, "min": 1}
    return np.column_stack([signs[goal.direction] * values[goal.column] for goal in study.goals])


def compare(study: Study, boundary: str | None = None) -> Comparison:
    """Apply the study's limits, then find the frontier. `boundary` overrides which costs are counted."""
    if len(study.goals) < 2 or not study.methods:
        raise InputError(
            "A comparison needs a table of methods and at least two axes to maximize or minimize.", "goals"
        )
    if len(study.goals) > 2 and len(study.methods) > MAX_METHODS_ON_MANY_AXES:
        raise InputError(
            f"A comparison on more than two axes is limited to {MAX_METHODS_ON_MANY_AXES:,} methods."
        )
    boundary = boundary or study.accounting.active_boundary

    values = {}
    for column in dict.fromkeys(study.compared_columns):
        first, *others = (
            np.array(study.columns[part], dtype=float) for part in study.accounting.summands(column, boundary)
        )
        values[column] = first
        if others:
            values[column] = np.array([drop_float_error(total) for total in sum(others, first).tolist()])

    infeasible: dict[int, Limit] = {}
    for limit in reversed(study.limits):
        infeasible |= dict.fromkeys(np.flatnonzero(_fails(values, limit)).tolist(), limit)
    incomplete = {
        row: column
        for column in values
        for row in np.flatnonzero(np.isnan(values[column])).tolist()
        if row not in infeasible
    }
    rows = np.delete(np.arange(len(study.methods)), [*infeasible, *incomplete])
    dominators = find_dominators(_points_to_minimize(study, values)[rows])
    is_dominated = dominators >= 0
    return Comparison(
        study,
        boundary,
        values,
        rows[~is_dominated].tolist(),
        np.column_stack([rows[is_dominated], rows[dominators[is_dominated]]]),
        dict(sorted(infeasible.items())),
        dict(sorted(incomplete.items())),
    )
