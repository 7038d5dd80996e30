"""Reserved and owned capacity against on-demand."""

import streamlit as st

from costcore.base import display
from costcore.estimator.energy import energy_of
from pages.scenes.capacity import owning
from pages.views import stage
from pages.widgets import layout, sidebar, state
from pages.widgets.inputs import Form
from pages.widgets.sidebar import Part

OWNERSHIP = Form("ownership")


def draw() -> None:
    job = state.sheet().capacity
    sidebar.show((Part.TYPE if job.price else Part.PRICE) | (Part.TYPE if job.gpus else Part.COUNT))
    if not job.price and stage.time_without_price():
        return
    if energy_of(state.sheet().run, 1.0) is None:
        Form("run").text("watts", width=185)
    shown = stage.Stage(owning)
    choice = shown.found
    shown.headline()
    shown.chart()
    with st.container(horizontal=True, gap="medium", vertical_alignment="bottom"):
        OWNERSHIP.control("share_used", width=300)
        OWNERSHIP.texts(
            "discount",
            reserved_price=f"{display.usd(choice.reserved.always)}, assumed",
            purchase_usd=f"{display.usd(choice.purchase_usd)}, assumed",
        )
    layout.fold(
        "Life, power and upkeep (assumptions)",
        lambda: OWNERSHIP.texts("life_years", "usd_per_kwh", "upkeep_usd", "idle_power"),
    )
    layout.working(choice.working)
