"""Searches for the cheapest GPU type, count and capacity that fits in memory and meets a deadline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from costcore.base.display import rate
from costcore.base.origin import Origin, Source
from costcore.catalog.accelerators import Accelerator, accelerators
from costcore.catalog.offers import Offer, Terms, listed_prices
from costcore.catalog.prices import catalog_price
from costcore.estimator import uncertainty
from costcore.estimator.moving import with_conditions, with_pin
from costcore.estimator.pricing import known_quote, on_terms
from costcore.estimator.records import YOUR_PRICE, Quote
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import OTHER_TERMS, Scenario
from costcore.formulas import flops
from costcore.planning import odds
from costcore.planning.recommendation import Counts, Mask
from costcore.planning.search import TERMS, Search
from costcore.planning.setups import Limit, Setup, Setups

# A GPU's price, and a note on its lowest offer.
_Price = tuple[Quote, str]


class _Option:
    """One GPU type on one kind of capacity, priced at every count."""

    def __init__(self, run: Scenario, counts: Counts, search: Search, price: _Price) -> None:
        self.run, self.counts, self.grid = run, counts, counts.grid
        self.quote, self.cheapest_offer = price
        self.margin = odds.deadline_margin(self.grid, search.deadline)
        self.on_time = self.margin >= odds.margin_needed(search.confidence)
        self.launchable = np.flatnonzero(counts.launchable)

    def cheapest(self, allowed: Mask) -> Setup | None:
        """Return the cheapest on-time setup among the allowed counts, or None."""
        index = self.counts.cheapest(allowed & self.on_time)
        return None if index is None else self.setup(index)

    def setup(self, index: int) -> Setup:
        """Return the setup for the count at this index."""
        run, grid, resolved = self.run, self.grid, self.grid.bill.resolved
        interrupt_every = None
        if resolved.interrupt_every is not None:
            interrupt_every = float(grid.gather(lambda bill: bill.resolved.interrupt_every)[index])
        return Setup(
            gpu=resolved.card.id,
            gpu_name=resolved.card.name,
            gpus=int(self.counts.gpus[index]),
            capacity=run.terms,
            usd_per_gpu_hour=self.quote.usd_per_gpu_hour,
            price_basis=self.quote.origin.note,
            cheapest_offer=self.cheapest_offer,
            cost_usd=float(grid.likely.cost_usd[index]),
            wall_hours=float(grid.likely.wall_hours[index]),
            on_time_probability=odds.probability(self.margin[index]),
            interrupt_every_hours=interrupt_every,
            outside_data=not uncertainty.covers_gpu(resolved)
            and (bool(run.changed_since_measured) or not run.speed_is_measured),
            base=run,
            price_origin=self.quote.origin,
            interrupt_origin=resolved.interrupt_origin,
            tight_memory=bool(self.counts.is_tight[index]),
        )


def cheapest_setups(run: Scenario, search: Search) -> Setups:
    """Return the cheapest on-time setup for each GPU type and capacity, or else the limit that rules them out."""
    resolved = resolve(run)
    cards = _cards(resolved, search)
    # A single machine that is too slow even at its peak gives no setup, unless nothing else is allowed.
    in_reach = [card for card in cards if not _is_out_of_reach(resolved, card, search.deadline)]
    options = list(_options(resolved, search, in_reach)) or list(_options(resolved, search, cards))
    found = (option.cheapest(option.counts.launchable) for option in options)
    setups = sorted(filter(None, found), key=lambda setup: setup.cost_usd)

    nearest, usable = None, [option for option in options if option.launchable.size]
    limit: Limit | None = None
    if not options:
        limit = "price"
    elif not usable:
        limit = "network" if any(option.counts.runs.any() for option in options) else "memory"
    elif not setups:
        best = max(usable, key=lambda option: option.margin[option.launchable].max())
        nearest, limit = best.setup(best.launchable[best.margin[best.launchable].argmax()]), "deadline"
        if nearest.wall_hours <= search.deadline:
            limit = "confidence"
        elif any(option.cheapest(option.counts.runs) for option in options):
            limit = "network"
        elif nearest.gpus == best.counts.gpus[-1] and not resolved.run.is_only_timed:
            limit = "max_gpus"
    searched = [option.run for option in options]
    return Setups(resolved, search, searched, setups, _frontier(usable), nearest, limit)


def left_out(setups: Setups) -> list[Setup]:
    """Return the on-time setups that cost less than the recommended one, cheapest first, rentable or not."""
    single_machines = [
        card for card in _cards(setups.resolved, setups.search) if card.largest_cluster < np.inf
    ]
    options = _options(setups.resolved, setups.search, single_machines)
    on_any_count = filter(None, (option.cheapest(option.counts.runs) for option in options))
    unrentable = [setup for setup in on_any_count if not setup.can_be_rented]
    limit = setups.ranked[0].cost_usd if setups.setups else np.inf
    return sorted(
        (setup for setup in setups.setups + unrentable if setup.cost_usd < limit),
        key=lambda setup: setup.cost_usd,
    )


def _cards(resolved: ResolvedRun, search: Search) -> list[Accelerator]:
    """Return the GPU types to search. Without FLOPs, a speed says nothing about other types."""
    run = resolved.run
    cards = {run.gpu: run.card}
    if not search.only_this_gpu and resolved.flops_per_item is not None:
        cards = accelerators() | cards
    return [
        card
        for card in cards.values()
        if (run.precision in (None, *card.precisions))
        and (card.vendor in search.vendors or not search.vendors)
    ]


def _is_out_of_reach(resolved: ResolvedRun, card: Accelerator, deadline_hours: float) -> bool:
    gpu_hours = flops.gpu_hours(
        resolved.flops or 0.0, card.peak_tflops * 1e12, card.highest_mfu(resolved.precision)
    )
    return bool(gpu_hours / card.largest_cluster > deadline_hours)


def _options(resolved: ResolvedRun, search: Search, cards: list[Accelerator]) -> Iterator[_Option]:
    run = with_pin(resolved.run)
    # On other GPUs, a speed keeps its ratio to the modeled one.
    portable_run = with_conditions(run)
    offers = search.allowed_offers()
    for gpu in cards:
        counts = None
        for terms in TERMS[search.capacity]:
            price = _price(run, search, offers, gpu.id, terms)
            if price is None:
                continue
            changes: dict[str, Any] = {
                "gpu": gpu.id,
                "spot": terms == "spot",
                "price": None,
                f"{terms}_quote": price[0],
            }
            if search.interrupt_every:
                changes["interrupt_every"] = search.interrupt_every
            if gpu.id == run.gpu:
                base = on_terms(run, terms)
            else:
                # Prices that were typed for the run's own GPU stay with that GPU.
                base = portable_run
                changes |= dict.fromkeys(("peak_tflops", "memory_gb", f"{OTHER_TERMS[terms]}_quote"))
            # Validation would take a fifth of the search. `Setup.run` validates the setups that are used.
            priced = base.model_copy(update=changes)
            # Spot and on-demand differ only in their price and interruptions, so they share the step model's work.
            counts = counts.repriced(priced) if counts else Counts.of(priced, search.max_gpus)
            if counts.gpus[0] <= search.max_gpus:
                yield _Option(priced, counts, search, price)


def _price(run: Scenario, search: Search, offers: list[Offer], gpu: str, terms: Terms) -> _Price | None:
    """Return a GPU's price and a note on its lowest offer, or None if it has no price.

    The run's own GPU has the same price as on every page, unless the search is limited to some offers.
    """
    is_limited = search.providers or search.own_offers
    listed = listed_prices(offers, gpu).get(terms) if is_limited else catalog_price(gpu, terms)
    quote = None
    if gpu == run.gpu and not is_limited:
        quote = known_quote(run, terms)
    elif listed and search.own_offers:
        quote = Quote(listed.usd_per_gpu_hour, Origin(Source.TYPED, listed.basis, gpu=gpu))
    elif listed:
        quote = Quote.listed(listed, gpu)
    if quote is None or quote.origin.kind is Source.ASSUMED:
        return None
    if listed is None or quote.origin == YOUR_PRICE:
        return quote, f"{rate(quote.usd_per_gpu_hour)}, {quote.origin.note}"
    return quote, f"{rate(listed.cheapest_usd_per_gpu_hour)}, {listed.cheapest_provider}"


def _frontier(options: list[_Option]) -> list[Setup]:
    """Return the Pareto frontier of time and cost, thinned to steps of at least 20% in time."""
    if not options:
        return []
    option_index = np.repeat(np.arange(len(options)), [option.launchable.size for option in options])
    index = np.concatenate([option.launchable for option in options])
    wall = np.concatenate([option.grid.likely.wall_hours[option.launchable] for option in options])
    cost = np.concatenate([option.grid.likely.cost_usd[option.launchable] for option in options])
    order = np.lexsort((cost, wall))
    pareto = order[cost[order] < np.minimum.accumulate(np.r_[np.inf, cost[order]])[:-1]]
    thinned = [pareto[-1]]
    for point in pareto[::-1]:
        if wall[point] < 0.8 * wall[thinned[-1]]:
            thinned.append(point)
    return [options[option_index[point]].setup(index[point]) for point in reversed(thinned)]
