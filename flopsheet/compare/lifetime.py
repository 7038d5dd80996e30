"""Compares lifetime costs: a fixed cost F, plus N requests at a cost of s each."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.base.example_data import example_prefix
from flopsheet.compare.frontier import compare
from flopsheet.compare.parts import Option
from flopsheet.compare.study import Study

CAVEAT = "The cost per request is your input. Idle capacity and changes in batch efficiency are not modeled."


def break_even(first: Option, second: Option) -> float | None:
    """Return the positive number of requests at which two options cost the same, if there is one."""
    if first.per_request == second.per_request:
        return None
    requests = (first.fixed - second.fixed) / (second.per_request - first.per_request)
    return requests if 0 < requests < 1e100 else None


def _upfront_order(option: Option) -> tuple[float, float]:
    return option.fixed, option.per_request


def describe_break_even(first: Option, second: Option) -> str:
    """Return a clause that says which of two options is cheaper, and when."""
    if _upfront_order(first) == _upfront_order(second):
        return f"{first.name} and {second.name} are identical"
    early, late = sorted((first, second), key=_upfront_order)
    requests = break_even(early, late)
    if requests is None:
        return f"{early.name} is always cheaper than {late.name}"
    tie = f"{display.count(requests)} requests and {display.usd(early.cost_usd(requests))}"
    return f"they tie at {tie}: {early.name} is cheaper below that, and {late.name} above"


class BreakEven(NamedTuple):
    """A number of requests at which the cheapest option changes."""

    requests: float
    before: Option
    after: Option


@dataclass(frozen=True)
class LifetimeCosts:
    """The feasible options, over a demand of `low` to `high` requests. `excluded` names the others."""

    options: list[Option]
    excluded: list[str]
    low: float
    high: float

    def cheapest(self, requests: float) -> list[Option]:
        """Return the cheapest option at this demand, or several if they tie."""
        least = min(option.cost_usd(requests) for option in self.options)
        return [option for option in self.options if math.isclose(option.cost_usd(requests), least)]

    @cached_property
    def break_evens(self) -> list[BreakEven]:
        """Each change of the cheapest option, as demand grows from zero."""
        changes: list[BreakEven] = []
        current = min(self.options, key=_upfront_order)
        while True:
            candidates = [
                BreakEven(display.rounded(requests, 10), current, option)
                for option in self.options
                if option.per_request < current.per_request and (requests := break_even(current, option))
            ]
            if not candidates:
                return changes
            # Where several lines meet at one point, the flattest is cheapest afterward.
            changes.append(min(candidates, key=lambda change: (change.requests, change.after.per_request)))
            current = changes[-1].after

    @property
    def break_evens_in_range(self) -> list[BreakEven]:
        """The break-even points inside the range of demand."""
        return [change for change in self.break_evens if self.low < change.requests < self.high]

    @property
    def warnings(self) -> list[str]:
        """A warning that names the excluded options, if there are any."""
        if not self.excluded:
            return []
        return [f"Excluded as infeasible: {display.listing(self.excluded)}."]

    @property
    def example_prefix(self) -> str:
        """The label for example data, or "" if all options are the user's."""
        return example_prefix(
            [option.name for option in self.options], [option.invented for option in self.options]
        )

    @property
    def sentence(self) -> str:
        """Which option is cheapest in each part of the range of demand."""
        demand = f"{display.count(self.low)} to {display.count(self.high)} requests"
        changes = self.break_evens_in_range
        if not changes:
            names = [option.name for option in self.cheapest((self.low + self.high) / 2)]
            verb = "tie for" if len(names) > 1 else "is"
            return f"{self.example_prefix}{display.listing(names)} {verb} cheapest across the whole range of {demand}."
        first, *later = changes
        middle = "".join(f"{change.before.name} up to {display.count(change.requests)}, " for change in later)
        return (
            f"{self.example_prefix}{first.before.name} is cheapest up to a break-even at "
            f"{display.count(first.requests)} requests, {middle}and {changes[-1].after.name} above that. "
            f"No option wins across the whole range of {demand}."
        )

    @property
    def calculation(self) -> list[Step]:
        """The break-even of each pair of options, then each option's cost at both ends of the range."""
        precise, steps = display.precise, []
        for first, second in combinations(self.options, 2):
            formula = values = ""
            if break_even(first, second):
                formula = "(F₁ − F₂) / (s₂ − s₁)"
                values = (
                    f"({precise(first.fixed)} − {precise(second.fixed)}) / "
                    f"({precise(second.per_request)} − {precise(first.per_request)})"
                )
            steps.append(
                Step(
                    f"{first.name} against {second.name}", describe_break_even(first, second), formula, values
                )
            )
        for option, requests in product(self.options, (self.low, self.high)):
            cost = display.usd_exact(option.cost_usd(requests))
            values = f"${precise(option.fixed)} + {precise(requests)} × ${precise(option.per_request)}"
            steps.append(Step(f"{option.name} at {display.count(requests)}", cost, "F + N × s", values))
        return steps


def compare_lifetime_costs(study: Study) -> LifetimeCosts:
    """Compare the study's options, except those marked infeasible or named like a method that fails a limit."""
    if not study.options:
        raise InputError("There are no options yet. Enter their costs below.")
    infeasible = []
    with suppress(InputError):
        methods = compare(study.without_examples)
        infeasible = methods.names(methods.infeasible)
    options = [option for option in study.options if option.feasible and option.name not in infeasible]
    if not options:
        raise InputError("No option is feasible. Add one below, or loosen a limit.")
    excluded = [option.name for option in study.options if option not in options]
    return LifetimeCosts(options, excluded, *sorted((study.demand.low, study.demand.high)))
