"""The settings that any trainer's config is reduced to."""

from typing import Any, NamedTuple

from costcore.base.inputs import Choice, Input, Quantity, Switch, Text
from costcore.estimator.scenario import Scenario

DEFAULT = "default"


class Setting(NamedTuple):
    """One value of a config.

    Attributes:
        value: None if the file does not say what it is, or if it cannot be read.
        text: The value as it is shown.
        source: The key or the file that gave it, or `DEFAULT`.
    """

    value: Any
    text: str
    source: str


def _whole(label: str) -> Quantity:
    return Quantity(label, "", "whole", 1, 1e15)


# These mean the same as the run's fields of the same name.
RUN_SETTINGS = (
    *("workload", "method", "lora_rank", "seq_len", "packing", "micro_batch"),
    *("samples_per_prompt", "max_response_tokens", "ppo_epochs"),
    *("precision", "recompute", "optimizer", "offload", "zero", "tp", "pp", "cp", "ep", "gpu"),
)
# Each of the others, with the option that makes it unnecessary.
_OTHER_SETTINGS: dict[str, tuple[Input, str | None]] = {
    "model": (Text("Model", "", 400), "model"),
    "flavor": (Text("Model flavor", "", 400), "model"),
    "mlp_ratio": (Quantity("MLP width over hidden size", "", "number", 0.1, 100), "model"),
    "teacher": (Text("Teacher", "", 400), "teacher"),
    "padded": (Switch("Rows padded to the full length", ""), "tokens_per_example"),
    "overlong": (Choice("Longer examples", "", ("truncate", "drop", "split")), None),
    "max_prompt_tokens": (_whole("Max prompt tokens"), None),
    "accumulation": (_whole("Gradient accumulation"), "batch"),
    "local_batch": (_whole("Batch per GPU"), "batch"),
    "global_batch": (_whole("Global batch"), "batch"),
    "rollout_batch": (_whole("Responses per rollout"), "batch"),
    "rollout_batches": (_whole("Batches per rollout"), "batch"),
    "rollout_micro_batches": (_whole("Micro-batches per rollout"), "batch"),
    "steps": (Scenario.declared("steps"), "steps"),
    "steps_per_epoch": (_whole("Max steps per epoch"), "steps"),
    "rows": (_whole("Sequences in all"), "steps"),
    "passes": (Scenario.declared("passes"), "passes"),
    "tokens": (Scenario.declared("tokens"), "tokens"),
    "datasets": (Input("Datasets", ""), None),
    "text_column": (Text("Text column", "", 400), None),
    "max_examples": (_whole("Max examples per dataset"), None),
    "held_out": (Quantity("Held out", "", "number", 0, 1e15), None),
    "pure_bf16": (Switch("Optimizer state in bf16", ""), "optimizer"),
    "dp": (_whole("Data parallel"), None),
    "replicas": (_whole("Data-parallel replicas"), None),
    "gpus": (Scenario.declared("gpus"), None),
    "gpus_per_node": (_whole("GPUs per node"), None),
    "nodes": (_whole("Nodes"), None),
}
# Trainers write "not set" as 0 or -1 for these.
MAY_BE_UNSET = ("steps", "lora_rank", "global_batch", "max_examples", "held_out", "dp")
MODEL_ROLES = ("model", "teacher")
# These come from a dataset, and never from a key.
DATASET_FIELDS = ("examples", "tokens_per_example", "prompt_tokens")
_COUNTED = {
    **{field: Scenario.declared(field) for field in DATASET_FIELDS},
    "packed_rows": _whole("Packed rows per epoch"),
}
DECLARED: dict[str, Input] = {
    "model": _OTHER_SETTINGS["model"][0],
    **{field: Scenario.declared(field) for field in RUN_SETTINGS},
    **{name: declared for name, (declared, _) in _OTHER_SETTINGS.items()},
    **_COUNTED,
}


def option_for(name: str) -> str | None:
    """Return the run's field that replaces a setting whose value is unknown, or None if the run does not need it."""
    return _OTHER_SETTINGS[name][1] if name in _OTHER_SETTINGS else name
