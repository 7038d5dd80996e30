"""The ledger that this visitor sees."""

from datetime import date
from functools import cache
from pathlib import Path

import streamlit as st

from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.database import default_path
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.month import opening_month
from flopsheet.requests.store import RequestStore
from flopsheet.team import exposure
from flopsheet.team.actors import A_VISITOR
from flopsheet.team.config import served_team
from pages.ui import identity, session

_DEMO_UPLOAD_BYTES = 20_000_000


def is_demo() -> bool:
    """Return whether this visitor has a private example ledger: on a demo server, or without the token."""
    return exposure.is_demo() or identity.actor() == A_VISITOR


def upload_limit() -> int:
    """A public server holds every visitor's files in memory."""
    return _DEMO_UPLOAD_BYTES if is_demo() else MAX_TABLE_BYTES


@cache
def _shared(path: Path) -> Ledger:
    return Ledger(path)


def ledger() -> Ledger:
    """With the visitor's rights, as they are at this moment."""
    if not is_demo():
        return _shared(default_path()).used_by(identity.actor())
    if "ledger" not in st.session_state:
        st.session_state["ledger"] = Ledger()
    private: Ledger = st.session_state["ledger"]
    return private.used_by(identity.actor())


def projects() -> list[str]:
    """The ledger's, and those that only the team file names so far."""
    team = served_team()
    names = {name.casefold(): name for name in (*(team.projects if team else ()), *ledger().projects())}
    return [names[key] for key in sorted(names)]


def request_store() -> RequestStore:
    return RequestStore(ledger())


def saved(message: str, day: date | None = None) -> None:
    """After a write: Budget leaves the example, and turns to the month that was written to.

    What the page would choose by itself is left unsaid, so that it is no step for Back and no part of a link.
    """
    session.change("budget_view", example=False if ledger().is_empty() else None)
    if day:
        opens_there = Month.of(day) == opening_month(ledger(), ledger().today())
        session.change("budget_view", month=None if opens_there else str(Month.of(day)))
    session.notify(message)
