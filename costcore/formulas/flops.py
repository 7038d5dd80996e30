"""FLOPs, speed and GPU time.

The convention is PaLM's (arXiv 2204.02311, appendix B): the full attention square is counted,
recomputation is not, and utilization is taken against the dense 16-bit peak.
"""

import numpy as np

from costcore.formulas import Numbers

SECONDS_PER_HOUR = 3600.0

# Two for the forward product, two for the gradient of its input, two for the gradient of the weight.
FLOPS_PER_WEIGHT = 6.0
# A frozen weight needs no gradient of its own.
FLOPS_PER_FROZEN_WEIGHT = 4.0
# Width over depth. Llama 2 7B is 4,096 / 32.
TYPICAL_ASPECT_RATIO = 128.0


def training_flops(params: Numbers, tokens: Numbers, per_weight: float = FLOPS_PER_WEIGHT) -> Numbers:
    """Return the FLOPs of a whole run by the 6ND rule (Kaplan et al. 2020)."""
    return per_weight * params * tokens


def flops_per_token(
    matmul_params: Numbers, attention_width: Numbers, seq_len: Numbers, per_weight: float = FLOPS_PER_WEIGHT
) -> Numbers:
    """Return the training FLOPs for one token: weights plus attention.

    `attention_width` is layers × heads × head size.
    """
    return per_weight * matmul_params + 12.0 * attention_width * seq_len


def typical_shape(params: Numbers) -> tuple[Numbers, Numbers]:
    """Return the layers and width of a typical transformer with N = 12 × layers × width² parameters."""
    hidden = np.cbrt(params * (TYPICAL_ASPECT_RATIO / 12.0))
    return hidden / TYPICAL_ASPECT_RATIO, hidden


def typical_seq_len(params: Numbers) -> Numbers:
    """Return the largest power of two within twice a typical transformer's width, and at least 128."""
    # The width is a cube root, so its exponent is a third of the cube's.
    exponent = (np.frexp(params * (TYPICAL_ASPECT_RATIO / 12.0))[1] - 1) // 3
    length: Numbers = np.ldexp(2.0, np.maximum(exponent, 6))
    return length


def gpu_hours(flops: Numbers, peak_flops_per_s: Numbers, mfu: Numbers) -> Numbers:
    """Return the GPU-hours that these FLOPs take at a given MFU."""
    return flops / (peak_flops_per_s * SECONDS_PER_HOUR * mfu)


def mfu(tokens_per_s: Numbers, flops_per_token: Numbers, peak_flops_per_s: Numbers) -> Numbers:
    """Return the model FLOPs utilization, as a fraction, for one GPU's throughput."""
    return tokens_per_s * flops_per_token / peak_flops_per_s


def hfu(mfu: Numbers, per_weight: float = FLOPS_PER_WEIGHT) -> Numbers:
    """Return the hardware FLOPs utilization under full recomputation, which runs the forward pass (2N) twice."""
    return mfu * (per_weight + 2.0) / per_weight


def typical_batch_tokens(tokens: Numbers) -> Numbers:
    """Return a typical global batch size, in tokens, for a run of this length.

    It is 0.5M for a run of 10B tokens, and grows as D^0.47 like the critical batch size, up to 16M.
    The two ends are the published batches of GPT-2-size runs and of Llama 3.1 405B.
    """
    return np.minimum(np.clip(5e5 * (tokens / 1e10) ** 0.47, 5e5, 16e6), tokens)
