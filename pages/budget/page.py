"""Budget: will the money last?"""

import streamlit as st

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.example import example_ledger
from flopsheet.ledger.funds import Funds
from pages.budget import allocations, entries, importing, overview
from pages.budget.view import View
from pages.ui import backend, layout, session
from pages.ui.inputs import Form, select

layout.title("Will the money last?")
ledger = backend.ledger()
form = Form("budget_view")
selection = session.app_state().budget_view
is_example = ledger.is_empty() if selection.example is None else selection.example
if is_example:
    ledger = example_ledger(Month.of(ledger.today()))

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    months = {str(month): month for month in ledger.months()}
    month = months.get(selection.month or "", ledger.latest_month())
    funds = Funds.of(ledger, since=month)
    months |= {str(month): month for month in funds.months_ahead}
    month = months.get(selection.month or "", month)
    names = {key: months[key].name for key in sorted(months, reverse=True)}
    select("Month", "budget.month", names, str(month), form.setter("month"), width=190)
    view = View.of(ledger, funds, month, selection, is_example)
    overview.show_selector(view)
    form.toggle("example", "Show example data", is_example)

with top:
    overview.show_headline(view)
layout.tabs(
    "budget",
    {
        "Burn-up": lambda: overview.show_burn_up(view),
        "Where it went": lambda: overview.show_breakdown(view),
        "Entries": lambda: entries.show_entries(view),
        "Allocations": lambda: allocations.show_allocations(month),
        "Import": importing.show_import,
    },
    renamed={"Ceilings": "Allocations", "Plans": "Entries"},
)
layout.show_calculation(view.balance.calculation)
