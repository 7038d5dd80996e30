"""The Sweep page: how much of the month's budget does this grid take?"""

import streamlit as st

from costcore import InputError
from flopsheet.advice.sweep import month_steps, payoff_steps
from flopsheet.state import examples
from flopsheet.state.request_sources import sweep_stages
from pages.shared import add_to_plan, live_panel, project_choice, sweep_file
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.sweep import cuts, editor, project
from pages.sweep.live import PAYOFF_SLOT, sweep_view
from pages.ui import layout, session
from pages.ui.inputs import Form, widget_row

layout.title("How much of the budget does this sweep use?")
add_to_plan.show_open_stage("sweep")
layout.examples("sweep", examples.SWEEP)
app_state, balance = session.app_state(), None
sidebar_parts = Part(0)
if any(sweep.own_hours is None for sweep in app_state.sweeps):
    sidebar_parts |= ~Part.PRICE
if any(sweep.price is None for sweep in app_state.sweeps):
    sidebar_parts |= Part.PRICE
sidebar.show(sidebar_parts)
with layout.show_errors_in_place():
    balance = project.project_balance(app_state)
if balance:
    from_ledger = {"budget": balance.limit or app_state.budget, "spent": max(balance.committed, 0)}
    app_state = app_state.model_copy(update=from_ledger)

try:
    panel = live_panel.LivePanel(sweep_view, app_state)
except InputError as error:
    if error.field == "price":
        editor.ask_for_prices()
    raise
month, form = panel.result, Form("sweeps", app_state.open_sweep)
priced = month.sweeps[app_state.open_sweep]
panel.headline()
for sweep in app_state.sweeps:
    editor.show_multipliers(sweep)
chart_column, controls = st.container(key="picture-and-sliders").columns([5, 3], gap="medium")
with controls, st.container(key="sliders"):
    editor.show_sliders(form, priced)
    if balance and balance.limit:
        layout.caption(f"The budget is {balance.allocation.project}'s ceiling.")
    else:
        Form().slider("budget")
    if balance:
        layout.caption(
            f"Already spent includes {balance.allocation.project}'s other reservations and approvals this month."
        )
with chart_column:
    panel.chart()
cuts.show_saving(form, priced)
if not month.fits:
    cuts.show_cuts(form, priced, month.affordable_trials(app_state.open_sweep))
layout.warnings(dict.fromkeys(sweep.note for sweep in app_state.sweeps if sweep.note))
with widget_row(vertical_alignment="bottom"):
    Form("payoff").text("payoff_usd", placeholder="Optional", width=150)
    Form("payoff").text("payoff_probability", placeholder="Optional", width=170)
    panel.extra(PAYOFF_SLOT)
with st.container(horizontal=True, vertical_alignment="bottom"):
    project_choice.show_project_choice(width=170)
    if not balance:
        Form().text("spent", width=150)
    editor.show_price(form, priced)
    add_to_plan.show_add_button("sweeps", lambda: sweep_stages(session.app_state()))
    project.SENDER.button()
project.SENDER.panel()
layout.expander(
    "Trials, folds and seeds", lambda: editor.show_repeats(form, priced.sweep), icon=":material/repeat:"
)
layout.expander(
    "Name, add, trim or lock the axes", lambda: editor.show_axes_table(form), icon=":material/table:"
)
layout.expander(sweep_file.TITLE, sweep_file.draw, icon=":material/upload_file:")
layout.expander("More sweeps, more data and failed runs", lambda: editor.show_details(form, month))
layout.expander("Stop poor runs early", lambda: cuts.show_halving(priced))
layout.show_calculation([*month_steps(month), *payoff_steps(app_state.payoff, month.cost_usd)])
