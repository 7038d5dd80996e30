"""Money in a table, exactly: its scale, its currency, and the columns of it that are not counted."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files import currencies
from flopsheet.files.headings import currencies_in, heading, power_in
from flopsheet.files.json_records import parse_cell
from flopsheet.files.numbers import BLANKS
from flopsheet.files.table import Table
from flopsheet.ledger.money import EXACT

# A title speaks for every amount, unless it reads like `Converted from EUR` or `OVH was paid in EUR`.
_IN_PASSING = re.compile(r"(?i)\b(from|converted|paid|was|were|except|rate of)\b|=")
_AMOUNT = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,2})?")


def factor_of(table: Table, column: str, sign: str = "") -> Decimal:
    """1,000 for a column of thousands, by its heading or by the table's title."""
    power = heading(column).power or next(filter(None, map(power_in, table.margins[:100])), 0)
    return Decimal(f"{sign}1e{power}")


def amounts(table: Table, columns: Sequence[str], sign: str) -> "pd.Series[str]":
    """The sum of these columns, as exact decimal text. Blank where they all are."""
    total = table.text(None)
    for column in columns:
        table.refuse(table.frame[column].str.endswith("%"), column, "is not an amount")
        table.numbers(column)  # refuses what is too large
        text, factor = table.decimals(column), factor_of(table, column, sign)
        total = added(total, text, factor) if factor != 1 or len(columns) > 1 else text
    return total


def added(total: "pd.Series[str]", amounts: "pd.Series[str]", factor: Decimal | int = 1) -> "pd.Series[str]":
    """Return total + factor × amounts, as exact decimal text. Blank where both are."""
    sums = [
        str(EXACT.fma(Decimal(amount), factor, Decimal(before or 0))) if amount else before
        for before, amount in zip(total.tolist(), amounts.tolist(), strict=True)
    ]
    return pd.Series(sums, total.index, "str")


def credits_in(table: Table, cost: str | None) -> "pd.Series[str] | None":
    """Return the sum of each row's list of credits, unless there are no lists or `cost` is already net."""
    named = (name for name in table.columns if heading(name).words & {"credit", "credits"})
    column = next((name for name in named if table.frame[name].str.startswith(("[", "{")).any()), None)
    if not cost or not column:
        return None
    if heading(cost).words & {"net", "total", "subtotal", "due", "after", "final"}:
        return None
    return table.parsed(column, _credit).astype("str")


def _credit(cell: str) -> str:
    credits = [] if cell.lower() in BLANKS else parse_cell(cell)
    if isinstance(credits, dict):
        credits = credits.get("credits", [credits] if credits else [])
    amounts = [
        str(credit.get("amount")) if isinstance(credit, dict) else ""
        for credit in (credits if isinstance(credits, list) else [None])
    ]
    if not all(_AMOUNT.fullmatch(amount) for amount in amounts):
        raise ValueError("is not a list of credits that each have an amount")
    return str(reduce(EXACT.add, map(Decimal, amounts))) if amounts else ""


def currency_of(table: Table, columns: Sequence[str], named_in: str | None) -> "pd.Series[str]":
    """Each row's, from its amounts, their heading, the column `named_in` or the title. Blank if none says."""
    stated = table.text(named_in).str.strip(". ")
    stated = stated.map(
        {each: currencies.named(each).replace("$", "USD") or each.upper() for each in stated.unique()}
    )
    titles = [line[:300] for line in table.margins[:100]]
    titled = currencies.mentioned(" ".join(titles))
    declared = currencies.mentioned(" ".join(line for line in titles if not _IN_PASSING.search(line)))
    default = (table.conventions.currency or (min(titled) if len(titled) == 1 and declared else "")).upper()
    stated, found = stated.astype("str").mask(stated == "", default), table.text(None)
    for column in columns:
        filled = table.frame[column].str.contains("[1-9]")
        own = currencies_in(table.frame[column], column, stated).where(table.frame[column] != "", "")
        # One euro among bare figures may be the exception, or may stand for them all.
        if others := sorted({*own.unique(), *titled} - {"", "USD"}):
            reason = f"shows no currency, and the file has {display.listing(others, 5)}"
            table.refuse(filled & (own == ""), column, reason, "currency", [*others[:5], "USD"])
        table.refuse(
            filled & (own != found) & (found != ""), column, "is in another currency than the rest of its row"
        )
        found = found.mask(found == "", own)
    return found


def notes_on(table: Table, counted: Sequence[str], money: Sequence[str]) -> list[str]:
    notes = [
        f"{quoted(column)} is multiplied by {factor:,f}, as its heading or the title says."
        for column in counted
        if (factor := factor_of(table, column)) != 1
    ]
    if others := [quoted(column) for column in money if column not in counted]:
        cost = f"The cost is {' + '.join(map(quoted, counted))}. " if counted else ""
        notes.append(f"{cost}Money that is not counted: {display.listing(others, 12)}.")
    if figures := [
        quoted(line, 40) for line in table.margins[:100] if re.search(r"\d[.,]\d\d$| \d{1,3}$", line)
    ]:
        notes.append(f"Outside the table, and not counted: {display.listing(figures, 5)}.")
    return notes
