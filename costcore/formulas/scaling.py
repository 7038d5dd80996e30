"""What is lost to communication as GPUs are added."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers


class Interconnect(NamedTuple):
    """Node size, and each GPU's bandwidth inside a node and between nodes."""

    gpus_per_node: Numbers
    node_bytes_per_s: Numbers
    network_bytes_per_s: Numbers


class ScalingConstants(NamedTuple):
    """Fitted constants of the communication overhead."""

    per_doubling: float  # share of a step spent waiting for the slowest GPU
    exposed_share: float  # share of the gradient exchange that compute does not hide
    latency_s: float  # fixed wait in each step, per doubling


def gradient_exchange_seconds(params: Numbers, gpus: Numbers, links: Interconnect) -> Numbers:
    """Return the seconds for a ring all-reduce of 16-bit gradients, within nodes and then between them."""
    within = 1.0 - 1.0 / np.minimum(gpus, links.gpus_per_node)
    between = 1.0 - 1.0 / np.maximum(gpus / links.gpus_per_node, 1.0)
    seconds_per_byte = within / links.node_bytes_per_s + between / (
        links.gpus_per_node * links.network_bytes_per_s
    )
    return 4.0 * params * seconds_per_byte


def step_slowdown(
    gpus: Numbers, params: Numbers, batch_seconds: Numbers, links: Interconnect, fit: ScalingConstants
) -> Numbers:
    """Return step time divided by compute time, which is the inverse of scaling efficiency.

    `batch_seconds` is one GPU's time for the global batch at its peak. The waits do not shrink as
    that work is split, so they take over once each GPU has few tokens.
    """
    doublings = np.log2(gpus)
    waiting_s = fit.exposed_share * gradient_exchange_seconds(params, gpus, links) + fit.latency_s * doublings
    return 1.0 + fit.per_doubling * doublings + waiting_s * gpus / batch_seconds


def table_speedup(gpus: Numbers, table: Sequence[tuple[int, float]]) -> Numbers:
    """Return the speedup on this many GPUs, interpolated from a user's table on log-log axes.

    Past the last row the last slope continues, limited to between flat and linear.
    """
    counts, speedups = np.log(np.array(sorted({1: 1.0, **dict(table)}.items()), dtype=np.float64)).T
    slope = np.clip((speedups[-1] - speedups[-2]) / (counts[-1] - counts[-2]), 0.0, 1.0)
    log_gpus = np.log(gpus)
    speedup: Numbers = np.exp(
        np.interp(log_gpus, counts, speedups) + slope * np.maximum(log_gpus - counts[-1], 0.0)
    )
    return speedup
