"""A run's price per GPU-hour and its spot interruption rate. Every page gets them from here."""

import numpy as np

from costcore.base import display
from costcore.base.origin import Origin, Source, assumed
from costcore.catalog.offers import Terms
from costcore.catalog.prices import catalog_price
from costcore.estimator.quantities import INTERRUPT_EVERY
from costcore.estimator.records import YOUR_PRICE, Quote
from costcore.estimator.scenario import OTHER_TERMS, Scenario
from costcore.formulas import Numbers

# Assumption: no provider publishes a spot interruption rate.
NODE_RECLAIMED_EVERY_HOURS = 168.0
ASSUMED_RATE = assumed(
    f"each node is preempted once every {display.duration(NODE_RECLAIMED_EVERY_HOURS)}; no provider publishes a rate"
)
# Assumption, for a GPU with no spot offer: a discount that nobody offers must not shrink a budget.
ASSUMED_SPOT_SHARE = 1.0


def _stated_quote(run: Scenario, terms: Terms) -> Quote | None:
    if recorded := run.recorded_quote(terms):
        return recorded
    return Quote(run.price) if run.price and terms == run.terms else None


def known_quote(run: Scenario, terms: Terms) -> Quote | None:
    """Return the user's price on these terms, or the catalog's as it stood when the run was saved, or today's.

    A catalog spot price that does not undercut the run's own on-demand price is no offer for this run.
    """
    if stated := _stated_quote(run, terms):
        return stated
    listed = None if run.peak_tflops else catalog_price(run.gpu, terms)
    on_demand = _stated_quote(run, "on_demand")
    if listed is None or (on_demand and on_demand.usd_per_gpu_hour <= listed.usd_per_gpu_hour):
        return None
    return Quote.listed(listed, run.gpu)


def quote_of(run: Scenario, terms: Terms) -> Quote | None:
    """Return the run's price on these terms, or None.

    If only the other terms have a price, that is used, except that a catalog spot price never stands in for on-demand.
    """
    if known := known_quote(run, terms):
        return known
    other = known_quote(run, OTHER_TERMS[terms])
    if other and terms == "spot":
        why = "the on-demand price, since no cheaper spot offer is listed"
        return Quote(
            other.usd_per_gpu_hour * ASSUMED_SPOT_SHARE, Origin(Source.ASSUMED, why, gpu=run.gpu_key)
        )
    if other and other.origin.kind is not Source.CATALOG:
        why = "your spot price, since the catalog has no on-demand offer"
        return Quote(
            other.usd_per_gpu_hour / ASSUMED_SPOT_SHARE, Origin(Source.ASSUMED, why, gpu=run.gpu_key)
        )
    return None


def with_price(run: Scenario) -> Scenario:
    """Return the run with the current catalog prices recorded, so that a link or file keeps them after an update."""
    if run.price and not run.recorded_quote(run.terms):
        return run
    return run.edit(**{f"{terms}_quote": known_quote(run, terms) for terms in OTHER_TERMS})


def own_price(run: Scenario, terms: Terms) -> float | None:
    """Return the price that the user typed for these terms, or None."""
    quote = known_quote(run, terms)
    return quote.usd_per_gpu_hour if quote and quote.origin == YOUR_PRICE else None


def on_terms(run: Scenario, terms: Terms) -> Scenario:
    """Return the run on spot or on demand. A typed price stays with the terms that it was typed for."""
    if terms == run.terms:
        return run
    left = known_quote(run, run.terms) if run.price else None
    return run.edit(spot=terms == "spot", price=None, **{f"{run.terms}_quote": left})


def assumed_interrupt_hours(gpus: Numbers, node_size: int) -> Numbers:
    """Return the assumed mean hours between spot interruptions of a whole job."""
    return np.maximum(NODE_RECLAIMED_EVERY_HOURS / np.ceil(gpus / node_size), INTERRUPT_EVERY.low)
