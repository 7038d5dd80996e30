"""Learning curves on a common resource: quality at a fixed amount, and the amount to a fixed quality."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.base.example_data import invented_mark
from costcore.formulas import Array
from flopsheet.compare.parts import RESOURCES, Curve, CurveView
from flopsheet.compare.study import Study

NOT_REACHED = "not reached"

# What a step is multiplied by to give each resource.
_PER_STEP = {
    "steps": (),
    "tokens": ("tokens_per_step",),
    "flops": ("flops_per_step",),
    "wall_hours": ("seconds_per_step",),
    "gpu_hours": ("seconds_per_step", "gpus"),
    "usd": ("seconds_per_step", "gpus", "price"),
}
# Differences under this are rounding, not an unfair comparison.
_SAME_WITHIN = 1.02
_CROSSINGS_LISTED = 30


def show_amount(resource: str, amount: float) -> str:
    special = {"usd": display.usd, "wall_hours": display.duration, "flops": display.flops}.get(resource)
    return special(amount) if special else f"{display.count(amount)} {RESOURCES[resource]}"


def show_quality(quality: float) -> str:
    return display.number(quality, 4)


@dataclass(frozen=True)
class Trace:
    """One curve on the chosen resource. Nothing is extrapolated past its ends."""

    curve: Curve
    x: Array
    y: Array

    def quality_at(self, amount: float) -> float | None:
        inside = self.x[0] * (1 - 1e-9) <= amount <= self.x[-1] * (1 + 1e-9)
        return float(np.interp(amount, self.x, self.y)) if inside else None

    @cached_property
    def bounds(self) -> Array:
        """Two rows: the lowest seed and the highest. One run is both."""
        spread = self.curve.spread
        return np.array([spread.low, spread.high] if spread else [self.y, self.y])

    def bounds_at(self, amount: float) -> list[float]:
        return [float(np.interp(amount, self.x, bound)) for bound in self.bounds]

    def show_at(self, amount: float) -> str:
        if (quality := self.quality_at(amount)) is None:
            return NOT_REACHED
        if not self.curve.spread:
            return show_quality(quality)
        of = display.plural(seeds, "seed") if (seeds := self.curve.spread.seeds) else "its runs"
        low, high = map(show_quality, self.bounds_at(amount))
        return f"{show_quality(quality)} (the mean of {of}, from {low} to {high})"

    def amount_to(self, target: float, sign: int) -> float | None:
        reached = np.flatnonzero(sign * self.y >= sign * target)
        if not reached.size:
            return None
        around = slice(max(reached[0] - 1, 0), reached[0] + 1)
        return float(np.interp(sign * target, sign * self.y[around], self.x[around]))


class Crossing(NamedTuple):
    amount: float
    quality: float
    leader: str
    overtaken: str


@dataclass(frozen=True)
class Race:
    view: CurveView
    metric: str
    traces: list[Trace]
    budget: float
    target: float

    @property
    def sign(self) -> int:
        return self.view.sign

    def amount(self, value: float) -> str:
        return show_amount(self.view.resource, value)

    @cached_property
    def results(self) -> list[tuple[str, float | None, float | None]]:
        """Each curve's name, its quality at the budget, and its resource to the target."""
        return [
            (each.curve.name, each.quality_at(self.budget), each.amount_to(self.target, self.sign))
            for each in self.traces
        ]

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        return [
            (name, trace.show_at(self.budget), NOT_REACHED if amount is None else self.amount(amount))
            for trace, (name, _, amount) in zip(self.traces, self.results, strict=True)
        ]

    @property
    def header(self) -> tuple[str, str, str]:
        return (
            "Method",
            f"{self.metric} at {self.amount(self.budget)}",
            f"To reach {show_quality(self.target)}",
        )

    @property
    def leader_at_budget(self) -> tuple[str, float] | None:
        return _leader([(name, quality) for name, quality, _ in self.results], self.sign)

    @property
    def first_to_target(self) -> tuple[str, float] | None:
        return _leader([(name, amount) for name, _, amount in self.results], -1)

    @cached_property
    def crossings(self) -> list[Crossing]:
        return sorted(
            each
            for first, second in combinations(self.traces, 2)
            for each in _crossings(first, second, self.sign)
        )

    @cached_property
    def _ranked(self) -> list[Trace]:
        """Those that have a point at the budget, the best first."""
        present = [each for each in self.traces if each.quality_at(self.budget) is not None]
        return sorted(present, key=lambda each: -self.sign * (each.quality_at(self.budget) or 0))

    @property
    def mark(self) -> str:
        curves = [each.curve for each in self.traces]
        return invented_mark([each.name for each in curves], [each.invented for each in curves])

    @property
    def sentence(self) -> str:
        leader, first = self.leader_at_budget, self.first_to_target
        at, target = f"{self.mark}At {self.amount(self.budget)}", show_quality(self.target)
        text = f"{at} no curve has a point."
        if leader:
            best = f"the {'highest' if self.sign > 0 else 'lowest'} {self.metric}"
            against = "".join(
                f", against {show_quality(each.quality_at(self.budget) or 0)} for {each.curve.name}"
                for each in self._ranked[1:2]
                if self._ranked[0].curve.name == leader[0]
            )
            text = f"{at} the lead goes to {leader[0]}, with {best}: {self._ranked[0].show_at(self.budget)}{against}."
        if first is None:
            return f"{text} The target of {target} is {NOT_REACHED}."
        only = ", which wins that target only" if leader and leader[0] != first[0] else ""
        return f"{text} First to {target} is {first[0]}, after {self.amount(first[1])}{only}."

    @property
    def _doubts_from_seeds(self) -> list[str]:
        found, best = [], self._ranked[:2]
        spans = [each.bounds_at(self.budget) for each in best]
        has_seeds = len(best) == 2 and any(each.curve.spread for each in best)
        if has_seeds and max(low for low, _ in spans) <= min(high for _, high in spans):
            names = display.listing([each.curve.name for each in best])
            found.append(f"The seeds of {names} overlap there, so the lead could be luck.")
        if cut := [each.curve.name for each in self.traces if each.curve.spread and each.curve.spread.is_cut]:
            found.append(
                f"A mean is drawn only where all its seeds have points, which cuts {display.listing(cut, 4)}."
            )
        return found

    @property
    def warnings(self) -> list[str]:
        curves, found = [each.curve for each in self.traces], self._doubts_from_seeds

        def spread(values: list[float | None]) -> str:
            known = [value for value in values if value is not None]
            unequal = known and max(known) > _SAME_WITHIN * min(known)
            return f"{display.count(min(known))} to {display.count(max(known))}" if unequal else ""

        if len(curves) > 1 and self.view.resource == "steps":
            for field, what in (("tokens_per_step", "tokens"), ("flops_per_step", "FLOPs")):
                if differ := spread([getattr(curve, field) for curve in curves]):
                    found.append(f"Equal steps hide unequal work: a step is {differ} {what}.")
            if any(curve.tokens_per_step is None and curve.flops_per_step is None for curve in curves):
                found.append("Equal steps may hide unequal work: give each curve's tokens or FLOPs per step.")
        real = [None if curve.padding is None else 100 * (1 - curve.padding) for curve in curves]
        if self.view.resource in ("steps", "tokens") and (differ := spread(real)):
            found.append(f"Padding differs: real tokens are {differ}% of those counted.")
        if differ := spread([curve.search_gpu_hours for curve in curves]):
            found.append(f"Search budgets differ, from {differ} GPU-hours, and the curves leave that out.")
        return found

    @property
    def working(self) -> list[Step]:
        steps = [
            Step(
                "Reading a curve",
                "straight lines between its points",
                source="a target is reached the first time that it is met; nothing is extrapolated",
            )
        ]
        for each in self.traces:
            up, down = _conversion(each.curve, self.view.resource)
            if up or down:
                terms = [("×", field) for field in up] + [("/", field) for field in down]
                formula = " ".join(f"{sign} {Curve.declared(field).label.lower()}" for sign, field in terms)
                values = " ".join(
                    f"{sign} {display.precise(getattr(each.curve, field))}" for sign, field in terms
                )
                result = self.amount(float(each.x[-1]))
                steps.append(
                    Step(
                        f"{each.curve.name} ends at",
                        result,
                        f"{RESOURCES[each.curve.resource]} {formula}",
                        f"{display.precise(each.curve.x[-1])} {values}",
                    )
                )
        return [
            *steps,
            *(
                Step(name, f"{self.header[1]}: {quality}. {self.header[2]}: {amount}")
                for name, quality, amount in self.rows
            ),
            *(
                Step(
                    f"{each.leader} passes {each.overtaken}",
                    f"at {self.amount(each.amount)}, with {self.metric} {show_quality(each.quality)}",
                )
                for each in self.crossings[-_CROSSINGS_LISTED:]
            ),
        ]


def _leader(scores: list[tuple[str, float | None]], sign: int) -> tuple[str, float] | None:
    known = [(name, score) for name, score in scores if score is not None]
    if not known:
        return None
    top = sign * max(sign * score for _, score in known)
    return display.listing([name for name, score in known if math.isclose(score, top)], 3), top


def _crossings(first: Trace, second: Trace, sign: int) -> list[Crossing]:
    x = np.union1d(first.x, second.x)
    x = x[(x >= max(first.x[0], second.x[0])) & (x <= min(first.x[-1], second.x[-1]))]
    lead = sign * (np.interp(x, first.x, first.y) - np.interp(x, second.x, second.y))
    # Curves that touch and part on the same sides have not crossed.
    apart = np.flatnonzero(lead)
    before = apart[:-1][np.diff(np.sign(lead[apart])) != 0]
    at = x[before] + (x[before + 1] - x[before]) * lead[before] / (lead[before] - lead[before + 1])
    names = (first.curve.name, second.curve.name)
    return [
        Crossing(amount, quality, *(names if was < 0 else names[::-1]))
        for amount, quality, was in zip(
            at.tolist(), np.interp(at, first.x, first.y).tolist(), lead[before].tolist(), strict=True
        )
    ]


def _conversion(curve: Curve, resource: str) -> tuple[list[str], list[str]]:
    """The fields to multiply and to divide by. What both resources share cancels, and is not needed."""
    have, want = _PER_STEP[curve.resource], _PER_STEP[resource]
    return [field for field in want if field not in have], [field for field in have if field not in want]


def _trace(curve: Curve, resource: str) -> Trace:
    up, down = _conversion(curve, resource)
    if missing := [Curve.declared(field).label for field in (*up, *down) if getattr(curve, field) is None]:
        raise InputError(
            f"To draw {curve.name} in {RESOURCES[resource]}, give its {display.listing(missing)} in the table below."
        )

    def product(fields: list[str]) -> float:
        return math.prod(
            float(getattr(curve, field)) / (3600 if field == "seconds_per_step" else 1) for field in fields
        )

    return Trace(curve, np.array(curve.x) * product(up) / product(down), np.array(curve.y))


def metrics_in(study: Study) -> list[str]:
    return list(dict.fromkeys(curve.metric for curve in study.curves))


def shown_metric(study: Study) -> str:
    metrics = metrics_in(study)
    return study.curve_view.metric if study.curve_view.metric in metrics else next(iter(metrics), "quality")


def race(study: Study) -> Race:
    """By default, at the longest run that all curves share, and to the best level that all of them reach."""
    view, metric = study.curve_view, shown_metric(study)
    traces = [_trace(curve, view.resource) for curve in study.curves if curve.metric == metric]
    if not traces:
        raise InputError("There are no learning curves yet. Type some points or upload a file, below.")
    sign = view.sign
    budget = min(float(each.x[-1]) for each in traces) if view.budget is None else view.budget
    target = (
        sign * min(float(np.max(sign * each.y)) for each in traces) if view.target is None else view.target
    )
    return Race(view, metric, traces, budget, target)
