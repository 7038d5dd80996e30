"""A lower bound on training memory: full sharding, a micro-batch of 1, full recomputation."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers

# Assumption: adapters hold this share of the weights, about rank 16 on every linear layer.
ADAPTER_SHARE = 0.005


class StateBytes(NamedTuple):
    """Bytes per parameter."""

    weights: float
    gradients: float
    optimiser: float


# Mixed-precision Adam keeps 2 + 2 + 12 bytes for each trained weight (ZeRO, arXiv 1910.02054).
STATE_BYTES = {
    "full": StateBytes(2.0, 2.0, 12.0),
    "lora": StateBytes(2.0 + 2.0 * ADAPTER_SHARE, 2.0 * ADAPTER_SHARE, 12.0 * ADAPTER_SHARE),
    "qlora": StateBytes(0.5 + 2.0 * ADAPTER_SHARE, 2.0 * ADAPTER_SHARE, 12.0 * ADAPTER_SHARE),
}


def activation_bytes(layers: Numbers, hidden: Numbers, vocab: Numbers, seq_len: Numbers) -> Numbers:
    """Each layer's saved input (2sh), the one live layer (34sh) and 16-bit logits.

    Korthikanti et al., arXiv 2205.05198.
    """
    return seq_len * (hidden * (2.0 * layers + 34.0) + 2.0 * vocab)


def fewest_gpus(state_bytes: Numbers, activation_bytes: Numbers, card_bytes: Numbers) -> Numbers:
    """State is split over the GPUs and activations are not. Infinite when they alone fill the card."""
    room = np.maximum(card_bytes - activation_bytes, 0.0)
    with np.errstate(divide="ignore"):
        return np.ceil(state_bytes / room)
