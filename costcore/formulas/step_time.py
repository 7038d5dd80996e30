"""The time of one training step.

The pipeline schedule and the volumes of communication are Megatron-LM's (Narayanan et al., arXiv 2104.04473) and
ZeRO's (Rajbhandari et al., arXiv 1910.02054). Products are grouped so that a search multiplies few large arrays.
"""

from typing import NamedTuple

import numpy as np

from costcore.formulas import Numbers
from costcore.formulas.parallelism import Hardware, Layout, StepWork, replicated_share

# Assumption: a model's matrix products reach this share of the speed of the GPU's best one.
MATMUL_SHARE = 0.9
# Assumption: a batch is padded to its longest example, which grows as this power of their number.
PADDING_EXPONENT = 0.3
# Assumption: on more GPUs than this a pipeline is interleaved, with up to this many chunks of layers in each stage.
INTERLEAVED_ABOVE_GPUS, MAX_CHUNKS = 2048.0, 4.0
# Assumption: contention for the network grows up to this many nodes, the most that it was measured on.
CONTENDING_NODES = 32.0


class StepConstants(NamedTuple):
    """The fitted constants of a step. The catalog's constants.csv gives each one's meaning and bounds."""

    fp8_gain: float
    expert_cost: float
    activation_traffic: float
    logit_traffic: float
    weight_traffic: float
    unpack_traffic: float
    floor_s: float
    sharded_floor: float
    expert_floor: float
    stage_imbalance: float
    link_share: float
    nic_pooling: float
    congestion: float
    latency_s: float
    stragglers: float
    update_traffic: float
    offload_s: float


class StepTime(NamedTuple):
    """The parts of one optimizer step, in wall-clock seconds."""

    arithmetic: Numbers
    memory_traffic: Numbers
    kernel_launches: Numbers  # only what the two above do not hide
    pipeline_idle: Numbers
    communication: Numbers  # likewise
    optimizer: Numbers

    @property
    def total(self) -> Numbers:
        """The seconds of the whole step."""
        return sum(self[1:], start=self[0])


def step_time(work: StepWork, layout: Layout, gpu: Hardware, fit: StepConstants) -> StepTime:
    """Return the seconds of one step, by part."""
    gpus, tp, pp, cp, ep, _, micro_batch, recompute, _ = layout
    share = replicated_share(work, layout)
    # A rank with no sequence of its own idles, and takes as long as the others.
    per_rank = np.maximum(work.sequences / gpus * (tp * pp * cp), 1.0)
    micro_batch = np.minimum(micro_batch, per_rank)
    micro_batches = per_rank / micro_batch

    # 1. One micro-batch, on one GPU of an average pipeline stage. Recomputation is a third of a pass.
    tokens = micro_batch / (tp * pp * cp) * (work.seq_len * padding(work, micro_batch))
    passes = work.passes + np.minimum(recompute, 1.0) * (work.training_passes / 3.0)
    fp8_gain = np.minimum(fit.fp8_gain, gpu.fp8_speedup)
    speed = gpu.matmul_flops * MATMUL_SHARE * fp8_gain / (1.0 + fit.expert_cost * work.expert_share)
    arithmetic = tokens * (work.flops / speed + layout.recomputes_all * (work.recomputed_flops / speed))

    bandwidth = gpu.memory_bandwidth * fp8_gain
    per_token = (
        passes * (fit.activation_traffic / bandwidth * work.width)
        + fit.logit_traffic / bandwidth * work.vocab
    )
    per_weight = (fit.weight_traffic + fit.unpack_traffic * work.quantized) / bandwidth
    # ZeRO-3 also copies the weights that it gathers.
    per_weight = per_weight + layout.shards(3) * (fit.weight_traffic / bandwidth)
    traffic = tokens * per_token + share * passes * per_weight * work.params

    # The host needs a fixed time to launch each layer's kernels, and more if the layer also communicates.
    is_sharded = np.minimum(tp * cp - 1.0 + layout.shards(3), 1.0)
    floor = fit.floor_s * (1.0 + fit.expert_floor * work.expert_share) * work.layers
    floor = passes / pp * (1.0 + is_sharded * (fit.sharded_floor * (1.0 - 1.0 / gpus))) * floor
    busy = arithmetic + traffic
    compute = _longer_of(busy, floor)

    # 2. Its communication. A layer gathers or scatters its activations eight times, and computation waits for that.
    layer_bytes = 2.0 * work.layers * work.hidden
    stage = compute + tokens * (passes * 8.0 * tp * _gather_seconds(tp, 1.0, gpu, fit) * layer_bytes)
    # ZeRO reduces sharded gradients once, and gathers sharded weights twice. That overlaps with computation.
    ring = share * _gather_seconds(gpus / (tp * pp), tp, gpu, fit, fit.nic_pooling)
    gradient_bytes = 2.0 * work.trained_params
    gathered_bytes = 2.0 * work.passes * work.weight_bytes
    overlapped = ring * layout.shards(2) * gradient_bytes + ring * layout.shards(3) * gathered_bytes
    if np.any(cp * ep > 1):
        # So do passing keys and values around a ring, and sending tokens to their experts and back.
        context = 3.0 * cp * _gather_seconds(cp, tp, gpu, fit) * work.kv_bytes
        experts = 4.0 * work.routed_copies * _gather_seconds(ep, tp * cp, gpu, fit) * layer_bytes
        overlapped = overlapped + tokens * passes * (context + experts)
    stage = stage + _exposed(overlapped, compute)

    # 3. Once per step, the ranks reduce their gradients and gather the result, unless ZeRO has done so already.
    # All nodes then send at once, and contend for the network.
    nodes = np.clip(gpus / gpu.node_size / pp, 1.0, CONTENDING_NODES)
    contention = share * np.log2(nodes) * (fit.congestion / gpu.network_bandwidth)
    per_byte = (2.0 - layout.shards(2) - layout.shards(3)) * ring + 2.0 * contention
    # A sharded optimizer gathers after its update, when only the filling of a pipeline can hide that.
    late = (layout.shards(1) - layout.shards(3)) * (pp == 1) * (ring + contention)
    exchange = _exposed((per_byte - late) * gradient_bytes, compute) + late * gradient_bytes
    waiting = (np.log2(gpus) - np.log2(tp * pp)) * (fit.latency_s + fit.stragglers * micro_batches * stage)

    # 4. A pipeline fills and drains once per step, and its slowest stage sets the pace.
    imbalance = (micro_batches - 1.0) * (fit.stage_imbalance / work.layers)
    idle = stage * (pp - 1.0) * (1.0 / pipeline_chunks(gpus) + imbalance)

    update = work.trained_params * (
        fit.update_traffic / gpu.memory_bandwidth + work.offloaded * fit.offload_s / 1e9
    )
    return StepTime(
        arithmetic=micro_batches * arithmetic,
        memory_traffic=micro_batches * traffic,
        kernel_launches=micro_batches * (compute - busy),
        pipeline_idle=idle,
        communication=micro_batches * (stage - compute) + exchange + waiting,
        optimizer=update * layout.held_share(1, share),
    )


def padding(work: StepWork, micro_batch: Numbers) -> Numbers:
    """Return the tokens computed, padding included, for each real token."""
    if not np.any(work.padding_exponent):
        return 1.0
    factor: Numbers = np.minimum(micro_batch**work.padding_exponent, work.longest_seq / work.seq_len)
    return factor


def pipeline_chunks(gpus: Numbers) -> Numbers:
    """Return the chunks of layers in each pipeline stage. The time to fill and drain the pipeline is divided by it."""
    return np.minimum(np.maximum(gpus / INTERLEAVED_ABOVE_GPUS, 1.0), MAX_CHUNKS)


def _gather_seconds(
    ranks: Numbers, stride: Numbers, gpu: Hardware, fit: StepConstants, pooling: float = 0.0
) -> Numbers:
    """Return the time to gather one byte on `ranks` GPUs that are `stride` apart: inside nodes, and between them."""
    in_node = np.minimum(np.maximum(gpu.node_size / stride, 1.0), ranks)
    network = gpu.network_bandwidth * (1.0 - pooling) + gpu.network_bandwidth * pooling * in_node
    return (1.0 - 1.0 / in_node) / (fit.link_share * gpu.node_bandwidth) + (1.0 - in_node / ranks) / network


def _longer_of(first: Numbers, second: Numbers) -> Numbers:
    """Return the time of two activities that overlap well but not perfectly: a smooth maximum."""
    longer: Numbers = np.sqrt(np.sqrt(np.square(first * first) + np.square(second * second)))
    return longer


def _exposed(communication: Numbers, computation: Numbers) -> Numbers:
    """Return how much longer a computation takes with communication beside it."""
    both: Numbers = np.sqrt(communication * communication + computation * computation)
    return both - computation
