"""The MFU to expect on one node when nothing was measured."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers

# Assumption, for a run counted in samples: unpacking 4-bit weights costs a quarter of the speed.
QLORA_SPEED = 0.75
# The fitted MFU is that of this size, on a card with this many peak FLOPs for each byte of memory traffic.
TYPICAL_SIZE, TYPICAL_RIDGE = 7e9, 200.0
# Past the runs that it was fitted to, the effect of bandwidth is held and not extrapolated.
_SIZES, _LOWEST_RIDGE = (1e8, 5e11), 150.0


class BandwidthConstants(NamedTuple):
    """MFU falls as ridge^−(exponent + by_size × log(size / typical size))."""

    exponent: float = 0.0
    by_size: float = 0.0


def starvation(ridge: float) -> float:
    """In logs, against a typical card. The ridge is that of the roofline model (Williams et al. 2009)."""
    return float(np.log(max(ridge, _LOWEST_RIDGE) / TYPICAL_RIDGE))


def bandwidth_speed(ridge: float, active: Numbers, fit: BandwidthConstants) -> Numbers:
    """Between its matrix products a model waits for memory, and a narrow one does so more often."""
    starved, size = starvation(ridge), np.log(np.clip(active, *_SIZES) / TYPICAL_SIZE)
    share: Numbers = np.exp(-starved * fit.exponent - starved * fit.by_size * size)
    return share


def routing_speed(idle_share: Numbers, sparse_speed: float) -> Numbers:
    """Routing and small expert products slow a model down as more of its weights sit idle for a token."""
    share: Numbers = sparse_speed**idle_share
    return share
