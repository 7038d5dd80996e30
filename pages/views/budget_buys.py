"""The compute-optimal model for the budget."""

import streamlit as st

from costcore import display
from costcore.planning.optimal import best_model
from pages.charts.scale_up import loss_by_size
from pages.widgets import layout, state
from pages.widgets.inputs import Form, button
from pages.widgets.layout import Figure


def draw() -> None:
    sheet = state.sheet()
    with layout.contained():
        best = best_model(sheet.run, sheet.budget, sheet.scale_up.loss_law)
        layout.answer(best.sentence)
        layout.figures(
            Figure("Parameters", display.count(best.params)),
            Figure(
                "Tokens",
                display.count(best.tokens),
                f"{display.number(best.tokens / best.params)} per parameter",
            ),
            Figure(
                "Predicted loss",
                f"{best.loss:.3g} nats",
                help="Cross-entropy per token in pretraining. Lower is better.",
            ),
            Figure("Wall time", display.duration(best.priced.likely.wall_hours)),
        )
        layout.warnings(best.priced.warnings)
        layout.chart(loss_by_size(best), best.caveat)
        button(
            "Make this my run",
            "use_best",
            lambda: state.change(
                run=best.priced.run.edit(
                    params=float(f"{best.params:.3g}"), tokens=float(f"{best.tokens:.3g}")
                )
            ),
        )
        layout.working(best.working)
    with st.container(horizontal=True):
        Form().text("budget", label="Budget", width=185)
        Form("scale_up").choice("loss_law")
