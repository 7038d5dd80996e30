"""What a search for the cheapest plan found, and which plan to look at first."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.origin import TYPED, Origin
from costcore.catalog.offers import TERMS_IN_WORDS
from costcore.estimator import estimate
from costcore.estimator.job import resolve
from costcore.estimator.pricing import own_price
from costcore.estimator.scenario import OTHER_TERMS, Scenario
from costcore.planning import odds
from costcore.planning.search import Search


@dataclass(frozen=True)
class Plan:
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
    outside_data: bool
    base: Scenario = field(repr=False)
    price_origin: Origin = TYPED
    interrupt_origin: Origin | None = None
    tight_memory: bool = False

    @property
    def label(self) -> str:
        return f"{self.gpus:,} × {self.gpu_name} {'on spot' if self.capacity == 'spot' else 'on demand'}"

    @property
    def doubts(self) -> list[str]:
        reasons = {
            "its expected peak is over the card's memory": self.tight_memory,
            "its price is undated": self.price_origin.is_undated,
            "too few published runs cover this hardware": self.outside_data,
        }
        return [reason for reason, holds in reasons.items() if holds]

    @property
    def remarks(self) -> list[str]:
        """Its interruptions, if it is on spot, and then its doubts."""
        if not (self.interrupt_every_hours and self.interrupt_origin):
            return self.doubts
        every = display.duration(self.interrupt_every_hours)
        return [f"interrupted every {every} ({self.interrupt_origin.kind})", *self.doubts]

    @property
    def run(self) -> Scenario:
        """The scenario whose estimate is this plan."""
        return self.base.edit(gpus=self.gpus)

    def is_in_use_by(self, run: Scenario) -> bool:
        job = resolve(run)
        planned = (self.gpu, self.gpus, self.capacity, self.usd_per_gpu_hour, self.interrupt_every_hours)
        return (run.gpu, job.gpus, run.terms, job.price, job.interrupt_every) == planned

    def replaces(self, run: Scenario) -> list[str]:
        """A sentence for each of the user's own figures that applying this plan would not keep."""
        words = [
            f"Your {TERMS_IN_WORDS[terms]} price of {display.usd(price)} for the {run.card.name} is dropped."
            for terms in OTHER_TERMS
            if (price := own_price(run, terms)) and price != own_price(self.base, terms)
        ]
        if run.stated_speed != self.base.stated_speed:
            words.append(f"Your speed on the {run.card.name} is carried over as an MFU.")
        return words

    def working(self, search: Search) -> list[Step]:
        chance = odds.working(self.wall_hours, search.deadline, self.on_time_probability)
        return [chance, *estimate(self.run).working]

    def as_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "base"}
        return {name: asdict(value) if isinstance(value, Origin) else value for name, value in fields.items()}


@dataclass(frozen=True)
class Plans:
    search: Search
    plans: list[Plan]  # the cheapest count of each GPU type and capacity, cheapest first
    frontier: list[Plan]  # fitting plans that no other beats on both time and dollars, fastest first
    nearest: Plan | None
    binding_limit: str | None
    notes: list[str]
    maker: str = ""  # of the run's own GPU, unless the search names its makers
    precision: str = "bf16"  # the run's

    @cached_property
    def lead(self) -> Plan | None:
        """The plan to look at first: the cheapest that has what `_lacks` asks for, or the most of it."""
        return min(self.plans, key=self._remoteness, default=self.nearest)

    @property
    def in_order_shown(self) -> list[Plan]:
        """The lead, the plans like it, and then the others; each group cheapest first."""
        return sorted(self.plans, key=self._remoteness)

    def _lacks(self, plan: Plan) -> dict[str, str | None]:
        """What a lead should have, the weightiest first, and why this plan does not."""
        card, bits = plan.base.card, self.precision
        wanted = (
            ("with room in memory", "its expected peak does not fit", plan.tight_memory),
            ("at a dated price", "its price is undated", plan.price_origin.is_undated),
            (
                f"on {self.maker} hardware",
                "it is another maker's hardware",
                self.maker not in ("", card.vendor),
            ),
            (f"in {bits}", f"it has no {bits}", bits not in card.precisions),
        )
        return {scope: reason if lacks else None for scope, reason, lacks in wanted}

    def _remoteness(self, plan: Plan) -> list[bool]:
        return [*map(bool, self._lacks(plan).values())]

    @property
    def sentence(self) -> str:
        goal = f"{display.duration(self.search.deadline)} with {display.percent(self.search.confidence)} confidence"
        if (best := self.lead) is None:
            return f"No plan qualifies. {self.binding_limit}"
        figures = f"{best.label}: {display.usd(best.cost_usd)}, likely {display.duration(best.wall_hours)}"
        if not self.plans:
            return f"No plan finishes in {goal}. {self.binding_limit} The nearest is {figures}."
        cheaper = [self._lacks(plan) for plan in self.plans if plan.cost_usd < best.cost_usd]
        scope = [
            has for has, why in self._lacks(best).items() if not why and any(each[has] for each in cheaper)
        ]
        within = f", {' '.join(scope)}," if scope else ""
        text = f"The cheapest way to finish in {goal}{within} is {figures}."
        return f"{text} Check it first: {display.listing(best.doubts)}." if best.doubts else text

    @property
    def cheaper_elsewhere(self) -> str | None:
        if not self.plans or (cheapest := self.plans[0]) is self.lead:
            return None
        but = display.listing([*filter(None, self._lacks(cheapest).values())])
        return f"{cheapest.label} looks cheaper, at {display.usd(cheapest.cost_usd)}, but {but}."
