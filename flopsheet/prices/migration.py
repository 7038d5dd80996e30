"""Copy team.json and refreshed.json, where earlier releases kept each user's prices, into a ledger."""

import hashlib
import os
from pathlib import Path
from typing import ClassVar

from platformdirs import user_data_path

from costcore.base.documents import MAX_DOCUMENT_BYTES, Document
from costcore.base.errors import InputError
from flopsheet.files.text import read_document, read_file
from flopsheet.prices.lists import LIST_NAMES, PriceLists, StoredOffer


class PriceFile(Document):
    """A team.json or refreshed.json file of an earlier release."""

    noun: ClassVar[str] = "prices"
    offers: tuple[StoredOffer, ...]


def migrate_price_files(lists: PriceLists) -> tuple[PriceLists, list[str]]:
    """Return the lists after importing each old price file that is new to them, and a notice for each file.

    A file never replaces a list that was set or cleared. It is left in place for the user's other ledgers.
    """
    folder = Path(
        os.environ.get("FLOPSHEET_PRICES") or user_data_path("flopsheet", appauthor=False) / "prices"
    )
    notices = []
    for tier, name in LIST_NAMES.items():
        path = folder / f"{name}.json"
        if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises for a forbidden folder
            continue
        try:
            content = read_file(path, MAX_DOCUMENT_BYTES)
            digest = hashlib.sha256(content).hexdigest()
            if digest in lists.seen_files:
                continue
            offers = read_document(PriceFile, content, str(path)).offers
        except InputError as error:
            notices.append(f"{error} Its prices are not in use.")
            continue
        if not offers:
            continue
        if lists.offers(tier) is None:
            lists = lists.with_list(tier, offers)
            notices.append(f"The prices in {path} now apply to everyone who uses this ledger.")
        elif lists.offers(tier) != offers:
            command = f"set {path}" if name == "team" else "refresh"
            notices.append(
                f"The prices in {path} are not in use, since this ledger's {name} prices were already set or "
                f"cleared. To replace them, run 'flopsheet prices {command}'."
            )
        lists = lists.edit(seen_files=(*lists.seen_files, digest))
    return lists, notices
