"""Sweep: how much of the month does this grid take?"""

import streamlit as st

from flopsheet.state import examples
from pages.shared import live_panel, project_choice
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.sweep import cuts, editor, files, project
from pages.sweep.live import sweeps
from pages.ui import layout, session
from pages.ui.inputs import Form

layout.title("How much of the month does this grid take?")
layout.examples("sweep", examples.SWEEP)
app_state, standing = session.app_state(), None
if any(sweep.gpu_hours is None for sweep in app_state.sweeps):
    sidebar.show(Part.ALL if any(sweep.price is None for sweep in app_state.sweeps) else ~Part.PRICE)
elif any(sweep.price is None for sweep in app_state.sweeps):
    sidebar.show(Part.PRICE)
with layout.contained():
    standing = project.standing(app_state)
if standing:
    known = {"budget": standing.ceiling_usd or app_state.budget, "spent": max(standing.committed_usd, 0)}
    app_state = app_state.model_copy(update=known)

shown = live_panel.LivePanel(sweeps, app_state)
month = shown.found
shown.headline()
editor.say_factors()
picture, controls = st.container(key="picture-and-sliders").columns([5, 3], gap="medium")
with controls, st.container(key="sliders"):
    editor.draw(month)
    if standing and standing.ceiling_usd:
        layout.caption(f"The budget is {standing.name}'s ceiling.")
    else:
        Form().control("budget")
    if standing:
        layout.caption(
            f"What is already spent is {standing.name}'s this month, with what else is reserved or approved."
        )
with picture:
    shown.chart()
cuts.saving(month)
cuts.offers(month)
layout.warnings(dict.fromkeys(sweep.note for sweep in app_state.sweeps if sweep.note))
with st.container(horizontal=True, vertical_alignment="bottom"):
    project_choice.project_choice()
    if not standing:
        Form().text("spent", width=150)
    editor.price(month)
    project.SENDER.button()
project.SENDER.panel()
layout.expander("Name, add, trim or lock the axes", editor.axes_table, icon=":material/table:")
layout.expander("Read a W&B, Hydra or sbatch file", files.draw, icon=":material/upload_file:")
layout.expander("More sweeps, more data and failed runs", lambda: editor.details(month))
layout.expander("Stop poor runs early", lambda: cuts.halving(month))
layout.show_calculation(month.working)
