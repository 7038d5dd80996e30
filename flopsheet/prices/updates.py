"""The ways to change the prices in use. Each keeps the old ones unless it has whole new ones."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.catalog.offers import Tier
from costcore.planning.search import OwnOffer
from flopsheet.ledger.database import Database
from flopsheet.prices import store
from flopsheet.prices.changes import PriceChange, changes_between
from flopsheet.prices.instances import PROVIDERS, rates_in
from flopsheet.prices.lists import PriceLists, StoredOffer
from flopsheet.team.actors import LAB, Actor

Offers = Sequence[StoredOffer]

TIMEOUT = Quantity("Time-out", "Seconds to wait for the whole download.", "number", 1, 3600)
USUAL_TIMEOUT = 60.0
# A server that says nothing for this share of the time is given up, so that the others still count.
_SILENT_SHARE = 0.25
_GPUHUNT = "https://github.com/dstackai/gpuhunt"
_UNCHANGED = "The prices are as they were."


@dataclass(frozen=True)
class Update:
    done: str
    tier: Tier
    before: PriceLists
    after: PriceLists
    failures: dict[str, str] = field(default_factory=dict)  # why, by provider
    notes: Sequence[str] = ()

    @cached_property
    def changes(self) -> list[PriceChange]:
        return changes_between(self.before.book, self.after.book)

    @property
    def sentence(self) -> str:
        moved = (
            f"{display.plural(len(self.changes), 'price')} changed" if self.changes else "No price changed"
        )
        return f"{self.done} {moved}."

    @property
    def warnings(self) -> list[str]:
        return [*(f"The old prices stay for {group}." for group in _grouped(self.failures)), *self.notes]


def refresh(database: Database, actor: Actor, timeout: float = USUAL_TIMEOUT) -> Update:
    """Download the providers' prices. This is the only time that Flopsheet reaches out for data."""
    actor.must_lead("set prices", LAB)
    if database.path is None:
        raise InputError("An example ledger always has the shipped prices.")
    fresh: list[StoredOffer] = []
    failures = {}
    for provider, catalog in _download(timeout).items():
        offers = _offers_in(PROVIDERS[provider], catalog)
        fresh += offers
        if not offers:
            failures[PROVIDERS[provider]] = (
                catalog["failed"] or "the list is empty, or has no GPU that we know"
            )
    if not fresh:
        raise InputError(f"No prices came from {'; nor from '.join(_grouped(failures))}. {_UNCHANGED}")

    def merged(old: Offers) -> Offers:
        return [*fresh, *(offer for offer in old if offer.provider in failures)]

    done = f"Refreshed {len(PROVIDERS) - len(failures)} of {len(PROVIDERS)} providers."
    return replace(_change(database, actor, Tier.REFRESHED, merged, done), failures=failures)


def set_team_list(
    database: Database,
    actor: Actor,
    offers: Sequence[OwnOffer],
    file_name: str,
    notes: Sequence[str] = (),
) -> Update:
    if not offers:
        raise InputError(f"{file_name} has no prices. {_UNCHANGED}")
    signature = {"source": Path(file_name).name or "a file", "note": f"set by {actor}"}
    signed = [
        StoredOffer.build(**{**dict(offer), "as_of": offer.as_of or date.today(), **signature})
        for offer in offers
    ]
    done = f"The team's price list now has {display.plural(len(signed), 'offer')}."
    return replace(_change(database, actor, Tier.TEAM, lambda _: signed, done), notes=notes)


def clear(database: Database, actor: Actor, tier: Tier) -> Update:
    what = "price list of the team's is" if tier is Tier.TEAM else "refreshed prices are"
    return _change(database, actor, tier, lambda _: (), f"No {what} in use now.")


def undo(database: Database, actor: Actor, update: Update) -> Update:
    def earlier(current: Offers) -> Offers:
        if current != update.after.of(update.tier):
            raise InputError("Someone has changed these prices since, so nothing was undone.")
        return update.before.of(update.tier) or ()

    return _change(database, actor, update.tier, earlier, "That is undone.")


def _change(
    database: Database, actor: Actor, tier: Tier, edit: Callable[[Offers], Offers], done: str
) -> Update:
    actor.must_lead("set prices", LAB)
    before, after = store.change(database, lambda lists: lists.with_list(tier, edit(lists.of(tier) or ())))
    return Update(done, tier, before, after)


def _download(timeout: float) -> dict[str, dict[str, Any]]:
    # -P keeps the script's own folder, whose modules have common names, off its path.
    script = [sys.executable, "-P", str(Path(__file__).with_name("download.py"))]
    try:
        done = subprocess.run(
            [*script, str(_SILENT_SHARE * timeout), *PROVIDERS], capture_output=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"The price server timed out, after {timeout:g} s. {_UNCHANGED}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"gpuhunt failed: {cause[:200]}. {_UNCHANGED}")
    catalogs: dict[str, dict[str, Any]] = json.loads(done.stdout)
    return catalogs


def _offers_in(provider: str, catalog: dict[str, Any]) -> list[StoredOffer]:
    today, version = date.today(), catalog["version"][:40]
    published = today
    # A version begins with the day on which it was collected.
    with suppress(ValueError):
        published = min(date.fromisoformat(version[:8]), today)
    server = os.environ.get("GPUHUNT_CATALOG_DIR") or os.environ.get("GPUHUNT_CATALOG_URL") or _GPUHUNT
    dated = {
        "as_of": published,
        "note": " ".join(filter(None, ["gpuhunt's catalog", version, f"fetched on {today}"])),
        "source": re.sub(r"//[^/]*@", "//", server),
    }
    return [
        StoredOffer.build(provider=provider, **rates._asdict(), **dated)
        for rates in rates_in(catalog["items"])
    ]


def _grouped(failures: dict[str, str]) -> list[str]:
    providers = defaultdict(list)
    for provider, reason in failures.items():
        providers[reason].append(provider)
    return [
        f"{'any provider' if len(names) == len(PROVIDERS) else display.listing(names)}: {reason}"
        for reason, names in providers.items()
    ]
