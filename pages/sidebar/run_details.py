"""The run's folded controls."""

from collections.abc import Collection
from typing import Any

from costcore import Scenario
from costcore.base import display
from costcore.estimator.job import Job, resolve
from flopsheet.files.model_config import MAX_CONFIG_BYTES, read_config
from flopsheet.state.amounts import amount_of, amounts_for, with_tokens_as
from pages.sidebar import run_model, run_settings
from pages.ui import session, uploads
from pages.ui.inputs import Form, select

RUN = Form("run")

_AMOUNTS = {
    "tokens": "One number",
    "steps": "Sequence × batch × steps",
    "dataset_tokens": "Dataset × passes",
    "examples": "Examples × length × epochs",
}
_RL_AMOUNTS = _AMOUNTS | {"steps": "Steps × prompts × samples"}
# The sidebar shows these wherever they are set.
_IN_VIEW = {
    *("workload", "params", "active_share", "tokens", "samples", "flops_per_sample"),
    *("gpu", "peak_tflops", "memory_gb", "gpus", "price", "interrupt_every"),
    *(
        "mfu",
        "tokens_per_second",
        "samples_per_second",
        "seconds_per_step",
        "gpu_hours",
        "measured_on",
        "learn",
    ),
}


def summary(run: Scenario, in_view: Collection[str] = ()) -> str:
    """What is set out of sight, so that nothing changes the estimate unseen."""
    unseen = run.model_dump(exclude_defaults=True).keys() - {*_IN_VIEW, *in_view}
    fields = [field for field in run.declared_fields() if field in unseen]
    return "; ".join(
        f"{run.declared(field).label} {run.declared(field).show(getattr(run, field))}" for field in fields
    )


def draw(job: Job, in_view: Collection[str] = ()) -> None:
    run = job.run
    run_settings.draw(job)
    if run.total_tokens:
        uploads.upload(
            "Hugging Face config.json",
            "config",
            MAX_CONFIG_BYTES,
            lambda content, name: RUN.set(model=read_config(content, name)),
        )
        run_model.say_if_approximate(run.model)
        if run.params and job.shape:
            active = display.count(float(job.shape.active)) if run.active_share else "All of them"
            RUN.text("active_params", placeholder=active)
    RUN.choice("precision", shown=job.precision)
    if run.total_tokens:
        _tokens(job, in_view)
    if not (run.speed_is_measured or run.awaits):
        RUN.text("sustained_tflops", placeholder="Instead of an MFU")


def _restate(amount: str) -> None:
    run = session.app_state().run
    if (batch_tokens := resolve(run).batch_tokens) is not None:
        session.change(run=with_tokens_as(run, amount, float(batch_tokens)))


def _tokens(job: Job, in_view: Collection[str]) -> None:
    run, amount = job.run, amount_of(job.run)
    names = _RL_AMOUNTS if run.kind.generates else _AMOUNTS
    select(
        "Give tokens as", "amount", {each: names[each] for each in amounts_for(run.kind)}, amount, _restate
    )
    RUN.text("seq_len", placeholder=f"{run.context:,}, assumed")
    if not run.kind.generates and batch_field(run) not in in_view:
        batch_box(job)
    boxes = {} if amount == "tokens" else {amount: ""}
    if run.dataset_tokens:
        boxes["passes"] = "1"
    if run.tokens_per_example or not (run.kind.is_pretraining or run.kind.generates):
        boxes["tokens_per_example"] = "None: a stream of text"
    for field, placeholder in boxes.items():
        if field not in in_view:
            RUN.text(field, placeholder=placeholder)


def batch_field(run: Scenario) -> str:
    """As it was given, or else as this kind's users count it."""
    in_tokens = run.batch_tokens or (run.kind.is_pretraining and not run.batch_sequences)
    return "batch_tokens" if in_tokens else "batch_sequences"


def batch_box(job: Job, **look: Any) -> None:
    run, field = job.run, batch_field(job.run)
    size = float(run.data.batch if field == "batch_tokens" else run.data.batch / run.data.row)
    if field == "batch_sequences" and run.kind.sequences_per_example > 1:
        look["help"] = f"{run.declared(field).help} A {run.kind.example} is two."
    look.setdefault("placeholder", f"{display.count(size)}, assumed")
    RUN.text(field, assumed=run.batch_is_assumed, **look)
