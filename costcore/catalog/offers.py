"""Providers' offers, and the rules that turn them into one price for each GPU.

Providers differ in price far more than similar GPUs do, so medians over different providers cannot be
compared. GPUs are compared only within one provider's list, and so are spot and on-demand.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from statistics import median
from typing import Literal, NamedTuple

from costcore.base import display
from costcore.base.calculation import Step
from costcore.catalog.accelerators import accelerators

Terms = Literal["on_demand", "spot", "reserved_1y", "reserved_3y"]
TERMS_IN_WORDS = {
    "on_demand": "on-demand",
    "spot": "spot",
    "reserved_1y": "reserved-1y",
    "reserved_3y": "reserved-3y",
}


class Tier(IntEnum):
    """The list that an offer is on. A higher tier outranks a lower one."""

    SHIPPED = 0
    REFRESHED = 1
    TEAM = 2
    OWN = 3  # given for one search


_LIST_NAMES = {Tier.TEAM: " on the team's price list", Tier.OWN: " on your list"}


@dataclass(frozen=True)
class Offer:
    """One provider's prices for one GPU, in dollars per GPU-hour."""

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
    """The price to use for a GPU, with how it was derived and the cheapest offer behind it."""

    usd_per_gpu_hour: float
    basis: str
    cheapest_provider: str
    cheapest_usd_per_gpu_hour: float
    date: str | None = None  # of the latest offer counted
    working: tuple[Step, ...] = ()


Figure = Callable[[Offer], float | None]


class _Typical(NamedTuple):
    """A GPU's price, or its spot share, at a typical provider."""

    value: float
    offers: list[Offer]
    step: Step
    reference: str | None = None  # the GPU that it was compared with


def _on_demand(offer: Offer) -> float | None:
    if offer.card_only:
        return None
    return offer.on_demand


def _spot(offer: Offer) -> float | None:
    if offer.card_only:
        return None
    return offer.spot


def _spot_share(offer: Offer) -> float | None:
    if offer.spot and offer.on_demand and offer.spot < offer.on_demand:
        return offer.spot / offer.on_demand
    return None


def current_offers(offers: Iterable[Offer], gpu: str, figure: Figure = _on_demand) -> list[Offer]:
    """Return the team's offers for a GPU if it has any, or else each provider's from its latest list."""
    usable = [offer for offer in offers if offer.gpu == gpu and figure(offer)]
    negotiated = [offer for offer in usable if offer.tier >= Tier.TEAM]
    if negotiated:
        return negotiated
    refreshed = {offer.provider for offer in usable if offer.tier is Tier.REFRESHED}
    return [offer for offer in usable if offer.tier is Tier.REFRESHED or offer.provider not in refreshed]


def listed_prices(offers: Sequence[Offer], gpu: str) -> dict[Terms, Price]:
    """Return a GPU's prices as these offers state them, for a user who can rent only from these providers."""
    offers = [offer for offer in offers if offer.gpu == gpu and offer.tier >= Tier.TEAM] or offers
    return _prices(offers, gpu, _median(offers, gpu, _on_demand), _median(offers, gpu, _spot_share))


def market_prices(offers: Sequence[Offer]) -> dict[str, dict[Terms, Price]]:
    """Return each GPU's prices at a typical provider, whichever providers happen to list it."""
    listings = Counter(gpu for gpu, _ in {(offer.gpu, offer.provider) for offer in offers})
    gpus = sorted(listings, key=lambda gpu: (-listings[gpu], gpu))
    on_demand, shares = _like_for_like(offers, gpus, _on_demand), _like_for_like(offers, gpus, _spot_share)
    prices = {}
    for gpu in gpus:
        share = shares.get(gpu)
        if share and share.value >= 1:
            share = _median(offers, gpu, _spot_share)
        prices[gpu] = _prices(offers, gpu, on_demand.get(gpu), share)
    return prices


def _like_for_like(offers: Sequence[Offer], gpus: list[str], figure: Figure) -> dict[str, _Typical]:
    """Return each GPU's figure, as a multiple of that of an earlier GPU where a provider lists both.

    A GPU of the same family is preferred. A GPU that only one cloud offers keeps that cloud's figure.
    """
    catalog = accelerators()
    typical_by_gpu: dict[str, _Typical] = {}
    for gpu in gpus:
        references = [
            other
            for other in typical_by_gpu
            if not (catalog[gpu].sold_only_by or catalog[other].sold_only_by)
        ]
        references.sort(key=lambda other: catalog[other].generation != catalog[gpu].generation)
        compared = (
            _compared(offers, gpu, other, typical_by_gpu[other].value, figure) for other in references
        )
        typical = next(filter(None, compared), None) or _median(offers, gpu, figure)
        if typical:
            typical_by_gpu[gpu] = typical
    return typical_by_gpu


def _by_list(offers: Iterable[Offer], figure: Figure) -> dict[tuple[str, Tier], float]:
    """Return the median figure on each provider's list."""
    figures = defaultdict(list)
    for offer in offers:
        if value := figure(offer):
            figures[offer.provider, offer.tier].append(value)
    return {key: median(values) for key, values in figures.items()}


def _compared(
    offers: Sequence[Offer], gpu: str, reference: str, reference_value: float, figure: Figure
) -> _Typical | None:
    """Return a GPU's figure from its ratio to the reference GPU, or None if no provider lists both."""
    theirs = _by_list((offer for offer in offers if offer.gpu == reference), figure)
    counted = [
        offer for offer in current_offers(offers, gpu, figure) if (offer.provider, offer.tier) in theirs
    ]
    if not counted:
        return None
    ratios = {key[0]: value / theirs[key] for key, value in _by_list(counted, figure).items()}
    value, name = reference_value * median(ratios.values()), accelerators()[reference].name
    step = Step(
        _FIGURE_NAMES[figure],
        display.precise(value),
        f"that of the {name} × the median ratio of the two GPUs at one provider",
        f"{display.precise(reference_value)} × {display.precise(median(ratios.values()))}",
        _itemized(ratios.items()),
    )
    return _Typical(value, counted, step, reference)


def _median(offers: Sequence[Offer], gpu: str, figure: Figure) -> _Typical | None:
    """Return the median over a GPU's offers. Undated prices count only where none is dated."""
    counted = current_offers(offers, gpu, figure)
    if figure is not _spot_share:
        counted = [offer for offer in counted if offer.as_of] or counted
    if not counted:
        return None
    figures = [(offer.provider, figure(offer) or 0.0) for offer in counted]
    value = median(value for _, value in figures)
    step = Step(_FIGURE_NAMES[figure], display.precise(value), "the median offer", source=_itemized(figures))
    return _Typical(value, counted, step)


_FIGURE_NAMES: dict[Figure, str] = {
    _on_demand: "On-demand price, USD per GPU-hour",
    _spot: "Spot price, USD per GPU-hour",
    _spot_share: "Spot as a share of on-demand",
}


def _itemized(figures: Iterable[tuple[str, float]]) -> str:
    ordered = sorted(figures, key=lambda pair: pair[1])
    return ", ".join(f"{provider} {display.precise(value)}" for provider, value in ordered)


def _prices(
    offers: Sequence[Offer], gpu: str, on_demand: _Typical | None, share: _Typical | None
) -> dict[Terms, Price]:
    """Return the on-demand and spot prices. Spot offers count directly only if no provider sells both."""
    prices: dict[Terms, Price] = {}
    if on_demand:
        basis = _basis(on_demand, "on-demand")
        prices["on_demand"] = _price(on_demand.value, basis, on_demand.offers, _on_demand, on_demand.step)
    if on_demand and share:
        usd = on_demand.value * share.value
        providers = display.plural(len({offer.provider for offer in share.offers}), "provider")
        basis = f"{display.percent(share.value)} of on-demand, from the spot discount at {providers}"
        values = f"{display.precise(on_demand.value)} × {display.precise(share.value)}"
        step = Step(_FIGURE_NAMES[_spot], display.precise(usd), "on-demand price × share", values)
        prices["spot"] = _price(usd, basis, share.offers, lambda offer: offer.spot, share.step, step)
    elif spot := _median(offers, gpu, _spot):
        is_stated = spot.offers[0].tier >= Tier.TEAM
        if is_stated or not on_demand or spot.value < on_demand.value:
            prices["spot"] = _price(spot.value, _basis(spot, "spot"), spot.offers, _spot, spot.step)
    return prices


def _basis(typical: _Typical, terms: str) -> str:
    if typical.reference:
        providers = display.plural(len({offer.provider for offer in typical.offers}), "provider")
        return f"from its ratio to the {accelerators()[typical.reference].name} at {providers}"
    count = len(typical.offers)
    return f"median of {count} {terms} offers" if count > 1 else f"the one {terms} offer"


def _price(usd: float, basis: str, counted: list[Offer], figure: Figure, *working: Step) -> Price:
    dates = sorted({offer.as_of for offer in counted if offer.as_of})
    basis += _LIST_NAMES.get(counted[0].tier, "")
    if counted[0].tier is not Tier.OWN:
        basis += ", " + (" to ".join(dict.fromkeys(dates[:1] + dates[-1:])) or "undated")
    lowest, provider = min((figure(offer) or 0.0, offer.provider) for offer in counted)
    # The rounding only removes float noise, so that a listed price comes out as it was written.
    return Price(round(usd, 10), basis, provider, lowest, max(dates, default=None), working)
