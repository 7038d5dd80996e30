"""Describes a resolved run to the step model: the work in one step, and the hardware."""

import numpy as np

from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.shape import Shape
from costcore.estimator.workloads import Phase
from costcore.formulas import Numbers, rollout
from costcore.formulas.parallelism import Hardware, StepWork
from costcore.formulas.rollout import RolloutWork
from costcore.formulas.step_time import PADDING_EXPONENT

# Assumption for a run counted in samples.
PARAMS_IF_UNKNOWN = 1e8
# What a transformer's products put out for one token, per layer and unit of width.
ACTIVATIONS_PER_WIDTH = 10.0


def hardware_of(resolved: ResolvedRun) -> Hardware:
    """Return the run's GPU and its links."""
    card = resolved.card
    return Hardware(
        resolved.peak_flops_per_s * card.best_matmul_share,
        resolved.highest_mfu,
        card.memory_bytes,
        card.memory_bytes_per_s,
        *card.links,
    )


def step_work(resolved: ResolvedRun) -> StepWork | None:
    """Return the work in one step of scoring and training, or None if the run's FLOPs are unknown."""
    run, data, kind, flops = resolved.run, resolved.data, resolved.run.kind, resolved.flops_per_item
    if flops is None:
        return None
    shape = resolved.shape or Shape.typical(PARAMS_IF_UNKNOWN, PARAMS_IF_UNKNOWN)
    forward_flops, training_passes = shape.forward_flops(data.span), resolved.training_passes
    passes: Numbers = training_passes + kind.passes(Phase.SCORE) / 3.0
    if resolved.teacher:
        passes = passes + resolved.teacher.layers / (3.0 * shape.layers)
    # RL trainers pack their sequences, but give each one whole to a single rank.
    seq_len = data.span if kind.generates else data.row
    work = StepWork(
        sequences=resolved.batch / seq_len,
        seq_len=seq_len,
        longest_seq=data.longest_row,
        padding_exponent=0.0 if data.is_packed else PADDING_EXPONENT,
        flops=flops - forward_flops if kind.generates else flops,
        recomputed_flops=forward_flops * training_passes,
        passes=passes,
        training_passes=training_passes,
        layers=shape.layers,
        hidden=shape.hidden,
        width=shape.width,
        vocab=shape.vocab,
        kv_bytes=shape.cache_bytes,
        params=shape.total,
        expert_share=shape.expert_share,
        routed_copies=shape.routed_copies,
        trained_params=shape.total * (resolved.trained_share(shape) * kind.passes(Phase.TRAIN)),
        weight_bytes=resolved.weight_bytes(shape),
        frozen_model_bytes=resolved.frozen_model_bytes(shape),
        quantized=float(run.method == "qlora"),
        offloaded=float(run.offload == "on"),
    )
    if not run.in_samples:
        return work
    # A sample counts as a sequence, with one token for each time that it uses a weight.
    tokens, forward_flops = np.maximum(flops / (resolved.pass_flops()[0] * shape.active), 1.0), flops / 3.0
    if forward := resolved.sample_forward:
        # Where its activations are known, it has as many tokens as would make them in a transformer of its shape.
        work = work._replace(width=shape.layers * shape.hidden)
        tokens = forward.activations / (ACTIVATIONS_PER_WIDTH * work.width)
        forward_flops = forward.total_flops
    return work._replace(
        seq_len=tokens,
        longest_seq=tokens,
        padding_exponent=0.0,
        flops=flops / tokens,
        recomputed_flops=forward_flops / tokens,
        vocab=0.0,
    )


def rollout_work(resolved: ResolvedRun) -> RolloutWork | None:
    """Return the generation work in one step, or None unless the run generates and its model's size is known."""
    shape, data, card = resolved.shape, resolved.data, resolved.card
    if shape is None or not resolved.run.kind.generates:
        return None
    bandwidth = rollout.BANDWIDTH_SHARE * card.memory_bytes_per_s
    speed = rollout.PEAK_SHARE * resolved.peak_flops_per_s
    # Each new token reads the cache of its prompt and, on average, of half its response.
    read = data.prompts * data.samples * data.response * (data.prompt + data.response / 2.0)
    return RolloutWork(
        weights_s=np.minimum(2.0 * shape.active, rollout.WEIGHTS_SHARE * card.memory_bytes) / bandwidth,
        layers=shape.layers,
        response=data.response,
        cap=data.cap,
        caches=shape.cache_bytes * (data.batch / (rollout.CACHE_SHARE * card.memory_bytes)),
        shared_s=shape.cache_bytes * (read / bandwidth)
        + shape.forward_flops(data.span) * (data.batch / speed),
        overlap=float(resolved.run.overlap == "on"),
    )
