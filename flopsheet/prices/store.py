"""Reads and writes a ledger's price lists, so that everyone who uses the ledger has the same prices."""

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
from flopsheet.prices.migration import migrated

_VERSIONS_KEPT = 30


class Loaded(NamedTuple):
    lists: PriceLists
    notices: list[str]

    @property
    def book(self) -> PriceBook:
        return self.lists.book


def activate(path: str | Path | None = None) -> list[str]:
    """Use the prices of this ledger, or the default one, in this thread or task. Return notices for the user."""
    loaded = load(Database(ledger_path(path)))
    prices.use(loaded.book)
    return loaded.notices


def load(database: Database) -> Loaded:
    """Return a ledger's lists, after migrating the user's old price files. It never creates the ledger."""
    with database.reading() as connection:
        stored, problems = _read(connection)
    if database.path is None or problems:
        return Loaded(stored, problems)
    lists, notices = migrated(stored)
    if lists == stored:
        return Loaded(stored, notices)
    if not database.path.exists():
        return Loaded(lists, [])
    try:
        return Loaded(change(database, lambda lists: lists)[1], notices)
    except InputError as error:
        return Loaded(stored, [f"Your old price files could not be migrated, and are not in use. {error}"])


def change(database: Database, edit: Callable[[PriceLists], PriceLists]) -> tuple[PriceLists, PriceLists]:
    """Edit the lists in one transaction. Return them as they were before and after."""
    with database.writing() as connection:
        stored, _ = _read(connection)
        before, _ = migrated(stored)
        after = edit(before)
        if after != stored:
            row = connection.execute("INSERT INTO price_lists (document) VALUES (?)", (after.to_json(),))
            connection.execute("DELETE FROM price_lists WHERE id <= ? - ?", (row.lastrowid, _VERSIONS_KEPT))
    return before, after


def _read(connection: sqlite3.Connection) -> Loaded:
    row = connection.execute("SELECT document FROM price_lists ORDER BY id DESC LIMIT 1").fetchone()
    try:
        return Loaded(_parsed(row[0]) if row else PriceLists(), [])
    except InputError as error:
        return Loaded(PriceLists(), [f"{error} Its prices are not in use: set or refresh them again."])


@lru_cache(maxsize=4)
def _parsed(document: str) -> PriceLists:
    return PriceLists.from_json(document, "The ledger's price list")
