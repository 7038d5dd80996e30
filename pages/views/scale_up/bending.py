"""A pilot's cost, scaled up with an exponent that the user drags or fits."""

import streamlit as st

from costcore.base import display
from costcore.planning.scale_up import EXPONENT, PRESETS, Forecast, forecast
from flopsheet.workspace import examples
from pages.widgets import layout, state
from pages.widgets.editor import Rows, number_column, table_editor
from pages.widgets.exponent import exponent_plot
from pages.widgets.inputs import Form, bound, button, log_steps
from pages.widgets.layout import Figure

PLAN = Form("scale_up")
_SCALES = log_steps(1.5, 1e4)


def draw() -> None:
    sheet = state.sheet()
    ahead = forecast(sheet.scale_up, sheet.budget)
    layout.answer(ahead.sentence)
    layout.figures(
        Figure(
            "Scaled cost",
            display.usd(ahead.cost_usd),
            f"At {display.times(ahead.plan.scale)} the pilot",
            "Pilot cost × scale^k.",
        ),
        Figure(
            "Straight-line guess",
            display.usd(ahead.straight_usd),
            "If k were 1",
            "Pilot cost × scale.",
        ),
        Figure("Gap", display.signed(display.usd(ahead.gap_usd)), "Against the straight line"),
        Figure("Budget used", ahead.budget_used, f"Of {display.usd(ahead.budget_usd)} a month"),
    )
    plot, controls = st.columns([5, 2], gap="medium")
    with plot:
        exponent_plot(ahead, PLAN.setter("k"))
        with st.container(horizontal=True, vertical_alignment="center", key="under-curve"):
            layout.note(f"Drag the handle, or focus it and use the arrow keys. {ahead.evidence}")
            layout.csv_download(ahead.curve(), "scale-up")
    with controls:
        _controls(ahead)
    layout.examples("scale_up", examples.SCALE_UP)
    layout.fold("What k is made of", lambda: _parts(ahead))
    layout.fold("Fit k to your pilots", lambda: _pilots(ahead))
    layout.working(ahead.working)


def _controls(ahead: Forecast) -> None:
    def slider(key: str) -> None:
        binding = bound(key, state.sheet().scale_up.k, lambda k: PLAN.set(k=round(k, 2)))
        st.slider(
            EXPONENT.label,
            float(EXPONENT.low),
            float(EXPONENT.high),
            step=0.01,
            label_visibility="collapsed",
            **binding,
        )

    PLAN.slider("k", slider)
    PLAN.log_slider("scale", _SCALES)
    with st.container(key="sized-money"):
        PLAN.text("pilot_usd")
        Form().text("budget")
    PLAN.choice("axes")


def _parts(ahead: Forecast) -> None:
    plan = ahead.plan
    layout.say(
        f"k = {plan.k:.2f} is a compute part of {ahead.compute_part:g} and a tuning part of {ahead.tuning_part:+.2f}. "
        "Compute is 6 × parameters × tokens, so its part is 1 when one of them grows and 2 when both do. The tuning "
        "part is positive when larger runs need more attempts, and negative when small pilots take over the tuning."
    )
    PLAN.choice("grows", apply=lambda grows: state.change(scale_up=state.sheet().scale_up.growing(grows)))
    lit = next((name for name, preset in PRESETS.items() if preset == (plan.grows, plan.k)), None)
    st.pills(
        "Presets, all of them assumptions",
        list(PRESETS),
        format_func=lambda name: f"{name}: {PRESETS[name][1]:g}",
        **bound("k.preset", lit, _use_preset),
    )


def _use_preset(name: str | None) -> None:
    if name:
        grows, k = PRESETS[name]
        PLAN.set(grows=grows, k=k)


def _pilots(ahead: Forecast) -> None:
    def write(rows: Rows) -> None:
        complete = [row for row in rows if None not in row.values()]
        state.change(scale_up=state.sheet().scale_up.with_pilots(complete))

    def read() -> Rows:
        return [dict(pilot) for pilot in state.sheet().scale_up.pilots]

    layout.say(
        "Two pilots of different scales fit k, and three give it an interval. The curve moves to the fit."
    )
    columns = {
        "scale": number_column("Scale (× the base pilot)"),
        "cost_usd": number_column("Cost (USD)", format="dollar"),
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
        lambda: PLAN.set(pilot_usd=round(state.result().likely.cost_usd, 2)),
        type="tertiary",
    )
