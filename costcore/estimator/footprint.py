"""A run's memory: a lower bound, and the expected peak with its settings."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from costcore.estimator.load import Given, Load
from costcore.estimator.shape import Shape
from costcore.estimator.workloads import Phase
from costcore.formulas import Numbers, memory, rollout
from costcore.formulas.memory import OPTIMIZER_BYTES, PeakConstants

# Assumption: with recomputation, an unstated micro-batch takes this share of a card beyond its first bytes.
MICRO_BATCH_SHARE, SPARED_BYTES, MICRO_BATCH_TOKENS = 0.125, 12e9, 16_384.0
# Assumption: a full fine-tune whose state fits this much of a workstation's memory may stream even its weights.
_WORKSTATION_BYTES = 96e9
# Assumption: where activations would leave less than this share of a card, a plan splits them over GPUs too.
_LEAST_ROOM = 0.25
# Assumption for a model known by its size alone.
MODERN_VOCAB = 128_000.0
# Assumption: frozen weights are copied to every GPU while they take less than this share of it.
_COPIED_SHARE = 0.5

Parts = dict[str, Numbers]


@dataclass(frozen=True)
class Footprint:
    """A run's memory use in bytes, as a function of the GPU count."""

    given: Given
    load: Load
    shape: Shape
    card_bytes: float
    fit: PeakConstants

    @cached_property
    def micro_batch(self) -> Numbers:
        """The sequences on each GPU at once: as stated, or else what fits in an assumed share of its memory."""
        if (stated := self.given["micro_batch"]) is not None:
            return stated  # type: ignore[no-any-return]
        models = filter(None, (self.shape, self.load.teacher))
        per_token = reduce(
            np.maximum,
            (memory.activation_bytes(each.layers, each.hidden, self._vocab, 1.0) for each in models),
        )
        tokens = np.minimum(
            MICRO_BATCH_SHARE * (self.card_bytes - SPARED_BYTES) / per_token, MICRO_BATCH_TOKENS
        )
        # Not rounded, or a larger model could come out cheaper for padding less.
        return np.maximum(tokens / self.load.data.longest_row, 1.0)

    @cached_property
    def trained_share(self) -> Numbers:
        """The fraction of the weights that are trained."""
        if self.given.run.method == "full":
            return 1.0
        rank = memory.ADAPTER_RANK if self.given["lora_rank"] is None else self.given["lora_rank"]
        if self.shape.adapter_width is None:
            return memory.ADAPTER_SHARE * rank / memory.ADAPTER_RANK
        return rank * self.shape.adapter_width / self.shape.total

    @property
    def optimizers(self) -> tuple[str, ...]:
        """The optimizers that the run may use, the usual one first. Only a fine-tune falls back to a smaller one."""
        run = self.given.run
        return (
            (run.optimizer or "adamw",)
            if run.optimizer or run.kind.is_pretraining
            else tuple(OPTIMIZER_BYTES)
        )

    def _per_weight(self, optimizer: str, offloaded: bool = False) -> Parts:
        """For each weight of the run's own model. With adapters, the reference is that model without them."""
        run = self.given.run
        own = memory.state_bytes(run.method, self.trained_share, optimizer)._asdict()
        parts = {"weights": own["weights"]} if offloaded else own
        if run.kind.passes(Phase.TRAIN) > 1:
            parts = {**parts, "critic": sum(parts.values())}
        if run.kind.passes(Phase.SCORE) and run.method == "full":
            parts = {**parts, "reference": 2.0}
        return parts

    @cached_property
    def _teacher(self) -> Parts:
        return {"teacher": 2.0 * self.load.teacher.total} if self.load.teacher else {}

    def _whole(self, per_weight: Parts) -> Numbers:
        return sum(self._teacher.values(), start=self.shape.total * sum(per_weight.values()))

    # The lower bound: everything is sharded, and whatever was not stated is as lean as it commonly gets.

    @property
    def leanest(self) -> tuple[Numbers, float, float]:
        """The lower bound's tokens per GPU, bytes saved per layer and unit of width, and logits per token."""
        run = self.given.run
        tokens = self.load.seq_len * self.micro_batch if run.micro_batch else self.load.seq_len
        kept = memory.LEAST_KEPT_BYTES if run.recompute == "off" else memory.RECOMPUTED_BYTES
        return tokens, kept, self.shape.vocab if run.kind.is_pretraining else 0.0

    @cached_property
    def least_activations(self) -> Numbers:
        """The lower bound on activation memory per GPU."""
        tokens, kept, vocab = self.leanest
        if self.given.run.samples:
            return 0.0
        return memory.activation_bytes(self.shape.layers, self.shape.hidden, vocab, tokens, kept)

    @cached_property
    def _resident(self) -> Numbers | None:
        """What must stay on the GPUs while the host takes the rest. None where it takes nothing."""
        run = self.given.run
        if run.offload == "on":
            return 0.0
        if run.offload or run.optimizer or run.kind.is_pretraining:
            return None
        streamed = (run.method == "full") & (self._leanest_state <= _WORKSTATION_BYTES)
        return np.where(streamed, 0.0, self._weights)

    @cached_property
    def _weights(self) -> Numbers:
        return self._whole({"weights": self._per_weight("adamw")["weights"]})

    @cached_property
    def _leanest_state(self) -> Numbers:
        return self._whole(self._per_weight(self.optimizers[-1]))

    @cached_property
    def min_gpus(self) -> Numbers:
        """The fewest GPUs that hold the lower bound."""
        whole, activations = self._leanest_state, self.least_activations
        if self._resident is None:
            return memory.fewest_gpus(whole, activations, self.card_bytes)
        with_host = memory.fewest_gpus(whole, activations, self.card_bytes + memory.HOST_BYTES)
        # A byte stands in for nothing, so that activations that fill the card still rule out every count.
        return np.maximum(memory.fewest_gpus(self._resident + 1.0, activations, self.card_bytes), with_host)

    def least(self, gpus: float) -> dict[str, float]:
        """Return the lower bound on one GPU's memory, by part. State is offloaded only if asked for or needed."""
        sizes = {
            part: size * self.shape.total for part, size in self._per_weight(self.optimizers[-1]).items()
        }
        whole = {"weights": sizes.pop("weights"), **self._teacher, **sizes}
        left, room = self._leanest_state, gpus * (self.card_bytes - self.least_activations)
        if self._resident is not None and (left > room or self.given.run.offload):
            stays = self._weights if self._weights <= room and not self.given.run.offload else self._resident
            left = max(stays, left - gpus * memory.HOST_BYTES)
        parts = {}
        for part, size in whole.items():
            parts[part], left = float(min(size, left)) / gpus, max(left - size, 0.0)
        return {**parts, "activations": float(self.least_activations)}

    # The expected peak

    @cached_property
    def _frozen(self) -> Numbers:
        """QLoRA leaves the embeddings and the head in 16 bits."""
        per_weight = memory.FROZEN_BYTES[self.given.run.method]
        if not 0.0 < per_weight < 2.0:
            return per_weight * self.shape.total if per_weight else 0.0
        tables = np.minimum(2.0 * self._vocab * self.shape.hidden, 0.25 * self.shape.total)
        return per_weight * self.shape.total + (2.0 - per_weight) * tables

    @cached_property
    def _copied(self) -> Numbers:
        return self._frozen * (self._frozen < _COPIED_SHARE * self.card_bytes)

    @property
    def _vocab(self) -> float:
        model = self.given.run.model
        return MODERN_VOCAB if model is None else self.shape.vocab * model.has_vocabulary_head

    def _sharded(self, optimizer: str, offloaded: bool) -> Parts:
        """Over all the GPUs."""
        run = self.given.run
        per_weight = self._per_weight(optimizer, offloaded)
        weights = (per_weight.pop("weights") - memory.FROZEN_BYTES[run.method]) * self.shape.total
        others = {part: size * self.shape.total for part, size in per_weight.items()}
        return {"weights": weights + (self._frozen - self._copied), **others, **self._teacher}

    @cached_property
    def _by_optimizer(self) -> list[Parts]:
        return [self._sharded(each, self.given.run.offload == "on") for each in self.optimizers]

    def _on_each(self, recompute: Numbers) -> Parts:
        run, shape = self.given.run, self.shape
        parts = {"weights": self._copied, "workspace": self.fit.per_width * shape.hidden}
        if run.samples:
            return parts
        tokens = self.micro_batch * self.load.data.longest_row
        kept = self.fit.per_layer + recompute * (memory.RECOMPUTED_BYTES - self.fit.per_layer)
        # A teacher's logits are held beside the student's.
        logits = tokens * (self._vocab * (self.fit.per_logit + 2.0 * len(self._teacher)))
        activations = memory.activation_bytes(shape.layers, shape.hidden, 0.0, tokens, kept)
        return {**parts, "activations": activations, "logits": logits}

    def _gpus_for(self, sharded: Parts, recompute: bool, most_on_each: float = np.inf) -> Numbers:
        each = np.minimum(sum(self._on_each(float(recompute)).values()), most_on_each)
        return memory.fewest_gpus(sum(sharded.values()), each, self.card_bytes)

    def recomputes(self, gpus: Numbers) -> Numbers:
        """Return 1 if the run uses gradient checkpointing, and 0 if not. By default it is on only when needed."""
        if stated := self.given.run.recompute:
            return float(stated == "on")
        needed = self._gpus_for(self._sharded(self.optimizers[0], offloaded=False), recompute=False)
        return 1.0 * ((gpus < needed) | (self._copied < self._frozen))

    def optimizer_on(self, gpus: Numbers) -> Numbers:
        """Return the index in `optimizers` of the first one that fits, or else of the last."""
        recompute = self.given.run.recompute != "off"
        too_few = (1.0 * (gpus < self._gpus_for(each, recompute)) for each in self._by_optimizer[:-1])
        return sum(too_few, start=0.0)

    @cached_property
    def needed_gpus(self) -> Numbers:
        """The fewest GPUs to plan on. Unlike `min_gpus`, this does not rely on offloading that is not priced."""
        if self.given.run.kind.is_pretraining:
            return self.min_gpus
        recompute, most = self.given.run.recompute != "off", (1.0 - _LEAST_ROOM) * self.card_bytes
        return np.maximum(self.min_gpus, self._gpus_for(self._by_optimizer[-1], recompute, most))

    def expected(self, gpus: Numbers) -> Parts:
        """Return the expected peak on one GPU, by part."""
        return self.peak(gpus, self.recomputes(gpus), self.optimizer_on(gpus))

    def has_room(self, gpus: Numbers) -> NDArray[np.bool_]:
        """Return whether the expected peak fits. One byte of slack covers rounding when a KV cache fills the GPU."""
        return np.asarray(sum(self.expected(gpus).values()) <= self.card_bytes + 1)

    def peak(self, gpus: Numbers, recompute: Numbers, optimizer: Numbers) -> Parts:
        """Return the peak on one GPU, by part, for a given recomputation flag and optimizer index."""
        place, choices = np.asarray(optimizer, dtype=int), self._by_optimizer
        parts = {part: np.choose(place, [each[part] for each in choices]) / gpus for part in choices[0]}
        for part, size in self._on_each(recompute).items():
            parts[part] = parts.get(part, 0.0) + size
        if self.given.run.kind.generates:
            # An engine takes what room is left for its cache, up to its share.
            room = np.clip(self.card_bytes - sum(parts.values()), 0.0, rollout.CACHE_SHARE * self.card_bytes)
            parts["generation cache"] = np.minimum(self.load.data.batch * self.shape.cache_bytes / gpus, room)
        return parts
