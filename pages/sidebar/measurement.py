"""The conditions that the run's speed was measured with."""

from costcore.base import display
from costcore.catalog.accelerators import accelerators
from costcore.estimator.conditions import Conditions
from costcore.estimator.describe import layout_fields
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.sample_data import SampleData
from costcore.estimator.step import model_step
from pages.sidebar.details import RECOMPUTE_CHOICES, batch_field
from pages.sidebar.model import select_model
from pages.sidebar.sliders import RUN
from pages.ui import layout
from pages.ui.inputs import Form, button

MEASURED = Form("run", "measured_with")
_FIELD_NAMES = {"model": "model", "params": "model", "active_share": "model", "peak_tflops": "GPU type"}


def draw_conditions(resolved: ResolvedRun, conditions: Conditions) -> None:
    """Say what has changed since the speed was measured, and draw the expander that edits its conditions."""
    run = resolved.run
    changed = [_FIELD_NAMES.get(field) or run.declared(field).label for field in run.changed_since_measured]
    if resolved.pinned_gpus != resolved.gpus and not run.speedups:
        changed.append("GPU count")
    if run.speed_awaits_model:
        layout.caption("It will belong to the next model that you enter.")
    if changed:
        layout.caption(
            f"Rescaled, with a wider range, for a change in: {display.listing([*dict.fromkeys(changed)])}."
        )
        button(
            "It was measured on this run",
            "measured_here",
            lambda: RUN.set(measured_with=None, measured_on=None),
            type="tertiary",
            icon=":material/undo:",
        )
    layout.expander("Measured with", lambda: _draw_fields(resolved, conditions), icon=":material/timer:")


def _draw_fields(resolved: ResolvedRun, conditions: Conditions) -> None:
    run = resolved.run
    if conditions.model_name:
        select_model(MEASURED, label="Measured model")
    if conditions.params:
        MEASURED.text("params", label="Measured size")
    names = {conditions.gpu: conditions.gpu} | {id_: gpu.name for id_, gpu in accelerators().items()}
    MEASURED.select("gpu", "Measured GPU", names)
    if run.in_samples and not run.kind.is_image_or_audio:
        return
    if not conditions.kind.is_pretraining or run.method != "full":
        MEASURED.choice("method")
    sizes = ["seq_len", batch_field(conditions)]
    if conditions.kind.generates:
        sizes = ["prompts_per_step", "samples_per_prompt", "response_tokens"]
    if conditions.model and conditions.model.sample:
        sizes = [conditions.model.sample.size_field, "batch_sequences"]
    assumed = _assumed_values(resolved.under(conditions))
    layout.caption("A gray value is assumed.")
    for field in (*sizes, *(field for field in conditions.layout_fields if field != "recompute")):
        placeholder = f"{assumed[field]:,.0f}" if field in assumed else "Assumed"
        MEASURED.text(field, placeholder=placeholder, inline=True)
    MEASURED.select("recompute", "Recompute", {None: "Assumed", **RECOMPUTE_CHOICES})
    MEASURED.choice("precision", shown=conditions.precision or conditions.card.precisions[0])


def _assumed_values(measured: ResolvedRun) -> dict[str, float]:
    """Return the sizes and the layout that the measured run is taken to have had, by field."""
    data, step = measured.data, model_step(measured)
    sizes = {
        "seq_len": data.context,
        "batch_tokens": measured.batch,
        "batch_sequences": measured.batch / data.row,
    }
    if isinstance(data, SampleData) and data.work:
        sizes[data.work.size_field] = data.input_size
    if measured.run.kind.generates:
        sizes = {
            "prompts_per_step": data.prompts,
            "samples_per_prompt": data.samples,
            "response_tokens": data.response,
        }
    values = {field: float(size) for field, size in sizes.items()}
    return {**values, **layout_fields(step.work, step.layout)} if step else values
