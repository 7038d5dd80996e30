"""The compute-optimal model for the budget."""

import streamlit as st

from costcore import InputError
from costcore.base import display
from pages.scale_up.live import budget_buys
from pages.shared.live_panel import LivePanel
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.ui import layout, session
from pages.ui.inputs import Form, button


def draw() -> None:
    pretrains = session.app_state().run.kind.is_pretraining
    sidebar.show(~Part.SIZE if pretrains else Part.COUNT | Part.PRICE)
    try:
        shown = LivePanel(budget_buys)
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
                lambda: session.change(run=best.priced.run.edit(**sizes)),
                replaces="Your run is now this model.",
                icon=":material/check:",
            )
    layout.show_calculation(best.working)
