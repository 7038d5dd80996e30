"""Read a user's price list: one row for each offer, in USD per GPU-hour."""

import re
from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.search import MAX_OWN_OFFERS, OwnOffer
from flopsheet.files.conventions import Conventions
from flopsheet.files.headings import read_currencies
from flopsheet.files.questions import Question
from flopsheet.files.reading import read_table
from flopsheet.files.table import Table
from flopsheet.files.totals import drop_total_rows
from flopsheet.slurm.gpu_names import match_site_gpu

MAX_PRICE_LIST_BYTES = 5_000_000
_GPU_COLUMNS = ("gpu", "accelerator", "gpu type", "gpu id")
_COUNT_COLUMNS = ("gpus", "gpu count", "gpus per instance", "gpus per node", "num gpus", "count", "quantity")
_ON_DEMAND_COLUMNS = (
    "on_demand_usd",
    "on_demand_usd_per_gpu_hour",
    "usd_per_gpu_hour",
    "on demand",
    "price",
    "price usd",
)
_SPOT_COLUMNS = ("spot_usd", "spot_usd_per_gpu_hour", "spot", "spot price")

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
    """The offers in a file, and notes for the user."""

    offers: list[OwnOffer]
    notes: list[str]  # about prices that are missing


def read_price_list(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    dated: bool = False,
    price_per: str | None = None,
) -> PriceList:
    """Return the offers in a table.

    Args:
        content: The file's bytes or text.
        name: The file's name, for messages.
        conventions: The user's answers about the table's format.
        dated: Whether to read each offer's date.
        price_per: "gpu" or "machine": what a price is for, in a row that lists several GPUs.
    """
    expected = (*_GPU_COLUMNS, *_ON_DEMAND_COLUMNS, *_SPOT_COLUMNS, "provider")
    table = drop_total_rows(
        read_table(content, name, conventions, expected=expected, max_rows=MAX_OWN_OFFERS)
    )
    gpu_column = table.require(*_GPU_COLUMNS)
    table.require(*_ON_DEMAND_COLUMNS, *_SPOT_COLUMNS)
    gpu_counts = _read_gpu_counts(table, gpu_column)
    prices, notes = pd.DataFrame(index=table.frame.index), []
    for terms, column in (
        ("on_demand", table.find(*_ON_DEMAND_COLUMNS)),
        ("spot", table.find(*_SPOT_COLUMNS)),
    ):
        if column is None:
            continue
        prices[terms] = _read_prices(table, column, gpu_counts, price_per)
        missing = [table.location(line) for line in prices.index[prices[terms].isna()]]
        if missing:
            notes.append(f"{name} has no price under {quoted(column)} on {display.listing(missing)}.")
        if terms == "spot" and "on_demand" in prices:
            table.reject_rows(prices["spot"] > prices["on_demand"], column, "is above the on-demand price")
    gpus = table.parse_cells(gpu_column, _parse_gpu)
    table.reject_rows(prices.isna().all(axis=1), gpu_column, "has no price")
    providers = table.text(table.find("provider", "cloud", "vendor"), "your list")
    days = table.dates(table.find("as_of", "date") if dated else None).dropna().dt.date
    offers = []
    for line in table.frame.index:
        rates = prices.loc[line].dropna().to_dict()
        try:
            offers.append(
                OwnOffer.build(gpu=gpus[line], provider=providers[line], as_of=days.get(line), **rates)
            )
        except InputError as error:
            raise InputError(f"{name}, {table.location(line)}: {error}") from None
    return PriceList(offers, notes)


def _parse_gpu(cell: str) -> str:
    gpu = match_site_gpu(_COUNT_IN_NAME.sub(" ", cell))
    if gpu is None:
        raise ValueError("is not a catalog id, such as h100-sxm or a100-sxm-80")
    return gpu.id


def _read_gpu_counts(table: Table, gpu_column: str) -> "pd.Series[float]":
    """Return each row's number of GPUs, from the GPU's name or else from a column. It is NaN if not stated."""
    counts = table.text(gpu_column).str.extract(_COUNT_IN_NAME).astype(float).max(axis=1)
    count_column = table.find(*_COUNT_COLUMNS)
    if count_column:
        counts = counts.fillna(table.numbers(count_column))
    table.reject_rows(
        (counts < 1) | (counts % 1 > 0), gpu_column, "needs a whole number of GPUs, of at least 1"
    )
    return counts


def _read_prices(
    table: Table, column: str, gpu_counts: "pd.Series[float]", price_per: str | None
) -> "pd.Series[float]":
    """Return a column of prices in USD per GPU-hour, with NaN for blanks."""
    if _NOT_HOURLY.search(column):
        raise InputError(f"{table.name}, column {quoted(column)}: prices must be in dollars per hour.")
    prices = table.numbers(column)
    table.reject_rows(
        ~read_currencies(table.text(column), column).isin(("", "USD")), column, "is not in US dollars"
    )
    if _PER_GPU.search(column):
        return prices
    has_several = prices.notna() & (gpu_counts > 1)
    if _PER_MACHINE.search(column):
        reason = "is for a machine. Add its GPUs in a column 'gpus'"
        table.reject_rows(prices.notna() & gpu_counts.isna(), column, reason)
    elif price_per == "gpu":
        return prices
    elif price_per is None and has_several.any():
        line = prices.index[has_several][0]
        usd, count = prices[line], gpu_counts[line]
        raise Question(
            f"{table.name}, {table.location(line)} lists {count:g} GPUs at {display.usd(usd)}. "
            "Are such prices for the whole machine, or for each GPU?",
            "price_per",
            {"machine": f"{display.usd(usd / count)} per GPU", "gpu": f"{display.usd(usd)} per GPU"},
        )
    return prices / gpu_counts.fillna(1)
