"""Names a run's layout and speed, and says where they came from."""

from dataclasses import replace

import numpy as np

from costcore.base import display
from costcore.base.origin import Origin, Source, assumed
from costcore.estimator.conditions import DEGREES, LAYOUT_FIELDS
from costcore.estimator.data import EXAMPLES_PER_STEP
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.sample_data import FEWEST_STEPS, LARGEST_BATCH, SAMPLES_PER_GPU
from costcore.estimator.scenario import RATES
from costcore.estimator.step import TrainingStep, model_step
from costcore.estimator.workloads import ROLLOUT_INPUTS
from costcore.formulas.memory import OPTIMIZER_BYTES
from costcore.formulas.parallelism import RECOMPUTE, Layout, StepWork

DEGREE_NAMES = {"dp": "data", "tp": "tensor", "pp": "pipeline", "cp": "context", "ep": "expert"}
RECOMPUTE_NAMES = {"selective": "selective gradient checkpointing", "on": "gradient checkpointing"}
OPTIMIZER_NAMES = {"adamw-bf16": "a 16-bit optimizer", "adamw-8bit": "an 8-bit optimizer"}


def layout_fields(work: StepWork, layout: Layout) -> dict[str, int]:
    """Return one layout as whole numbers. The batch is rounded to suit it."""
    fields = {name: int(getattr(layout, name)) for name in ("dp", *DEGREES, "zero", "micro_batch")}
    if fields["dp"] * fields["cp"] == 1:
        fields["zero"] = 0  # There is nothing to shard over.
    return fields | {"accumulation": max(round(float(work.sequences / (layout.dp * layout.micro_batch))), 1)}


def layout_settings(layout: Layout) -> dict[str, str]:
    """Return one layout's values of the options `recompute` and `optimizer`."""
    optimizers = {size: name for name, size in OPTIMIZER_BYTES.items()}
    return {
        "recompute": RECOMPUTE[int(layout.recompute)],
        "optimizer": optimizers[float(layout.optimizer_bytes)],
    }


def layout_name(work: StepWork, layout: Layout) -> str:
    """Return one layout in a line, such as "32 data × 8 tensor parallel, ZeRO-1, micro-batch 2"."""
    fields, settings = layout_fields(work, layout), layout_settings(layout)
    degrees = [
        f"{fields[name]:,} {DEGREE_NAMES[name]}" for name in ("dp", "tp", "pp", "cp") if fields[name] > 1
    ]
    parts = [
        f"{' × '.join(degrees)} parallel" if degrees else "one GPU",
        fields["ep"] > 1 and f"experts on {fields['ep']:,} ranks",
        fields["dp"] * fields["cp"] > 1 and (f"ZeRO-{fields['zero']}" if fields["zero"] else "DDP"),
        f"micro-batch {fields['micro_batch']:,}",
        RECOMPUTE_NAMES.get(settings["recompute"]),
        OPTIMIZER_NAMES.get(settings["optimizer"]),
    ]
    return ", ".join(str(part) for part in parts if part)


def layout_origin(resolved: ResolvedRun) -> Origin:
    """Return whether the user stated the layout, or which of its parts were chosen."""
    run = resolved.run
    if not run.states_layout:
        return assumed("the fastest common layout that fits, or else the leanest")
    chosen = [field for field in run.layout_fields if getattr(run, field) is None]
    labels = [run.declared(field).label.lower() for field in chosen if field not in ("cp", "ep")]
    return (
        assumed(f"{display.listing(labels)}; the rest is yours") if labels else run.origin_of(*LAYOUT_FIELDS)
    )


def needed_savings(step: TrainingStep) -> list[str]:
    """Return the memory savings that the user did not ask for, and without which no layout would fit."""
    run, settings, savings = step.resolved.run, layout_settings(step.layout), []
    if not run.recompute and settings["recompute"] != "off":
        # Recomputation may also be chosen for speed, since it allows a larger micro-batch.
        without = model_step(replace(step.resolved, run=run.model_copy(update={"recompute": "off"})))
        if without and not (without.fits and without.layout.optimizer_bytes >= step.layout.optimizer_bytes):
            savings.append(RECOMPUTE_NAMES[settings["recompute"]])
    if not run.optimizer and settings["optimizer"] in OPTIMIZER_NAMES:
        savings.append(OPTIMIZER_NAMES[settings["optimizer"]])
    return savings


def speed_origin(resolved: ResolvedRun) -> Origin:
    """Return where the run's speed came from."""
    run, then, gpus = resolved.run, resolved.run.measured_with, int(np.max(resolved.pinned_gpus))
    count = display.plural(gpus, "GPU")
    if resolved.card.is_cpu:
        return Origin(Source.MEASURED, "on this machine")
    if then:
        words = f"on {gpus:,} × {then.card.name}" + (f", with {then.model_name}" if then.model_name else "")
        if run.stated_speed in RATES:
            return Origin(Source.MEASURED, words, gpu=then.gpu_key, gpus=gpus, model=then.model_name)
        return Origin(Source.TYPED, f"your figure {words}", gpus=gpus)
    if run.stated_speed:
        holds = f"assumed to apply to the run's {count}" if run.pin_follows_gpus else f"for {count}"
        return Origin(Source.TYPED, f"your figure, {holds}", gpus=gpus)
    if resolved.flops_per_item is None:
        return assumed("a placeholder")
    if run.kind.id == "audio":
        return assumed(f"modeled on {count}, with the constants of image models")
    return assumed(f"modeled for a typical {run.kind.evidence} run on {count}")


def batch_origin(resolved: ResolvedRun) -> Origin | None:
    """Return where the run's batch came from, or None if the estimate does not use one."""
    run, data = resolved.run, resolved.data
    if run.in_samples and resolved.flops is not None:
        rule = f"{SAMPLES_PER_GPU:g} per GPU"
        if run.model and run.model.sample:
            rule += f", kept within {LARGEST_BATCH[run.model.sample.task]:,g} and to at least {FEWEST_STEPS:g} steps"
        if run.micro_batch:
            rule = "one micro-batch per GPU"
        return run.origin_of("batch_sequences") if run.batch_sequences else assumed(rule)
    if resolved.batch_tokens is None:
        return None
    if run.kind.generates:
        unstated = [field.replace("_", " ") for field in ROLLOUT_INPUTS[:4] if getattr(run, field) is None]
        return assumed(display.listing(unstated)) if unstated else run.origin_of(*ROLLOUT_INPUTS[:2])
    if run.batch_is_assumed:
        return assumed("a typical batch, chosen when tokens were converted to steps")
    if data.stated_batch is not None:
        return run.origin_of("batch_tokens", "batch_sequences")
    if data.example is None or run.kind.is_pretraining:
        return assumed("0.5M × (D / 10B)^0.47, kept within 0.5M to 16M and within D")
    return assumed(f"{EXAMPLES_PER_STEP:g} examples")
