"""Rental prices, and the rule that turns many offers into one default."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from statistics import median
from typing import Literal

from costcore.catalog import optional, rows

Terms = Literal["on_demand", "spot", "reserved_1y", "reserved_3y"]
TERMS_IN_WORDS = {
    "on_demand": "on-demand",
    "spot": "spot",
    "reserved_1y": "reserved-1y",
    "reserved_3y": "reserved-3y",
}

CREDIT = "Prices dated 2026-08-22 are rows selected from gpurentalprices.com, under CC BY 4.0."
CREDIT_URL = "https://gpurentalprices.com"


class Tier(IntEnum):
    """Whose offer it is. Of those for one GPU on one terms, only the highest tier counts."""

    SHIPPED = 0
    REFRESHED = 1
    TEAM = 2


_TIER_IN_WORDS = {Tier.SHIPPED: "", Tier.REFRESHED: " from gpuhunt", Tier.TEAM: " on the team's price list"}


@dataclass(frozen=True)
class Offer:
    """One provider's dollars per GPU-hour."""

    provider: str
    gpu: str
    on_demand: float | None = None
    spot: float | None = None
    reserved_1y: float | None = None
    reserved_3y: float | None = None
    card_only: bool = False
    as_of: str = ""
    note: str = ""
    source: str = ""
    tier: Tier = Tier.SHIPPED


@dataclass(frozen=True)
class Price:
    usd_per_gpu_hour: float
    basis: str
    cheapest_provider: str
    cheapest_usd_per_gpu_hour: float
    date: str | None = None  # of the latest offer counted


_added: tuple[Offer, ...] = ()


def use(added: tuple[Offer, ...]) -> None:
    """Offers beside the shipped ones, for the whole process. The application reads them from the data folder."""
    global _added
    _added = added
    catalog_price.cache_clear()


def edition() -> int:
    """Changes with the offers in use, so it belongs in the key of whatever caches a price."""
    return hash(_added)


def offers() -> tuple[Offer, ...]:
    return (*shipped(), *_added)


@cache
def shipped() -> tuple[Offer, ...]:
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


def best_tier(among: Iterable[Offer], gpu: str, terms: Terms = "on_demand") -> list[Offer]:
    """The offers that include a host, in the highest tier that has any."""
    usable = [offer for offer in among if offer.gpu == gpu and getattr(offer, terms) and not offer.card_only]
    tier = max((offer.tier for offer in usable), default=None)
    return [offer for offer in usable if offer.tier == tier]


def median_price(among: Iterable[Offer], gpu: str, terms: Terms = "on_demand") -> Price | None:
    """The median of the best tier's dated offers, or of its undated ones if none is dated."""
    usable = best_tier(among, gpu, terms)
    counted = [offer for offer in usable if offer.as_of] or usable
    if not counted:
        return None
    dates = sorted({offer.as_of for offer in counted})
    when = " to ".join(dict.fromkeys((dates[0], dates[-1]))) or "undated"
    kind = TERMS_IN_WORDS[terms]
    basis = f"median of {len(counted)} {kind} offers" if len(counted) > 1 else f"the one {kind} offer"
    basis += _TIER_IN_WORDS[counted[0].tier]
    cheapest = min(counted, key=lambda offer: getattr(offer, terms))
    # Offers have four decimals, so this rounding only removes the float noise of a midpoint.
    middle = round(median(getattr(offer, terms) for offer in counted), 10)
    return Price(middle, f"{basis}, {when}", cheapest.provider, getattr(cheapest, terms), dates[-1] or None)


@cache
def catalog_price(gpu: str, terms: Terms = "on_demand") -> Price | None:
    return median_price(offers(), gpu, terms)
