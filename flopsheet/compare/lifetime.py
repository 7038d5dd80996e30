"""Lifetime cost F + N × s, among the options that are feasible."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.base.example_data import invented_mark
from flopsheet.compare.parts import Option
from flopsheet.compare.study import Study

LEFT_OUT = "Idle serving capacity and changing batch efficiency are left out. Serving cost is not estimated."


def cost(option: Option, requests: float) -> float:
    return option.fixed + requests * option.per_request


def break_even(first: Option, second: Option) -> float | None:
    """The volume above zero at which two options cost the same, if there is one."""
    if first.per_request == second.per_request:
        return None
    requests = (first.fixed - second.fixed) / (second.per_request - first.per_request)
    return requests if 0 < requests < 1e100 else None


def relation(first: Option, second: Option) -> str:
    early, late = sorted((first, second), key=lambda option: (option.fixed, option.per_request))
    if (early.fixed, early.per_request) == (late.fixed, late.per_request):
        return f"{first.name} and {second.name} are identical"
    if (requests := break_even(early, late)) is None:
        return f"{early.name} is always cheaper than {late.name}"
    tie = f"{display.count(requests)} requests and {display.usd(cost(early, requests))}"
    return f"they tie at {tie}: {early.name} is cheaper below that, and {late.name} above"


class Changeover(NamedTuple):
    requests: float
    before: Option
    after: Option


@dataclass(frozen=True)
class Lifetime:
    options: list[Option]
    excluded: list[str]
    low: float
    high: float

    def cheapest(self, requests: float) -> list[Option]:
        least = min(cost(option, requests) for option in self.options)
        return [option for option in self.options if math.isclose(cost(option, requests), least)]

    @property
    def throughout(self) -> list[Option]:
        """Costs are straight lines, so an option that is cheapest at both ends is cheapest between them."""
        return [option for option in self.cheapest(self.low) if option in self.cheapest(self.high)]

    @cached_property
    def switches(self) -> list[float]:
        """Every volume at which the cheapest option changes."""
        ties = ((pair, break_even(*pair)) for pair in combinations(self.options, 2))
        found = sorted(
            at for pair, at in ties if at is not None and all(each in self.cheapest(at) for each in pair)
        )
        # Three lines through one point meet at volumes that differ by rounding.
        return [at for before, at in pairwise([0.0, *found]) if not math.isclose(at, before, rel_tol=1e-7)]

    @cached_property
    def break_evens(self) -> list[Changeover]:
        """Each switch, with the option that is cheapest on either side of it."""
        ends = [0.0, *self.switches, 2 * max(self.switches, default=1)]
        leaders = [self.cheapest((start + end) / 2)[0] for start, end in pairwise(ends)]
        found = map(Changeover, self.switches, leaders, leaders[1:])
        return [each for each in found if each.before is not each.after]

    @property
    def break_evens_in_range(self) -> list[Changeover]:
        return [each for each in self.break_evens if self.low <= each.requests <= self.high]

    @property
    def mark(self) -> str:
        return invented_mark([each.name for each in self.options], [each.invented for each in self.options])

    @property
    def sentence(self) -> str:
        return self.mark + self._verdict

    @property
    def _verdict(self) -> str:
        span = f"{display.count(self.low)} to {display.count(self.high)} requests"
        if winners := self.throughout:
            names = display.listing([option.name for option in winners])
            if len(winners) > 1:
                return f"{names} are identical, and cheapest from {span}."
            return (
                f"{names} is {'cheapest' if self.switches else 'always cheaper, so it wins'} across "
                f"the whole range of {span}."
            )
        first, *later = inside = self.break_evens_in_range
        spells = "".join(f"{each.before.name} up to {display.count(each.requests)}, " for each in later)
        return (
            f"No option wins from {span}. {first.before.name} is cheapest up to a break-even at "
            f"{display.count(first.requests)} requests, {spells}and {inside[-1].after.name} above that."
        )

    @property
    def working(self) -> list[Step]:
        n, steps = display.precise, []
        for first, second in combinations(self.options, 2):
            values = (
                f"({n(first.fixed)} − {n(second.fixed)}) / ({n(second.per_request)} − {n(first.per_request)})"
            )
            formula = ("(F₁ − F₂) / (s₂ − s₁)", values) if break_even(first, second) else ("", "")
            steps.append(Step(f"{first.name} against {second.name}", relation(first, second), *formula))
        for option in self.options:
            for end in (self.low, self.high):
                values = f"${n(option.fixed)} + {n(end)} × ${n(option.per_request)}"
                steps.append(
                    Step(
                        f"{option.name} at {display.count(end)}",
                        display.usd_exact(cost(option, end)),
                        "F + N × s",
                        values,
                    )
                )
        return steps


def lifetime(study: Study, infeasible: Collection[str] = ()) -> Lifetime:
    """Feasibility comes first: an option is out if it is marked so, or shares its name with an infeasible method."""
    options = [option for option in study.options if option.feasible and option.name not in infeasible]
    if not study.options:
        raise InputError("There are no options yet. Type each one's costs below.")
    if not options:
        raise InputError("No option is feasible, so none is costed. Add one below, or loosen a limit.")
    excluded = [option.name for option in study.options if option not in options]
    low, high = sorted((study.demand.low, study.demand.high))
    return Lifetime(options, excluded, low, high)
