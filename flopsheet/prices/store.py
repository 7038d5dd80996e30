"""The refreshed prices and the team's own, as two files in the data folder."""

import os
import secrets
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Annotated, ClassVar

from platformdirs import user_data_path

from costcore.base.documents import MAX_DOCUMENT_BYTES, Document, Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Text
from costcore.catalog import prices
from costcore.catalog.accelerators import accelerators
from costcore.catalog.prices import Offer, Tier
from costcore.estimator.quantities import PRICE
from flopsheet.tables.text import read_document, read_file

_FILES = {Tier.REFRESHED: "refreshed.json", Tier.TEAM: "team.json"}


class KeptOffer(Inputs):
    provider: Annotated[str, Text("Provider", "", 60)]
    gpu: Annotated[str, Choice("GPU", "", tuple(accelerators()))]
    on_demand: Annotated[float | None, PRICE] = None
    spot: Annotated[float | None, PRICE] = None
    as_of: date
    note: Annotated[str, Text("Note", "", 400)] = ""
    source: Annotated[str, Text("Source", "", 1000, required=True)]

    def in_tier(self, tier: Tier) -> Offer:
        return Offer(**{**dict(self), "as_of": self.as_of.isoformat()}, tier=tier)


class _PriceFile(Document):
    noun: ClassVar[str] = "prices"
    offers: tuple[KeptOffer, ...]


def folder() -> Path:
    return Path(os.environ.get("FLOPSHEET_PRICES") or user_data_path("flopsheet", appauthor=False) / "prices")


def usable(tier: Tier) -> tuple[KeptOffer, ...]:
    """Nothing, from a file that is damaged."""
    try:
        return _read(tier)
    except InputError:
        return ()


def _read(tier: Tier) -> tuple[KeptOffer, ...]:
    path = folder() / _FILES[tier]
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return _parsed(path, (stat.st_ino, stat.st_mtime_ns))


@lru_cache(maxsize=4)
def _parsed(path: Path, _version: object) -> tuple[KeptOffer, ...]:
    return read_document(_PriceFile, read_file(path, MAX_DOCUMENT_BYTES), str(path)).offers


def write(tier: Tier, offers: Iterable[KeptOffer]) -> None:
    """Whole or not at all. The file that it replaces is kept beside it, as `.bak`."""
    path = folder() / _FILES[tier]
    part = path.with_suffix(f".{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        part.write_text(_PriceFile(offers=tuple(offers)).to_json(), encoding="utf-8")
        if path.exists():
            path.with_suffix(".json.bak").write_bytes(path.read_bytes())
        part.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. The prices are as they were."
        ) from None
    activate()


def activate() -> list[str]:
    """Puts what the files hold to use. Returns what is wrong with any that had to be left out."""
    added: list[Offer] = []
    problems = []
    for tier in _FILES:
        try:
            added += (each.in_tier(tier) for each in _read(tier))
        except InputError as error:
            problems.append(f"{error} Its prices are not in use.")
    if hash(tuple(added)) != prices.edition():
        prices.use(tuple(added))
    return problems
