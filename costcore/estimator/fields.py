"""A run's inputs, each declared once. `Scenario` adds the rules between them."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from costcore.base.documents import Document
from costcore.base.inputs import Quantity, SmallShare, Switch
from costcore.estimator.conditions import Conditions
from costcore.estimator.quantities import (
    CHECKPOINT_EVERY,
    CHECKPOINT_TAKES,
    EXPONENT,
    GPUS,
    INTERRUPT_EVERY,
    MAX_GPUS,
    PRICE,
    RESTART_TAKES,
    GridChoice,
    SpeedupTable,
)
from costcore.estimator.records import MAX_PAST_RUNS, ConfigRecord, PastRun, Quote

MAX_TOKENS = 1e16


def _overhead(line: str) -> Quantity:
    help_ = (
        f"Your own figure for {line.lower()}, as a percentage added to the GPU-hours so far. 0% turns it off."
    )
    return SmallShare(line, help_, "fraction", 0, 100)


class RunFields(Conditions, Document):
    """The fields of a run, with their labels, help text and bounds."""

    # On how much
    tokens: Annotated[
        float | None,
        Quantity("Tokens", "Total training tokens, D, over all epochs.", "count", 1, MAX_TOKENS),
    ] = None
    steps: Annotated[
        int | None,
        Quantity("Steps", "Optimizer steps. Tokens or samples are then batch × steps.", "whole", 1, 1e10),
    ] = None
    dataset_tokens: Annotated[
        float | None, Quantity("Dataset tokens", "Tokens in one epoch.", "count", 1, MAX_TOKENS)
    ] = None
    examples: Annotated[
        float | None,
        Quantity("Examples", "Examples in one epoch: pairs for DPO, and prompts for RL.", "count", 1, 1e13),
    ] = None
    passes: Annotated[float | None, Quantity("Epochs", "Passes over the dataset.", "number", 1e-3, 1e5)] = (
        None
    )
    samples: Annotated[
        float | None,
        Quantity("Samples", "Images, audio clips or rows in one epoch.", "count", 1, MAX_TOKENS),
    ] = None
    audio_hours: Annotated[
        float | None, Quantity("Hours of audio", "Hours of audio in one epoch.", "count", 1e-3, 1e9)
    ] = None
    flops_per_sample: Annotated[
        float | None,
        Quantity(
            "FLOPs per sample", "Forward and backward together: about 3 × the forward pass.", "count", 1, 1e18
        ),
    ] = None
    batch_is_assumed: bool = False  # steps need a batch, so the assumed one was written in for them
    length_is_estimated: bool = False  # the mean length comes from a dataset's characters, with no tokenizer
    config: ConfigRecord | None = None

    # On how many GPUs, and at what price
    gpus: Annotated[int | None, GPUS] = None
    # Without a count, the run gets enough GPUs to take about this many hours. The opening example has it.
    sized_for_hours: Annotated[float | None, Field(gt=0)] = None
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
    run_time: Annotated[
        float | None,
        Quantity(
            "Run time",
            "One run's measured wall time, such as 12min, for any kind of model.",
            "hours",
            1 / 36_000,
            87_600,
        ),
    ] = None
    pilot_share: Annotated[
        float | None,
        SmallShare(
            "Share of the data timed",
            "If the run time is a pilot's, its share of the full job's data.",
            "fraction",
            1e-4,
            1,
        ),
    ] = None
    exponent: Annotated[
        float | None,
        replace(EXPONENT, help="The full job takes the pilot's time × (1 / its share)^k. The default is 1."),
    ] = None
    measured_on: Annotated[
        int | None,
        Quantity("Measured on", "The GPU count that your speed was measured on.", "whole", 1, MAX_GPUS),
    ] = None
    pin_follows_gpus: bool = (
        False  # an assumed speed came with no count, so it holds on whichever the run has
    )
    measured_with: Conditions | None = None
    speed_awaits_model: bool = False  # it was typed over an example, so it belongs to the next model
    # A speed that the user has chosen to give, and has not given yet.
    awaits: (
        Literal["tokens_per_second", "samples_per_second", "seconds_per_step", "gpu_hours", "run_time"] | None
    ) = None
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
