"""Describe how a change of prices affects the catalog, and runs that were saved before it."""

from itertools import product
from typing import NamedTuple

from costcore.base import display
from costcore.base.origin import OLD, Source
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import TERMS_IN_WORDS, Price, Terms
from costcore.catalog.prices import PriceBook, catalog_price
from costcore.estimator import Estimate, estimate
from costcore.estimator.pricing import quote_of
from costcore.estimator.records import Quote
from costcore.estimator.scenario import OTHER_TERMS, Scenario

CHANGE_HEADER = ("GPU", "Terms", "Before, per GPU-hour", "Now", "Change")


class PriceChange(NamedTuple):
    """One price before and after an update, in USD per GPU-hour. None means that there was no price."""

    gpu: str
    terms: Terms
    before_usd: float | None
    now_usd: float | None

    @property
    def row(self) -> tuple[str, ...]:
        """The cells to show under `CHANGE_HEADER`."""
        before, now = self.before_usd, self.now_usd
        change = ""
        if before and now:
            change = display.signed(display.percent(round(now / before - 1, 3)))
        amounts = (display.usd(usd) if usd else "none" for usd in (before, now))
        return accelerators()[self.gpu].name, TERMS_IN_WORDS[self.terms], *amounts, change


def list_prices(book: PriceBook) -> dict[tuple[str, Terms], Price]:
    """Return every price in the book, by GPU id and terms."""
    prices = {key: book.price(*key) for key in product(accelerators(), OTHER_TERMS)}
    return {key: price for key, price in prices.items() if price}


def compare_books(before: PriceBook, after: PriceBook) -> list[PriceChange]:
    """Return the prices that differ between two books."""
    old, new = (
        {key: price.usd_per_gpu_hour for key, price in list_prices(book).items()} for book in (before, after)
    )
    keys = product(accelerators(), OTHER_TERMS)
    return [PriceChange(*key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]


class Repricing(NamedTuple):
    """One run, estimated at its saved price and at today's."""

    saved: Estimate
    today: Estimate

    @property
    def sentence(self) -> str:
        """Both prices and both costs, for the user."""
        return (
            f"This run was saved with a price of {_describe_price(self.saved)}. "
            f"At today's {_describe_price(self.today)}, it would cost "
            f"{display.usd(self.today.likely.cost_usd)} instead of {display.usd(self.saved.likely.cost_usd)}."
        )

    def as_dict(self) -> dict[str, float]:
        """Return today's price and cost, for JSON output."""
        return {"usd_per_gpu_hour": self.today.usd_per_gpu_hour, "cost_usd": self.today.likely.cost_usd}


def at_todays_prices(run: Scenario) -> Scenario:
    """Return the run without its saved catalog prices. Prices that the user typed stay."""
    for terms in OTHER_TERMS:
        quote = run.recorded_quote(terms)
        if quote and quote.origin.kind is Source.CATALOG:
            run = run.edit(**{f"{terms}_quote": None})
    return run


def without_current_quotes(run: Scenario) -> Scenario:
    """Return the run without the saved prices that equal those in use, so that it follows the next change."""
    for terms in OTHER_TERMS:
        price = catalog_price(run.gpu, terms)
        if price and run.recorded_quote(terms) == Quote.listed(price, run.gpu):
            run = run.edit(**{f"{terms}_quote": None})
    return run


def reprice(result: Estimate) -> Repricing | None:
    """Return the run at today's price, or None unless its saved catalog price has been replaced."""
    run = at_todays_prices(result.run)
    quote, saved = quote_of(run, run.terms), result.resolved.price_origin
    if not quote or not saved:
        return None
    if quote.usd_per_gpu_hour == result.usd_per_gpu_hour and quote.origin.date == saved.date:
        return None
    return Repricing(result, estimate(run))


def price_notes(*results: Estimate) -> list[str]:
    """Return a note for each run whose price has been replaced or is old, without repeats.

    They are kept apart from a result's warnings, which scripts may check, and which must not depend on the date.
    """
    notes = []
    for result in results:
        repriced, origin = reprice(result), result.resolved.price_origin
        if repriced:
            notes.append(repriced.sentence)
        elif origin and origin.is_old:
            notes.append(
                f"The {result.resolved.card.name}'s price is from {origin.date}, {OLD}. "
                "Refresh the prices, or give your own."
            )
    return list(dict.fromkeys(notes))


def _describe_price(result: Estimate) -> str:
    origin, dated = result.resolved.price_origin, "undated"
    if origin and origin.date:
        dated = f"as of {origin.date}"
        if origin.is_old:
            dated += f", {OLD}"
    return f"{display.rate(result.usd_per_gpu_hour, result.run.card.billed_unit)} ({dated})"
