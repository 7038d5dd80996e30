"""The compute-optimal model for the budget."""

import streamlit as st

from costcore import InputError
from costcore.base import display
from pages.scenes.scale_up import budget_buys
from pages.views.stage import Stage
from pages.widgets import layout, sidebar, state
from pages.widgets.inputs import Form, button
from pages.widgets.sidebar import Part


def draw() -> None:
    pretrains = state.sheet().run.kind.is_pretraining
    sidebar.show(~Part.SIZE if pretrains else Part.COUNT | Part.PRICE)
    try:
        shown = Stage(budget_buys)
    except InputError:
        Form().control("model_budget", width=280)
        raise
    best = shown.found
    shown.headline()
    layout.warnings(best.priced.warnings)
    shown.chart()
    sizes = {"params": display.rounded(best.params), "tokens": display.rounded(best.tokens)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        Form().control("model_budget", width=280)
        Form("scale_up").choice("loss_law")
        if pretrains:
            button(
                "Make this my run",
                "use_best",
                lambda: state.change(run=best.priced.run.edit(**sizes)),
                replaces="Your run is now this model.",
                icon=":material/check:",
            )
    layout.working(best.working)
