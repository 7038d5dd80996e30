"""Recognize currencies by ISO code, symbol or name. A bare $ stays "$", since many countries use it."""

import re
from datetime import date
from functools import cache

import pandas as pd

CURRENCY_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW"}
# Beside a number, only these codes also count in lowercase: `bob1` and `try2` are names.
CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|INR|KRW|CHF|CAD|AUD|SEK|NOK|DKK|PLN|BRL|SGD"

_NUMBER_CHARACTERS = r"[-+−0-9.,()\s'’]+"
_CODES_THAT_ARE_WORDS = {"ALL", "AMD", "CUP", "TOP"}
# Symbols that Babel's English locale lacks. Several countries use kr and Rs, so they keep names of their own.
_OTHER_SYMBOLS = {"$": "$", "US$": "USD", "C$": "CAD", "AU$": "AUD", "S$": "SGD", "kr": "KR", "Rs": "RS"}
_OTHER_SYMBOLS |= {"RMB": "CNY", "元": "CNY", "円": "JPY", "₽": "RUB", "₺": "TRY", "₴": "UAH", "฿": "THB"}
_OTHER_SYMBOLS |= {"zł": "PLN", "Kč": "CZK"}
_SHORT_NAMES = {"dollar": "$", "euro": "EUR", "pound": "GBP", "yen": "JPY", "yuan": "CNY", "rupee": "INR"}
_SHORT_NAMES |= {"peso": "PESO", "franc": "FRANC"}


def currencies_of_country(country: str) -> set[str]:
    """Return the codes of the currencies that a country, such as "CA", has used since 2015."""
    from babel.numbers import get_territory_currencies

    return set(get_territory_currencies(country, date(2015, 1, 1), date.max))


def currency_code(word: str) -> str:
    """Return the code for a currency's code, symbol or short name, or "" for any other word."""
    codes = _codes_by_symbol()
    return codes.get(word) or codes.get(word.upper()) or _SHORT_NAMES.get(word.lower().removesuffix("s"), "")


def replace_names_with_codes(text: str) -> str:
    """Rewrite full currency names: `Cost in Swiss francs` becomes `Cost in CHF`."""
    codes, pattern = _full_names()
    return pattern.sub(lambda name: codes.get(name[1].lower(), name[0]), text)


def symbols_pattern(cells: "pd.Series[str]") -> str:
    """Return a regular expression for the currency symbols that occur in these cells, or "" if none do."""
    # The pattern of all symbols is too slow to run on every column.
    leftovers = cells.str.replace(_NUMBER_CHARACTERS, " ", regex=True).unique()[:1000]
    return _any_of(set(re.findall(_symbol_pattern(), " ".join(text[:20] for text in leftovers))))


def find_currencies(text: str) -> set[str]:
    """Return the codes of the currencies in a title or a number format, apart from a bare $."""
    symbols = re.findall(rf"(?<![A-Za-z])({_symbol_pattern()}|[Ee]uros?)(?![A-Za-z])", text)
    return set(map(currency_code, symbols)) - {"$"}


def cell_currencies(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Return the code of the currency that is written in each cell, or ""."""
    has_symbol = ~cells.str.fullmatch(r"[-+0-9.,eE]*")
    leftovers = cells[has_symbol].str.replace(_NUMBER_CHARACTERS, " ", regex=True)
    codes = {}
    for text in leftovers.unique():
        symbol = re.search(_symbol_pattern(), text)
        if symbol:
            codes[text] = currency_code(symbol[0])
    return leftovers.map(codes).astype("str").reindex(cells.index).fillna("")


@cache
def dollar_currencies() -> list[str]:
    """Return the codes of the currencies that their own countries write with a $."""
    prefixed = (code for symbol, code in _codes_by_symbol().items() if symbol[1:].endswith("$"))
    return [*prefixed, "ARS", "CLP", "COP"]


@cache
def _codes_by_symbol() -> dict[str, str]:
    """Return the ISO code for every symbol. A code counts as a symbol of itself."""
    from babel import Locale, core

    countries = core.get_global("territory_currencies")
    codes = set[str]().union(*map(currencies_of_country, countries)) - _CODES_THAT_ARE_WORDS
    symbols = {symbol: code for code, symbol in Locale("en").currency_symbols.items() if code in codes}
    return {code: code for code in codes} | symbols | _OTHER_SYMBOLS


@cache
def _symbol_pattern() -> str:
    return f"{_any_of(set(_codes_by_symbol()))}|(?i:{CURRENCY_CODES})"


@cache
def _full_names() -> tuple[dict[str, str], re.Pattern[str]]:
    """Return the code for each full English name in lowercase, and a pattern that matches those names."""
    from babel import Locale

    codes = {
        name.lower(): code for code, name in Locale("en").currencies.items() if code in _codes_by_symbol()
    }
    return codes, re.compile(rf"(?i)\b({_any_of(set(codes))})s?\b")


def _any_of(texts: set[str]) -> str:
    """Return a regular expression that matches any of these texts, preferring the longest."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
