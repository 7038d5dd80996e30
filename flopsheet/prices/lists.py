"""The team's price list and the refreshed prices, in the form that a ledger stores."""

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
    """One provider's prices for one GPU, in USD per GPU-hour."""

    provider: Annotated[str, Text("Provider", "", 60)]
    gpu: Annotated[str, Choice("GPU", "", tuple(accelerators()))]
    on_demand: Annotated[float | None, PRICE] = None
    spot: Annotated[float | None, PRICE] = None
    as_of: date
    note: Annotated[str, Text("Note", "", 400)] = ""
    source: Annotated[str, Text("Source", "", 1000, required=True)]


class PriceLists(Document):
    """A ledger's two price lists. A list is None until it is first set, and empty once it is cleared."""

    noun: ClassVar[str] = "price lists"
    refreshed: tuple[StoredOffer, ...] | None = None
    team: tuple[StoredOffer, ...] | None = None
    seen_files: tuple[str, ...] = ()  # digests of the old price files that were migrated or skipped

    def offers(self, tier: Tier) -> tuple[StoredOffer, ...] | None:
        """Return the list of this tier."""
        return self.team if tier is Tier.TEAM else self.refreshed

    def with_list(self, tier: Tier, offers: Iterable[StoredOffer]) -> Self:
        """Return a copy in which these offers replace the list of this tier."""
        return self.edit(**{LIST_NAMES[tier]: tuple(offers)})

    @property
    def book(self) -> PriceBook:
        """The shipped prices, combined with both lists."""
        return _build_book(self)


@lru_cache(maxsize=4)
def _build_book(lists: PriceLists) -> PriceBook:
    """Return the same object for equal lists, so that its prices are computed once."""
    offers = tuple(
        Offer(**offer.model_dump(mode="json"), tier=tier)
        for tier in LIST_NAMES
        for offer in lists.offers(tier) or ()
    )
    return PriceBook(offers) if offers else SHIPPED
