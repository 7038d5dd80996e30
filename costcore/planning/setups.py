"""The result of a search for the cheapest setup, and which setup to recommend."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from costcore.base.origin import Origin
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import Scenario
from costcore.planning.search import Search

# Our own threshold: a run that takes longer is recommended on demand, since spot capacity may not last.
LONG_RUN_HOURS = 24.0
# Why a search found no setup.
Limit = Literal["price", "memory", "network", "deadline", "max_gpus", "confidence"]


@dataclass(frozen=True)
class Setup:
    """A GPU type, count and capacity for the run. Every field except `base` is a JSON key."""

    gpu: str
    gpu_name: str
    gpus: int
    capacity: str
    usd_per_gpu_hour: float
    price_basis: str
    cheapest_offer: str
    cost_usd: float
    wall_hours: float
    on_time_probability: float
    interrupt_every_hours: float | None
    outside_data: bool  # too few published runs cover this GPU
    base: Scenario = field(repr=False)  # the run on this GPU type and capacity
    price_origin: Origin
    interrupt_origin: Origin | None
    tight_memory: bool

    @property
    def run(self) -> Scenario:
        """The scenario whose estimate is this setup."""
        return self.base.edit(gpus=self.gpus)

    @property
    def can_be_rented(self) -> bool:
        """Whether this many GPUs of the type come with a network for training."""
        return self.gpus <= self.base.card.largest_cluster

    def is_in_use_by(self, run: Scenario) -> bool:
        """Return whether the run already has this setup's hardware, price and interruption rate."""
        resolved = resolve(run)
        planned = (self.gpu, self.gpus, self.capacity, self.usd_per_gpu_hour, self.interrupt_every_hours)
        return (run.gpu, resolved.gpus, run.terms, resolved.price, resolved.interrupt_every) == planned


class Drawbacks(NamedTuple):
    """Reasons not to recommend a setup, the most serious first. Fewer and milder ones sort first."""

    tight_memory: bool
    long_on_spot: bool
    undated_price: bool
    other_vendor: bool
    lacks_precision: bool


@dataclass(frozen=True)
class Setups:
    """Everything that a search found."""

    resolved: ResolvedRun  # the run that was searched for
    search: Search
    searched: list[Scenario]  # the run on each GPU type and capacity that has a price
    setups: list[Setup]  # the cheapest on-time count of each of those, cheapest first
    frontier: list[Setup]  # setups that no other beats on both time and cost, fastest first
    nearest: Setup | None  # if no setup is on time, the one with the best chance
    limit: Limit | None

    def drawbacks(self, setup: Setup) -> Drawbacks:
        """Return the setup's drawbacks. Another vendor is no drawback if the search names its vendors."""
        gpu = setup.base.card
        other_vendor = not self.search.vendors and gpu.vendor != self.resolved.card.vendor
        return Drawbacks(
            setup.tight_memory,
            setup.capacity == "spot" and setup.wall_hours > LONG_RUN_HOURS and self.search.capacity == "any",
            setup.price_origin.is_undated,
            other_vendor,
            self.resolved.precision not in gpu.precisions,
        )

    @cached_property
    def ranked(self) -> list[Setup]:
        """The setups in order of their drawbacks, and then of cost."""
        return sorted(self.setups, key=self.drawbacks)

    @property
    def best(self) -> Setup | None:
        """The recommended setup, or the nearest one if none is on time."""
        return next(iter(self.ranked), self.nearest)

    @property
    def alternative(self) -> Setup | None:
        """The best setup on the other kind of capacity."""
        return next((setup for setup in self.ranked if setup.capacity != self.ranked[0].capacity), None)
