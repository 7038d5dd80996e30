"""The cost curve with a handle that drags its exponent. It is drawn in the browser, as SVG."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from costcore.planning.scale_up import EXPONENT, Forecast
from pages.widgets import state

_KEY = "exponent"
_SCRIPT, _STYLE = (
    (Path(__file__).parent / name).read_text(encoding="utf-8") for name in ("plot.js", "plot.css")
)


def exponent_plot(forecast: Forecast, on_release: Callable[[float], object]) -> None:
    plan = forecast.plan

    def commit() -> None:
        if released := st.session_state[_KEY].get("release"):
            # Echoing the number tells the plot that this release is answered, even if k was refused.
            st.session_state["exponent.answered"] = released["number"]
            state.attempt(_KEY, lambda: on_release(released["k"]))

    data = {
        "k": plan.k,
        "kMin": EXPONENT.low,
        "kMax": EXPONENT.high,
        "pilot": plan.pilot_usd,
        "scale": plan.scale,
        "budget": forecast.budget_usd,
        "log": plan.axes == "Log",
        "pilots": [[pilot.scale, pilot.cost_usd] for pilot in plan.pilots],
        "interval": forecast.cost_interval,
        "answered": st.session_state.get("exponent.answered", 0),
    }
    # Registered on each run: the registry belongs to the runtime, which outlives no test.
    plot = st.components.v2.component("exponent_plot", js=_SCRIPT, css=_STYLE)
    plot(key=_KEY, data=data, on_release_change=commit)
    state.show_problem(_KEY)
