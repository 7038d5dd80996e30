"""The settings that launch a run's layout in torchtitan, Megatron-LM, and accelerate or DeepSpeed.

The keys are those of torchtitan 0.2.2, Megatron Core 0.16 and accelerate 1.16.
"""

import json
import math
from typing import NamedTuple

from costcore.estimator.describe import layout_fields, layout_settings
from costcore.estimator.step import TrainingStep
from costcore.formulas.step_time import pipeline_chunks


class LaunchSettings(NamedTuple):
    """One trainer's settings, as the text of a file or of a command's flags."""

    trainer: str
    text: str  # empty if the trainer cannot run the layout
    note: str = ""


def launch_settings(step: TrainingStep) -> list[LaunchSettings]:
    """Return each trainer's settings for the layout and the batch of one run."""
    layout = layout_fields(step.work, step.layout)
    layout["batch"] = _global_batch(step)
    layout["seq_len"] = step.resolved.run.context
    layout["chunks"] = math.ceil(pipeline_chunks(step.layout.gpus)) if layout["pp"] > 1 else 1
    recompute = layout_settings(step.layout)["recompute"]
    data_parallel = _deepspeed(layout, bool(step.work.offloaded), step.resolved.precision, recompute)
    if step.resolved.run.kind.is_image_or_audio:
        return [data_parallel]
    return [_torchtitan(layout, recompute), _megatron(layout, recompute), data_parallel]


def describe_settings(step: TrainingStep) -> str:
    """Return what the settings cover, and how they round the batch."""
    text = "These set the layout and the batch. Add the model, the data and the optimizer yourself."
    if step.resolved.card.kind == "tpu":
        text += " These trainers are made for GPUs: on TPUs, carry the degrees over to your own."
    priced, batch = round(float(step.work.sequences)), _global_batch(step)
    if priced == batch:
        return text
    noun = "samples" if step.resolved.run.in_samples else "sequences"
    return f"{text} The batch is rounded from {priced:,} to {batch:,} {noun}, to make whole micro-batches."


def _global_batch(step: TrainingStep) -> int:
    layout = layout_fields(step.work, step.layout)
    return layout["dp"] * layout["micro_batch"] * layout["accumulation"]


def _torchtitan(layout: dict[str, int], recompute: str) -> LaunchSettings:
    sharded = (
        layout["dp"] if layout["zero"] or layout["tp"] * layout["pp"] * layout["cp"] * layout["ep"] > 1 else 1
    )
    # With a pipeline, its local batch is a whole step's, which the schedule splits.
    local_batch = layout["micro_batch"] * (layout["accumulation"] if layout["pp"] > 1 else 1)
    parallelism: dict[str, object] = {
        "data_parallel_replicate_degree": layout["dp"] // sharded,
        "data_parallel_shard_degree": sharded,
        "fsdp_reshard_after_forward": "always" if layout["zero"] == 3 else "never",
        "tensor_parallel_degree": layout["tp"],
        "pipeline_parallel_degree": layout["pp"],
        "context_parallel_degree": layout["cp"],
        "expert_parallel_degree": layout["ep"],
    }
    if layout["pp"] > 1:
        parallelism["pipeline_parallel_microbatch_size"] = layout["micro_batch"]
        parallelism["pipeline_parallel_schedule"] = "Interleaved1F1B" if layout["chunks"] > 1 else "1F1B"
    sections: dict[str, dict[str, object]] = {
        "training": {
            "seq_len": layout["seq_len"],
            "local_batch_size": local_batch,
            "global_batch_size": layout["batch"],
        },
        "parallelism": parallelism,
        "activation_checkpoint": {"mode": {"off": "none", "on": "full"}.get(recompute, recompute)},
    }
    if recompute == "selective":
        sections["activation_checkpoint"]["selective_ac_option"] = "op"
    text = "\n\n".join(
        "\n".join([f"[{section}]", *(f"{key} = {json.dumps(value)}" for key, value in values.items())])
        for section, values in sections.items()
    )
    note = ""
    if sharded > 1 and layout["zero"] < 2:
        note = "torchtitan has no such ZeRO stage. The nearest is FSDP that keeps the gathered weights."
    return LaunchSettings("torchtitan", text, note)


def _megatron(layout: dict[str, int], recompute: str) -> LaunchSettings:
    flags = [
        f"--tensor-model-parallel-size {layout['tp']}" + " --sequence-parallel" * (layout["tp"] > 1),
        f"--pipeline-model-parallel-size {layout['pp']}",
        f"--context-parallel-size {layout['cp']}",
        f"--expert-model-parallel-size {layout['ep']}",
        f"--seq-length {layout['seq_len']}",
        f"--micro-batch-size {layout['micro_batch']} --global-batch-size {layout['batch']}",
    ]
    if layout["zero"]:
        flags.append("--use-distributed-optimizer")
    if layout["zero"] > 1:
        strategy = "optim_grads_params" if layout["zero"] == 3 else "optim_grads"
        flags.append(f"--use-megatron-fsdp --data-parallel-sharding-strategy {strategy}")
    if recompute == "on":
        flags.append("--recompute-granularity full --recompute-method uniform --recompute-num-layers 1")
    elif recompute == "selective":
        flags.append("--recompute-granularity selective")
    notes = []
    if recompute == "selective":
        notes.append(
            "Its selective recomputation saves less than is assumed here: add --recompute-modules if need be."
        )
    if layout["chunks"] > 1:
        notes.append(
            f"The estimate assumes an interleaved schedule, with {layout['chunks']} virtual stages per GPU."
        )
    return LaunchSettings("Megatron-LM", " \\\n".join(flags), " ".join(notes))


def _deepspeed(layout: dict[str, int], offloads: bool, precision: str, recompute: str) -> LaunchSettings:
    trainer = "accelerate or DeepSpeed"
    if layout["tp"] * layout["pp"] * layout["cp"] * layout["ep"] > 1:
        note = "Their ZeRO settings cannot split the model. For a layout that they can run, state only a ZeRO stage."
        return LaunchSettings(trainer, "", note)
    zero: dict[str, object] = {"stage": layout["zero"]}
    if offloads:
        zero = {"stage": max(layout["zero"], 2), "offload_optimizer": {"device": "cpu"}}
    config = {
        "train_micro_batch_size_per_gpu": layout["micro_batch"],
        "gradient_accumulation_steps": layout["accumulation"],
        "fp16" if precision == "fp16" else "bf16": {"enabled": True},
        "zero_optimization": zero,
    }
    note = (
        "Save it as ds.json, and start with: accelerate launch --use_deepspeed --deepspeed_config_file ds.json "
        f"--num_processes {layout['dp']}"
    )
    if recompute != "off":
        note += ". Turn on gradient checkpointing in your trainer"
    return LaunchSettings(trainer, json.dumps(config, indent=2), f"{note}.")
