"""A pilot's cost, scaled up with an exponent that the user drags or fits."""

import streamlit as st

from costcore.planning.scale_up import EXPONENT, PRESETS, Forecast
from flopsheet.state import examples
from pages.scale_up.charts import handle_places
from pages.scale_up.live import from_a_pilot
from pages.shared.live_panel import LivePanel
from pages.ui import controls, layout, script, session
from pages.ui.charts.live import LiveChart
from pages.ui.editor import Rows, quantity_column, table_editor
from pages.ui.inputs import Form, button, pills

PLAN = Form("scale_up")


def draw() -> None:
    layout.examples("scale_up", examples.SCALE_UP)
    shown = LivePanel(from_a_pilot)
    ahead = shown.found
    shown.headline()
    picture, sliders = st.container(key="picture-and-sliders").columns([5, 2], gap="medium")
    with sliders, st.container(key="sliders"):
        PLAN.control("k")
        PLAN.control("scale")
        Form().control("budget")
        PLAN.text("pilot_usd", inline=True)
    with picture, st.container(key="handled"):
        handle(ahead, shown.drawn)
        shown.chart(beside=lambda: PLAN.choice("axes", label_visibility="collapsed"))
    layout.expander("Choose k, or fit it to your pilots", lambda: _origins_of_k(ahead))
    layout.show_calculation(ahead.working)


def handle(ahead: Forecast, drawn: LiveChart) -> None:
    k = session.app_state().scale_up.k
    track = controls.track(PLAN.key("k"), k)
    places = handle_places(ahead, drawn.canvas, [step for step, _ in track["steps"]])
    script.element(
        "flop-handle", "exponent", {**track, **places, "label": "Drag the exponent", "text": EXPONENT.show(k)}
    )


def _origins_of_k(ahead: Forecast) -> None:
    _parts(ahead)
    _pilots(ahead)


def _parts(ahead: Forecast) -> None:
    plan = ahead.plan
    layout.text(
        f"k = {plan.k:.2f} is a compute part of {ahead.compute_part:g} and a tuning part of {ahead.tuning_part:+.2f}. "
        "Compute is 6 × parameters × tokens, so its part is 1 when one of them grows and 2 when both do. The tuning "
        "part is positive when larger runs need more attempts, and negative when small pilots take over the tuning."
    )
    PLAN.choice(
        "grows", apply=lambda grows: session.change(scale_up=session.app_state().scale_up.growing(grows))
    )
    lit = next((name for name, preset in PRESETS.items() if preset == (plan.grows, plan.k)), None)
    names = {name: f"{name}: {k:g}" for name, (_, k) in PRESETS.items()}
    pills("Presets, all of them assumptions", "k.preset", names, lit, _use_preset)


def _use_preset(name: str | None) -> None:
    if name:
        grows, k = PRESETS[name]
        PLAN.set(grows=grows, k=k)


def _pilots(ahead: Forecast) -> None:
    def write(rows: Rows) -> None:
        complete = [row for row in rows if None not in row.values()]
        session.change(scale_up=session.app_state().scale_up.with_pilots(complete))

    def read() -> Rows:
        return [dict(pilot) for pilot in session.app_state().scale_up.pilots]

    layout.text(
        "Two pilots of different scales fit k, and three give it an interval. The curve moves to the fit."
    )
    columns = {
        "scale": quantity_column("Scale (× the base pilot)"),
        "cost_usd": quantity_column("Cost (USD)", "usd"),
    }
    table_editor("pilots", read, write, columns, width=420)
    if ahead.fit and not ahead.follows_fit:
        if EXPONENT.low <= ahead.fit.k <= EXPONENT.high:
            button("Go back to the fit", "refit", lambda: write(read()), icon=":material/undo:")
        else:
            layout.warnings(
                [
                    f"The fit lies outside the curve's range of {EXPONENT.low:g} to {EXPONENT.high:g}. "
                    "Check the pilots."
                ]
            )
    button(
        "Use the run's likely cost as the pilot",
        "pilot_from_run",
        lambda: PLAN.set(pilot_usd=round(session.result().likely.cost_usd, 2)),
        replaces="The pilot is now your run.",
        type="tertiary",
    )
