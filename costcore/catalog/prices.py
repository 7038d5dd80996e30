"""The prices in use: the shipped offers, and any that the application adds for the current user."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property

from costcore.catalog import optional, rows
from costcore.catalog.offers import Offer, Price, Terms, Tier, listed_prices, market_prices

CREDIT = "Prices dated 2026-08-22 are rows selected from gpurentalprices.com, under CC BY 4.0."
CREDIT_URL = "https://gpurentalprices.com"


@dataclass(frozen=True)
class PriceBook:
    """The shipped offers, with a ledger's refreshed and team offers added."""

    added: tuple[Offer, ...] = ()

    @property
    def offers(self) -> tuple[Offer, ...]:
        """All offers: the shipped ones and the added ones."""
        return (*shipped(), *self.added)

    @cached_property
    def edition(self) -> int:
        """A number that identifies these prices, for cache keys."""
        return hash(self.added)

    @cached_property
    def _prices(self) -> dict[str, dict[Terms, Price]]:
        prices = market_prices([offer for offer in self.offers if offer.tier < Tier.TEAM])
        team = [offer for offer in self.added if offer.tier is Tier.TEAM]
        for gpu in {offer.gpu for offer in team}:
            listed = listed_prices(team, gpu)
            # The market's spot discount does not apply to a team's own rate.
            prices[gpu] = listed if "on_demand" in listed else prices.get(gpu, {}) | listed
        return prices

    def price(self, gpu: str, terms: Terms) -> Price | None:
        """Return a GPU's price on these terms, or None if nobody offers it."""
        return self._prices.get(gpu, {}).get(terms)


SHIPPED = PriceBook()
# One server has visitors who may see the team's prices and visitors who may not. A new thread has the shipped ones.
_in_use = ContextVar("prices", default=SHIPPED)


def in_use() -> PriceBook:
    """Return the prices that this thread or task uses."""
    return _in_use.get()


def use(book: PriceBook) -> None:
    """Use these prices from now on, in this thread or task."""
    _in_use.set(book)


@contextmanager
def using(book: PriceBook) -> Iterator[None]:
    """Use these prices inside the block, or in each call of the function that it decorates."""
    before = _in_use.set(book)
    try:
        yield
    finally:
        _in_use.reset(before)


def edition() -> int:
    """Return a number that changes with the prices in use, for the key of whatever caches a price."""
    return in_use().edition


def offers() -> tuple[Offer, ...]:
    """Return all offers in use."""
    return in_use().offers


def catalog_price(gpu: str, terms: Terms = "on_demand") -> Price | None:
    """Return a GPU's current price on these terms, or None if nobody offers it."""
    return in_use().price(gpu, terms)


@cache
def shipped() -> tuple[Offer, ...]:
    """Return the offers in prices.csv."""
    return tuple(
        Offer(
            provider=row["provider"],
            gpu=row["gpu"],
            on_demand=optional(row["on_demand_usd"]),
            spot=optional(row["spot_usd"]),
            reserved_1y=optional(row["reserved_1y_usd"]),
            reserved_3y=optional(row["reserved_3y_usd"]),
            card_only=row["includes_host"] == "false",
            as_of=row["as_of"],
            note=row["note"],
            source=row["source"],
        )
        for row in rows("prices")
    )
