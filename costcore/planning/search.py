"""The inputs of a search for the cheapest setup."""

from datetime import date
from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Quantity, Text
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import Offer, Terms, Tier
from costcore.catalog.prices import offers
from costcore.estimator.quantities import DEADLINE, INTERRUPT_EVERY, PRICE
from costcore.planning.recommendation import MAX_GPUS_SEARCHED

MAX_OWN_OFFERS = 200
VENDORS = tuple(dict.fromkeys(gpu.vendor for gpu in accelerators().values()))
TERMS: dict[str, tuple[Terms, ...]] = {
    "any": ("on_demand", "spot"),
    "on-demand": ("on_demand",),
    "spot": ("spot",),
}


class OwnOffer(Inputs):
    """One row of the user's price list, in USD per GPU-hour."""

    gpu: Annotated[str, Choice("GPU", "", tuple(accelerators()))]
    provider: Annotated[str, Text("Provider", "", 60)] = "your list"
    on_demand: Annotated[float | None, PRICE] = None
    spot: Annotated[float | None, PRICE] = None
    as_of: date | None = None


class Search(Inputs):
    """The deadline that a setup must meet, and the hardware and prices that it may use."""

    deadline: Annotated[float, DEADLINE] = 336.0
    confidence: Annotated[
        float,
        Quantity("Confidence", "The required chance of meeting each limit.", "fraction", 0.01, 0.999),
    ] = 0.8
    capacity: Annotated[
        str, Choice("Capacity", "Spot is cheaper, and can be interrupted at any time.", tuple(TERMS))
    ] = "any"
    interrupt_every: Annotated[float | None, INTERRUPT_EVERY] = None
    max_gpus: Annotated[
        int, Quantity("Max GPUs", "The largest cluster that you could get.", "whole", 1, MAX_GPUS_SEARCHED)
    ] = 16_384
    providers: tuple[Annotated[str, Text("Provider", "", 60)], ...] = Field(
        default=(), max_length=MAX_OWN_OFFERS
    )
    vendors: tuple[Annotated[str, Choice("Vendor", "", VENDORS)], ...] = Field(
        default=(), max_length=len(VENDORS)
    )
    own_offers: tuple[OwnOffer, ...] = Field(default=(), max_length=MAX_OWN_OFFERS)
    only_this_gpu: bool = False

    @property
    def price_list(self) -> tuple[Offer, ...]:
        """The user's offers, or else the catalog's."""
        own = (
            Offer(offer.provider, offer.gpu, offer.on_demand, offer.spot, tier=Tier.OWN)
            for offer in self.own_offers
        )
        return tuple(own) or offers()

    @property
    def known_providers(self) -> list[str]:
        """The providers in the price list, sorted by name."""
        return sorted({offer.provider for offer in self.price_list}, key=str.lower)

    def allowed_offers(self) -> list[Offer]:
        """Return the offers of the chosen providers, or all offers if none is chosen."""
        known = {name.lower() for name in self.known_providers}
        for name in self.providers:
            if name.lower() not in known:
                raise InputError(
                    f"Provider {quoted(name)} is not one of {', '.join(self.known_providers)}.", "providers"
                )
        chosen = {name.lower() for name in self.providers} or known
        return [offer for offer in self.price_list if offer.provider.lower() in chosen]
