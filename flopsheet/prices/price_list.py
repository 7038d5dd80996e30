"""A user's own prices: one row per offer, in dollars per GPU-hour."""

import math
import re
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.search import MAX_OWN_OFFERS, OwnOffer
from flopsheet.files.conventions import Conventions
from flopsheet.files.headings import currencies_in
from flopsheet.files.questions import Question
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table
from flopsheet.files.totals import drop_total_rows
from flopsheet.slurm.cards import card_named

MAX_PRICE_LIST_BYTES = 5_000_000
_GPU = ("gpu", "accelerator", "gpu type", "gpu id")
_COUNT = ("gpus", "gpu count", "gpus per instance", "gpus per node", "num gpus", "count", "quantity")
_ON_DEMAND = (
    "on_demand_usd",
    "on_demand_usd_per_gpu_hour",
    "usd_per_gpu_hour",
    "on demand",
    "price",
    "price usd",
)
_SPOT = ("spot_usd", "spot_usd_per_gpu_hour", "spot", "spot price")

_COUNT_IN_NAME = re.compile(
    r"""(?<![a-z\d])(\d{1,2})\s*[x×*]       # 8x H100, gpu_8x_h100
    | (?:(?<![a-z])x|[×*:])\s*(\d{1,2})\b   # H100 x8, h100:8
    | \b(\d{1,2})[\s-]*gpus?\b              # H100 (8 GPUs)
    | ^(\d{1,2})\s(?!gi?b)                  # 8 H100
    | \.(\d{1,2})$                          # BM.GPU.H100.8""",
    re.IGNORECASE | re.VERBOSE,
)
_PER_GPU = re.compile(r"(?i)(per|/)[\s_-]*gpu|gpu[\s_-]*h(ou)?r")
_PER_MACHINE = re.compile(r"(?i)(per|/)[\s_-]*(node|instance|machine|server|vm)")
_NOT_HOURLY = re.compile(
    r"(?i)\b(sec(ond)?|min(ute)?|day|daily|(week|month|year)(ly)?|mo|yr|annual|cents?)\b"
)


class PriceList(NamedTuple):
    offers: list[OwnOffer]
    notes: list[str]  # on the prices that it leaves out


def read_price_list(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    dated: bool = False,
    price_per: str | None = None,
) -> PriceList:
    """Return a table's offers. `price_per` is "gpu" or "machine", for rows that name several GPUs."""
    expected = (*_GPU, *_ON_DEMAND, *_SPOT, "provider")
    table = drop_total_rows(
        read_table(content, name, conventions, expected=expected, max_rows=MAX_OWN_OFFERS)
    )
    gpu_column, spot = table.need(*_GPU), table.find(*_SPOT)
    found = {"on_demand": table.find(*_ON_DEMAND) if spot else table.need(*_ON_DEMAND), "spot": spot}
    columns = {terms: column for terms, column in found.items() if column}
    counts = _gpu_counts(table, gpu_column)
    prices = {terms: _per_gpu_hour(table, column, counts, price_per) for terms, column in columns.items()}
    providers = table.text(table.find("provider", "cloud", "vendor"), "your list")
    days = table.dates(table.find("as_of", "date") if dated else None).dropna().dt.date
    offers = []
    for line, gpu in zip(table.frame.index, table.text(gpu_column), strict=True):
        card = card_named(_COUNT_IN_NAME.sub(" ", gpu))
        if card is None:
            raise table.error(line, gpu_column, "is not a catalog id, such as h100-sxm or a100-sxm-80")
        given = {terms: price[line] for terms, price in prices.items() if line in price}
        if not given:
            raise table.error(line, gpu_column, "has no price")
        try:
            offer = OwnOffer.build(gpu=card.id, provider=providers[line], as_of=days.get(line), **given)
        except InputError as error:
            raise InputError(f"{name}, line {line}: {error}") from None
        if offer.spot and offer.on_demand and offer.spot > offer.on_demand:
            raise table.error(line, columns["spot"], "is above the on-demand price")
        offers.append(offer)
    notes = []
    for terms, column in columns.items():
        if missing := [table.place(line) for line in table.frame.index if line not in prices[terms]]:
            notes.append(f"{name} has no price under {quoted(column)} on {display.listing(missing)}.")
    return PriceList(offers, notes)


def _gpu_counts(table: Table, gpu_column: str) -> dict[int, float]:
    """Return the number of GPUs on each line that states it, in a column or in the GPU's name."""
    counts = {}
    if column := table.find(*_COUNT):
        stated = table.numbers(column).dropna()
        counts = dict(zip(stated.index, stated, strict=True))
    for line, gpu in zip(table.frame.index, table.text(gpu_column), strict=True):
        if match := _COUNT_IN_NAME.search(gpu):
            counts[line] = int("".join(match.groups("")))
    for line, count in counts.items():
        if count < 1 or count % 1:
            raise table.error(line, gpu_column, "needs a whole number of GPUs, of at least 1")
    return counts


def _per_gpu_hour(
    table: Table, column: str, counts: dict[int, float], price_per: str | None
) -> dict[int, float]:
    """Return the column's prices by line, leaving out blanks."""
    if _NOT_HOURLY.search(column):
        raise InputError(f"{table.name}, column {quoted(column)}: prices must be in dollars per hour.")
    listed = table.numbers(column)
    table.refuse(~currencies_in(table.text(column), column).isin(("", "USD")), column, "is not in US dollars")
    prices = {line: usd for line, usd in zip(listed.index, listed, strict=True) if not math.isnan(usd)}
    if _PER_GPU.search(column):
        return prices
    if _PER_MACHINE.search(column):
        price_per = "machine"
        if uncounted := [line for line in prices if line not in counts]:
            raise table.error(uncounted[0], column, "is for a machine. Add its GPUs in a column 'gpus'")
    several = [line for line in prices if counts.get(line, 1) > 1]
    if several and price_per is None:
        usd, count = prices[several[0]], counts[several[0]]
        raise Question(
            f"{table.name}, {table.place(several[0])} lists {count:g} GPUs at {display.usd(usd)}. "
            "Are such prices for the whole machine, or for each GPU?",
            "price_per",
            {"machine": f"{display.usd(usd / count)} per GPU", "gpu": f"{display.usd(usd)} per GPU"},
        )
    if price_per == "machine":
        return {line: usd / counts.get(line, 1) for line, usd in prices.items()}
    return prices
