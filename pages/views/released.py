"""Page helpers that a release had and no page uses now. `flopsheet/old_names.py` leads here."""

from collections.abc import Callable

import streamlit as st

from costcore import Estimate
from costcore.planning.scale_up import Forecast
from costcore.planning.sweep import SweepMonth
from flopsheet.advice.bends import Bends
from flopsheet.advice.sizes import Neighbours
from pages.charts.bends import cost_curves
from pages.charts.live import LiveChart
from pages.charts.scale_up import power_law
from pages.charts.sweep import month_filling
from pages.views.scale_up.bending import handle
from pages.widgets import actions, layout


def exponent_plot(forecast: Forecast, on_release: Callable[[float], object]) -> None:
    drawn = power_law(forecast)
    with st.container(key="handled"):
        handle(forecast, drawn)
        layout.plot(drawn)
    actions.listen("scale_up.k", lambda text: on_release(float(text)))


def cost_by_size(result: Estimate, around: Neighbours) -> LiveChart:
    return cost_curves(Bends(result), log=True)


def month_cells(month: SweepMonth, open_sweep: int) -> LiveChart:
    return month_filling(month)
