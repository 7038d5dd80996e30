"""Reserved and owned capacity against on-demand."""

import streamlit as st

from costcore.base import display
from costcore.planning.capacity import on_demand_price
from flopsheet.advice.ownership import Tariff, choose_ownership
from pages.charts.capacity import rate_by_use
from pages.widgets import layout, state
from pages.widgets.inputs import Form, bound
from pages.widgets.layout import Figure

OWNERSHIP = Form("ownership")


def draw() -> None:
    sheet, result = state.sheet(), state.result()
    if result.energy is None:
        Form("run").text("watts", width=185)
    gpus, price = sheet.capacity.gpus or result.gpus, sheet.capacity.price or on_demand_price(result)
    choice = choose_ownership(sheet.ownership, sheet.run, gpus, price)

    def pays_from(tariff: Tariff) -> Figure:
        share = tariff.break_even(choice.on_demand)
        return Figure(
            f"{tariff.name} pays from",
            f"{display.percent(share)} use" if share else "never",
            "Against on-demand",
        )

    layout.answer(choice.sentence)
    layout.figures(
        pays_from(choice.reserved),
        pays_from(choice.owned),
        Figure(
            "Idle cost a month",
            display.usd(choice.idle_usd(choice.reserved)),
            f"Reserved; owned {display.usd(choice.idle_usd(choice.owned))}",
            "An idle GPU that you hold costs what a busy one does.",
        ),
        Figure(
            "Idle carbon a month",
            display.carbon(choice.idle_co2e_kg),
            f"From {display.gpu_hours(choice.idle_gpu_hours)}",
        ),
    )
    layout.chart(
        rate_by_use(choice),
        f"For {gpus:,} × {result.job.card.name} at {display.rate(price)} on demand. "
        "Reserved and purchase prices are assumptions until you give yours.",
    )

    def slider(key: str) -> None:
        binding = bound(
            key,
            round(100 * sheet.ownership.share_used),
            lambda percent: OWNERSHIP.set(share_used=percent / 100),
        )
        st.slider("Share of time used (%)", 1, 100, label_visibility="collapsed", **binding)

    with st.container(horizontal=True, gap="medium", vertical_alignment="bottom"):
        with st.container(width=300):
            OWNERSHIP.slider("share_used", slider)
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
