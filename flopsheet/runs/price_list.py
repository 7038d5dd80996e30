"""A user's own prices: one row per offer, in dollars per GPU-hour."""

import math

from costcore.base.errors import InputError
from costcore.planning.search import MAX_OWN_OFFERS, OwnOffer
from flopsheet.slurm.cards import card_named
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.headings import currencies_in
from flopsheet.tables.reading import read_table

MAX_PRICE_LIST_BYTES = 5_000_000
_GPU = ("gpu", "accelerator", "gpu type", "gpu id")
_ON_DEMAND = (
    "on_demand_usd",
    "on_demand_usd_per_gpu_hour",
    "usd_per_gpu_hour",
    "on demand",
    "price",
    "price usd",
)
_SPOT = ("spot_usd", "spot_usd_per_gpu_hour", "spot", "spot price")


def read_price_list(
    content: bytes | str, name: str, conventions: Conventions | None = None, dated: bool = False
) -> list[OwnOffer]:
    expected = (*_GPU, *_ON_DEMAND, *_SPOT, "provider")
    table = read_table(
        content, name, conventions, expected=expected, max_rows=MAX_OWN_OFFERS
    ).without_totals()
    gpu_column, spot = table.need(*_GPU), table.find(*_SPOT)
    columns = {"on_demand": table.find(*_ON_DEMAND) if spot else table.need(*_ON_DEMAND), "spot": spot}
    prices = {terms: table.numbers(column) for terms, column in columns.items() if column}
    for column in filter(None, columns.values()):
        table.refuse(
            ~currencies_in(table.text(column), column).isin(("", "USD")), column, "is not in US dollars"
        )
    providers = table.text(table.find("provider", "cloud", "vendor"), "your list")
    days = table.dates(table.find("as_of", "date") if dated else None).dropna().dt.date
    offers = []
    for line, gpu in zip(table.frame.index, table.text(gpu_column), strict=True):
        card = card_named(gpu)
        if card is None:
            raise table.error(line, gpu_column, "is not a catalog id, such as h100-sxm or a100-sxm-80")
        given = {terms: price[line] for terms, price in prices.items() if not math.isnan(price[line])}
        if not given:
            raise table.error(line, gpu_column, "has no price")
        try:
            offers.append(
                OwnOffer.build(gpu=card.id, provider=providers[line], as_of=days.get(line), **given)
            )
        except InputError as error:
            raise InputError(f"{name}, line {line}: {error}") from None
    return offers
