"""Compares learning curves on one resource: the quality at a fixed budget, and the budget to reach a target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.base.example_data import example_prefix
from costcore.base.units import SECONDS_PER_HOUR
from costcore.formulas import Array
from flopsheet.compare.parts import RESOURCES, Curve
from flopsheet.compare.study import Study

NOT_REACHED = "not reached"
MAX_CROSSINGS_SHOWN = 30

# The fields of a curve whose product converts steps to each resource.
_RATES = {
    "steps": (),
    "tokens": ("tokens_per_step",),
    "flops": ("flops_per_step",),
    "wall_hours": ("seconds_per_step",),
    "gpu_hours": ("seconds_per_step", "gpus"),
    "usd": ("seconds_per_step", "gpus", "price"),
}
# A smaller ratio between two curves' settings is rounding, not an unfair comparison.
_SAME_WITHIN = 1.02


def format_quality(quality: float) -> str:
    """Format a metric's value to four significant digits."""
    return display.number(quality, 4)


class ScaledCurve:
    """A curve with its x converted to another resource. It is never extrapolated.

    `bounds` has two rows, the lowest seed and the highest. `conversion` lists the operations applied to x.
    """

    def __init__(self, curve: Curve, resource: str) -> None:
        self.curve, self.name = curve, curve.name
        self.x, self.y = np.array(curve.x), np.array(curve.y)
        self.bounds = np.array([self.y, self.y])
        if curve.spread:
            self.bounds = np.array([curve.spread.low, curve.spread.high])

        # A rate that both resources use cancels out, so the curve does not need it.
        source, target = _RATES[curve.resource], _RATES[resource]
        powers = {rate: 1 for rate in target if rate not in source}
        powers |= {rate: -1 for rate in source if rate not in target}
        missing = [Curve.declared(rate).label for rate in powers if getattr(curve, rate) is None]
        if missing:
            raise InputError(
                f"To plot {curve.name} in {RESOURCES[resource]}, enter its {display.listing(missing)} below."
            )
        self.conversion = ""
        for rate, power in powers.items():
            value = getattr(curve, rate)
            operator = "×" if power > 0 else "/"
            self.conversion += f" {operator} {display.precise(value)} ({Curve.declared(rate).label})"
            if rate == "seconds_per_step":
                value /= SECONDS_PER_HOUR
            self.x *= value**power

    def quality_at(self, amount: float) -> float | None:
        """Return the interpolated quality, or None outside the curve's range."""
        if self.x[0] * (1 - 1e-9) <= amount <= self.x[-1] * (1 + 1e-9):
            return float(np.interp(amount, self.x, self.y))
        return None

    def bounds_at(self, amount: float) -> list[float]:
        """Return the quality of the lowest seed and of the highest."""
        return [float(np.interp(amount, self.x, bound)) for bound in self.bounds]

    def describe_quality(self, amount: float) -> str:
        """Return the quality as text, with the range of its seeds if it is a mean."""
        quality, spread = self.quality_at(amount), self.curve.spread
        if quality is None:
            return NOT_REACHED
        if not spread:
            return format_quality(quality)
        low, high = map(format_quality, self.bounds_at(amount))
        return (
            f"{format_quality(quality)} (the mean of {spread.seeds or 'several'} seeds, from {low} to {high})"
        )

    def amount_to_reach(self, target: float, sign: int) -> float | None:
        """Return the x at which the curve first reaches the target, or None. `sign` is -1 if lower is better."""
        reached = np.flatnonzero(sign * self.y >= sign * target)
        if not reached.size:
            return None
        segment = slice(max(reached[0] - 1, 0), reached[0] + 1)
        return float(np.interp(sign * target, sign * self.y[segment], self.x[segment]))


class Crossing(NamedTuple):
    """A point at which one curve overtakes another."""

    amount: float
    quality: float
    description: str


class Winner(NamedTuple):
    """The best value, and the name of the curve that has it. Curves that tie are all named."""

    name: str
    value: float


@dataclass(frozen=True)
class CurveComparison:
    """The curves of one metric. `budget` is in `resource`, and `sign` is -1 if a lower metric is better."""

    resource: str
    metric: str
    sign: int
    curves: list[ScaledCurve]
    budget: float
    target: float

    def format_amount(self, amount: float | None) -> str:
        """Format an amount of the resource, with its unit."""
        if amount is None:
            return NOT_REACHED
        formats = {"usd": display.usd, "wall_hours": display.duration, "flops": display.flops}
        if self.resource in formats:
            return formats[self.resource](amount)
        return f"{display.count(amount)} {RESOURCES[self.resource]}"

    @cached_property
    def qualities(self) -> list[float | None]:
        """Each curve's quality at the budget."""
        return [curve.quality_at(self.budget) for curve in self.curves]

    @cached_property
    def amounts(self) -> list[float | None]:
        """The resource that each curve needs to reach the target."""
        return [curve.amount_to_reach(self.target, self.sign) for curve in self.curves]

    @property
    def table(self) -> list[tuple[str, str, str]]:
        """A header, and then a row for each curve."""
        at_budget = f"{self.metric} at {self.format_amount(self.budget)}"
        rows = [
            (curve.name, curve.describe_quality(self.budget), self.format_amount(amount))
            for curve, amount in zip(self.curves, self.amounts, strict=True)
        ]
        return [("Method", at_budget, f"To reach {format_quality(self.target)}"), *rows]

    @property
    def best_at_budget(self) -> Winner | None:
        """The best quality at the budget, if any curve covers it."""
        return self._winner(self.qualities, self.sign)

    @property
    def first_to_target(self) -> Winner | None:
        """The least resource that reaches the target, if any curve does."""
        return self._winner(self.amounts, -1)

    def _rank(self, values: list[float | None], sign: int) -> list[tuple[ScaledCurve, float]]:
        """Return the curves that have a value, each with that value, best first."""
        scored = [
            (curve, value) for curve, value in zip(self.curves, values, strict=True) if value is not None
        ]
        return sorted(scored, key=lambda pair: -sign * pair[1])

    def _winner(self, values: list[float | None], sign: int) -> Winner | None:
        ranked = self._rank(values, sign)
        if not ranked:
            return None
        _, best = ranked[0]
        names = [curve.name for curve, value in ranked if math.isclose(value, best)]
        return Winner(display.listing(names, 3), best)

    @property
    def _top_two(self) -> list[ScaledCurve]:
        return [curve for curve, _ in self._rank(self.qualities, self.sign)[:2]]

    @cached_property
    def crossings(self) -> list[Crossing]:
        """Every crossing of two curves, in order of x."""
        pairs = combinations(self.curves, 2)
        return sorted(crossing for first, second in pairs for crossing in self._find_crossings(first, second))

    def _find_crossings(self, first: ScaledCurve, second: ScaledCurve) -> Iterator[Crossing]:
        x: Array = np.union1d(first.x, second.x)
        x = x[(x >= max(first.x[0], second.x[0])) & (x <= min(first.x[-1], second.x[-1]))]
        lead = self.sign * (np.interp(x, first.x, first.y) - np.interp(x, second.x, second.y))
        # Curves that touch and then separate in the same order have not crossed.
        apart = np.flatnonzero(lead)
        before = apart[:-1][np.diff(np.sign(lead[apart])) != 0]
        amounts = x[before] + (x[before + 1] - x[before]) * lead[before] / (lead[before] - lead[before + 1])
        descriptions = np.where(
            lead[before] < 0, f"{first.name} overtakes {second.name}", f"{second.name} overtakes {first.name}"
        )
        return map(
            Crossing, amounts.tolist(), np.interp(amounts, first.x, first.y).tolist(), descriptions.tolist()
        )

    @property
    def example_prefix(self) -> str:
        """The label for example data, or "" if all curves are the user's."""
        return example_prefix(
            [curve.name for curve in self.curves], [curve.curve.invented for curve in self.curves]
        )

    @property
    def sentence(self) -> str:
        """Which curve is best at the budget, and which reaches the target first."""
        best, first = self.best_at_budget, self.first_to_target
        budget, target = self.format_amount(self.budget), format_quality(self.target)
        text = f"No curve has data at {budget}"
        if best:
            leader, *runners_up = self._top_two
            extreme = "highest" if self.sign > 0 else "lowest"
            quality = leader.describe_quality(self.budget)
            text = f"At {budget}, the {extreme} {self.metric} is {quality} for {leader.name}"
            for curve in runners_up:
                text += f", against {curve.describe_quality(self.budget)} for {curve.name}"
        if not first:
            return f"{self.example_prefix}{text}. No curve reaches {target}."
        text += f". First to reach {target} is {first.name}, after {self.format_amount(first.value)}."
        if best and best.name != first.name:
            text += " The winner depends on the budget or target."
        return self.example_prefix + text

    @property
    def warnings(self) -> list[str]:
        """Reasons why the comparison may be noisy or unfair."""
        curves, top_two, warnings = [scaled.curve for scaled in self.curves], self._top_two, []
        if len(top_two) == 2 and any(scaled.curve.spread for scaled in top_two):
            lows, highs = zip(*(scaled.bounds_at(self.budget) for scaled in top_two), strict=True)
            if max(lows) <= min(highs):
                warnings.append(
                    "The seeds of the two best curves overlap at this budget, so the lead could be luck."
                )
        truncated = [curve.name for curve in curves if curve.spread and curve.spread.is_cut]
        if truncated:
            warnings.append(f"Shown only where every seed has data: {display.listing(truncated, 4)}.")

        def warn_if_unequal(message: str, values: list[float | None]) -> None:
            """Add the message, with the range of the values, if they differ."""
            known = [value for value in values if value is not None]
            if known and max(known) > _SAME_WITHIN * min(known):
                warnings.append(message.format(f"{display.count(min(known))} to {display.count(max(known))}"))

        if len(curves) > 1 and self.resource == "steps":
            warn_if_unequal(
                "Steps are not comparable: a step is {} tokens.", [curve.tokens_per_step for curve in curves]
            )
            warn_if_unequal(
                "Steps are not comparable: a step is {} FLOPs.", [curve.flops_per_step for curve in curves]
            )
            if not all(curve.tokens_per_step or curve.flops_per_step for curve in curves):
                warnings.append("Steps may not be comparable. Enter each curve's tokens or FLOPs per step.")
        if self.resource in ("steps", "tokens"):
            warn_if_unequal(
                "Padding differs: {}% of the counted tokens are real.",
                [100 * (1 - curve.padding) for curve in curves if curve.padding is not None],
            )
        warn_if_unequal(
            "Search budgets differ ({} GPU-hours), and the curves do not include them.",
            [curve.search_gpu_hours for curve in curves],
        )
        return warnings

    @property
    def calculation(self) -> list[Step]:
        """The conversion of each curve's x, and the last crossings."""
        steps = [Step("Interpolation", "linear", source="curves are not extrapolated")]
        for scaled in self.curves:
            if scaled.conversion:
                last_x = f"{display.precise(scaled.curve.x[-1])} {RESOURCES[scaled.curve.resource]}"
                end = self.format_amount(scaled.x[-1])
                steps.append(Step(f"End of {scaled.name}", end, values=last_x + scaled.conversion))
        for amount, quality, description in self.crossings[-MAX_CROSSINGS_SHOWN:]:
            where = f"at {self.format_amount(amount)}, with {self.metric} {format_quality(quality)}"
            steps.append(Step(description, where))
        return steps


def compare_curves(study: Study) -> CurveComparison:
    """Compare the study's curves for the selected metric.

    The default budget is the end of the shortest curve. The default target is the best quality that all curves reach.
    """
    view, metric = study.curve_view, study.selected_metric
    curves = [ScaledCurve(curve, view.resource) for curve in study.curves if curve.metric == metric]
    if not curves:
        raise InputError("There are no learning curves yet. Type some points or upload a file below.")
    sign = 1 if view.direction == "max" else -1
    budget, target = view.budget, view.target
    if budget is None:
        budget = min(float(curve.x[-1]) for curve in curves)
    if target is None:
        target = sign * min(float(np.max(sign * curve.y)) for curve in curves)
    return CurveComparison(view.resource, metric, sign, curves, budget, target)
