"""The "More about the run" expander: trainer settings, precision, and the data's details."""

from collections.abc import Collection, Mapping
from typing import Any

from costcore.base import display
from costcore.estimator.conditions import Conditions
from costcore.estimator.describe import layout_fields, layout_settings
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import DURATIONS, RATES
from costcore.estimator.step import TrainingStep, model_step
from flopsheet.state.input_modes import available_data_fields, convert_data_field, data_field
from pages.sidebar.sliders import RUN
from pages.sidebar.training_type import select_method
from pages.ui import layout, session
from pages.ui.inputs import select

_ON_OFF = {"on": "On", "off": "Off"}
RECOMPUTE_CHOICES = {"on": "On", "selective": "Selective", "off": "Off"}
_OPTIMIZERS = {"adamw": "AdamW", "adamw-bf16": "AdamW, bf16", "adamw-8bit": "AdamW, 8-bit"}
_DATA_FIELD_NAMES = {
    "tokens": "One number",
    "steps": "Sequence × batch × steps",
    "dataset_tokens": "Dataset × epochs",
    "examples": "Examples × length × epochs",
}
# The rest of the sidebar shows these whenever they are set.
_ALWAYS_VISIBLE = {
    *("workload", "params", "active_share", "tokens", "samples", "flops_per_sample"),
    *("gpu", "peak_tflops", "memory_gb", "gpus", "price", "interrupt_every", "learn"),
    *("mfu", "measured_on", *RATES, *DURATIONS),
}


def draw_details(resolved: ResolvedRun, visible: Collection[str]) -> None:
    """Draw the expander, without the fields that are `visible` above it.

    Whatever is set inside is also listed under it, so that no hidden input changes the estimate.
    """
    run = resolved.run
    layout.expander("More about the run", lambda: _draw_contents(resolved, visible), icon=":material/tune:")
    hidden = run.model_dump(exclude_defaults=True).keys() - {*_ALWAYS_VISIBLE, *visible}
    settings = [
        f"{run.declared(field).label} {run.declared(field).show(getattr(run, field))}"
        for field in run.declared_fields()
        if field in hidden
    ]
    if settings:
        layout.caption(f"Also set: {'; '.join(settings)}.")


def batch_field(run: Conditions) -> str:
    """Return the field for the batch size: the one that was given, or else the usual one for the training type."""
    if run.batch_tokens or (run.kind.is_pretraining and not run.batch_sequences):
        return "batch_tokens"
    return "batch_sequences"


def draw_batch_box(resolved: ResolvedRun, placeholder: str = "") -> None:
    """Draw the box for the batch size. The default placeholder is the assumed size."""
    run, field = resolved.run, batch_field(resolved.run)
    size, help_text = float(run.data.batch), run.declared(field).help
    if field == "batch_sequences":
        size /= float(run.data.row)
        if run.kind.sequences_per_example > 1:
            help_text += f" A {run.kind.example} is two sequences."
    placeholder = placeholder or f"{display.count(size)}, assumed"
    RUN.text(field, assumed=run.batch_is_assumed, help=help_text, placeholder=placeholder)


def _draw_contents(resolved: ResolvedRun, visible: Collection[str]) -> None:
    run = resolved.run
    if run.kind.is_image_or_audio:
        RUN.text("batch_sequences", label="Batch size", placeholder=f"{float(resolved.batch):,.0f}, assumed")
    if run.total_tokens or run.kind.is_image_or_audio:
        _draw_trainer_settings(resolved)
        if run.params and resolved.shape:
            active = display.count(float(resolved.shape.active)) if run.active_share else "All of them"
            RUN.text("active_params", placeholder=active)
    RUN.choice("precision", shown=resolved.precision)
    if run.total_tokens:
        _draw_data(resolved, visible)
    if not (run.speed_is_measured or run.awaits):
        RUN.text("sustained_tflops", placeholder="Instead of an MFU")


def _draw_trainer_settings(resolved: ResolvedRun) -> None:
    run, step = resolved.run, model_step(resolved)
    if step is None:
        return
    if run.kind.is_pretraining and run.method == "full":
        select_method()
    draw_layout_boxes(step, key_prefix="sidebar.", inline=True)
    if run.data.example is not None or run.packing:
        _select_setting("packing", _ON_OFF, "On" if run.data.is_packed else "Off")
    in_use = layout_settings(step.layout)
    _select_setting("recompute", RECOMPUTE_CHOICES, RECOMPUTE_CHOICES[in_use["recompute"]])
    _select_setting("optimizer", _OPTIMIZERS, _OPTIMIZERS[in_use["optimizer"]])
    _select_setting("offload", _ON_OFF, "Off")


def draw_layout_boxes(step: TrainingStep, **options: Any) -> None:
    """Draw a box for each number of the layout. An empty one shows what was chosen."""
    for field, value in layout_fields(step.work, step.layout).items():
        if field in step.resolved.run.layout_fields and (field != "ep" or step.resolved.run.is_sparse):
            RUN.text(field, placeholder=f"{value:,}, assumed", **options)


def _select_setting(field: str, names: Mapping[str, str], in_use: str) -> None:
    """Draw a select box whose first option leaves the setting to be assumed."""
    declared = RUN.model.declared(field)
    assumed = "Assumed" if getattr(RUN.model, field) else f"{in_use}, assumed"
    RUN.select(field, declared.label, {None: assumed, **names}, help=declared.help)


def _draw_data(resolved: ResolvedRun, visible: Collection[str]) -> None:
    run, field = resolved.run, data_field(resolved.run)
    names = {option: _DATA_FIELD_NAMES[option] for option in available_data_fields(run.kind)}
    if run.kind.generates:
        names |= {"steps": "Steps × prompts × samples", "examples": "Prompts × samples × epochs"}
        RUN.text("ppo_epochs", placeholder="1")
    select("Give tokens as", "amount", names, field, _convert_data_field)
    RUN.text("seq_len", placeholder=f"{run.context:,}, assumed")
    if not run.kind.generates and batch_field(run) not in visible:
        draw_batch_box(resolved)
    if field not in ("tokens", *visible):
        RUN.text(field)
    if run.dataset_tokens and "passes" not in visible:
        RUN.text("passes", placeholder="1")
    has_examples = run.tokens_per_example or not (run.kind.is_pretraining or run.kind.generates)
    if has_examples and "tokens_per_example" not in visible:
        RUN.text("tokens_per_example", placeholder="None: continuous text")


def _convert_data_field(field: str) -> None:
    run = session.app_state().run
    batch_tokens = resolve(run).batch_tokens
    if batch_tokens is not None:
        session.change(run=convert_data_field(run, field, float(batch_tokens)))
