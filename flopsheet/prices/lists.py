"""The team's price list and the refreshed prices, as a ledger stores them."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Annotated, ClassVar, Self

from costcore.base.documents import Document, Inputs
from costcore.base.inputs import Choice, Text
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import Offer, Tier
from costcore.catalog.prices import SHIPPED, PriceBook
from costcore.estimator.quantities import PRICE

LIST_NAMES = {Tier.REFRESHED: "refreshed", Tier.TEAM: "team"}


class StoredOffer(Inputs):
    provider: Annotated[str, Text("Provider", "", 60)]
    gpu: Annotated[str, Choice("GPU", "", tuple(accelerators()))]
    on_demand: Annotated[float | None, PRICE] = None
    spot: Annotated[float | None, PRICE] = None
    as_of: date
    note: Annotated[str, Text("Note", "", 400)] = ""
    source: Annotated[str, Text("Source", "", 1000, required=True)]

    def in_tier(self, tier: Tier) -> Offer:
        return Offer(**{**dict(self), "as_of": self.as_of.isoformat()}, tier=tier)


class PriceLists(Document):
    """A list is None until it is first set, and empty once it is cleared."""

    noun: ClassVar[str] = "price lists"
    refreshed: tuple[StoredOffer, ...] | None = None
    team: tuple[StoredOffer, ...] | None = None
    seen_files: tuple[str, ...] = ()  # digests of the old price files that were migrated or passed over

    def of(self, tier: Tier) -> tuple[StoredOffer, ...] | None:
        return self.team if tier is Tier.TEAM else self.refreshed

    def with_list(self, tier: Tier, offers: Iterable[StoredOffer]) -> Self:
        return self.edit(**{LIST_NAMES[tier]: tuple(offers)})

    @property
    def book(self) -> PriceBook:
        return _book(self)


@lru_cache(maxsize=4)
def _book(lists: PriceLists) -> PriceBook:
    """Return the same object for equal lists, so that its prices are computed once."""
    added = tuple(offer.in_tier(tier) for tier in LIST_NAMES for offer in lists.of(tier) or ())
    return PriceBook(added) if added else SHIPPED
