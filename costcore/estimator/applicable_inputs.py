"""Refuses an input that is for another workload or kind of model, and names the right one."""

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.catalog.architecture import Architecture
from costcore.estimator.conditions import DEGREES
from costcore.estimator.fields import RunFields
from costcore.estimator.workloads import OWN_INPUTS, TEXT_WORKLOADS

_SAMPLE_INPUTS = ("resolution", "audio_hours", "clip_seconds")
MAIN_INPUTS = {"images": ("samples", "resolution"), "audio": ("audio_hours", "clip_seconds")}
# What an image or audio model takes in place of a language model's input.
_INSTEAD = {
    "tokens_per_second": ("samples_per_second",),
    "batch_tokens": ("batch_sequences",),
    **dict.fromkeys(DEGREES, ("zero",)),
}


def check_inputs_apply(run: RunFields) -> None:
    """Raise an InputError if an input is for another workload or another kind of model."""
    kind, name = run.kind, run.model_name or "a run without a model"
    if kind.is_image_or_audio and not (run.model and run.model.sample):
        raise InputError(f"The workload {kind.id} needs a model such as resnet-50 or whisper-small.", "model")
    if kind.is_image_or_audio and run.workload not in (None, "pretrain", "sft", kind.id):
        raise InputError(
            f"The workload {run.workload} is for language models, and {name} is not one.", "workload"
        )
    if isinstance(run.teacher, Architecture) and run.teacher.sample:
        raise InputError(f"A teacher must be a language model, and {run.teacher.name} is not one.", "teacher")
    if (
        run.measured_with
        and run.measured_with.model_name
        and run.measured_with.kind.is_image_or_audio != kind.is_image_or_audio
    ):
        raise InputError(
            f"A speed of {run.measured_with.model_name} says nothing about {name}.", "measured_with"
        )

    for field in OWN_INPUTS:
        is_neutral = field in DEGREES and getattr(run, field) == 1
        if getattr(run, field) is not None and field not in kind.inputs and not is_neutral:
            raise InputError(_why_not(run, field), field)


def _why_not(run: RunFields, field: str) -> str:
    """Return the message for an input of another workload or kind of model, which names the right one."""
    kind, label = run.kind, run.declared(field).label
    if not (kind.is_image_or_audio or field in _SAMPLE_INPUTS):
        takers = display.listing([w.id for w in TEXT_WORKLOADS.values() if field in w.inputs], last="or")
        return f"{label} ({field}) is for the workload {takers}, not {kind.id}."
    if run.model_name is None:
        return f"{label} needs an image or audio model (--model), such as resnet-50 or whisper-small."
    right = _INSTEAD.get(field) or MAIN_INPUTS.get(kind.id, ("tokens", "seq_len"))
    names = display.listing([f"{run.declared(other).label} (--{other.replace('_', '-')})" for other in right])
    return f"The option {quoted(label)} does not apply to {run.model_name}. Use {names}."
