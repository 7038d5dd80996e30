"""Sweeps against a monthly budget."""

import math
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from costcore.formulas import Array
from costcore.planning.odds import Range, exceeds
from costcore.planning.sweep import PricedSweep, total_range
from costcore.planning.timeline import Timeline


@dataclass(frozen=True)
class SweepMonth:
    """Sweeps that run one after another. Their total is compared with one month's budget, however long they take."""

    sweeps: tuple[PricedSweep, ...]
    budget_usd: float = math.inf
    spent_usd: float = 0.0
    first_day: date = field(default_factory=date.today)

    @property
    def has_budget(self) -> bool:
        """Whether a budget was given."""
        return self.budget_usd < math.inf

    @property
    def runs(self) -> int:
        """The total number of runs."""
        return sum(priced.runs for priced in self.sweeps)

    @property
    def gpu_hours(self) -> float:
        """The total GPU-hours."""
        return sum(priced.gpu_hours for priced in self.sweeps)

    @property
    def machine_hours(self) -> float:
        """The total hours on CPU machines."""
        return sum(priced.machine_hours for priced in self.sweeps)

    @property
    def costs_usd(self) -> list[float]:
        """The likely cost of each sweep."""
        return [priced.cost_usd for priced in self.sweeps]

    @property
    def cost_usd(self) -> float:
        """The total cost of the sweeps."""
        return sum(self.costs_usd)

    @cached_property
    def cost_range(self) -> Range:
        """The total cost with its 80% range."""
        return total_range(self.sweeps, "cost_usd")

    @property
    def budget_share(self) -> float:
        """The sweeps' cost as a fraction of the budget."""
        return self.cost_usd / self.budget_usd

    @property
    def available_usd(self) -> float:
        """The budget that is not spent yet."""
        return self.budget_usd - self.spent_usd

    @property
    def left_usd(self) -> float:
        """The budget that remains after the sweeps. It is negative if they do not fit."""
        return self.available_usd - self.cost_usd

    @property
    def fits(self) -> bool:
        """Whether the likely cost fits in what remains of the budget."""
        return not exceeds(self.spent_usd + self.cost_usd, self.budget_usd)

    @property
    def over_budget_probability(self) -> float:
        """The chance that the sweeps cost more than what remains of the budget."""
        return self.cost_range.chance_above(self.available_usd)

    @cached_property
    def timeline(self) -> Timeline:
        """When each sweep runs."""
        return Timeline.in_order(self.first_day, [priced.wall_hours for priced in self.sweeps])

    @property
    def usd_by_month(self) -> Array:
        """The likely cost in each of the timeline's months."""
        return self.timeline.by_month(self.costs_usd)

    def affordable_trials(self, index: int) -> int:
        """Return the most trials that the sweep at `index` can have, if the others stay as they are."""
        chosen = self.sweeps[index]
        return chosen.trials_within(self.left_usd + chosen.cost_usd)
