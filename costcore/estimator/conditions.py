"""The inputs that a training step's speed depends on, apart from the GPU count."""

import math
from collections.abc import Collection, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import field_validator

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Quantity, Switch, Text
from costcore.catalog.accelerators import PRECISIONS, Accelerator, accelerator
from costcore.catalog.architecture import Architecture
from costcore.estimator.quantities import ACTIVE_PARAMS, MAX_GPUS, PARAMS, PEAK_TFLOPS, ModelOrSize
from costcore.estimator.workloads import WORKLOADS, Workload
from costcore.formulas.memory import OPTIMIZER_BYTES

MODEL_FIELDS = ("params", "active_params", "active_share", "model")
DEGREES = ("tp", "pp", "cp", "ep")
LAYOUT_FIELDS = (*DEGREES, "zero", "micro_batch", "recompute")
# Stands for a GPU of the user's own, whatever they have named it.
OWN_GPU = "your own"


def _length(label: str, help_: str) -> Quantity:
    return Quantity(label, help_, "count", 1, 1e8)


def _how_many(label: str, help_: str) -> Quantity:
    return Quantity(label, help_, "whole", 1, 1e6)


def _degree(label: str, help_: str) -> Quantity:
    return Quantity(label, help_, "whole", 1, MAX_GPUS)


class Conditions(Inputs):
    """The model, the size of a step, the settings and the GPU type. A measured speed keeps a copy of them."""

    # Each list holds rival ways to say one thing. A way is its leading field and the fields that go with it.
    rivals: ClassVar[Sequence[list[tuple[str, ...]]]] = (
        [("params", "active_params", "active_share"), ("model",)],
        [("active_params",), ("active_share",)],
        [("batch_tokens",), ("batch_sequences",)],
    )

    # What is trained
    workload: Annotated[
        str | None,
        Choice(
            "Workload",
            "The training type. The default is pretrain, or sft if LoRA is used. An image or audio model sets it.",
            tuple(WORKLOADS),
        ),
    ] = None
    params: Annotated[float | None, PARAMS] = None
    active_params: Annotated[float | None, ACTIVE_PARAMS] = None
    active_share: Annotated[
        float | None,
        Quantity(
            "Active share",
            "Active parameters as a share of all parameters.",
            "fraction",
            1e-4,
            1,
        ),
    ] = None
    model: Architecture | None = None
    method: Annotated[
        str,
        Choice(
            "Method",
            "LoRA trains small adapters on frozen weights; QLoRA keeps those in 4 bits.",
            ("full", "lora", "qlora"),
        ),
    ] = "full"
    lora_rank: Annotated[int | None, _how_many("LoRA rank", "The rank of each adapter.")] = None
    teacher: Annotated[
        Architecture | float | None, ModelOrSize("Teacher", "The model to distill from: a preset, or a size.")
    ] = None

    # The size of a step
    tokens_per_example: Annotated[
        float | None,
        _length("Tokens per example", "The mean length. For DPO, count one response and its prompt."),
    ] = None
    seq_len: Annotated[
        int | None,
        Quantity("Sequence length", "Tokens of context. Attention costs more as it grows.", "whole", 1, 1e8),
    ] = None
    resolution: Annotated[
        int | None, Quantity("Resolution", "The side of a square image, in pixels.", "whole", 16, 8192)
    ] = None
    clip_seconds: Annotated[
        float | None,
        Quantity(
            "Clip length",
            "The mean length of a clip, in seconds. Whisper pads each to 30.",
            "number",
            0.1,
            1e5,
        ),
    ] = None
    batch_tokens: Annotated[
        float | None, Quantity("Batch in tokens", "Tokens in one step, over all GPUs.", "count", 1, 1e11)
    ] = None
    batch_sequences: Annotated[
        int | None,
        Quantity(
            "Batch in sequences", "Sequences, images or clips in one step, over all GPUs.", "whole", 1, 1e8
        ),
    ] = None

    # In reinforcement learning
    prompts_per_step: Annotated[
        int | None, _how_many("Prompts per step", "Prompts in one step, over all GPUs.")
    ] = None
    samples_per_prompt: Annotated[
        int | None, _how_many("Samples per prompt", "Responses generated for each prompt.")
    ] = None
    prompt_tokens: Annotated[float | None, _length("Prompt tokens", "The mean length of a prompt.")] = None
    response_tokens: Annotated[float | None, _length("Response tokens", "The mean length of a response.")] = (
        None
    )
    max_response_tokens: Annotated[
        float | None,
        _length(
            "Max response tokens",
            "The limit on a response's length. Each step waits for its longest response.",
        ),
    ] = None
    ppo_epochs: Annotated[
        int | None, Quantity("PPO epochs", "Training passes over each step's responses.", "whole", 1, 100)
    ] = None
    overlap: Annotated[str | None, Switch("Overlap", "Generation runs at the same time as training.")] = None

    # With which settings
    micro_batch: Annotated[
        int | None, _how_many("Micro-batch", "Sequences or samples on each GPU at once.")
    ] = None
    packing: Annotated[
        str | None, Switch("Packing", "Examples are joined up to the sequence length, with no padding.")
    ] = None
    recompute: Annotated[
        str | None,
        Switch(
            "Recompute",
            "Gradient checkpointing: less memory, for one more forward pass. Selective saves less and costs less.",
            ("on", "off", "selective"),
        ),
    ] = None
    optimizer: Annotated[
        str | None,
        Choice(
            "Optimizer",
            "With weights and gradients, these use 16, 8 and 6 bytes per trained parameter.",
            tuple(OPTIMIZER_BYTES),
        ),
    ] = None
    offload: Annotated[str | None, Switch("Offload", "Optimizer state is kept in CPU memory.")] = None

    # In which layout. The data-parallel degree follows from the GPU count.
    tp: Annotated[int | None, _degree("Tensor parallel", "GPUs that share each layer's matrix products.")] = (
        None
    )
    pp: Annotated[int | None, _degree("Pipeline parallel", "Stages that the layers are split into.")] = None
    cp: Annotated[int | None, _degree("Context parallel", "GPUs that share each sequence.")] = None
    ep: Annotated[int | None, _degree("Expert parallel", "Data-parallel ranks that share the experts.")] = (
        None
    )
    zero: Annotated[
        int | None,
        Quantity(
            "ZeRO stage",
            "0 is plain DDP. 1 shards the optimizer, 2 also the gradients, and 3 also the weights, as FSDP does.",
            "whole",
            0,
            3,
        ),
    ] = None

    # On what
    gpu: Annotated[
        str,
        Text(
            "GPU type",
            "A catalog id, cpu for a machine without a GPU, or a name for your own GPU.",
            60,
            required=True,
        ),
    ] = "h100-sxm"
    peak_tflops: Annotated[float | None, PEAK_TFLOPS] = None
    memory_gb: Annotated[
        float | None, Quantity("Memory in GB", "Your own GPU's memory, as advertised.", "number", 0.1, 1e5)
    ] = None
    precision: Annotated[
        str | None, Choice("Precision", "The number format of the matrix products.", PRECISIONS)
    ] = None

    @classmethod
    def rivals_of(cls, stated: Collection[str]) -> list[str]:
        """Return the fields that say in another way what these fields say."""
        return [
            field
            for ways in cls.rivals
            if any(way[0] in stated for way in ways)
            for way in ways
            for field in way
            if not any(field in kept and kept[0] in stated for kept in ways)
        ]

    def edit(self, /, **changes: Any) -> Self:
        """Return a changed copy. A new value clears the fields that say the same thing another way."""
        stated = {field for field, value in changes.items() if value is not None}
        implied = dict.fromkeys(self.rivals_of(stated))
        if changes.get("method") == "full":
            implied["lora_rank"] = None
        if changes.get("gpu", self.gpu) != self.gpu:
            implied |= {"peak_tflops": None, "memory_gb": None}
        return super().edit(**{**implied, **changes})

    def check_rivals(self) -> None:
        """Raise an InputError if one thing is said in two ways, or a field lacks the one that it goes with."""
        for ways in self.rivals:
            given = [way[0] for way in ways if getattr(self, way[0]) is not None]
            if len(given) > 1:
                raise InputError(f"Give {given[0]} or {given[1]}, not both.", given[1])
            for follower in (field for way in ways for field in way[1:]):
                self._needs(follower, *(way[0] for way in ways if follower in way))

    def _needs(self, field: str, *one_of: str) -> None:
        if getattr(self, field) is not None and all(getattr(self, other) is None for other in one_of):
            others = display.listing([quoted(self.declared(other).label) for other in one_of], last="or")
            raise InputError(f"{self.declared(field).label} needs {others} as well.", field)

    @field_validator("model", mode="before")
    @classmethod
    def _preset_by_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        from costcore.catalog.models import preset

        return preset(value)

    @property
    def kind(self) -> Workload:
        """The workload."""
        if self.model and self.model.sample:
            return WORKLOADS["audio" if self.model.sample.is_audio else "images"]
        return WORKLOADS[self.workload or ("pretrain" if self.method == "full" else "sft")]

    @property
    def card(self) -> Accelerator:
        """The GPU."""
        if self.peak_tflops and self.memory_gb:
            return Accelerator(self.gpu, self.gpu, self.peak_tflops, self.memory_gb)
        return accelerator(self.gpu)

    @property
    def gpu_key(self) -> str:
        """The GPU's catalog id, or `OWN_GPU` for a custom one."""
        return OWN_GPU if self.peak_tflops else self.gpu

    @property
    def model_name(self) -> str | None:
        """The model's name or size, or None if it is unknown."""
        if self.model:
            return self.model.name
        return f"{display.count(self.params)} parameters" if self.params else None

    @property
    def is_sparse(self) -> bool:
        """Whether the model is a mixture of experts."""
        if self.model:
            return self.model.params_active < self.model.params_total
        return self.active_share is not None or self.active_params not in (None, self.params)

    @property
    def layout_fields(self) -> tuple[str, ...]:
        """The fields of a layout that apply. Image and audio models are trained with data parallelism alone."""
        return tuple(
            field for field in LAYOUT_FIELDS if not (self.kind.is_image_or_audio and field in DEGREES)
        )

    @property
    def states_layout(self) -> bool:
        """Whether any part of the layout is stated."""
        return any(getattr(self, field) is not None for field in LAYOUT_FIELDS)

    @property
    def gpu_multiple(self) -> int:
        """The product of the stated degrees. The GPU count must be a multiple of it."""
        return math.prod(getattr(self, degree) or 1 for degree in DEGREES)
