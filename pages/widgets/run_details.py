"""The run's folded controls."""

from costcore import Scenario
from costcore.base import display
from costcore.estimator.job import Job, resolve
from flopsheet.runs.model_config import MAX_CONFIG_BYTES, read_config
from flopsheet.workspace.ways_in import with_tokens_as
from pages.widgets import state, uploads
from pages.widgets.inputs import Form, select

RUN = Form("run")

_METHODS = {"full": "Full", "lora": "LoRA", "qlora": "QLoRA"}
_AMOUNTS = {"tokens": "One number", "steps": "Sequence × batch × steps", "dataset_tokens": "Dataset × passes"}
# The sidebar already shows these.
_IN_VIEW = {
    *("params", "tokens", "samples", "flops_per_sample", "gpu", "peak_tflops", "memory_gb", "gpus", "price"),
    *(
        "active_share",
        "mfu",
        "tokens_per_second",
        "samples_per_second",
        "gpu_hours",
        "measured_on",
        "interrupt_every",
    ),
}


def summary(run: Scenario) -> str:
    """What is set out of sight, so that nothing changes the estimate unseen."""
    changed = run.model_dump(exclude_defaults=True)
    fields = [field for field in run.declared_fields() if field in changed and field not in _IN_VIEW]
    return "; ".join(
        f"{run.declared(field).label} {run.declared(field).show(getattr(run, field))}" for field in fields
    )


def draw(job: Job) -> None:
    run = job.run
    if run.total_tokens:
        uploads.upload(
            "Hugging Face config.json",
            "config",
            MAX_CONFIG_BYTES,
            lambda content, name: RUN.set(model=read_config(content, name)),
        )
        if run.params and job.shape:
            active = display.count(float(job.shape.active)) if run.active_share else "All of them"
            RUN.text("active_params", placeholder=active)
    RUN.choice("method", _METHODS)
    RUN.choice("precision", shown=job.precision)
    if run.total_tokens and job.batch_tokens is not None:
        _tokens(run, float(job.batch_tokens))
    if not (run.speed_is_measured or run.awaits):
        RUN.text("sustained_tflops", placeholder="Instead of an MFU")


def _restate(amount: str) -> None:
    run = state.sheet().run
    if (batch_tokens := resolve(run).batch_tokens) is not None:
        state.change(run=with_tokens_as(run, amount, float(batch_tokens)))


def _tokens(run: Scenario, batch_tokens: float) -> None:
    current = next(amount for amount in _AMOUNTS if getattr(run, amount))
    select("Give tokens as", "amount", _AMOUNTS, current, _restate)
    RUN.text("seq_len", placeholder=f"{run.context:,}, assumed")
    if run.batch_sequences:
        RUN.text("batch_sequences")
    else:
        RUN.text("batch_tokens", placeholder=f"{display.count(batch_tokens)}, assumed")
    if run.steps:
        RUN.text("steps")
    if run.dataset_tokens:
        RUN.text("dataset_tokens")
        RUN.text("passes", placeholder="1")
