"""A run's inputs, each declared once. `Scenario` adds the rules between them."""

from typing import Annotated, Literal

from pydantic import Field

from costcore.base.documents import Document
from costcore.base.inputs import Choice, Quantity, SmallShare, Switch, Text
from costcore.catalog.accelerators import PRECISIONS
from costcore.catalog.architecture import Architecture
from costcore.estimator.quantities import (
    ACTIVE_PARAMS,
    CHECKPOINT_EVERY,
    CHECKPOINT_TAKES,
    GPUS,
    INTERRUPT_EVERY,
    MAX_GPUS,
    PARAMS,
    PEAK_TFLOPS,
    PRICE,
    RESTART_TAKES,
    GridChoice,
    ModelOrSize,
    SpeedupTable,
)
from costcore.estimator.records import MAX_PAST_RUNS, PastRun, Quote, Setup
from costcore.estimator.workloads import WORKLOADS
from costcore.formulas.memory import OPTIMIZER_BYTES

MAX_TOKENS = 1e16


def _overhead(line: str) -> Quantity:
    help_ = (
        f"Your own figure for {line.lower()}, as a percentage added to the GPU-hours so far. 0% turns it off."
    )
    return SmallShare(line, help_, "fraction", 0, 100)


def _length(label: str, help_: str) -> Quantity:
    return Quantity(label, help_, "count", 1, 1e8)


def _how_many(label: str, help_: str) -> Quantity:
    return Quantity(label, help_, "whole", 1, 1e6)


class RunFields(Document):
    """The fields of a run, with their labels, help text and bounds."""

    # What is trained
    workload: Annotated[
        str | None,
        Choice(
            "Workload",
            "The training type. The default is pretrain, or sft if LoRA is used.",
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

    # On how much
    tokens: Annotated[
        float | None,
        Quantity("Tokens", "Total training tokens, D, over all epochs.", "count", 1, MAX_TOKENS),
    ] = None
    steps: Annotated[
        int | None, Quantity("Steps", "Optimizer steps. Tokens are then batch × steps.", "whole", 1, 1e10)
    ] = None
    dataset_tokens: Annotated[
        float | None, Quantity("Dataset tokens", "Tokens in one epoch.", "count", 1, MAX_TOKENS)
    ] = None
    examples: Annotated[
        float | None, Quantity("Examples", "Examples in one epoch. For DPO, count pairs.", "count", 1, 1e13)
    ] = None
    tokens_per_example: Annotated[
        float | None,
        _length("Tokens per example", "The mean length. For DPO, count one response and its prompt."),
    ] = None
    passes: Annotated[float | None, Quantity("Epochs", "Passes over the dataset.", "number", 1e-3, 1e5)] = (
        None
    )
    samples: Annotated[
        float | None,
        Quantity("Samples", "Total images or rows, over all epochs.", "count", 1, MAX_TOKENS),
    ] = None
    flops_per_sample: Annotated[
        float | None,
        Quantity(
            "FLOPs per sample", "Forward and backward together: about 3 × the forward pass.", "count", 1, 1e18
        ),
    ] = None
    seq_len: Annotated[
        int | None,
        Quantity("Sequence length", "Tokens of context. Attention costs more as it grows.", "whole", 1, 1e8),
    ] = None
    batch_tokens: Annotated[
        float | None, Quantity("Batch in tokens", "Tokens in one step, over all GPUs.", "count", 1, 1e11)
    ] = None
    batch_sequences: Annotated[
        int | None, Quantity("Batch in sequences", "Sequences in one step, over all GPUs.", "whole", 1, 1e8)
    ] = None
    batch_is_assumed: bool = False  # steps need a batch, so the assumed one was written in for them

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
    overlap: Annotated[str | None, Switch("Overlap", "Generation runs at the same time as training.")] = None

    # With which settings
    micro_batch: Annotated[int | None, _how_many("Micro-batch", "Sequences on each GPU at once.")] = None
    packing: Annotated[
        str | None, Switch("Packing", "Examples are joined up to the sequence length, with no padding.")
    ] = None
    recompute: Annotated[
        str | None, Switch("Recompute", "Activation checkpointing: less memory, for one more forward pass.")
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

    # On what
    gpu: Annotated[str, Text("GPU type", "A catalog id, or a name for your own GPU.", 60, required=True)] = (
        "h100-sxm"
    )
    peak_tflops: Annotated[float | None, PEAK_TFLOPS] = None
    memory_gb: Annotated[
        float | None, Quantity("Memory in GB", "Your own GPU's memory, as advertised.", "number", 0.1, 1e5)
    ] = None
    gpus: Annotated[int | None, GPUS] = None
    precision: Annotated[
        str | None, Choice("Precision", "The number format of the matrix products.", PRECISIONS)
    ] = None
    price: Annotated[float | None, PRICE] = None
    spot: bool | None = None  # by default, a run is on spot if it is given an interruption rate
    on_demand_quote: Quote | None = None
    spot_quote: Quote | None = None

    # How fast
    mfu: Annotated[
        float | None,
        Quantity(
            "MFU",
            "Model FLOPs utilization: the model's FLOPs per second as a share of the GPU's peak.",
            "fraction",
            0.001,
            1,
        ),
    ] = None
    sustained_tflops: Annotated[
        float | None, Quantity("Sustained TFLOP/s", "Per GPU: MFU × peak.", "number", 1e-3, 1e6)
    ] = None
    tokens_per_second: Annotated[
        float | None,
        Quantity(
            "Tokens per second",
            "Measured throughput per GPU, without start-up or evaluation.",
            "count",
            1e-3,
            1e10,
        ),
    ] = None
    samples_per_second: Annotated[
        float | None,
        Quantity(
            "Samples per second",
            "Measured throughput per GPU, without start-up or evaluation.",
            "count",
            1e-3,
            1e10,
        ),
    ] = None
    seconds_per_step: Annotated[
        float | None,
        Quantity("Seconds per step", "Measured wall time of one training step.", "number", 1e-4, 1e6),
    ] = None
    gpu_hours: Annotated[
        float | None,
        Quantity(
            "GPU-hours",
            "The whole run's GPU-hours, if you know them. Only spot interruptions are added to them.",
            "count",
            1e-6,
            1e11,
        ),
    ] = None
    measured_on: Annotated[
        int | None,
        Quantity("Measured on", "The GPU count that your speed was measured on.", "whole", 1, MAX_GPUS),
    ] = None
    pin_follows_gpus: bool = False  # the speed came with no count, so it holds on whichever the run has
    measured_with: Setup | None = None
    # A speed that the user has chosen to give, and has not given yet.
    awaits: Literal["tokens_per_second", "samples_per_second", "seconds_per_step", "gpu_hours"] | None = None
    speedups: Annotated[
        tuple[tuple[int, float], ...] | None,
        SpeedupTable("Speedup table", "Your measured speedups over one GPU, like 8:7.5,32:28."),
    ] = None
    # They travel with the run, so that a link gives the same figure without the ledger.
    past_runs: Annotated[tuple[PastRun, ...] | None, Field(max_length=MAX_PAST_RUNS)] = None
    learn: Annotated[
        str | None, Switch("Learning", "Use the team's finished runs to correct an assumed speed.")
    ] = None

    # What the textbook leaves out
    attention_overhead: Annotated[float | None, _overhead("Attention")] = None
    communication_overhead: Annotated[float | None, _overhead("Communication")] = None
    restarts_overhead: Annotated[float | None, _overhead("Restarts")] = None
    downtime_overhead: Annotated[float | None, _overhead("Downtime")] = None
    interrupt_every: Annotated[float | None, INTERRUPT_EVERY] = None
    checkpoint_every: Annotated[float | Literal["never"] | None, CHECKPOINT_EVERY] = None
    checkpoint_takes: Annotated[float | None, CHECKPOINT_TAKES] = None
    restart_takes: Annotated[float | None, RESTART_TAKES] = None

    # Energy
    watts: Annotated[
        float | None, Quantity("Watts", "Power per GPU. By default, its rated maximum.", "number", 1, 1e5)
    ] = None
    pue: Annotated[
        float | None,
        Quantity("PUE", "Power usage effectiveness: facility power over device power.", "number", 1, 5),
    ] = None
    grid: Annotated[str | float, GridChoice("Grid", "A country, a cloud region, or gCO2e per kWh.")] = "world"
