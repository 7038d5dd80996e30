"""Edits of a run's price, interruption rate or GPU that affect several fields at once."""

from costcore.base.origin import Origin, Source
from costcore.catalog.accelerators import match_accelerator
from costcore.catalog.offers import Terms
from costcore.estimator.conditions import OWN_GPU
from costcore.estimator.pricing import on_terms, own_price, quote_of
from costcore.estimator.records import YOUR_PRICE, Quote
from costcore.estimator.scenario import Scenario

# What a new run takes from another, to be on the same GPUs at the same price.
HARDWARE_AND_PRICE = ("gpu", "peak_tflops", "memory_gb", "price", "spot", "on_demand_quote", "spot_quote")


def with_own_price(run: Scenario, terms: Terms, price: float | str | None) -> Scenario:
    """Return the run with the user's price for these terms, whichever it is on. None restores the catalog's."""
    if terms == run.terms:
        return run.edit(price=price)
    return run.edit(**{f"{terms}_quote": None if price is None else {"usd_per_gpu_hour": price}})


def with_interruptions(run: Scenario, every: float | str | None) -> Scenario:
    """Return the run on spot with this interruption rate, or on demand if it is None.

    A typed on-demand price is used on spot until the user types a spot price.
    """
    if every is None:
        return on_terms(run, "on_demand").edit(interrupt_every=None, spot=False)
    price = own_price(run, "spot") or own_price(run, run.terms)
    on_spot = on_terms(run, "spot").edit(interrupt_every=every)
    if price:
        return on_spot.edit(price=price)
    return on_spot


def as_own_gpu(run: Scenario) -> Scenario:
    """Return the run on a custom GPU, which starts as a copy of the current one."""
    gpu, quote = run.card, quote_of(run, run.terms)
    if quote and quote.origin != YOUR_PRICE:
        quote = Quote(quote.usd_per_gpu_hour, Origin(Source.ASSUMED, f"as for the {gpu.name}", gpu=OWN_GPU))
    specs = {"peak_tflops": gpu.peak_tflops, "memory_gb": gpu.memory_gb, f"{run.terms}_quote": quote}
    return run.edit(gpu="Your GPU", **specs)


def for_other_gpu(run: Scenario, gpu: str) -> Scenario:
    """Return the run without its GPU's price and power, if it is about to move to another type.

    They would be hidden inputs there. The sidebar shows them, so it keeps them.
    """
    if gpu == run.gpu or match_accelerator(gpu) == run.card:
        return run
    return run.edit(price=None, on_demand_quote=None, spot_quote=None, watts=None)
