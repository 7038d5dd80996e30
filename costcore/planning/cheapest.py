"""The cheapest GPU type, count and capacity that fits in memory and meets a deadline."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.origin import Origin, Source
from costcore.catalog.accelerators import Accelerator, accelerators
from costcore.catalog.offers import Offer, Terms, listed_prices
from costcore.catalog.prices import catalog_price
from costcore.estimator import GridEstimate, estimate_grid, evidence
from costcore.estimator.job import resolve
from costcore.estimator.moving import on_gpus, portable
from costcore.estimator.pricing import ASSUMED_RATE, known_quote, on_terms
from costcore.estimator.quantities import GPUS
from costcore.estimator.records import YOUR_PRICE, Quote
from costcore.estimator.scenario import RATES, Scenario
from costcore.formulas import Array
from costcore.planning import odds
from costcore.planning.plans import Plan, Plans
from costcore.planning.search import TERMS, Search
from costcore.planning.tradeoff import Room, rentable_counts, room_in


class _Offered(NamedTuple):
    quote: Quote
    cheapest: str


@dataclass(frozen=True)
class _Option:
    """One GPU type on one kind of capacity, priced at every count."""

    base: Scenario
    card: Accelerator
    terms: Terms
    price: _Offered
    grid: GridEstimate
    counts: Array
    margin: Array
    room: Room

    @cached_property
    def fitting(self) -> Any:
        return np.flatnonzero(self.room.counts)

    def plan(self, index: int) -> Plan:
        every, price = self.grid.job.interrupt_every, self.price
        return Plan(
            gpu=self.card.id,
            gpu_name=self.card.name,
            gpus=int(self.counts[index]),
            capacity=self.terms,
            usd_per_gpu_hour=price.quote.usd_per_gpu_hour,
            price_basis=price.quote.origin.note,
            cheapest_offer=price.cheapest,
            cost_usd=float(self.grid.likely.cost_usd[index]),
            wall_hours=float(self.grid.likely.wall_hours[index]),
            on_time_probability=odds.probability(float(self.margin[index])),
            interrupt_every_hours=None if every is None else float(self.grid.spread(every)[index]),
            outside_data=not evidence.covers_gpu(self.grid.job)
            and (self.base.speed_is_carried or not self.base.speed_is_measured),
            base=self.base,
            price_origin=price.quote.origin,
            interrupt_origin=self.grid.job.interrupt_origin,
            tight_memory=self.room.is_tight,
        )


def cheapest_plans(run: Scenario, search: Search) -> Plans:
    options = list(_options(run, search))
    fitting = [option for option in options if option.fitting.size]
    needed = odds.margin_needed(search.confidence)
    plans = []
    for option in fitting:
        on_time = option.fitting[option.margin[option.fitting] >= needed]
        if on_time.size:
            plans.append(
                option.plan(on_time[np.argmin(np.round(np.log(option.grid.likely.cost_usd[on_time]), 9))])
            )
    plans.sort(key=lambda plan: plan.cost_usd)

    nearest, limit = None, None
    if not options:
        limit = "Price binds: no GPU that you allow has this precision and a price on this capacity."
    elif not fitting:
        limit = f"Memory binds: the model fits on no priced GPU type within {display.plural(search.max_gpus, 'GPU')}."
    elif not plans:
        best = max(
            fitting, key=lambda option: (not option.room.is_tight, option.margin[option.fitting].max())
        )
        index = best.fitting[np.argmax(best.margin[best.fitting])]
        nearest = best.plan(index)
        limit = "The deadline binds: more GPUs stop helping before it is met."
        if index == len(best.counts) - 1:
            limit = f"The deadline binds, at the limit of {display.plural(search.max_gpus, 'GPU')}."
        if nearest.wall_hours <= search.deadline:
            limit = (
                "The confidence binds: the best chance of being on time is "
                f"{display.chance(nearest.on_time_probability)}."
            )
    notes, maker = list(_notes(run, search, options)), "" if search.vendors else run.card.vendor
    return Plans(search, plans, _frontier(fitting), nearest, limit, notes, maker, resolve(run).precision)


def _options(run: Scenario, search: Search) -> Iterator[_Option]:
    # Pin a stated speed now: every count is tried from here on.
    job = resolve(run)
    run = on_gpus(run, int(job.gpus))
    elsewhere = portable(run)
    cards = {run.gpu: run.card}
    if not search.only_this_gpu and (job.pace or job.mfu is not None):
        cards = {**accelerators(), **cards}
    allowed = _allowed_offers(search)
    for card in cards.values():
        lacks_precision = run.precision and run.precision not in card.precisions
        if lacks_precision or (search.vendors and card.vendor not in search.vendors):
            continue
        counts, room = _searched_counts(card.node_size, search.max_gpus), None
        for terms in TERMS[search.capacity]:
            price = _price(run, search, allowed, card, terms)
            if price is None:
                continue
            base = _moved(run if card.id == run.gpu else elsewhere, card, terms, price.quote, search)
            grid = estimate_grid(base, gpus=counts)
            margin = odds.deadline_margin(grid, search.deadline)
            room = room or room_in(grid)  # the same on either terms
            yield _Option(base, card, terms, price, grid, counts, margin, room)


@lru_cache(maxsize=64)
def _searched_counts(node_size: int, most: int) -> Array:
    """Every rentable count up to 256 nodes, then steps of about 1%."""
    counts = rentable_counts(node_size, most)
    nodes = np.ceil(np.geomspace(256, GPUS.high, 800))
    keep = (counts <= 256 * node_size) | np.isin(counts, nodes * node_size) | (counts == counts[-1])
    return np.compress(keep & (counts <= most), counts)


def _allowed_offers(search: Search) -> list[Offer]:
    known = {name.lower() for name in search.known_providers}
    for name in search.providers:
        if name.lower() not in known:
            raise InputError(
                f"Provider {quoted(name)} is not one of {', '.join(search.known_providers)}.", "providers"
            )
    wanted = {name.lower() for name in search.providers} or known
    return [offer for offer in search.price_list if offer.provider.lower() in wanted]


def _price(
    run: Scenario, search: Search, allowed: list[Offer], card: Accelerator, terms: Terms
) -> _Offered | None:
    """The run's own GPU has the price that it has on every page, unless the search is narrowed to some offers."""
    narrowed = search.providers or search.own_offers
    listed = listed_prices(allowed, card.id).get(terms) if narrowed else catalog_price(card.id, terms)
    quote = Quote.listed(listed, card.id) if listed else None
    if listed and search.own_offers:
        quote = Quote(listed.usd_per_gpu_hour, Origin(Source.TYPED, listed.basis, gpu=card.id))
    elif card.id == run.gpu and not narrowed:
        quote = known_quote(run, terms)
    if quote is None or quote.origin.kind is Source.ASSUMED:
        return None
    if listed is None or quote.origin == YOUR_PRICE:
        return _Offered(quote, f"{display.rate(quote.usd_per_gpu_hour)}, {quote.origin.note}")
    return _Offered(quote, f"{display.rate(listed.cheapest_usd_per_gpu_hour)}, {listed.cheapest_provider}")


def _moved(run: Scenario, card: Accelerator, terms: Terms, quote: Quote, search: Search) -> Scenario:
    """The run on this GPU and these terms. A price typed for its own GPU does not come along to another."""
    changes: dict[str, Any] = {"gpu": card.id, "spot": terms == "spot", "price": None}
    if card.id == run.gpu:
        run = on_terms(run, terms)
    else:
        changes |= {"on_demand_quote": None, "spot_quote": None}
    if search.interrupt_every:
        changes["interrupt_every"] = search.interrupt_every
    return run.edit(**{**changes, f"{terms}_quote": quote})


def _frontier(options: list[_Option]) -> list[Plan]:
    """Thinned to steps of at least a fifth in time, which is all that a chart can show."""
    if not options:
        return []
    owner = np.concatenate([np.full(option.fitting.size, place) for place, option in enumerate(options)])
    index = np.concatenate([option.fitting for option in options])
    wall = np.concatenate([option.grid.likely.wall_hours[option.fitting] for option in options])
    cost = np.concatenate([option.grid.likely.cost_usd[option.fitting] for option in options])
    order = np.lexsort((cost, wall))
    unbeaten = order[cost[order] < np.minimum.accumulate(np.r_[np.inf, cost[order]])[:-1]]
    kept = [unbeaten[-1]]
    for candidate in unbeaten[::-1]:
        if wall[candidate] < 0.8 * wall[kept[-1]]:
            kept.append(candidate)
    return [options[owner[each]].plan(index[each]) for each in reversed(kept)]


def _notes(run: Scenario, search: Search, options: list[_Option]) -> Iterator[str]:
    if any(option.terms == "spot" for option in options):
        stated = search.interrupt_every or run.interrupt_every
        yield (
            f"Spot plans assume an interruption every {display.duration(stated)}, your figure."
            if stated
            else f"Assumption: on spot, {ASSUMED_RATE.note}. Larger jobs are interrupted more often."
        )
    job = resolve(run)
    if run.stated_speed and any(option.card.id != run.gpu for option in options):
        way = (
            "differ as modelled from what"
            if job.pace and run.stated_speed in RATES
            else "reach the same MFU as"
        )
        yield f"Assumption: other GPU types {way} your speed gives on the {run.card.name}."
    elif not (search.only_this_gpu or job.pace) and job.mfu is None:
        yield "Only this GPU type was searched: without the model's size, its speed cannot be carried to others."
    yield "Whether a provider has that many GPUs free is not checked."
