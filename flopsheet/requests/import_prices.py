"""Prices a request's GPUs as the ledger's imports will, so that its estimate and its bill use the same rate."""

import json
import sqlite3

from costcore.base import display
from costcore.base.origin import Origin, Source
from costcore.catalog import prices
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.offers import Tier
from costcore.estimator.pricing import quote_of
from costcore.estimator.quantities import PRICE
from costcore.estimator.records import Quote
from costcore.estimator.scenario import Scenario
from flopsheet.requests.request import Request
from flopsheet.slurm.gpu_names import match_site_gpu, model_name
from flopsheet.slurm.tres import gpu_shares

_SOURCE = "the ledger's imports"
# Our own threshold: a price under a third of a GPU's list price is taken to be for another GPU.
_MAX_DISCOUNT = 3


def at_import_prices(connection: sqlite3.Connection, request: Request) -> Request:
    """Return the request with the imports' prices in place of list prices.

    A price that was typed, or that is on the team's own list, stays. If the imports charge nothing for any of its
    GPUs, the request has no price.
    """
    sql = "SELECT replies FROM imports WHERE instr(replies, 'price') ORDER BY id DESC LIMIT 100"
    imports = [json.loads(replies) for (replies,) in connection.execute(sql)]
    if not imports or request.no_price == "on":
        return request
    sql = "SELECT DISTINCT gpu FROM totals WHERE facet = 'outcome' AND gpu_ms > 0"
    site_gpus = [match_site_gpu(name) for (types,) in connection.execute(sql) for name in gpu_shares(types)]
    stages, free_stages = list(request.stages), 0
    for index, stage in enumerate(stages):
        run = stage.run
        if run is None or stage.price or not stage.uses_gpus or not _has_list_price(run):
            continue
        price = _import_price(imports, site_gpus, run.card)
        if price is not None and price < PRICE.low:
            free_stages += 1
        elif price is not None:
            quote = Quote(price, Origin(Source.FILE, _SOURCE, gpu=run.gpu_key))
            stages[index] = stage.edit(run=run.edit(on_demand_quote=quote))
    if free_stages and free_stages == sum(stage.uses_gpus for stage in stages):
        return request.edit(no_price="on")
    return request.edit(stages=stages)


def describe_import_prices(request: Request) -> list[str]:
    """Return a sentence for each GPU type that has the imports' price."""
    sentences = []
    for run in filter(None, (stage.run for stage in request.stages)):
        quote = run.recorded_quote(run.terms)
        if quote and quote.origin.note == _SOURCE:
            sentences.append(
                f"The {run.card.name} costs {display.rate(quote.usd_per_gpu_hour)}, as in {_SOURCE}."
            )
    return list(dict.fromkeys(sentences))


def _has_list_price(run: Scenario) -> bool:
    """Return whether an on-demand run has no price of its own, and none from the team's list."""
    quote = quote_of(run, run.terms)
    on_team_list = any(offer.tier is Tier.TEAM and offer.gpu == run.gpu for offer in prices.in_use().added)
    is_own = quote is not None and quote.origin.kind is not Source.CATALOG and quote.origin.note != _SOURCE
    return run.terms == "on_demand" and not (is_own or on_team_list)


def _import_price(
    imports: list[dict[str, str]], site_gpus: list[Accelerator | None], card: Accelerator
) -> float | None:
    """Return the latest price that an import gave this GPU, or None.

    A price for all of a file's jobs counts if the ledger has jobs on this GPU. Jobs that name no type may have
    been on it too, unless their price is far below its list price.
    """
    is_on_site = any(gpu and _is_same_model(gpu, card) for gpu in site_gpus)
    listed = prices.catalog_price(card.id)
    lowest_plausible = listed.usd_per_gpu_hour / _MAX_DISCOUNT if listed else 0.0
    for replies in imports:
        for question, price in replies.items():
            if not question.startswith("gpu_prices."):
                continue
            gpu = match_site_gpu(question.removeprefix("gpu_prices."))
            if gpu and _is_same_model(gpu, card):
                return float(price)
        if "price" in replies and (
            is_on_site or (None in site_gpus and float(replies["price"]) >= lowest_plausible)
        ):
            return float(replies["price"])
    return None


def _is_same_model(first: Accelerator, second: Accelerator) -> bool:
    return model_name(first) == model_name(second)
