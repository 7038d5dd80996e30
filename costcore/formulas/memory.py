"""Training memory: model state for each weight, and activations for each token."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers

# Assumption: adapters hold this share of the weights, about rank 16 on every linear layer.
ADAPTER_SHARE, ADAPTER_RANK = 0.005, 16.0
# Assumption: what a host can hold for each of its GPUs.
HOST_BYTES = 256e9


class StateBytes(NamedTuple):
    """Bytes of model state per parameter."""

    weights: Numbers
    gradients: Numbers
    optimiser: Numbers  # The spelling is that of a JSON key.


class PeakConstants(NamedTuple):
    """Fitted bytes that real trainers use beyond the model state."""

    per_layer: float = 34.0  # for each token and unit of width, without recomputation
    per_logit: float = 2.0
    per_width: float = 0.0  # workspace, buffers and the allocator's slack


# Mixed-precision Adam keeps 2 + 2 + 12 bytes for each trained weight (ZeRO, arXiv 1910.02054). The others keep no
# 32-bit copy, and their two moments in 16 or 8 bits (Dettmers et al., arXiv 2110.02861).
OPTIMIZER_BYTES = {"adamw": 12.0, "adamw-bf16": 4.0, "adamw-8bit": 2.0}
FROZEN_BYTES = {"full": 0.0, "lora": 2.0, "qlora": 0.5}
RECOMPUTED_BYTES = 2.0  # a layer's input alone
# Assumption: the least that a layer keeps without recomputation, with fused kernels.
LEAST_KEPT_BYTES = 24.0


def state_bytes(method: str, trained_share: Numbers, optimizer: str = "adamw") -> StateBytes:
    """Return the bytes per parameter for weights, gradients and optimizer state."""
    trained_bytes = 2.0 * trained_share  # 16 bits for each trained weight, and the same for its gradient
    return StateBytes(
        FROZEN_BYTES[method] + trained_bytes, trained_bytes, OPTIMIZER_BYTES[optimizer] * trained_share
    )


STATE_BYTES = {
    method: state_bytes(method, ADAPTER_SHARE if frozen else 1.0) for method, frozen in FROZEN_BYTES.items()
}


def activation_bytes(
    layers: Numbers, hidden: Numbers, vocab: Numbers, seq_len: Numbers, per_layer: Numbers = RECOMPUTED_BYTES
) -> Numbers:
    """Return the bytes of activations for one sequence (Korthikanti et al., arXiv 2205.05198).

    They are what each layer saves (2sh with recomputation), the layer being computed (34sh) and 16-bit logits.
    """
    return seq_len * (hidden * (per_layer * layers + 34.0) + 2.0 * vocab)


def fewest_gpus(state_bytes: Numbers, activation_bytes: Numbers, card_bytes: Numbers) -> Numbers:
    """Return the fewest GPUs that hold the run, with state sharded and activations not.

    The result is infinite if the activations alone fill a GPU.
    """
    room = np.maximum(card_bytes - activation_bytes, 0.0)
    with np.errstate(divide="ignore"):
        return np.ceil(state_bytes / room)
