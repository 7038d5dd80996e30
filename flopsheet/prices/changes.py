"""What a change of prices did: to the catalog, and to a run that was saved before it."""

from dataclasses import dataclass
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


def prices_in(book: PriceBook) -> dict[tuple[str, Terms], Price]:
    every = {(gpu, terms): book.price(gpu, terms) for gpu in accelerators() for terms in OTHER_TERMS}
    return {key: price for key, price in every.items() if price}


class PriceChange(NamedTuple):
    gpu: str
    terms: Terms
    before_usd: float | None
    now_usd: float | None

    @property
    def row(self) -> tuple[str, ...]:
        before, now = self.before_usd, self.now_usd
        moved = display.signed(display.percent(round(now / before - 1, 3))) if before and now else ""
        shown = (display.usd(each) if each else "none" for each in (before, now))
        return accelerators()[self.gpu].name, TERMS_IN_WORDS[self.terms], *shown, moved


def changes_between(before: PriceBook, after: PriceBook) -> list[PriceChange]:
    then, now = (
        {key: price.usd_per_gpu_hour for key, price in prices_in(book).items()} for book in (before, after)
    )
    keys = ((gpu, terms) for gpu in accelerators() for terms in OTHER_TERMS)
    return [PriceChange(*key, then.get(key), now.get(key)) for key in keys if then.get(key) != now.get(key)]


@dataclass(frozen=True)
class Repricing:
    saved: Estimate
    today: Estimate

    @property
    def sentence(self) -> str:
        then, now = (
            f"{display.rate(each.usd_per_gpu_hour)} ({_dated(each)})" for each in (self.saved, self.today)
        )
        return (
            f"This run was saved with a price of {then}. At today's {now}, it would cost "
            f"{display.usd(self.today.likely.cost_usd)} instead of {display.usd(self.saved.likely.cost_usd)}."
        )

    def as_dict(self) -> dict[str, float]:
        return {"usd_per_gpu_hour": self.today.usd_per_gpu_hour, "cost_usd": self.today.likely.cost_usd}


def _dated(result: Estimate) -> str:
    origin = result.job.price_origin
    if not (origin and origin.date):
        return "undated"
    return f"of {origin.date}, {OLD}" if origin.is_old else f"of {origin.date}"


def at_todays_prices(run: Scenario) -> Scenario:
    """What the user typed stays."""
    quotes = {terms: run.recorded_quote(terms) for terms in OTHER_TERMS}
    listed = [terms for terms, quote in quotes.items() if quote and quote.origin.kind is Source.CATALOG]
    return run.edit(**{f"{terms}_quote": None for terms in listed}) if listed else run


def without_current_quotes(run: Scenario) -> Scenario:
    """Return the run without the recorded prices that equal those in use, so that it follows a change of them."""
    for terms in OTHER_TERMS:
        listed = catalog_price(run.gpu, terms)
        if listed and run.recorded_quote(terms) == Quote.listed(listed, run.gpu):
            run = run.edit(**{f"{terms}_quote": None})
    return run


def repricing(result: Estimate) -> Repricing | None:
    """None unless the run holds a price of the catalog's that has since been replaced."""
    today = at_todays_prices(result.run)
    quote, saved = quote_of(today, today.terms), result.job.price_origin
    if not (quote and saved):
        return None
    is_same = (quote.usd_per_gpu_hour, quote.origin.date) == (result.usd_per_gpu_hour, saved.date)
    return None if is_same else Repricing(result, estimate(today))


def price_notes(*results: Estimate) -> list[str]:
    """What today's prices would make of each saved run, or else that its price is old.

    These are not among a result's warnings, which a script may gate on and must not change with the calendar.
    """
    return list(dict.fromkeys(filter(None, map(_note_on, results))))


def _note_on(result: Estimate) -> str | None:
    if today := repricing(result):
        return today.sentence
    origin = result.job.price_origin
    if origin and origin.is_old:
        return f"The {result.job.card.name}'s price is from {origin.date}, {OLD}. Refresh the prices, or give your own."
    return None
