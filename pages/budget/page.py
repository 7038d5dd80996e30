"""Budget: will the money last?"""

import streamlit as st

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.example import example_ledger, example_today
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.month import opening_month, report_of
from pages.budget import allocations, entries, headline, importing
from pages.budget import view as tabs
from pages.ui import backend, layout, session
from pages.ui.inputs import Form, select

layout.title("Will the money last?")
ledger = backend.ledger()
today = ledger.today()
VIEW, chosen = Form("budget_view"), session.app_state().budget_view
is_example = ledger.is_empty() if chosen.example is None else chosen.example
if is_example:
    ledger, today = example_ledger(Month.of(today)), example_today(Month.of(today))

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    recorded = ledger.months()
    earlier = next((each for each in recorded if str(each) == chosen.month), opening_month(ledger, today))
    funds = Funds.of(ledger, today, since=earlier)
    months = {str(each): each for each in sorted({*recorded, *funds.months_ahead}, reverse=True)}
    month = months.get(chosen.month or "", earlier)
    names = {key: each.name for key, each in months.items()}
    select("Month", "budget.month", names, str(month), VIEW.setter("month"), width=190)
    view = tabs.View.of(ledger, report_of(funds, month), funds.balances(month), chosen, is_example)
    headline.chooser(view)
    VIEW.toggle("example", "Show the invented example", is_example)

with top:
    headline.draw(view)
layout.tabs(
    "budget",
    {
        "Burn-up": lambda: tabs.burn_up(view),
        "Where it went": lambda: tabs.shares(view),
        "Entries": lambda: entries.listing(view),
        "Allocations": lambda: allocations.draw(month),
        "Import": importing.draw,
    },
    renamed={"Ceilings": "Allocations", "Plans": "Entries"},
)
layout.show_calculation((view.balance or view.standing).working)
