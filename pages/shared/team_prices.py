"""Select the prices for this visitor's estimates, and tell them when the prices change."""

import streamlit as st

from costcore import Estimate, InputError
from costcore.base import display
from costcore.catalog import prices
from costcore.catalog.prices import PriceBook
from costcore.estimator.pricing import quote_of
from flopsheet.files.export import escape_markdown
from flopsheet.prices import store
from flopsheet.prices.changes import at_todays_prices, reprice, without_current_quotes
from pages.ui import backend, layout, session
from pages.ui.inputs import button

_BOOK_KEY = "prices.book"


def activate() -> None:
    """Use the prices of the visitor's ledger, and show a toast if that changes the run's price."""
    book = prices.SHIPPED
    if not backend.is_demo():
        try:
            loaded = store.load(backend.ledger().database)
        except InputError:
            # The pages that need the ledger say what is wrong with it.
            layout.warnings(["The ledger cannot be read, so the team's prices are not in use."])
        else:
            layout.warnings(loaded.notices)
            book = loaded.book
    prices.use(st.session_state.setdefault(_BOOK_KEY, book))
    if book != prices.in_use():
        before = _format_run_price()
        switch_to(book)
        now = _format_run_price()
        if now != before:
            notice = f"The team's prices have changed. This run now pays {now} instead of {before}."
            st.toast(escape_markdown(notice), icon=":material/update:", duration="infinite")


def switch_to(book: PriceBook) -> None:
    """Switch to new prices. Runs that recorded the previous prices, as after a reload, switch too."""
    app_state = session.app_state()
    with prices.using(st.session_state[_BOOK_KEY]):
        run = without_current_quotes(app_state.run)
        pinned = app_state.pinned and without_current_quotes(app_state.pinned)
    prices.use(book)
    st.session_state[_BOOK_KEY] = book
    session.change(run=run, pinned=pinned)


def _format_run_price() -> str:
    run = session.app_state().run
    quote = quote_of(run, run.terms)
    return display.rate(quote.usd_per_gpu_hour) if quote else "an unknown price"


def show_price_change(result: Estimate) -> None:
    """If the run's saved price has been replaced, show both costs and a button to use today's price."""
    repriced = reprice(result)
    if repriced:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(repriced.sentence)
            button(
                "Use today's price",
                "prices.today",
                lambda: session.change(run=at_todays_prices(session.app_state().run)),
                undo_message="The run now uses today's price.",
                type="tertiary",
                icon=":material/update:",
            )
