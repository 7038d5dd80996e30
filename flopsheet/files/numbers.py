"""Numbers as spreadsheets save them: 1,234.5 or 1.234,5 or $ (12) or 5%."""

from collections.abc import Callable
from decimal import Decimal

import pandas as pd

from flopsheet.files import currencies
from flopsheet.files.conventions import Unreadable

BLANKS = ("", "-", "–", "—", "null", "none", "nan", "n/a", "na", "#n/a")

_PLAIN = r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?"
_SHAPE = r"[+-]?\(?-?[0-9.,]*[0-9][0-9.,]*([eE][+-]?[0-9]{1,3})?\)?-?%?"
# Either mark, followed by exactly three digits.
_EITHER = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
_WRITTEN = {
    "point": r"([1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]+)?",
    "comma": r"([1-9][0-9]{0,2}(\.[0-9]{3})+|[0-9]*)(,[0-9]*)?([eE][+-]?[0-9]+)?",
}


def are_numeric(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return _undecorated(cells).str.fullmatch(_SHAPE)


def _undecorated(cells: "pd.Series[str]") -> "pd.Series[str]":
    if cells.str.fullmatch(r"[-+]?[0-9.,]*([0-9][eE][-+]?[0-9]+)?|NULL").all():
        return cells
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-")
    if marks := currencies.present(cells):
        # An accountant's zero is a dash beside the currency.
        cells = cells.str.replace(rf"^(({marks}) *[-–—]|[-–—] *({marks}))$", "0", regex=True)
        cells = cells.str.replace(marks, "", regex=True)
    # `100,-` has no cents.
    return cells.str.replace(r"[\s'’]|[.,][-–—]+ *$", "", regex=True)


def rough_values(cells: "pd.Series[str]") -> "pd.Series[float]":
    """For telling whether rows add up, where a bad cell is no error but NaN."""
    try:
        text = plain_decimals(cells.where(are_numeric(cells), ""), lambda: "point")
    except Unreadable:
        text = cells
    return pd.to_numeric(text, errors="coerce").astype(float).clip(-1e100, 1e100)


def mostly_numeric(cells: "pd.Series[str]") -> bool:
    """True of a column of numbers, even with a few bad cells to be reported."""
    filled = cells[~cells.str.lower().isin(BLANKS)]
    return len(filled) > 0 and bool(are_numeric(filled).mean() > 0.5)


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
        raise Unreadable(
            either, "has either thousands or decimals, and nothing in the file says which", "decimal"
        )
    return mark
