"""Searches for the cheapest GPU type, count and capacity that fits in memory and meets a deadline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from costcore.base.display import rate
from costcore.base.origin import Origin, Source
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import Offer, Terms, listed_prices
from costcore.catalog.prices import catalog_price
from costcore.estimator import uncertainty
from costcore.estimator.moving import with_conditions, with_pin
from costcore.estimator.pricing import known_quote, on_terms
from costcore.estimator.records import YOUR_PRICE, Quote
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import OTHER_TERMS, Scenario
from costcore.planning import odds
from costcore.planning.plans import Limit, Plan, Plans
from costcore.planning.recommendation import Counts
from costcore.planning.search import TERMS, Search

# A GPU's price, and a note on its lowest offer.
_Price = tuple[Quote, str]


class _Option:
    """One GPU type on one kind of capacity, priced at every count."""

    def __init__(self, run: Scenario, counts: Counts, deadline_hours: float, price: _Price) -> None:
        self.run, self.counts, self.grid = run, counts, counts.grid
        self.quote, self.cheapest_offer = price
        self.margin = odds.deadline_margin(self.grid, deadline_hours)
        self.launchable = np.flatnonzero(counts.launchable)

    def plan(self, index: int) -> Plan:
        """Return the plan for the count at this index."""
        run, grid, resolved = self.run, self.grid, self.grid.bill.resolved
        interrupt_every = None
        if resolved.interrupt_every is not None:
            interrupt_every = float(grid.gather(lambda bill: bill.resolved.interrupt_every)[index])
        return Plan(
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


def cheapest_plans(run: Scenario, search: Search) -> Plans:
    """Return the cheapest on-time plan for each GPU type and capacity, or else the limit that rules them out."""
    resolved = resolve(run)
    options = list(_options(resolved, search))
    plans, unrentable, margin_needed = [], [], odds.margin_needed(search.confidence)
    for option in options:
        on_time = option.margin >= margin_needed
        index = option.counts.cheapest(option.counts.launchable & on_time)
        if index is not None:
            plans.append(option.plan(index))
        elif (index := option.counts.cheapest(option.counts.runs & on_time)) is not None:
            unrentable.append(option.plan(index))
    plans.sort(key=lambda plan: plan.cost_usd)

    nearest, usable = None, [option for option in options if option.launchable.size]
    limit: Limit | None = None
    if not options:
        limit = "price"
    elif not usable:
        limit = "network" if any(option.counts.runs.any() for option in options) else "memory"
    elif not plans:
        best = max(usable, key=lambda option: option.margin[option.launchable].max())
        nearest, limit = best.plan(best.launchable[best.margin[best.launchable].argmax()]), "deadline"
        if nearest.wall_hours <= search.deadline:
            limit = "confidence"
        elif unrentable:
            limit = "network"
        elif nearest.gpus == best.counts.gpus[-1]:
            limit = "max_gpus"
    searched = [option.run for option in options]
    return Plans(resolved, search, searched, plans, unrentable, _frontier(usable), nearest, limit)


def _options(resolved: ResolvedRun, search: Search) -> Iterator[_Option]:
    run = with_pin(resolved.run)
    # On other GPUs, a speed keeps its ratio to the modeled one.
    portable_run = with_conditions(run)
    gpus = {run.gpu: run.card}
    if not search.only_this_gpu and resolved.flops_per_item is not None:
        gpus = accelerators() | gpus
    offers = search.allowed_offers()
    for gpu in gpus.values():
        lacks_precision = run.precision and run.precision not in gpu.precisions
        if lacks_precision or (search.vendors and gpu.vendor not in search.vendors):
            continue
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
                base, changes[f"{OTHER_TERMS[terms]}_quote"] = portable_run, None
            priced = base.edit(**changes, gpus=None)
            # Spot and on-demand differ only in their price and interruptions, so they share the step model's work.
            counts = counts.repriced(priced) if counts else Counts.of(priced, search.max_gpus)
            if counts.gpus[0] <= search.max_gpus:
                yield _Option(priced, counts, search.deadline, price)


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


def _frontier(options: list[_Option]) -> list[Plan]:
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
    return [options[option_index[point]].plan(index[point]) for point in reversed(thinned)]
