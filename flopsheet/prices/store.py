"""Read and write a ledger's price lists, so that everyone who uses the ledger has the same prices."""

import sqlite3
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from costcore.base.errors import InputError
from costcore.catalog import prices
from costcore.catalog.prices import PriceBook
from flopsheet.ledger.database import Database, ledger_path
from flopsheet.prices.lists import PriceLists
from flopsheet.prices.migration import migrate_price_files


class LoadedPrices(NamedTuple):
    """A ledger's prices, and notices for the user about lists that were migrated or cannot be used."""

    book: PriceBook
    notices: list[str]


def activate(path: str | Path | None = None) -> list[str]:
    """Use the prices of this ledger, or the default one, in this thread or task. Return notices for the user."""
    book, notices = load(Database(ledger_path(path)))
    prices.use(book)
    return notices


def load(database: Database) -> LoadedPrices:
    """Return a ledger's prices, after migrating the user's old price files. It never creates the ledger."""
    with database.reading() as connection:
        stored, problems = _read(connection)
    if database.path is None or problems:
        return LoadedPrices(stored.book, problems)
    lists, notices = migrate_price_files(stored)
    if lists != stored:
        if not database.path.exists():
            return LoadedPrices(lists.book, [])
        try:
            _, lists = edit_lists(database, lambda migrated: migrated)
        except InputError as error:
            notice = f"Your old price files could not be migrated, and are not in use. {error}"
            return LoadedPrices(stored.book, [notice])
    return LoadedPrices(lists.book, notices)


def edit_lists(database: Database, edit: Callable[[PriceLists], PriceLists]) -> tuple[PriceLists, PriceLists]:
    """Migrate and edit the lists in one transaction. Return them as they were before and after the edit."""
    with database.writing() as connection:
        stored, _ = _read(connection)
        before, _ = migrate_price_files(stored)
        after = edit(before)
        if after != stored:
            connection.execute("DELETE FROM price_lists")
            connection.execute("INSERT INTO price_lists (document) VALUES (?)", (after.to_json(),))
    return before, after


def _read(connection: sqlite3.Connection) -> tuple[PriceLists, list[str]]:
    """Return the stored lists, or empty ones and a notice if they are damaged."""
    row = connection.execute("SELECT document FROM price_lists ORDER BY id DESC LIMIT 1").fetchone()
    try:
        return (_parse(row[0]) if row else PriceLists()), []
    except InputError as error:
        return PriceLists(), [f"{error} Its prices are not in use: set or refresh them again."]


@lru_cache(maxsize=4)
def _parse(document: str) -> PriceLists:
    return PriceLists.from_json(document, "The ledger's price list")
