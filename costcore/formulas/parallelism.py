"""The inputs of the step model: the work in a step, the GPUs, and how the work is split between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.formulas import Numbers

# Full recomputation keeps only each layer's input. Selective recomputation also keeps the results of the costly
# matrix products, and so repeats little arithmetic.
RECOMPUTE = ("off", "selective", "on")


class StepWork(NamedTuple):
    """The work in one optimizer step, whatever it runs on. FLOPs are per token."""

    sequences: Numbers  # the global batch
    seq_len: Numbers  # the mean number of real tokens in a sequence
    longest_seq: Numbers
    padding_exponent: Numbers  # 0 if sequences are packed
    flops: Numbers
    recomputed_flops: Numbers  # what gradient checkpointing adds
    passes: Numbers  # through the layers. Forward and backward are 1, and forward alone is 1/3.
    training_passes: Numbers  # those of `passes` that have a backward pass
    layers: Numbers
    hidden: Numbers
    width: Numbers  # the sum of the layers' widths, scaled up for a wider MLP than the usual 4 × hidden
    vocab: Numbers
    kv_bytes: Numbers  # of one token, over all layers
    params: Numbers
    expert_share: Numbers  # of the parameters
    routed_copies: Numbers  # how many experts each token is sent to
    trained_params: Numbers
    weight_bytes: Numbers
    frozen_model_bytes: Numbers  # a reference model or a teacher
    quantized: Numbers  # 1 for 4-bit weights
    offloaded: Numbers  # 1 if the host holds the gradients and the optimizer


class Hardware(NamedTuple):
    """One GPU, and its links to the others. Speeds are per second."""

    matmul_flops: Numbers  # of the best 16-bit matrix product
    fp8_speedup: Numbers  # the peak in the run's precision over the 16-bit peak
    memory_bytes: Numbers
    memory_bandwidth: Numbers
    node_size: Numbers
    node_bandwidth: Numbers
    network_bandwidth: Numbers


class Layout(NamedTuple):
    """How a step is split over dp × tp × pp × cp GPUs, and the settings that trade speed for memory.

    Tensor parallelism includes sequence parallelism. Experts are spread over `ep` of the data-parallel ranks.
    """

    gpus: Numbers
    tp: Numbers
    pp: Numbers
    cp: Numbers
    ep: Numbers
    zero: Numbers  # stage 1 shards the optimizer, 2 also the gradients, and 3 also the weights
    micro_batch: Numbers
    recompute: Numbers  # an index into RECOMPUTE
    optimizer_bytes: Numbers  # per trained parameter

    @property
    def dp(self) -> Numbers:
        """The data-parallel degree."""
        return self.gpus / (self.tp * self.pp * self.cp)

    @property
    def recomputes_all(self) -> Numbers:
        """1 with full recomputation, and otherwise 0."""
        return np.maximum(self.recompute - 1.0, 0.0)

    def shards(self, stage: int) -> Numbers:
        """Return 1 if the ZeRO stage is at least this one, and otherwise 0."""
        return np.minimum(np.maximum(self.zero - (stage - 1.0), 0.0), 1.0)

    def held_share(self, stage: int, replicated: Numbers) -> Numbers:
        """Return one GPU's share of the state that this ZeRO stage shards, given its share without ZeRO."""
        shards = self.shards(stage)
        return shards / self.gpus + (1.0 - shards) * replicated


def replicated_share(work: StepWork, layout: Layout) -> Numbers:
    """Return the share of the parameters that one GPU computes with. ZeRO does not change it."""
    return (1.0 - work.expert_share * (1.0 - 1.0 / layout.ep)) / (layout.tp * layout.pp)


def has_idle_ranks(work: StepWork, layout: Layout) -> NDArray[np.bool_]:
    """Return whether there are more data-parallel ranks than sequences in a batch."""
    return np.asarray(layout.dp > np.maximum(work.sequences, 1.0))
