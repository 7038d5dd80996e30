"""A correction from earlier runs, which count as far as they are like this one. They lie along the last axis."""

import numpy as np

from costcore.formulas import Array

# A run that is this many e-folds away in size, or in tokens, counts 1/e as much.
SIZE_SCALE, TOKENS_SCALE = 1.5, 3.0
UNLIKE = 0.3  # on another GPU type, or with another method
PRIOR = 0.2  # the weight of "no correction"
# In logs: a miss that lies further than this from the others' pulls no harder for it (soft L1 loss).
_ROBUST_SCALE = 0.3
_ROUNDS = 8


def weights(size_ratios: Array, token_ratios: Array, unlike_in: Array) -> Array:
    distance = np.abs(np.log(size_ratios)) / SIZE_SCALE + np.abs(np.log(token_ratios)) / TOKENS_SCALE
    found: Array = np.exp(-distance) * UNLIKE**unlike_in
    return found


def shares(log_misses: Array, weight: Array) -> Array:
    """Of each run's miss, what carries over. Together they are W / (W + prior), for weights that sum to W."""
    pull = weight
    for _ in range(_ROUNDS):
        typical = np.sum(pull * log_misses, -1, keepdims=True) / np.sum(pull, -1, keepdims=True)
        pull = weight / np.hypot(1, (log_misses - typical) / _ROBUST_SCALE)
    total = np.sum(weight, -1, keepdims=True)
    found: Array = pull / np.sum(pull, -1, keepdims=True) * total / (total + PRIOR)
    return found
