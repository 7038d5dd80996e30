"""The peak memory of a training step on the fullest GPU."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers
from costcore.formulas.parallelism import Hardware, Layout, StepWork, replicated_share

# Assumption: adapters hold this share of the weights, about rank 16 on every linear layer.
ADAPTER_SHARE, ADAPTER_RANK = 0.005, 16.0
# Mixed-precision Adam keeps 2 + 2 + 12 bytes for each trained weight (ZeRO, arXiv 1910.02054). The others keep no
# 32-bit copy, and their two moments in 16 or 8 bits (Dettmers et al., arXiv 2110.02861).
OPTIMIZER_BYTES = {"adamw": 12.0, "adamw-bf16": 4.0, "adamw-8bit": 2.0}
ADAM_BYTES = 2.0 + 2.0 + OPTIMIZER_BYTES["adamw"]
FROZEN_BYTES = {"full": 0.0, "lora": 2.0, "qlora": 0.5}
# The share of activations that selective recomputation keeps, derived from torchtitan's peak for Llama 3.1 8B.
SELECTIVE_SHARE = 0.4
# Assumption: the allocator holds at most this share of a GPU in unused blocks.
MAX_SLACK_SHARE = 0.15


class MemoryConstants(NamedTuple):
    """The fitted constants of the peak. The catalog's constants.csv gives each one's meaning and bounds."""

    activation_bytes: float
    logit_bytes: float
    buffer_share: float
    workspace_gb: float
    slack_mb: float


class Memory(NamedTuple):
    """The parts of the peak, in bytes."""

    weights: Numbers
    gradients: Numbers
    optimizer: Numbers
    frozen_models: Numbers
    activations: Numbers
    logits: Numbers
    workspace: Numbers

    @property
    def total(self) -> Numbers:
        """The whole peak."""
        return sum(self[1:], start=self[0])


def peak_memory(work: StepWork, layout: Layout, gpu: Hardware, fit: MemoryConstants) -> Memory:
    """Return the peak by part. State is counted as in ZeRO, and activations as in Korthikanti et al. 2022."""
    gpus, tp, pp, cp, _, _, micro_batch, recompute, optimizer_bytes = layout
    # The two ends of a pipeline also hold the embedding and the head, which its stages do not share.
    ends = 1.0 + np.maximum(pp - 2.0, 0.0) * np.minimum(work.vocab * work.hidden / work.params, 0.5)
    replicated = replicated_share(work, layout)
    optimizer_share, gradient_share, weight_share = (
        ends * layout.held_share(stage, replicated) for stage in (1, 2, 3)
    )
    on_gpu = work.trained_params * (1.0 - work.offloaded)
    gradients = 2.0 * on_gpu * gradient_share

    # The first stage holds a micro-batch for each stage, and so as much as one micro-batch through all layers.
    tokens = micro_batch / (tp * cp) * work.longest_seq
    in_flight = np.minimum(np.maximum(work.sequences * (tp * cp / gpus) / micro_batch, 1.0 / pp), 1.0)
    everything, is_full = fit.activation_bytes * work.width, layout.recomputes_all
    kept_share = (1.0 - is_full) * (1.0 - (1.0 - SELECTIVE_SHARE) * recompute)
    # Full recomputation keeps each layer's 16-bit input, and everything of the one layer that is being recomputed.
    kept = (kept_share * everything + is_full * (2.0 * work.layers * work.hidden)) * in_flight
    kept = kept + is_full * (everything / work.layers)
    # The last stage holds the logits, but only one micro-batch. They count where they make it the fullest.
    logits = np.maximum(fit.logit_bytes * work.vocab - kept * (1.0 - 1.0 / pp), 0.0)

    # ZeRO-3 gathers two layers at a time: the one that runs, and the next.
    gathered = (ends * replicated - weight_share) * pp * (2.0 * work.weight_bytes / work.layers)
    slack = np.minimum(fit.slack_mb * 1e6 * work.hidden, MAX_SLACK_SHARE * gpu.memory_bytes)
    return Memory(
        weights=work.weight_bytes * weight_share,
        gradients=gradients,
        optimizer=optimizer_bytes * on_gpu * optimizer_share,
        frozen_models=work.frozen_model_bytes * weight_share,
        activations=tokens * kept,
        logits=tokens * logits,
        workspace=fit.workspace_gb * 1e9 + slack + fit.buffer_share * gradients + gathered,
    )
