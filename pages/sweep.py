"""Sweep: how much of the month does this grid take?"""

import streamlit as st

from costcore.base import display
from costcore.planning.sweep import SweepMonth, price_sweep
from flopsheet.workspace import examples
from pages.charts.sweep import month_cells
from pages.views.sweep import cuts, editor, files
from pages.widgets import books, layout, planning, state
from pages.widgets.inputs import Form
from pages.widgets.layout import Figure

layout.title("How much of the month does this grid take?")
sheet = state.sheet()
uses_run = any(sweep.gpu_hours is None or sweep.price is None for sweep in sheet.sweeps)
run = state.result() if uses_run else None
budget, spent, projects = sheet.budget, sheet.spent, {}
with layout.contained():
    projects = books.month_so_far([(sheet.project or "", sweep.name) for sweep in sheet.sweeps]).projects
standing = projects.get(sheet.project or "")
if standing and standing.ceiling_usd:
    budget, spent = standing.ceiling_usd, standing.committed_usd
month = SweepMonth(tuple(price_sweep(sweep, run) for sweep in sheet.sweeps), budget, spent)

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
cells, controls = st.columns([5, 4], gap="medium")
with cells:
    layout.chart(month_cells(month, sheet.open_sweep))
    if projects:
        planning.project_choice()
    if standing and standing.ceiling_usd:
        layout.note(
            f"The budget is {standing.name}'s ceiling. What is already spent includes its other plans."
        )
    else:
        Form().texts("budget", "spent")
with controls:
    editor.draw(month)
    cuts.saving(month)
    cuts.offers(month)
layout.warnings(dict.fromkeys(sweep.note for sweep in sheet.sweeps if sweep.note))
with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    layout.examples("sweep", examples.SWEEP)
    planning.plan_button([(each.sweep.name, each.gpu_hours, each.cost_usd) for each in month.sweeps])
layout.fold("Read a W&B, Hydra or sbatch file", files.draw, icon=":material/upload_file:")
layout.fold("More sweeps, more data and failed runs", lambda: editor.details(month))
layout.fold("Stop poor runs early", lambda: cuts.halving(month))
layout.working(month.working)
