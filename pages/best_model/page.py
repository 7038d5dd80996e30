"""The Best model page: what is the best model for a budget and a deadline?"""

import streamlit as st

from costcore.catalog.accelerators import accelerators
from costcore.planning.compute_optimal import BestModel
from flopsheet.advice.best_model import STAGE_NAMES, best_model_stages, best_model_steps
from flopsheet.state import examples
from flopsheet.state.app_state import open_run_changes
from pages.best_model.live import best_model_view
from pages.shared.add_to_plan import show_add_button
from pages.shared.live_panel import LivePanel
from pages.ui import layout, session
from pages.ui.inputs import Form, button, select, widget_row

GOAL, SEARCH = Form("best_model"), Form("search")


def show_sliders() -> None:
    """Draw the budget, the deadline, the confidence and the model's later use."""
    with st.container(key="sliders"):
        GOAL.slider("budget")
        SEARCH.slider("deadline")
        SEARCH.slider(
            "confidence", help="The required chance of staying within the budget, and within the deadline."
        )
        GOAL.slider("ablation_share")
        GOAL.slider("serve_tokens")


def show_hardware() -> None:
    """Draw the choice of GPU type and price, the largest cluster, and the scaling law."""
    gpu = session.app_state().best_model.gpu
    names: dict[str | None, str] = {None: "The best NVIDIA GPU"}
    names.update((card.id, card.name) for card in accelerators().values())
    with widget_row(vertical_alignment="bottom"):
        names.setdefault(gpu, str(gpu))
        select("GPU type", GOAL.key("gpu"), names, gpu, lambda gpu: GOAL.set(gpu=gpu, price=None), width=240)
        if gpu:
            GOAL.text("price", placeholder="The catalog's", width=140)
        SEARCH.text("max_gpus", width=120)
        GOAL.choice("loss_law")


def current_best() -> BestModel:
    """Return the best model for the inputs as they are now."""
    return best_model_view(session.app_state()).result


layout.title("What is the best model for the money?")
layout.examples("best_model", examples.BEST_MODEL)
panel = None
with layout.show_errors_in_place():
    panel = LivePanel(best_model_view)
    panel.headline()
chart_column, controls = st.container(key="picture-and-sliders").columns([5, 3], gap="medium")
with controls:
    show_sliders()
if panel:
    best = panel.result
    with chart_column:
        panel.chart()
    layout.warnings(best.result.warnings)
    with widget_row():
        new_plan = {
            "name": f"Train {best.result.subject}",
            "budget": best.goal.budget,
            "deadline": session.app_state().search.deadline,
        }
        show_add_button(
            "best_model", lambda: best_model_stages(current_best()), replaces=STAGE_NAMES, **new_plan
        )
        button(
            "Make this my run",
            "use_best",
            lambda: session.change(**open_run_changes(current_best().result.run)),
            undo_message="Your run is now this model.",
            icon=":material/check:",
        )
show_hardware()
if panel:
    layout.show_calculation(best_model_steps(panel.result))
