"""What a search for plans may choose from, and what it must meet."""

from datetime import date
from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity, Text
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import Offer, Terms, Tier
from costcore.catalog.prices import offers
from costcore.estimator.quantities import DEADLINE, INTERRUPT_EVERY, PRICE
from costcore.planning.tradeoff import MOST_GPUS_SEARCHED

MAX_OWN_OFFERS = 200
VENDORS = tuple(dict.fromkeys(card.vendor for card in accelerators().values()))
TERMS: dict[str, tuple[Terms, ...]] = {
    "any": ("on_demand", "spot"),
    "on-demand": ("on_demand",),
    "spot": ("spot",),
}


class OwnOffer(Inputs):
    gpu: Annotated[str, Choice("GPU", "", tuple(accelerators()))]
    provider: Annotated[str, Text("Provider", "", 60)] = "your list"
    on_demand: Annotated[float | None, PRICE] = None
    spot: Annotated[float | None, PRICE] = None
    as_of: date | None = None


class Search(Inputs):
    deadline: Annotated[float, DEADLINE] = 336.0
    confidence: Annotated[
        float,
        Quantity(
            "Confidence", "The chance of finishing on time that a plan must have.", "fraction", 0.01, 0.999
        ),
    ] = 0.8
    capacity: Annotated[
        str, Choice("Capacity", "Spot is cheaper, and can be taken away at any time.", tuple(TERMS))
    ] = "any"
    interrupt_every: Annotated[float | None, INTERRUPT_EVERY] = None
    max_gpus: Annotated[
        int, Quantity("Most GPUs", "The largest cluster that you could get.", "whole", 1, MOST_GPUS_SEARCHED)
    ] = 16_384
    providers: tuple[Annotated[str, Text("Provider", "", 60)], ...] = Field(
        default=(), max_length=MAX_OWN_OFFERS
    )
    vendors: tuple[Annotated[str, Choice("Maker", "", VENDORS)], ...] = Field(
        default=(), max_length=len(VENDORS)
    )
    own_offers: tuple[OwnOffer, ...] = Field(default=(), max_length=MAX_OWN_OFFERS)
    only_this_gpu: bool = False

    @property
    def price_list(self) -> tuple[Offer, ...]:
        own = (
            Offer(each.provider, each.gpu, each.on_demand, each.spot, tier=Tier.OWN)
            for each in self.own_offers
        )
        return tuple(own) or offers()

    @property
    def known_providers(self) -> list[str]:
        return sorted({offer.provider for offer in self.price_list}, key=str.lower)
