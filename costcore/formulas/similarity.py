"""Corrects an estimate from earlier runs, each weighted by how similar it is. Runs lie along the last axis."""

import numpy as np

from costcore.formulas import Array

# A run's weight falls by 1/e when its log size, or its log tokens, differ by this much.
SIZE_SCALE, TOKENS_SCALE = 1.5, 3.0
UNLIKE = 0.3  # on another GPU type, or with another method
PRIOR = 0.2  # the weight of "no correction"
# The scale of the soft L1 loss on log errors, which limits the influence of an outlier.
_ROBUST_SCALE = 0.3
_ROUNDS = 8


def weights(size_ratios: Array, token_ratios: Array, unlike_in: Array) -> Array:
    """Return each earlier run's weight, from 0 to 1.

    `unlike_in` counts the ways in which it differs besides size: GPU type and method.
    """
    distance = np.abs(np.log(size_ratios)) / SIZE_SCALE + np.abs(np.log(token_ratios)) / TOKENS_SCALE
    weight: Array = np.exp(-distance) * UNLIKE**unlike_in
    return weight


def shares(log_errors: Array, weight: Array) -> Array:
    """Return the fraction of each run's log error that carries over to the estimate.

    If the weights sum to W, the fractions sum to W / (W + PRIOR). Outliers get a smaller fraction.
    """
    robust_weight = weight
    for _ in range(_ROUNDS):
        typical = np.sum(robust_weight * log_errors, -1, keepdims=True) / np.sum(
            robust_weight, -1, keepdims=True
        )
        robust_weight = weight / np.hypot(1, (log_errors - typical) / _ROBUST_SCALE)
    total = np.sum(weight, -1, keepdims=True)
    fractions: Array = robust_weight / np.sum(robust_weight, -1, keepdims=True) * total / (total + PRIOR)
    return fractions
