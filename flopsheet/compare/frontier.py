"""Which methods are infeasible, which are dominated, and what each step along the frontier costs."""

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
from flopsheet.compare.column_units import PERCENT, tidy
from flopsheet.compare.dominance import dominators
from flopsheet.compare.parts import BOUNDARIES, Limit
from flopsheet.compare.study import Study

# Our own line: a value this close to a limit could land on its other side in a rerun.
NEAR_LIMIT = 0.05
MAX_METHODS_ON_MANY_AXES = 20_000
STANDING_HEADER = ("Method", "Standing", "Figures")
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LISTED = 12


@dataclass(frozen=True)
class Comparison:
    """Methods are known by their row. Each is in exactly one of the last four fields."""

    study: Study
    boundary: str
    values: dict[str, Array]  # the columns in use, with the cost at this boundary
    frontier: list[int]
    beaten: NDArray[np.intp]  # pairs: a dominated method, and a frontier method that dominates it
    infeasible: dict[int, Limit]  # and the first limit that each fails
    incomplete: dict[int, str]  # and a column that each lacks

    @cached_property
    def dominated(self) -> dict[int, int]:
        return dict(self.beaten.tolist())

    def names(self, rows: Any) -> list[str]:
        return [self.study.methods[row] for row in rows]

    def label(self, column: str) -> str:
        accounting = self.study.accounting
        parts = accounting.parts(self.boundary) if column == accounting.final else [column]
        return " + ".join(map(self.study.heading, parts))

    def show(self, column: str, value: float) -> str:
        """A figure as its column was written."""
        if self.study.units.get(column) == PERCENT:
            return f"{display.number(100 * value, 5)}%"
        is_round = abs(value) >= 1e6 and value == display.rounded(value)
        return display.count(value) if is_round else display.number(value, 5)

    def status(self, row: int) -> str:
        if row in self.dominated:
            return f"dominated by {self.study.methods[self.dominated[row]]}"
        if row in self.infeasible:
            return f"fails {self.infeasible[row]}"
        return f"has no {self.incomplete[row]}" if row in self.incomplete else "on the frontier"

    @cached_property
    def path(self) -> list[int]:
        """The frontier of the first two axes, from the best on the second to the best on the first."""
        points = _points(self.study, self.values)[self.frontier][:, :2]
        unbeaten = np.flatnonzero(dominators(points) < 0)
        _, distinct = np.unique(points[unbeaten, 1], return_index=True)
        return [self.frontier[place] for place in unbeaten[distinct]]

    @property
    def steps(self) -> list[Step]:
        gained, paid = (goal.column for goal in self.study.goals[:2])
        found = []
        for before, after in pairwise(self.path[: _LISTED + 1]):
            gain, price = (
                abs(float(self.values[column][after] - self.values[column][before]))
                for column in (gained, paid)
            )
            n, is_share = display.number, self.study.units.get(gained) == PERCENT
            gain = 100 * gain if is_share else gain
            result = f"{n(price / gain)} for each {'point' if is_share else 'unit'}"
            found.append(
                Step(
                    " to ".join(self.names((before, after))),
                    result,
                    f"{self.label(paid)} given up / {self.label(gained)} gained",
                    f"{n(price)} / {n(gain)}",
                )
            )
        return found

    @property
    def warnings(self) -> list[str]:
        found = []
        near_to = {
            limit: np.abs(self.values[limit.column] - limit.value) <= NEAR_LIMIT * abs(limit.value)
            for limit in self.study.limits
        }
        # Noise decides nothing for a method that plainly fails another limit.
        could_pass = np.all([near | ~_fails(self.values, limit) for limit, near in near_to.items()], axis=0)
        for limit, is_near in near_to.items():
            near = np.flatnonzero(is_near & could_pass)
            if near.size:
                found.append(
                    f"Within {display.percent(NEAR_LIMIT)} of the limit {limit}, so noise could decide "
                    f"it: {display.listing(self.names(near), 4)}."
                )
        if self.incomplete:
            found.append(
                f"Left out, since a missing value is not zero: {display.listing(self.names(self.incomplete), 4)}."
            )
        return found

    @cached_property
    def other_verdicts(self) -> list[str]:
        """What each other accounting boundary would change."""
        others = (
            compare(self.study, each) for each in self.study.accounting.boundaries if each != self.boundary
        )
        return [
            f"The verdict changes with the boundary: counting {BOUNDARIES[other.boundary]}, the frontier is "
            f"{display.listing(other.names(other.frontier), 4) or 'empty'}."
            for other in others
            if other.frontier != self.frontier
        ]

    @property
    def sentence(self) -> str:
        wanted = [
            f"{'higher' if goal.direction == 'max' else 'lower'} {self.label(goal.column)}"
            for goal in self.study.goals
        ]
        return self.study.methods_mark + self._verdict(f"the frontier of {display.listing(wanted, 12)}")

    def _verdict(self, frontier: str) -> str:
        if not self.frontier:
            return "No method meets every limit with all its values given."
        several = len(self.frontier) > 1
        text = f"{display.listing(self.names(self.frontier), 5)} {'are' if several else 'is alone'} on {frontier}"
        for rows, kind in ((self.dominated, "dominated"), (self.infeasible, "infeasible")):
            if len(rows) == 1:
                (row,) = rows
                verb = "is " if row in self.dominated else ""
                text += f"; {self.study.methods[row]} {verb}{self.status(row)}"
            elif rows:
                text += f"; {len(rows):,} are {kind}"
        return f"{text}. Moving along the frontier is a trade." if several else f"{text}."

    @property
    def claim(self) -> str:
        """No wider than what was compared."""
        study = self.study
        axes = [
            f"{self.label(goal.column)} ({'higher' if goal.direction == 'max' else 'lower'} is wanted)"
            for goal in study.goals
        ]
        counting = f", counting {BOUNDARIES[self.boundary]}" if study.accounting.final else ""
        within = f", within {display.listing([str(limit) for limit in study.limits])}" if study.limits else ""
        return (
            f"{study.methods_mark}Among these {display.plural(len(study.methods), 'method')}, on "
            f"{display.listing(axes, 12)}{counting}{within}: "
            f"{self._verdict('the frontier')} Nothing is claimed about other resources, budgets or hardware, "
            "or about run-to-run noise."
        )

    @property
    def working(self) -> list[Step]:
        rule = Step(
            "Dominance",
            "no worse on every axis, and better on one",
            source="limits are applied first; identical methods do not dominate each other",
        )
        rows = [*self.frontier, *self.dominated, *self.infeasible, *self.incomplete][:_LISTED]
        return [
            rule,
            *(Step(self.study.methods[row], self.status(row), source=self.figures(row)) for row in rows),
            *self.steps,
        ]

    def figures(self, row: int) -> str:
        """A method's values, with the parts of its cost."""

        def shown(column: str) -> str:
            value = self.study.columns[column][row]
            return "missing" if value is None else self.show(column, value)

        accounting = self.study.accounting
        return "; ".join(
            f"{self.label(column)} = "
            f"{' + '.join(map(shown, accounting.parts(self.boundary) if column == accounting.final else [column]))}"
            for column in self.values
        )

    def standing(self, row: int) -> tuple[str, str, str]:
        """A table row under STANDING_HEADER."""
        return self.study.methods[row], self.status(row), self.figures(row)

    def standings(self, most: int) -> list[tuple[str, str, str]]:
        rows = chain(self.frontier, self.infeasible, self.dominated, self.incomplete)
        return [self.standing(row) for row in islice(rows, most)]

    def as_dict(self) -> dict[str, Any]:
        groups = {
            group: self.names(getattr(self, group))
            for group in ("frontier", "dominated", "infeasible", "incomplete")
        }
        by = dict(zip(groups["dominated"], self.names(self.dominated.values()), strict=True))
        return {
            **groups,
            "dominated_by": by,
            "warnings": [*self.warnings, *self.other_verdicts],
            "claim": self.claim,
            "invented": self.names(row for row, flag in enumerate(self.study.invented_methods) if flag),
        }


def _fails(values: dict[str, Array], limit: Limit) -> NDArray[np.bool_]:
    figures = values[limit.column]
    fails: NDArray[np.bool_] = ~_RELATIONS[limit.relation](figures, limit.value) & ~np.isnan(figures)
    return fails


def _points(study: Study, values: dict[str, Array]) -> Array:
    return np.column_stack(
        [values[goal.column] * (-1 if goal.direction == "max" else 1) for goal in study.goals]
    )


def compare(study: Study, boundary: str | None = None) -> Comparison:
    if len(study.goals) < 2 or not study.methods:
        raise InputError(
            "Name at least two axes, each to be maximised or minimised, on a table of methods.", "goals"
        )
    if len(study.goals) > 2 and len(study.methods) > MAX_METHODS_ON_MANY_AXES:
        raise InputError(f"More than two axes are limited to {MAX_METHODS_ON_MANY_AXES:,} methods.")
    accounting = study.accounting
    boundary = boundary or accounting.boundary
    boundary = boundary if boundary in accounting.boundaries else "final"

    def column(name: str) -> Array:
        if name != accounting.final or len(accounting.parts(boundary)) == 1:
            return np.array(study.columns[name], dtype=np.float64)
        total = np.array([study.columns[part] for part in accounting.parts(boundary)], dtype=np.float64).sum(
            axis=0
        )
        # So that 0.1 + 0.2 ties with 0.3.
        return np.array([tidy(value) for value in total.tolist()])

    values = {each.column: column(each.column) for each in study.goals} | {
        each.column: column(each.column) for each in study.limits
    }
    infeasible: dict[int, Limit] = {}
    for limit in reversed(study.limits):
        infeasible |= dict.fromkeys(np.flatnonzero(_fails(values, limit)).tolist(), limit)
    incomplete = {
        row: name
        for name, figures in values.items()
        for row in np.flatnonzero(np.isnan(figures)).tolist()
        if row not in infeasible
    }
    rows = np.delete(np.arange(len(study.methods)), [*infeasible, *incomplete])
    beaten_by = dominators(_points(study, values)[rows])
    beaten = beaten_by >= 0
    return Comparison(
        study,
        boundary,
        values,
        rows[~beaten].tolist(),
        np.column_stack([rows[beaten], rows[beaten_by[beaten]]]),
        dict(sorted(infeasible.items())),
        dict(sorted(incomplete.items())),
    )
