"""Reserved and owned capacity against on-demand."""

import streamlit as st

from costcore.base import display
from costcore.estimator.energy import energy_of
from pages.capacity.live import owning
from pages.shared import live_panel
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.ui import layout, session
from pages.ui.inputs import Form

OWNERSHIP = Form("ownership")


def draw() -> None:
    job = session.app_state().capacity
    sidebar.show((Part.TYPE if job.price else Part.PRICE) | (Part.TYPE if job.gpus else Part.COUNT))
    if not job.price and live_panel.time_without_price():
        return
    if energy_of(session.app_state().run, 1.0) is None:
        Form("run").text("watts", width=185)
    shown = live_panel.LivePanel(owning)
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
    layout.expander(
        "Life, power and upkeep (assumptions)",
        lambda: OWNERSHIP.texts("life_years", "usd_per_kwh", "upkeep_usd", "idle_power"),
    )
    layout.show_calculation(choice.working)
