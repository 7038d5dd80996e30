"""The money in a table, as exact decimal text: its scale, its credits and its currency."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files import currencies
from flopsheet.files.headings import parse_heading, parse_title_scale, read_currencies
from flopsheet.files.json_records import parse_cell
from flopsheet.files.numbers import BLANKS
from flopsheet.files.table import Table
from flopsheet.ledger.money import EXACT
from flopsheet.ledger.readers import roles
from flopsheet.ledger.readers.usage import add_decimals

# A currency in a title applies to every amount, unless it reads like `Converted from EUR` or `OVH was paid in EUR`.
_ONLY_MENTIONED = re.compile(r"(?i)\b(from|converted|paid|was|were|except|rate of)\b|=")
_AMOUNT = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,2})?")
_ENDS_IN_NUMBER = re.compile(r"\d[.,]\d\d$| \d{1,3}$")
# A cost whose heading has one of these words already includes its credits.
_NET_WORDS = {"net", "total", "subtotal", "due", "after", "final"}
_MAX_TITLES = 100


def scale(table: Table, column: str) -> Decimal:
    """Return the factor that a column's heading or the table's title states, such as 1,000 for `Cost ($k)`."""
    title_powers = filter(None, map(parse_title_scale, table.surrounding_text[:_MAX_TITLES]))
    return Decimal(10) ** (parse_heading(column).power or next(title_powers, 0))


def read_costs(table: Table, expression: str | None) -> "pd.Series[str]":
    """Return each row's cost from a column, `-A` or `A + B`. It is blank where all those columns are."""
    total = table.text(None)
    for column in roles.split(table, "cost", expression):
        table.reject_rows(table.frame[column].str.endswith("%"), column, "is not an amount")
        table.numbers(column)  # rejects values that are too large
        total = add_decimals(
            total, table.decimals(column), roles.cost_sign(table, expression) * scale(table, column)
        )
    return total


def read_credits(table: Table, cost_column: str) -> "pd.Series[str]":
    """Return the sum of each row's JSON list of credits. It is blank where there are none to apply."""
    if not parse_heading(cost_column).words & _NET_WORDS:
        for column in table.columns:
            is_credits = parse_heading(column).words & {"credit", "credits"}
            if is_credits and table.frame[column].str.startswith(("[", "{")).any():
                return table.parse_cells(column, _sum_credits).astype("str")
    return table.text(None)


def _sum_credits(cell: str) -> str:
    if cell.lower() in BLANKS:
        return ""
    credits = parse_cell(cell)
    if credits and isinstance(credits, dict):
        credits = credits.get("credits", [credits])
    try:
        amounts = [str(credit["amount"]) for credit in credits]
    except (KeyError, TypeError):
        amounts = ["missing"]
    if not all(map(_AMOUNT.fullmatch, amounts)):
        raise ValueError("is not a list of credits that each have an amount")
    if not amounts:
        return ""
    return str(reduce(EXACT.add, map(Decimal, amounts)))


def read_row_currencies(
    table: Table, columns: Sequence[str], currency_column: str | None
) -> "pd.Series[str]":
    """Return each row's currency code, or a blank if the file states none.

    It comes from the amounts in `columns`, their heading, the currency column or the title, in that order.
    """
    titles = [line[:300] for line in table.surrounding_text[:_MAX_TITLES]]
    in_titles = currencies.find_currencies(" ".join(titles))
    declared = currencies.find_currencies(
        " ".join(line for line in titles if not _ONLY_MENTIONED.search(line))
    )
    default = table.conventions.currency or ""
    if not default and declared and len(in_titles) == 1:
        (default,) = in_titles

    names = table.text(currency_column).str.strip(". ")
    codes = {
        name: currencies.currency_code(name).replace("$", "USD") or name or default for name in names.unique()
    }
    stated = names.map(codes).astype("str").str.upper()
    result = table.text(None)
    for column in columns:
        cells = table.frame[column]
        is_nonzero = cells.str.contains("[1-9]")
        own = read_currencies(cells, column, stated).where(cells != "", "")
        # One amount in euros among bare numbers may be the exception, or may stand for them all.
        foreign = sorted({*own.unique(), *in_titles} - {"", "USD"})
        if foreign:
            reason = f"has no currency, and the file uses {display.listing(foreign, 5)}"
            table.reject_rows(is_nonzero & (own == ""), column, reason, "currency", [*foreign[:5], "USD"])
        result = result.mask(result == "", own)
        table.reject_rows(
            is_nonzero & (own != result), column, "is in a different currency from the rest of its row"
        )
    return result


def describe(table: Table, counted: Sequence[str], money: Sequence[str]) -> list[str]:
    """Return notes on the scale of the `counted` columns, and on the money that is not counted."""
    notes = [
        f"{quoted(column)} is multiplied by {scale(table, column):,f}, as its heading or the title says."
        for column in counted
        if scale(table, column) != 1
    ]
    uncounted = [quoted(column) for column in money if column not in counted]
    if uncounted:
        notes.append(f"Columns of money that are not counted: {display.listing(uncounted, 12)}.")
    outside = [
        quoted(line, 40) for line in table.surrounding_text[:_MAX_TITLES] if _ENDS_IN_NUMBER.search(line)
    ]
    if outside:
        notes.append(f"Outside the table, and not counted: {display.listing(outside, 5)}.")
    return notes
