"""The compute-optimal model for the budget."""

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.advice.optimal import best_model
from pages.charts.scale_up import loss_by_size
from pages.widgets import layout, state
from pages.widgets.inputs import Form, button
from pages.widgets.layout import Figure


def draw() -> None:
    sheet = state.sheet()
    try:
        best = best_model(sheet.run, sheet.budget, sheet.scale_up.loss_law)
    except InputError:
        Form().text("budget", label="Budget", width=185)
        raise
    layout.answer(best.sentence)
    layout.figures(
        Figure("Parameters", display.count(best.params), "Dense, trained in full"),
        Figure(
            "Tokens", display.count(best.tokens), f"{display.number(best.tokens_per_parameter)} per parameter"
        ),
        Figure(
            "Predicted loss",
            f"{best.loss:.3g} nats",
            "Per token",
            "Cross-entropy in pretraining. Lower is better.",
        ),
        Figure(
            "Wall time",
            display.duration(best.priced.likely.wall_hours),
            f"On {display.plural(best.priced.gpus, 'GPU')}",
        ),
    )
    layout.warnings(best.priced.warnings)
    layout.chart(loss_by_size(best), best.caveat)
    sizes = {"params": display.rounded(best.params), "tokens": display.rounded(best.tokens)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        Form().text("budget", label="Budget", width=185)
        Form("scale_up").choice("loss_law")
        button(
            "Make this my run",
            "use_best",
            lambda: state.change(run=best.priced.run.edit(**sizes)),
            icon=":material/check:",
        )
    layout.working(best.working)
