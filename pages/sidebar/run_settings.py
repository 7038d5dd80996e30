"""The trainer's settings. Each is assumed until it is stated."""

from collections.abc import Mapping

from costcore.estimator.job import Job
from pages.ui.inputs import Form

RUN = Form("run")

_SWITCH = {"on": "On", "off": "Off"}
_OPTIMIZERS = {"adamw": "AdamW", "adamw-bf16": "AdamW, bf16", "adamw-8bit": "AdamW, 8-bit"}


def draw(job: Job) -> None:
    run, held = job.run, job.footprint
    if held is None or not run.total_tokens:
        return
    RUN.text("micro_batch", placeholder=f"{round(float(held.micro_batch), 1):g}, assumed")
    if run.data.example is not None or run.packing:
        _setting("packing", _SWITCH, "on" if run.data.is_packed else "off")
    _setting("recompute", _SWITCH, "on" if held.recomputes(job.gpus) else "off")
    _setting("optimizer", _OPTIMIZERS, held.optimizers[int(held.optimizer_on(job.gpus))])
    _setting("offload", _SWITCH, "off")


def _setting(field: str, names: Mapping[str, str], in_use: str) -> None:
    declared = RUN.model.declared(field)
    unstated = "Assumed" if getattr(RUN.model, field) else f"{names[in_use]}, assumed"
    RUN.select(field, declared.label, {None: unstated, **names}, help=declared.help)
