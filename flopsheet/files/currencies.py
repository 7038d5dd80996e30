"""Currencies, by their ISO codes and their signs. A bare $ stays as it is, since many countries use it."""

import re
from datetime import date
from functools import cache

import pandas as pd

CURRENCY_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW"}
# Beside a number, only these count in lower case: `bob1` and `try2` are names.
CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|INR|KRW|CHF|CAD|AUD|SEK|NOK|DKK|PLN|BRL|SGD"

_FIGURES = r"[-+−0-9.,()\s'’]+"
# Codes that are far likelier to be words.
_WORDS = {"ALL", "AMD", "CUP", "TOP"}
_INFORMAL = {"US$": "USD", "C$": "CAD", "AU$": "AUD", "S$": "SGD", "RMB": "CNY", "元": "CNY", "円": "JPY"}
_INFORMAL |= {"₽": "RUB", "₺": "TRY", "₴": "UAH", "฿": "THB", "zł": "PLN", "Kč": "CZK"}
_INFORMAL |= {"kr": "KR", "Rs": "RS"}  # of several countries, so their rates are asked for under these names
_NAMES = {"dollar": "$", "euro": "EUR", "pound": "GBP", "yen": "JPY", "yuan": "CNY", "rupee": "INR"}
_NAMES |= {"peso": "PESO", "franc": "FRANC"}


def of_country(country: str) -> set[str]:
    from babel.numbers import get_territory_currencies

    return set(get_territory_currencies(country, date(2015, 1, 1), date.max))


@cache
def _marks() -> dict[str, str]:
    from babel import Locale, core

    codes = {
        code for country in core.get_global("territory_currencies") for code in of_country(country)
    } - _WORDS
    signs = {sign: code for code, sign in Locale("en").currency_symbols.items() if code in codes}
    return {**{code: code for code in codes}, **signs, **CURRENCY_SIGNS, **_INFORMAL, "$": "$"}


@cache
def pattern() -> str:
    """Any mark that may stand beside a number."""
    return "|".join([*map(re.escape, sorted(_marks(), key=len, reverse=True)), f"(?i:{CURRENCY_CODES})"])


def named(word: str) -> str:
    """The currency of a code, a sign or a name. Blank for any other word."""
    return _marks().get(word) or _marks().get(word.upper()) or _NAMES.get(word.lower().removesuffix("s"), "")


def with_codes(text: str) -> str:
    """`Cost in Swiss francs` as `Cost in CHF`."""
    names, any_name = _full_names()
    return any_name.sub(lambda name: names.get(name[1].lower(), name[0]), text)


@cache
def _full_names() -> tuple[dict[str, str], re.Pattern[str]]:
    from babel import Locale

    names = {name.lower(): code for code, name in Locale("en").currencies.items() if code in _marks()}
    return names, re.compile(rf"(?i)\b({'|'.join(map(re.escape, names))})s?\b")


def present(cells: "pd.Series[str]") -> str:
    """A pattern for the marks that these cells hold, or blank. The pattern of all marks is slow to compile."""
    rest = cells.str.replace(_FIGURES, " ", regex=True).unique()[:1000]
    marks = set(re.findall(pattern(), " ".join(each[:20] for each in rest)))
    return "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))


def mentioned(text: str) -> set[str]:
    """The currencies in a title or a number format."""
    marks = re.findall(rf"(?<![A-Za-z])({pattern()}|[Ee]uros?)(?![A-Za-z])", text)
    return set(map(named, marks)) - {"$"}


def marked(cells: "pd.Series[str]") -> "pd.Series[str]":
    """The currency that each amount is written with."""
    found = pd.Series("", index=cells.index, dtype="str")
    if (decorated := ~cells.str.fullmatch(r"[-+0-9.,eE]*")).any():
        marks = cells[decorated].str.replace(_FIGURES, " ", regex=True)
        codes = {each: re.search(pattern(), each) for each in marks.unique()}
        found[decorated] = marks.map({each: named(mark[0]) if mark else "" for each, mark in codes.items()})
    return found


@cache
def written_as_dollars() -> list[str]:
    """The currencies that their own countries write with a $."""
    others = ["SGD", "ARS", "CLP", "COP"]
    return [*(code for mark, code in _marks().items() if mark[1:].endswith("$")), *others]
