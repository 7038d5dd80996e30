"""Numbers as spreadsheets save them: 1,234.5 or 1.234,5 or $ (12) or 5%."""

import re
from collections.abc import Callable
from decimal import Decimal

import pandas as pd

from flopsheet.tables.conventions import Unreadable

BLANKS = ("", "-", "–", "—", "null", "none", "nan", "n/a", "na", "#n/a")
CURRENCY_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW"}
CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|INR|KRW|CHF|CAD|AUD|SEK|NOK|DKK|PLN|BRL|SGD"

_PLAIN = r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?"
_DECORATION = rf"(?i)(?:US|CA|AU|[ACR])?[{''.join(CURRENCY_SIGNS)}]|{CURRENCY_CODES}|[\s'’]"
_SHAPE = r"[+-]?\(?-?[0-9.,]*[0-9][0-9.,]*([eE][+-]?[0-9]{1,3})?\)?-?%?"
# Either mark, followed by exactly three digits.
_EITHER = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
_WRITTEN = {
    "point": r"([1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]+)?",
    "comma": r"([1-9][0-9]{0,2}(\.[0-9]{3})+|[0-9]*)(,[0-9]*)?([eE][+-]?[0-9]+)?",
}


def looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(_SHAPE, re.sub(_DECORATION, "", cell).replace("−", "-")))


def _undecorated(cells: "pd.Series[str]") -> "pd.Series[str]":
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-")
    return cells.str.replace(_DECORATION, "", regex=True)


def mostly_numeric(cells: "pd.Series[str]") -> bool:
    """True of a column of numbers, even with a few bad cells to be reported."""
    filled = cells[~cells.str.lower().isin(BLANKS)]
    return len(filled) > 0 and bool(_undecorated(filled).str.fullmatch(_SHAPE).mean() > 0.5)


def decimal_mark(cells: "pd.Series[str]") -> str | None:
    """The mark that most of a column's unambiguous cells use."""
    digits = _undecorated(cells).str.strip("+-()%")
    point, comma = (digits.str.fullmatch(_WRITTEN[mark]) for mark in ("point", "comma"))
    votes = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return "point" if votes > 0 else "comma" if votes < 0 else None


def plain_decimals(cells: "pd.Series[str]", files_mark: Callable[[], str | None]) -> "pd.Series[str]":
    """Each cell as text that `Decimal` and `float` read, or blank."""
    if cells.str.fullmatch(r"-?[0-9]{0,30}").all() and not (cells == "-").any():
        return cells
    text = _undecorated(cells)
    text = text.mask(text.str.lower().isin(BLANKS), "")
    if (odd := (text != "") & ~text.str.fullmatch(_SHAPE)).any():
        raise Unreadable(odd, "is not a number")
    digits = text.str.strip("+-()%")
    mark = decimal_mark(digits) or _settle(digits, files_mark)
    if (odd := ~digits.str.fullmatch(_WRITTEN[mark])).any():
        raise Unreadable(odd, f"is not a number with a decimal {mark}, as the rest of the column has")
    digits = (
        digits.str.replace(",", "") if mark == "point" else digits.str.replace(".", "").str.replace(",", ".")
    )
    if (odd := (digits != "") & ~digits.str.fullmatch(_PLAIN) | (digits.str.len() > 60)).any():
        raise Unreadable(odd, "is not a number")
    digits = digits.mask(text.str.contains(r"^[-(]|-%?$"), "-" + digits)
    if (percent := text.str.endswith("%")).any():
        digits[percent] = digits[percent].map(lambda cell: f"{Decimal(cell) / 100:f}")
    return digits


def _settle(digits: "pd.Series[str]", files_mark: Callable[[], str | None]) -> str:
    either = digits.str.fullmatch(_EITHER)
    if not either.any():
        return "point"
    mark = files_mark()
    if mark is None:
        reason = (
            "has either thousands or decimals, and nothing in the file says which. Choose the "
            "decimal mark: point or comma"
        )
        raise Unreadable(either, reason, "decimal")
    return mark


def currencies_in(cells: "pd.Series[str]", header: str) -> "pd.Series[str]":
    """The currency that each cell, or else the column's header, is marked with. Blank if there is none."""
    marks = {**CURRENCY_SIGNS, "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "R$": "BRL"}
    pattern = rf"((?:CA|AU|[ACR])?\$|[{''.join(CURRENCY_SIGNS)}]|{CURRENCY_CODES})"
    named = re.search(rf"(?<![A-Z]){pattern}(?![A-Z])", header.upper())
    found = pd.Series(named[1] if named else "", index=cells.index, dtype="str")
    if (marked := ~cells.str.fullmatch(r"[-+0-9.,eE]*")).any():
        found[marked] = cells[marked].str.upper().str.extract(pattern)[0].fillna(found[marked])
    return found.replace(marks)
