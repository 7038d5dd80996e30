"""The ledger that this visitor sees."""

import os
from collections.abc import Collection
from datetime import date
from functools import cache
from pathlib import Path

import streamlit as st

from flopsheet.budget.calendar import Month
from flopsheet.budget.database import default_path
from flopsheet.budget.ledger import Ledger
from flopsheet.budget.month import MonthReport, opening_month, this_month
from flopsheet.tables.reading import MAX_TABLE_BYTES
from pages.widgets import state

_DEMO_UPLOAD_BYTES = 20_000_000


def is_demo() -> bool:
    return os.environ.get("FLOPSHEET_DEMO") == "1"


def upload_limit() -> int:
    """A public server holds every visitor's files in memory."""
    return _DEMO_UPLOAD_BYTES if is_demo() else MAX_TABLE_BYTES


@cache
def _shared(path: Path) -> Ledger:
    return Ledger(path)


def ledger() -> Ledger:
    if not is_demo():
        return _shared(default_path())
    if "ledger" not in st.session_state:
        st.session_state["ledger"] = Ledger()
    private: Ledger = st.session_state["ledger"]
    return private


def month_so_far(without_plans: Collection[tuple[str, str]] = ()) -> MonthReport:
    return this_month(ledger(), without_plans)


def saved(message: str, day: date | None = None) -> None:
    """After a write: Budget leaves the example, and turns to the month that was written to.

    What the page would choose by itself is left unsaid, so that it is no step for Back and no part of a link.
    """
    state.change("budget_view", example=None if ledger().projects() else False)
    if day:
        opens_there = Month.of(day) == opening_month(ledger(), ledger().today())
        state.change("budget_view", month=None if opens_there else str(Month.of(day)))
    state.tell(message)
