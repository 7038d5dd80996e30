"""How long one step of reinforcement learning takes.

Each new token reads the weights and the cache, so generation is bound by memory traffic (Pope et al.,
arXiv 2211.05102). A step waits for its longest response, which more GPUs do not shorten.
"""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers

# Assumptions: the shares of bandwidth and of peak that an engine reaches, and of GPU memory that it fills.
BANDWIDTH_SHARE, PEAK_SHARE = 0.6, 0.5
WEIGHTS_SHARE, CACHE_SHARE = 0.5, 0.4


class RolloutConstants(NamedTuple):
    """The fitted constants of an RL step. The catalog's constants.csv gives each one's meaning and bounds."""

    decode_s: float
    trainer_slowdown: float
    sync_s: float


class RolloutWork(NamedTuple):
    """The generation work in one RL step. Response lengths are in tokens."""

    weights_s: Numbers  # to read one GPU's part of the weights
    layers: Numbers
    response: Numbers
    cap: Numbers
    caches: Numbers  # how many GPUs it takes to hold all of a step's cache at once
    shared_s: Numbers  # GPU-seconds of cache reads and arithmetic
    overlap: Numbers  # 1 where generation runs beside training


class RolloutTime(NamedTuple):
    """The parts of one RL step, in wall-clock seconds."""

    longest_response: Numbers
    other_generation: Numbers
    trainer: Numbers
    weight_sync: Numbers
    total: Numbers


def rollout_time(work: RolloutWork, trainer_s: Numbers, gpus: Numbers, fit: RolloutConstants) -> RolloutTime:
    """Return the wall time of one RL step, given that of its scoring and training."""
    per_token = work.weights_s + work.layers * fit.decode_s
    serial = work.cap * per_token
    # Responses whose cache finds no room wait for a later wave.
    waves = np.maximum(work.caches - gpus, 0.0) * work.response * per_token
    generation, trainer = (waves + work.shared_s) / gpus, trainer_s * fit.trainer_slowdown
    rest = generation + trainer
    both = serial + rest
    if np.any(work.overlap):
        both = np.where(work.overlap, np.sqrt(serial**2 + rest**2), both)
    return RolloutTime(serial, generation, trainer, fit.sync_s, both + fit.sync_s)
