"""What a column's heading says about its figures: `Cost ($k, estimated)` is thousands of dollars, and a guess."""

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
_WORD = re.compile(r"(?![kKmM]\$)[A-Za-z]{1,2}\$|[^\W\d_]+|\d+|[^\w\s!-#&-/:-@\[-`{-~’–—]")


class Heading(NamedTuple):
    words: frozenset[str]  # in lower case, without the currency and the scale
    currency: str
    power: int  # of ten, by which the figures are to be multiplied


def heading(name: str) -> Heading:
    # `TotalCost` and `GPUCost` are two words each, and `GPUs` is one.
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", name[:200])
    )
    spaced = currencies.with_codes(spaced)
    words, currency, power = set(), "", 0
    for word in _WORD.findall(spaced.replace("/", " per ")):
        if word.lower() in _POWERS:
            power = _POWERS[word.lower()]
        elif code := currencies.named(word):
            currency = code if currency in ("", "$") else currency
        else:
            words.add(word.lower())
    # Without a currency, it is as likely to be minutes or months.
    if currency and "m" in words:
        return Heading(frozenset(words - {"m"}), currency, 6)
    return Heading(frozenset(words), currency, power)


def power_in(title: str) -> int:
    """The scale that a title gives to the amounts below it: `in thousands`, or `$000s`."""
    before = r"\bin (?:\w{3} |\S ?)?|[$€£]['\s]?|\b(?-i:[A-Z]{3}) (?=thou|mill)|\('"
    said = re.search(rf"(?i)(?:{before})(thousands|millions|cents|000s?)\b", title)
    return _POWERS[said[1].lower()] if said else 0


def currencies_in(
    cells: "pd.Series[str]", header: str, otherwise: "pd.Series[str] | str" = ""
) -> "pd.Series[str]":
    """Each amount's currency: its own mark, or else the header's. A bare $ yields to any other sign of one."""
    own, headed = currencies.marked(cells), heading(header).currency
    found = own.mask(own.isin(("", "$")), otherwise if headed in ("", "$") else headed)
    # In a table of euros, a $ is still a dollar.
    dollars = (own == "$") | ((own == "") & (headed == "$"))
    return found.mask(dollars & ~found.isin(currencies.written_as_dollars()), "USD")
