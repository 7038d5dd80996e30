"""The MFU to expect on one node when nothing was measured."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers

# Assumption, for a run counted in samples: unpacking 4-bit weights costs a quarter of the speed.
QLORA_SPEED = 0.75
# The fitted MFU is that of this size, on a GPU with this many peak FLOPs for each byte of memory traffic.
TYPICAL_SIZE, TYPICAL_RIDGE = 7e9, 200.0
# Past the runs that it was fitted to, the effect of bandwidth is held and not extrapolated.
_SIZES, _LOWEST_RIDGE = (1e8, 5e11), 150.0


class BandwidthConstants(NamedTuple):
    """Fitted constants: MFU falls as ridge^−(exponent + by_size × log(size / typical size))."""

    exponent: float = 0.0
    by_size: float = 0.0


def starvation(ridge: float) -> float:
    """Return the log of a GPU's ridge point over a typical GPU's. Higher means more bound by memory bandwidth.

    The ridge point is peak FLOPs per byte of memory traffic (Williams et al. 2009).
    """
    return float(np.log(max(ridge, _LOWEST_RIDGE) / TYPICAL_RIDGE))


def bandwidth_speed(ridge: float, active: Numbers, fit: BandwidthConstants) -> Numbers:
    """Return the speed relative to a typical GPU, given this GPU's ridge point.

    A model waits for memory between its matrix products, and a small model does so more often.
    """
    starved, size = starvation(ridge), np.log(np.clip(active, *_SIZES) / TYPICAL_SIZE)
    share: Numbers = np.exp(-starved * fit.exponent - starved * fit.by_size * size)
    return share


def routing_speed(idle_share: Numbers, sparse_speed: float) -> Numbers:
    """Return a mixture-of-experts model's speed relative to a dense model's.

    `idle_share` is the fraction of its weights that a token does not use.
    """
    share: Numbers = sparse_speed**idle_share
    return share
