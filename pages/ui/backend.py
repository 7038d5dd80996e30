"""The ledger that this visitor can use."""

from datetime import date
from functools import cache
from pathlib import Path

import streamlit as st

from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.database import default_path
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.store import RequestStore
from flopsheet.team import exposure
from flopsheet.team.actors import EXAMPLE_VISITOR
from flopsheet.team.config import served_team
from pages.ui import identity, session

_DEMO_UPLOAD_BYTES = 20_000_000


def is_demo() -> bool:
    """Return whether this visitor has a private example ledger: on a demo server, or without the token."""
    return exposure.is_demo() or identity.actor() == EXAMPLE_VISITOR


def upload_limit() -> int:
    """Return the largest upload in bytes. A public server holds every visitor's files in memory."""
    return _DEMO_UPLOAD_BYTES if is_demo() else MAX_TABLE_BYTES


@cache
def _open_ledger(path: Path) -> Ledger:
    return Ledger(path)


def ledger() -> Ledger:
    """Return the ledger, with the visitor's current rights."""
    if not is_demo():
        return _open_ledger(default_path()).used_by(identity.actor())
    if "ledger" not in st.session_state:
        st.session_state["ledger"] = Ledger()
    private: Ledger = st.session_state["ledger"]
    return private.used_by(identity.actor())


def projects() -> list[str]:
    """Return the names of the projects in the ledger and in the team file, sorted."""
    team = served_team()
    names = {name.casefold(): name for name in (*(team.projects if team else ()), *ledger().projects())}
    return [names[key] for key in sorted(names)]


def request_store() -> RequestStore:
    """Return the requests in the visitor's ledger."""
    return RequestStore(ledger())


def announce_saved(message: str, day: date | None = None) -> None:
    """Announce a write to the ledger, and make Budget leave its example and show the month of `day`.

    A setting that Budget would choose anyway is left unset, so that it adds nothing to the link or to Back.
    """
    session.change("budget_view", example=False if ledger().is_empty() else None)
    if day:
        is_default_month = Month.of(day) == ledger().latest_month()
        session.change("budget_view", month=None if is_default_month else str(Month.of(day)))
    session.notify(message)
