"""Refresh, set, clear and restore a ledger's prices. The old prices stay unless the new ones are complete."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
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
from flopsheet.prices.changes import PriceChange, compare_books
from flopsheet.prices.instances import PROVIDERS, median_rates
from flopsheet.prices.lists import LIST_NAMES, PriceLists, StoredOffer
from flopsheet.team.actors import LAB, Actor

Offers = Sequence[StoredOffer]

TIMEOUT = Quantity("Timeout", "Seconds to wait for the whole download.", "number", 1, 3600)
DEFAULT_TIMEOUT_SECONDS = 60.0
# A server that is silent for this fraction of the timeout is skipped, so that the others can still answer.
_SILENCE_FRACTION = 0.25
_GPUHUNT_URL = "https://github.com/dstackai/gpuhunt"
_UNCHANGED = "No price was changed."


@dataclass(frozen=True)
class Update:
    """The result of changing one price list."""

    summary: str
    tier: Tier
    before: PriceLists
    after: PriceLists
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by provider
    notes: Sequence[str] = ()

    @cached_property
    def changes(self) -> list[PriceChange]:
        """The prices that changed."""
        return compare_books(self.before.book, self.after.book)

    @property
    def sentence(self) -> str:
        """What was done, and how many prices changed."""
        return f"{self.summary} {display.plural(len(self.changes), 'price')} changed."

    @property
    def warnings(self) -> list[str]:
        """The providers that failed, and the notes on an uploaded list."""
        failed = [f"Kept the old prices for {group}." for group in _describe_failures(self.failures)]
        return [*failed, *self.notes]


def refresh(database: Database, actor: Actor, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Update:
    """Download the providers' prices. This is the only time that Flopsheet fetches data from the network."""
    actor.require_lead("set prices", LAB)
    if database.path is None:
        raise InputError("An example ledger always has the shipped prices.")
    new_offers: list[StoredOffer] = []
    failures = {}
    for provider, catalog in _download(timeout_seconds).items():
        offers = _build_offers(PROVIDERS[provider], catalog)
        new_offers += offers
        if not offers:
            failures[PROVIDERS[provider]] = catalog["failed"] or "the list is empty, or has no known GPU"
    if not new_offers:
        raise InputError(
            f"No prices came from {'; nor from '.join(_describe_failures(failures))}. {_UNCHANGED}"
        )

    def merge(old_offers: Offers) -> Offers:
        """Return the new offers, and the old ones of the providers that failed."""
        return [*new_offers, *(offer for offer in old_offers if offer.provider in failures)]

    summary = f"Refreshed {len(PROVIDERS) - len(failures)} of {len(PROVIDERS)} providers."
    return replace(_edit_list(database, actor, Tier.REFRESHED, merge, summary), failures=failures)


def set_team_list(
    database: Database, actor: Actor, offers: Sequence[OwnOffer], file_name: str, notes: Sequence[str] = ()
) -> Update:
    """Replace the team's price list. An offer without a date is dated today."""
    if not offers:
        raise InputError(f"{file_name} has no prices. {_UNCHANGED}")
    provenance = {"source": Path(file_name).name or "a file", "note": f"set by {actor}"}
    stored = [
        StoredOffer.build(**dict(offer, as_of=offer.as_of or date.today(), **provenance)) for offer in offers
    ]
    summary = f"The team's price list now has {display.plural(len(stored), 'offer')}."
    return replace(_edit_list(database, actor, Tier.TEAM, lambda _: stored, summary), notes=notes)


def clear(database: Database, actor: Actor, tier: Tier) -> Update:
    """Empty the team's list or the refreshed one."""
    return _edit_list(database, actor, tier, lambda _: (), f"Cleared the {LIST_NAMES[tier]} prices.")


def undo(database: Database, actor: Actor, update: Update) -> Update:
    """Restore the list that an update replaced, unless someone has changed it since."""

    def restore(current: Offers) -> Offers:
        """Return the list from before the update."""
        if current != update.after.offers(update.tier):
            raise InputError("Someone has changed these prices since, so nothing was undone.")
        return update.before.offers(update.tier) or ()

    return _edit_list(database, actor, update.tier, restore, "Restored the earlier prices.")


def _edit_list(
    database: Database, actor: Actor, tier: Tier, edit: Callable[[Offers], Offers], summary: str
) -> Update:
    actor.require_lead("set prices", LAB)
    before, after = store.edit_lists(
        database, lambda lists: lists.with_list(tier, edit(lists.offers(tier) or ()))
    )
    return Update(summary, tier, before, after)


def _download(timeout_seconds: float) -> Any:
    """Return the output of download.py, which runs in a process that is ended after the timeout."""
    # -P keeps the script's own folder, whose modules have common names, off its path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("download.py"))]
    command += [str(_SILENCE_FRACTION * timeout_seconds), *PROVIDERS]
    try:
        process = subprocess.run(command, capture_output=True, timeout=timeout_seconds)
    except subprocess.TimeoutExpired:
        raise InputError(f"The price server timed out after {timeout_seconds:g} s. {_UNCHANGED}") from None
    if process.returncode:
        last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"gpuhunt failed: {last_line[:200]}. {_UNCHANGED}")
    return json.loads(process.stdout)


def _build_offers(provider: str, catalog: dict[str, Any]) -> list[StoredOffer]:
    today, version = date.today(), catalog["version"][:40]
    try:
        # A version begins with the day on which the catalog was collected.
        as_of = min(date.fromisoformat(version[:8]), today)
    except ValueError:
        as_of = today
    server = os.environ.get("GPUHUNT_CATALOG_DIR") or os.environ.get("GPUHUNT_CATALOG_URL") or _GPUHUNT_URL
    source = re.sub(r"//[^/]*@", "//", server)  # without any user name and password
    note = f"gpuhunt's catalog {version}".strip() + f" fetched on {today}"
    return [
        StoredOffer.build(provider=provider, gpu=gpu, as_of=as_of, note=note, source=source, **rates)
        for gpu, rates in median_rates(catalog["items"]).items()
    ]


def _describe_failures(failures: dict[str, str]) -> list[str]:
    """Return a phrase for each reason, such as `AWS and GCP: the server timed out`."""
    providers_by_reason = defaultdict(list)
    for provider, reason in failures.items():
        providers_by_reason[reason].append(provider)
    return [
        f"{display.listing(names, len(names))}: {reason}" for reason, names in providers_by_reason.items()
    ]
