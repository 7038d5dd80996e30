"""The Scale up page: how does cost grow with scale?"""

import streamlit as st

from costcore.estimator.quantities import EXPONENT
from costcore.planning.scale_up import PRESETS, Forecast
from flopsheet.advice.scale_up import forecast_steps
from flopsheet.state import examples, links
from pages.scale_up import live
from pages.scale_up.charts import handle_positions
from pages.shared.live_panel import LivePanel, show_time_if_unpriced
from pages.sidebar import sidebar
from pages.ui import browser, layout, session
from pages.ui.editor import Rows, quantity_column, table_editor
from pages.ui.inputs import Form, button, pills, slider_data

PLAN = Form("scale_up")


def show_pilot() -> None:
    """Draw the tab that scales up a pilot, with an exponent that the user drags or fits."""
    layout.examples("scale_up", examples.SCALE_UP)
    panel = LivePanel(live.pilot_view)
    forecast = panel.result
    panel.headline()
    chart_column, sliders = st.container(key="picture-and-sliders").columns([5, 2], gap="medium")
    with sliders, st.container(key="sliders"):
        PLAN.slider("k")
        PLAN.slider("scale")
        Form().slider("budget")
        PLAN.text("pilot_usd", inline=True)
    with chart_column, st.container(key="handled"):
        k = session.app_state().scale_up.k
        slider = slider_data(PLAN.key("k"), k)
        positions = handle_positions(
            forecast.plan, panel.built_chart.canvas, [step for step, _ in slider["steps"]]
        )
        handle = {**slider, **positions, "label": "Drag the exponent", "text": EXPONENT.show(k)}
        browser.element("flop-handle", "exponent", handle)
        panel.chart(beside=_show_axes_choice)
    if session.app_state().run.pilot_share:
        button(
            f"Scale my timed run with k = {EXPONENT.show(k)}",
            "k_to_run",
            lambda: session.change("run", exponent=session.app_state().scale_up.k),
            undo_message="Your timed run now has this exponent.",
            icon=":material/check:",
        )
    layout.expander("Choose k, or fit it to your pilots", lambda: _show_exponent_inputs(forecast))
    layout.show_calculation(forecast_steps(forecast))


def _show_axes_choice() -> None:
    PLAN.choice("axes", label_visibility="collapsed")


def _show_exponent_inputs(forecast: Forecast) -> None:
    plan = forecast.plan
    layout.text(
        f"k = {plan.k:.2f} is a compute part of {forecast.compute_part:g} plus a tuning part of "
        f"{forecast.tuning_part:+.2f}. Compute is 6 × parameters × tokens, so its part is 1 when one of them grows and "
        "2 when both do. The tuning part is positive when larger runs need more attempts, and negative when the "
        "tuning is done on small pilots."
    )
    PLAN.choice(
        "grows", apply=lambda grows: session.change(scale_up=session.app_state().scale_up.growing(grows))
    )
    selected = next((name for name, preset in PRESETS.items() if preset == (plan.grows, plan.k)), None)
    names = {name: f"{name}: {k:g}" for name, (_, k) in PRESETS.items()}
    pills("Presets (assumptions)", "k.preset", names, selected, _use_preset)

    layout.text(
        "Two pilots of different scales fit k, and three give it an interval. The curve moves to the fit."
    )
    columns = {
        "scale": quantity_column("Scale (× the base pilot)"),
        "cost_usd": quantity_column("Cost (USD)", "usd"),
    }
    table_editor("pilots", _read_pilots, _write_pilots, columns, width=420)
    if forecast.fit and not forecast.follows_fit:
        if EXPONENT.low <= forecast.fit.k <= EXPONENT.high:
            button(
                "Use the fitted values",
                "refit",
                lambda: _write_pilots(_read_pilots()),
                icon=":material/undo:",
            )
        else:
            layout.warnings(
                [f"The fitted k is not between {EXPONENT.low:g} and {EXPONENT.high:g}. Check the pilots."]
            )
    button(
        "Use the run's likely cost as the pilot",
        "pilot_from_run",
        lambda: PLAN.set(pilot_usd=round(session.result().likely.cost_usd, 2)),
        undo_message="The pilot is now your run.",
        type="tertiary",
    )


def _use_preset(name: str | None) -> None:
    if name:
        grows, k = PRESETS[name]
        PLAN.set(grows=grows, k=k)


def _read_pilots() -> Rows:
    return [dict(pilot) for pilot in session.app_state().scale_up.pilots]


def _write_pilots(rows: Rows) -> None:
    complete = [row for row in rows if None not in row.values()]
    session.change(scale_up=session.app_state().scale_up.with_pilots(complete))


def show_doubling() -> None:
    """Draw the tab that doubles the run's model."""
    sidebar.show()
    if show_time_if_unpriced():
        return
    panel = LivePanel(live.doubling_view)
    panel.headline()
    panel.chart(beside=_show_axes_choice)
    layout.show_calculation(live.doubling_steps(panel.result))


if st.query_params.get(links.VIEW_PARAMETER) == "The best model for a budget":
    layout.switch_to("best_model")  # Links may still name the tab that became that page.
layout.title("How does cost grow with scale?")
layout.tabs("scale_up", {"From a pilot": show_pilot, "From your run": show_doubling})
