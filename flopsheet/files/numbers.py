"""Parse numbers as spreadsheets save them: `1,234.5`, `1.234,5`, `$ (12)` or `5%`."""

from collections.abc import Callable
from decimal import Decimal

import pandas as pd

from flopsheet.files import currencies
from flopsheet.files.questions import RejectCells

BLANKS = ("", "-", "–", "—", "null", "none", "nan", "n/a", "na", "#n/a")

_NUMBER = r"[+-]?\(?-?[0-9.,]*[0-9][0-9.,]*([eE][+-]?[0-9]{1,3})?\)?-?%?"
_SIGNS = "+-()%"
_MAX_CHARS = 60
# A point or a comma before exactly three digits may separate thousands or decimals.
_AMBIGUOUS = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
_DIGITS_BY_MARK = {
    "point": r"([1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]+)?",
    "comma": r"([1-9][0-9]{0,2}(\.[0-9]{3})+|[0-9]*)(,[0-9]*)?([eE][+-]?[0-9]+)?",
}


def parse_decimals(
    cells: "pd.Series[str]", reject: RejectCells, default_mark: Callable[[], str | None]
) -> "pd.Series[str]":
    """Return the cells as text that `Decimal` and `float` can read. Blanks stay blank.

    `default_mark` is called only if the cells themselves do not show their decimal mark.
    """
    if cells.str.fullmatch(r"(-?[0-9]{1,30})?").all():
        return cells
    text = _strip_formatting(cells)
    text = text.mask(text.str.lower().isin(BLANKS), "")
    reject(~text.str.fullmatch(f"({_NUMBER})?") | (text.str.len() > _MAX_CHARS), "is not a number")
    digits = text.str.strip(_SIGNS)
    mark = detect_decimal_mark(digits)
    is_ambiguous = digits.str.fullmatch(_AMBIGUOUS)
    if mark is None and is_ambiguous.any():
        mark = default_mark()
        if mark is None:
            reject(
                is_ambiguous,
                "has either thousands or decimals, and nothing in the file says which",
                "decimal",
            )
    mark = mark or "point"
    reason = f"is not a number with a decimal {mark}, which the rest of the column uses"
    reject(~digits.str.fullmatch(_DIGITS_BY_MARK[mark]), reason)
    return _to_plain_text(text, mark)


def to_numbers_or_nan(cells: "pd.Series[str]") -> "pd.Series[float]":
    """Return the cells as numbers, with NaN for any that is unreadable. Use it only to test whether rows add up."""
    text = _strip_formatting(cells)
    mark = detect_decimal_mark(text) or "point"
    is_valid = text.str.fullmatch(_NUMBER) & text.str.strip(_SIGNS).str.fullmatch(_DIGITS_BY_MARK[mark])
    plain = _to_plain_text(text.where(is_valid, ""), mark)
    return pd.to_numeric(plain, errors="coerce").astype(float).clip(-1e100, 1e100)


def are_numeric(cells: "pd.Series[str]") -> "pd.Series[bool]":
    """Return which cells look like numbers."""
    return _strip_formatting(cells).str.fullmatch(_NUMBER)


def mostly_numeric(cells: "pd.Series[str]") -> bool:
    """Return whether more than half of the non-blank cells look like numbers."""
    filled = cells[~cells.str.lower().isin(BLANKS)]
    return bool(2 * are_numeric(filled).sum() > len(filled))


def detect_decimal_mark(cells: "pd.Series[str]") -> str | None:
    """Return "point" or "comma", whichever more cells are valid with, or None for a tie."""
    digits = _strip_formatting(cells).str.strip(_SIGNS)
    counts = {mark: digits.str.fullmatch(pattern).sum() for mark, pattern in _DIGITS_BY_MARK.items()}
    if counts["point"] == counts["comma"]:
        return None
    return max(counts, key=counts.__getitem__)


def _strip_formatting(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Remove currency symbols, spaces and apostrophes."""
    if cells.str.fullmatch(r"[-+]?[0-9.,]*([0-9][eE][-+]?[0-9]+)?|NULL").all():
        return cells
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-")
    symbols = currencies.symbols_pattern(cells)
    if symbols:
        # Accounting formats write zero as a dash beside the currency.
        cells = cells.str.replace(rf"^(({symbols}) *[-–—]|[-–—] *({symbols}))$", "0", regex=True)
        cells = cells.str.replace(symbols, "", regex=True)
    # `100,-` means 100 and no cents.
    return cells.str.replace(r"[\s'’]|[.,][-–—]+ *$", "", regex=True)


def _to_plain_text(text: "pd.Series[str]", mark: str) -> "pd.Series[str]":
    """Convert valid numbers to a decimal point and a leading minus sign, and percentages to fractions."""
    digits = text.str.strip(_SIGNS)
    if mark == "comma":
        digits = digits.str.replace(".", "").str.replace(",", ".")
    digits = digits.str.replace(",", "")
    digits = digits.mask(text.str.contains(r"^[-(]|-%?$"), "-" + digits)
    is_percent = text.str.endswith("%")
    if is_percent.any():
        digits[is_percent] = digits[is_percent].map(lambda cell: f"{Decimal(cell) / 100:f}")
    return digits
