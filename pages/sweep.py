"""Sweep: how much of the month does this grid take?"""

import streamlit as st

from costcore import display, examples
from costcore.planning.sweep import SweepMonth, price_sweep
from pages.charts.sweep import month_cells
from pages.views import sweep_cuts, sweep_editor
from pages.widgets import layout, state
from pages.widgets.inputs import Form
from pages.widgets.layout import Figure

layout.title("How much of the month does this grid take?")
sheet = state.sheet()
uses_run = any(sweep.gpu_hours is None or sweep.price is None for sweep in sheet.sweeps)
run = state.result() if uses_run else None
month = SweepMonth(tuple(price_sweep(sweep, run) for sweep in sheet.sweeps), sheet.budget, sheet.spent)

layout.answer(month.sentence)
layout.figures(
    Figure(
        "Runs",
        display.count(month.runs) if month.runs >= 1e7 else f"{month.runs:,}",
        display.gpu_hours(month.gpu_hours),
    ),
    Figure("Cost", display.usd(month.cost_usd), display.plural(len(month.sweeps), "sweep")),
    Figure("Share of the budget", display.percent(month.budget_share), f"Of {display.usd(month.budget_usd)}"),
    Figure(
        "Left" if month.fits else "Over",
        display.usd(abs(month.left_usd)),
        f"After {display.usd(month.spent_usd)} already spent",
    ),
)
cells, editor = st.columns([5, 4], gap="medium")
with cells:
    layout.chart(month_cells(month, sheet.open_sweep))
    Form().texts("budget", "spent")
with editor:
    sweep_editor.draw(month)
    sweep_cuts.saving(month)
    sweep_cuts.offers(month)
layout.examples("sweep", examples.SWEEP)
layout.fold("More sweeps, more data and failed runs", lambda: sweep_editor.details(month))
layout.fold("Stop poor runs early", lambda: sweep_cuts.halving(month))
layout.working(month.working)
