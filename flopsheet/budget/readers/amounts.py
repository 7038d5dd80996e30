"""Money in a table, exactly: its scale, its currency, and the columns of it that are not counted."""

from collections.abc import Sequence
from decimal import Decimal

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.money import EXACT
from flopsheet.tables import currencies
from flopsheet.tables.headings import currencies_in, heading, power_in
from flopsheet.tables.table import Table


def power_of(table: Table, column: str) -> int:
    """Of ten: 3 for a column of thousands, by its heading or by the table's title."""
    return heading(column).power or next(filter(None, map(power_in, table.margins[:100])), 0)


def amounts(table: Table, columns: Sequence[str]) -> "pd.Series[str]":
    """The sum of these columns, as exact decimal text. Blank where they all are."""
    total = table.text(None)
    for column in columns:
        table.refuse(table.frame[column].str.endswith("%"), column, "is not an amount")
        table.numbers(column)  # refuses what is too large
        text, power = table.decimals(column), power_of(table, column)
        if power or len(columns) > 1:
            text = pd.Series(
                [_added(*pair, power) for pair in zip(total, text, strict=True)], text.index, "str"
            )
        total = text
    return total


def _added(total: str, amount: str, power: int) -> str:
    return str(EXACT.add(Decimal(total or 0), Decimal(amount).scaleb(power, EXACT))) if amount else total


def currency_of(table: Table, columns: Sequence[str], named_in: str | None) -> "pd.Series[str]":
    """Each row's, from its amounts, their heading, the column `named_in` or the title. Blank if none says."""
    stated = table.text(named_in)
    stated = stated.map(
        {each: currencies.named(each).replace("$", "USD") or each.upper() for each in stated.unique()}
    )
    titled = currencies.mentioned(" ".join(table.margins)[:20_000])
    stated = stated.astype("str").mask(stated == "", " or ".join(sorted(titled)))
    found = table.text(None)
    for column in columns:
        own = currencies_in(table.frame[column], column, stated).where(table.frame[column] != "", "")
        table.refuse(
            (own != found) & (own != "") & (found != ""),
            column,
            "is in another currency than the rest of its row",
        )
        found = found.mask(found == "", own)
    if len(titled) > 1 and found.str.contains(" or ").any():
        raise InputError(
            f"{table.name} mentions {display.listing(sorted(titled), 5)} in its title or notes. "
            f"Put the currency in the heading, such as {quoted(f'Cost ({min(titled)})')}."
        )
    return found


def notes_on(table: Table, counted: Sequence[str], money: Sequence[str]) -> list[str]:
    notes = [
        f"{quoted(column)} is multiplied by {Decimal(10) ** power:,f}, as its heading or the title says."
        for column in counted
        if (power := power_of(table, column))
    ]
    if others := [quoted(column) for column in money if column not in counted]:
        cost = f"The cost is {' + '.join(map(quoted, counted))}. " if counted else ""
        notes.append(f"{cost}Money that is not counted: {display.listing(others, 12)}.")
    return notes
