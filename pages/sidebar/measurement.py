"""The conditions that the run's speed was measured with."""

from costcore.base import display
from costcore.catalog.accelerators import accelerators
from costcore.estimator.conditions import DEGREES, Conditions
from costcore.estimator.scenario import Scenario
from pages.sidebar.details import RECOMPUTE_CHOICES, batch_field
from pages.sidebar.model import select_model
from pages.sidebar.sliders import RUN
from pages.ui import layout
from pages.ui.inputs import Form, button

MEASURED = Form("run", "measured_with")
_FIELD_NAMES = {"model": "model", "params": "model", "active_share": "model", "peak_tflops": "GPU type"}


def draw_conditions(run: Scenario, conditions: Conditions) -> None:
    """Say what has changed since the speed was measured, and draw the expander that edits its conditions."""
    changed = [_FIELD_NAMES.get(field) or run.declared(field).label for field in run.changed_since_measured]
    if run.speed_awaits_model:
        layout.caption("It will belong to the next model that you enter.")
    if changed:
        layout.caption(
            f"Rescaled, with a wider range, for a change in: {display.listing([*dict.fromkeys(changed)])}."
        )
        button(
            "It was measured on this run",
            "measured_here",
            lambda: RUN.set(measured_with=None),
            type="tertiary",
            icon=":material/undo:",
        )
    layout.expander("Measured with", lambda: _draw_fields(run, conditions), icon=":material/timer:")


def _draw_fields(run: Scenario, conditions: Conditions) -> None:
    if conditions.model_name:
        select_model(MEASURED, label="Measured model")
    if conditions.params:
        MEASURED.text("params", label="Measured size")
    names = {conditions.gpu: conditions.gpu} | {id_: gpu.name for id_, gpu in accelerators().items()}
    MEASURED.select("gpu", "Measured GPU", names)
    if run.samples:
        return
    if not conditions.kind.is_pretraining:
        MEASURED.choice("method")
    sizes = ["seq_len", batch_field(conditions)]
    if conditions.kind.generates:
        sizes = ["prompts_per_step", "samples_per_prompt", "response_tokens"]
    for field in (*sizes, "micro_batch", *DEGREES, "zero"):
        MEASURED.text(field, placeholder="Assumed", inline=True)
    MEASURED.select("recompute", "Recompute", {None: "Assumed", **RECOMPUTE_CHOICES})
    MEASURED.choice("precision", shown=conditions.precision or conditions.card.precisions[0])
