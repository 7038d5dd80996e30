"""What a visitor's edit of a price, an interruption rate or the GPU does to a run."""

from costcore.base.origin import Origin, Source
from costcore.catalog.offers import Terms
from costcore.estimator.pricing import on_terms, own_price, quote_of
from costcore.estimator.records import OWN_GPU, YOUR_PRICE, Quote
from costcore.estimator.scenario import Scenario


def with_own_price(run: Scenario, terms: Terms, price: float | str | None) -> Scenario:
    """The user's price on either terms, whichever the run is on. None goes back to the catalog's."""
    if terms == run.terms:
        return run.edit(price=price)
    return run.edit(**{f"{terms}_quote": None if price is None else {"usd_per_gpu_hour": price}})


def with_interruptions(run: Scenario, every: float | str | None) -> Scenario:
    """A rate puts the run on spot, and None takes it off. Its typed price serves until spot has one of its own."""
    if every is None:
        return on_terms(run, "on_demand").edit(interrupt_every=None, spot=False)
    price = own_price(run, "spot") or own_price(run, run.terms)
    on_spot = on_terms(run, "spot").edit(interrupt_every=every)
    return on_spot.edit(price=price) if price else on_spot


def as_own_gpu(run: Scenario) -> Scenario:
    """The run on a GPU of the user's own, which starts as a copy of the present one."""
    card, quote = run.card, quote_of(run, run.terms)
    if quote and quote.origin != YOUR_PRICE:
        quote = Quote(quote.usd_per_gpu_hour, Origin(Source.ASSUMED, f"as for the {card.name}", gpu=OWN_GPU))
    figures = {"peak_tflops": card.peak_tflops, "memory_gb": card.memory_gb, f"{run.terms}_quote": quote}
    return run.edit(gpu="Your GPU", **figures)
