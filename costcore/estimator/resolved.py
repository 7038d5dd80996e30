"""A scenario with its defaults filled in: the model, the data, the FLOPs, the GPU count and the price."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from costcore.base.errors import InputError
from costcore.base.origin import TYPED, Origin
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.architecture import Architecture
from costcore.catalog.fitted import Fitted, fitted
from costcore.estimator import pricing
from costcore.estimator.conditions import DEGREES, Conditions
from costcore.estimator.data import Data
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.sample_data import SampleData
from costcore.estimator.scenario import Scenario
from costcore.estimator.shape import Shape, shape_of
from costcore.estimator.workloads import Phase
from costcore.formulas import Numbers, flops, memory
from costcore.formulas.samples import ForwardPass

# Assumption: without a GPU count, a run gets enough nodes for its state to take at most this share of their memory.
# Pretraining leaves more room, since a faster layout saves more there than the extra GPUs cost.
PRETRAINING_STATE_SHARE, STATE_SHARE = 1 / 3, 1 / 2
# Assumptions for a run that is sized for a duration.
SIZING_MFU, LARGEST_SIZED_RUN = 0.4, 16_384


@dataclass(frozen=True, eq=False)
class ResolvedRun:
    """A scenario with its defaults filled in. In a grid, any number may be an array."""

    run: Scenario
    card: Accelerator
    fit: Fitted
    varied: Mapping[str, Numbers]  # arrays that replace the run's fields

    def stated(self, field: str) -> Any:
        """Return the value that the user or the grid gave for a field, or None."""
        value = self.varied.get(field, getattr(self.run, field))
        if field == "params" and value is not None:
            value = value * self.varied.get("size_factor", 1.0)
        return float(value) if isinstance(value, int) else value

    def on_gpus(self, gpus: Numbers) -> Self:
        """Return the run on another GPU count. Stated degrees that do not divide it are left to be chosen."""
        run = self.run
        if np.any(gpus % run.gpu_multiple):
            run = run.model_copy(update=dict.fromkeys(DEGREES))
        return replace(self, run=run, varied={**self.varied, "gpus": gpus})

    def under(self, conditions: Conditions) -> Self:
        """Return the run under other conditions, on the count that its speed applies to if that is known."""
        replaced = {*Conditions.model_fields, "size_factor", "gpus"}
        varied = {field: values for field, values in self.varied.items() if field not in replaced}
        run = self.run.model_copy(update={**dict(conditions), "gpus": None})
        other = replace(self, run=run, varied=varied)
        if conditions.gpu_key != self.run.gpu_key:
            other = replace(other, card=conditions.card)
        return other.on_gpus(self.pinned_gpus) if run.measured_on or run.speedups else other

    # The model and the data

    @cached_property
    def shape(self) -> Shape | None:
        """The model's sizes, or None if they are unknown. Nothing is modeled on a CPU machine."""
        if self.card.is_cpu:
            return None
        run, params, factor = self.run, self.stated("params"), self.varied.get("size_factor")
        active = params * run.active_share if run.active_share else self.stated("active_params")
        if factor is not None and run.active_params:
            active = active * factor
        shape = shape_of(run.model, params, active)
        return shape.scaled(factor) if shape and run.model and factor is not None else shape

    @cached_property
    def teacher(self) -> Shape | None:
        """The sizes of the model to distill from."""
        teacher = self.stated("teacher")
        return Shape.of(teacher) if isinstance(teacher, Architecture) else shape_of(None, teacher, None)

    @cached_property
    def data(self) -> Data:
        """The lengths, the batch and the tokens."""
        return self.run.data_from(self.stated)

    @property
    def items(self) -> Numbers | None:
        """The tokens or samples to train on, or None for a run given in GPU-hours alone."""
        return self.data.items

    @cached_property
    def batch(self) -> Numbers:
        """The global batch, in tokens or samples."""
        return self.data.batch_on(self.gpus)

    @property
    def batch_tokens(self) -> Numbers | None:
        """The global batch, or None if the run is not counted in tokens."""
        return None if self.data.tokens is None else self.data.batch

    # FLOPs

    @property
    def training_passes(self) -> float:
        """How many times each token goes forward and backward: through each trained model, in each PPO epoch."""
        return float(self.run.kind.passes(Phase.TRAIN) * (self.run.ppo_epochs or 1))

    def pass_flops(self, phases: Collection[Phase] = tuple(Phase)) -> tuple[float, float]:
        """Return the FLOPs per token in these phases: for each weight, and for each attended value."""
        kind = self.run.kind
        forward = sum(kind.passes(phase) for phase in phases if phase in (Phase.GENERATE, Phase.SCORE))
        trained = self.training_passes if Phase.TRAIN in phases else 0
        per_weight = flops.FLOPS_PER_WEIGHT if self.run.method == "full" else flops.FLOPS_PER_FROZEN_WEIGHT
        return 2.0 * forward + per_weight * trained, 4.0 * forward + 12.0 * trained

    def phase_flops(self, shape: Shape, phases: Collection[Phase]) -> Numbers:
        """Return the FLOPs per token in these phases, attention included."""
        per_weight, per_value = self.pass_flops(phases)
        own = per_weight * shape.in_products + per_value * shape.attended(self.data.span)
        if self.teacher and Phase.TEACHER in phases:
            return own + self.teacher.forward_flops(self.data.span)
        return own

    @property
    def sample_forward(self) -> ForwardPass | None:
        """The forward pass of one image or clip, or None for any other model."""
        return self.data.forward if isinstance(self.data, SampleData) else None

    @cached_property
    def textbook_flops_per_item(self) -> Numbers | None:
        """The training FLOPs of one token without attention, or of one whole sample. None if they are unknown."""
        if self.run.flops_per_sample or self.shape is None:
            return None if self.card.is_cpu else self.run.flops_per_sample
        if forward := self.sample_forward:
            return self.pass_flops()[0] / 2.0 * forward.flops + 3.0 * forward.attention_flops
        own = self.pass_flops()[0] * self.shape.active
        return own + 2.0 * self.teacher.active if self.teacher else own

    @cached_property
    def flops_per_item(self) -> Numbers | None:
        """The same with attention, as MFU counts them."""
        if self.run.in_samples or self.shape is None:
            return self.textbook_flops_per_item
        return self.phase_flops(self.shape, tuple(Phase))

    def required_flops_per_item(self) -> Numbers:
        """Return `flops_per_item` of a run that is known to have them."""
        assert self.flops_per_item is not None
        return self.flops_per_item

    @property
    def flops(self) -> Numbers | None:
        """The textbook FLOPs of the whole run, or None if they are unknown."""
        per_item, items = self.textbook_flops_per_item, self.items
        return None if per_item is None or items is None else per_item * items

    # The model's state, summed over all GPUs

    def trained_share(self, shape: Shape) -> Numbers:
        """Return the fraction of the weights that are trained."""
        if self.run.method == "full":
            return 1.0
        rank: Numbers = memory.ADAPTER_RANK if self.stated("lora_rank") is None else self.stated("lora_rank")
        if shape.adapter_width is None:
            return memory.ADAPTER_SHARE * rank / memory.ADAPTER_RANK
        return rank * shape.adapter_width / shape.total

    def weight_bytes(self, shape: Shape) -> Numbers:
        """Return the bytes of the weights and adapters, with a critic's. QLoRA keeps the embeddings in 16 bits."""
        per_weight = memory.FROZEN_BYTES[self.run.method] + 2.0 * self.trained_share(shape)
        size = per_weight * shape.total
        if self.run.method == "qlora":
            size = size + 1.5 * np.minimum(2.0 * shape.vocab * shape.hidden, 0.25 * shape.total)
        return size * self.run.kind.passes(Phase.TRAIN)

    def frozen_model_bytes(self, shape: Shape) -> Numbers:
        """Return the bytes of a teacher or a reference model. With adapters, the reference needs no copy."""
        if self.teacher:
            return 2.0 * self.teacher.total
        has_reference = self.run.kind.passes(Phase.SCORE) and self.run.method == "full"
        return 2.0 * shape.total if has_reference else 0.0

    def _state_bytes(self, shape: Shape) -> Numbers:
        run = self.run
        per_trained = 0.0 if run.offload == "on" else 2.0 + memory.OPTIMIZER_BYTES[run.optimizer or "adamw"]
        trained = shape.total * self.trained_share(shape) * run.kind.passes(Phase.TRAIN)
        return self.weight_bytes(shape) + self.frozen_model_bytes(shape) + per_trained * trained

    # Hardware and price

    @property
    def precision(self) -> str:
        """The number format of the matrix products."""
        return self.run.precision or self.card.precisions[0]

    @property
    def peak_flops_per_s(self) -> float:
        """One GPU's dense 16-bit peak."""
        return self.card.peak_flops_per_s(self.precision)

    @property
    def highest_mfu(self) -> float:
        """The MFU at the GPU's peak in the run's precision."""
        return self.card.highest_mfu(self.precision)

    @property
    def best_matmul_mfu(self) -> float:
        """The MFU of the GPU's best matrix product in the run's precision."""
        return self.card.best_matmul_share * self.highest_mfu

    @cached_property
    def gpus(self) -> Numbers:
        """The GPU count: as stated, or else one node, doubled until the model's state leaves room.

        A run that is sized for a duration starts from one GPU, and also doubles until it is that fast.
        """
        run, shape = self.run, self.shape
        gpus: Numbers | None = self.stated("gpus")
        if gpus is not None:
            return gpus
        if run.run_time:
            gpus = self.stated("measured_on")
            return float(run.gpu_multiple) if gpus is None else gpus
        needed: Numbers
        smallest, needed = float(np.lcm(self.card.node_size, run.gpu_multiple)), 1.0
        if run.sized_for_hours and self.flops is not None:
            smallest = float(run.gpu_multiple)
            needed = flops.gpu_hours(self.flops, self.peak_flops_per_s, SIZING_MFU) / run.sized_for_hours
            needed = np.minimum(needed, min(LARGEST_SIZED_RUN, self.card.largest_cluster))
        if shape:
            needed = np.maximum(
                needed, self._state_bytes(shape) / (self.state_share * self.card.memory_bytes)
            )
        doublings = np.clip(
            np.ceil(np.log2(needed / smallest)), 0.0, max(np.log2(MAX_GPUS / smallest) // 1, 0.0)
        )
        count: Numbers = smallest * np.exp2(doublings)
        return count

    @property
    def state_share(self) -> float:
        """The most of a GPU's memory that the model's state takes on an assumed GPU count."""
        return PRETRAINING_STATE_SHARE if self.run.kind.is_pretraining else STATE_SHARE

    @cached_property
    def pinned_gpus(self) -> Numbers:
        """The GPU count that the speed applies to."""
        if self.run.speedups:
            return 1.0
        if self.run.stated_speed and self.run.measured_on:
            measured_on: Numbers = self.stated("measured_on")
            return measured_on
        return self.under(self.run.measured_with).gpus if self.run.measured_with else self.gpus

    @cached_property
    def price_origin(self) -> Origin | None:
        """Where the price came from, or None if there is no price."""
        quote = pricing.quote_of(self.run, self.run.terms)
        return quote.origin if quote else None

    @cached_property
    def price(self) -> Numbers | None:
        """The price per GPU-hour, or None if there is none."""
        quote = pricing.quote_of(self.run, self.run.terms)
        return self.varied.get("price", quote.usd_per_gpu_hour) if quote else None

    def required_price(self) -> Numbers:
        """Return the price per GPU-hour, or raise an InputError if there is none."""
        if self.price is None:
            card = self.card
            raise InputError(
                f"The catalog has no price for the {card.name}. Give its price per {card.billed_unit}.",
                "price",
            )
        return self.price

    @property
    def interrupt_origin(self) -> Origin | None:
        """Where the spot interruption rate came from, or None on demand."""
        if self.run.terms != "spot":
            return None
        return TYPED if self.run.interrupt_every else pricing.ASSUMED_RATE

    @property
    def interrupt_every(self) -> Numbers | None:
        """The mean hours between spot interruptions, or None on demand."""
        if self.interrupt_origin is pricing.ASSUMED_RATE:
            return pricing.assumed_interrupt_hours(self.gpus, self.card.node_size)
        return self.stated("interrupt_every") if self.interrupt_origin else None


def resolve(
    run: Scenario, *, card: Accelerator | None = None, fit: Fitted | None = None, **varied: Numbers
) -> ResolvedRun:
    """Return the run with its defaults filled in.

    `varied` replaces fields by arrays. Calibration passes its own `card` and `fit`.
    """
    return ResolvedRun(run, card or run.card, fit or fitted(), varied)
