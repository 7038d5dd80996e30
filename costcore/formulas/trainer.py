"""The time per token of a typical fine-tuning trainer."""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers

# Assumption: a batch is padded to its longest example, which grows as this power of their number.
PADDING_EXPONENT = 0.3


class TrainerConstants(NamedTuple):
    """Fitted constants of a fine-tuning step."""

    utilisation: float = 1.0  # of the peak, while large products run on a typical GPU
    bandwidth_exponent: float = 0.0  # how that falls on a GPU with less memory traffic for each FLOP
    floor_s: float = 0.0  # to launch one layer's kernels, however few tokens they get
    sharing: float = 1.0  # times that floor, where many GPUs exchange each layer
    experts: float = 1.0  # times that floor, where nearly all weights are idle experts
    unpack_bytes: float = 0.0  # of memory traffic, to unpack one 4-bit weight
    update_bytes: float = 0.0  # the same, to update one weight
    offload_s: float = 0.0  # to update a billion weights on the host


class TrainerWork(NamedTuple):
    """The work in one fine-tuning step, before the fitted constants are applied."""

    peak_seconds: Numbers  # for one real token at the GPU's peak, with its padding and recomputation
    starvation: Numbers
    layers: Numbers  # that a micro-batch passes through, forward and back
    idle_share: Numbers
    unpack_s_per_byte: Numbers
    update_s_per_byte: Numbers
    offloaded_billions: Numbers
    micro_tokens: Numbers
    step_tokens: Numbers


class TrainerTime(NamedTuple):
    """The parts of the training time, in GPU-seconds per token."""

    arithmetic: Numbers
    floor: Numbers
    unpacking: Numbers
    update: Numbers
    waiting: Numbers

    @property
    def total(self) -> Numbers:
        """The total GPU-seconds per token."""
        # Kernels are launched while others run, so the longer of the two mostly hides the shorter.
        total: Numbers = (
            np.sqrt(self.arithmetic**2 + self.floor**2) + self.unpacking + self.update + self.waiting
        )
        return total


def trainer_time(work: TrainerWork, gpus: Numbers, waiting: Numbers, fit: TrainerConstants) -> TrainerTime:
    """Return the GPU-seconds per token, by part.

    `waiting` is communication time as a fraction of arithmetic time. More GPUs can mean a smaller micro-batch on each.
    """
    arithmetic = work.peak_seconds * (np.exp(work.starvation * fit.bandwidth_exponent) / fit.utilisation)
    micro = np.minimum(work.micro_tokens, work.step_tokens / gpus)
    slowed = (fit.sharing - (fit.sharing - 1.0) / gpus) * (fit.floor_s * fit.experts**work.idle_share)
    update = work.update_s_per_byte * fit.update_bytes + work.offloaded_billions * fit.offload_s
    return TrainerTime(
        arithmetic,
        work.layers * slowed / micro,
        work.unpack_s_per_byte * fit.unpack_bytes / micro,
        update / work.step_tokens,
        arithmetic * waiting,
    )


def padding(sequences: Numbers, length: Numbers, longest: Numbers) -> Numbers:
    """Return the tokens computed, padding included, for each real token."""
    factor: Numbers = np.minimum(sequences**PADDING_EXPONENT, longest / length)
    return factor
