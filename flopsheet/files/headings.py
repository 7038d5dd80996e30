"""Parse the currency and scale in a column header: `Cost ($k)` is in thousands of dollars."""

import re
import unicodedata
from typing import NamedTuple

import pandas as pd

from flopsheet.files import currencies

_POWERS = {
    **dict.fromkeys(("k", "thousand", "thousands", "000", "000s", "1000", "1000s", "tsd"), 3),
    **dict.fromkeys(("million", "millions", "mn", "mio"), 6),
    **dict.fromkeys(("cent", "cents", "¢"), -2),
    **dict.fromkeys(("micro", "micros"), -6),
}
# `TotalCost` and `GPUCost` are two words each, and `GPUs` is one.
_CAMEL_CASE_GAP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
# A prefixed dollar such as HK$, a word, a number, or a symbol that is not punctuation.
_TOKEN = re.compile(r"(?![kKmM]\$)[A-Za-z]{1,2}\$|[^\W\d_]+|\d+|[^\w\s!-#&-/:-@\[-`{-~’–—]")
# `in thousands`, `in EUR millions`, `$000s`, `USD thousands` or `('000)`
_SCALE_IN_TITLE = re.compile(
    r"(?i)(?:\bin (?:\w{3} |\S ?)?|[$€£]['\s]?|\b(?-i:[A-Z]{3}) (?=thou|mill)|\(')(thousands|millions|cents|000s?)\b"
)


class Heading(NamedTuple):
    """The parts of a column header."""

    words: frozenset[str]  # in lowercase, without the currency and the scale
    currency: str  # an ISO code, "$" or ""
    power: int  # the values are to be multiplied by 10 to this power


def parse_heading(name: str) -> Heading:
    """Split a column header into its words, currency and scale."""
    text = _CAMEL_CASE_GAP.sub(" ", unicodedata.normalize("NFKC", name[:200]))
    text = currencies.replace_names_with_codes(text).replace("/", " per ")
    words, currency, power = set(), "", 0
    for token in _TOKEN.findall(text):
        if token.lower() in _POWERS:
            power = _POWERS[token.lower()]
        elif not currencies.currency_code(token):
            words.add(token.lower())
        elif currency in ("", "$"):
            currency = currencies.currency_code(token)
    # `m` means millions only beside a currency. Otherwise it may be minutes or months.
    if currency and "m" in words:
        return Heading(frozenset(words - {"m"}), currency, 6)
    return Heading(frozenset(words), currency, power)


def parse_title_scale(title: str) -> int:
    """Return the power of ten that a title such as `in thousands` gives to the amounts below it, or 0."""
    scale = _SCALE_IN_TITLE.search(title)
    return _POWERS[scale[1].lower()] if scale else 0


def read_currencies(
    cells: "pd.Series[str]", header: str, otherwise: "pd.Series[str] | str" = ""
) -> "pd.Series[str]":
    """Return each amount's currency code: from its cell, else from the header, else `otherwise`.

    A bare $ means USD, unless one of the later sources names another kind of dollar.
    """
    in_cell, in_header = currencies.cell_currencies(cells), parse_heading(header).currency
    if in_header not in ("", "$"):
        otherwise = in_header
    codes = in_cell.mask(in_cell.isin(("", "$")), otherwise)
    has_dollar_sign = in_cell.replace("", in_header) == "$"
    return codes.mask(has_dollar_sign & ~codes.isin(currencies.dollar_currencies()), "USD")
