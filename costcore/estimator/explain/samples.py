"""The steps that state the data and the FLOPs of a run that is counted in samples."""

from collections.abc import Iterator

from costcore.base.calculation import Step
from costcore.base.origin import TYPED, assumed
from costcore.catalog.architecture import SampleWork
from costcore.catalog.sample_models import SECONDS_PER_TOKEN
from costcore.estimator import describe
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.sample_data import SampleData
from costcore.estimator.steps import Key, n
from costcore.formulas.samples import ForwardPass


def sample_steps(resolved: ResolvedRun, data: SampleData) -> Iterator[Step]:
    """Yield the number of samples, the batch and, for an image or audio model, a sample's size and FLOPs."""
    work, forward = data.work, data.forward
    samples = f"{n(data.items or 0)} samples"
    if len(data.factors) == 1:
        yield Key.SAMPLES.step(samples, source=TYPED)
    elif data.factors:
        yield Key.SAMPLES.step(samples, " × ".join(data.factors), " × ".join(map(n, data.factors.values())))
    if work and forward and resolved.shape:
        yield from _one_sample(resolved, data, work, forward)
    if resolved.flops is not None:
        yield Key.BATCH.step(
            f"{n(resolved.batch)} samples per step", source=describe.batch_origin(resolved) or ""
        )


def _one_sample(
    resolved: ResolvedRun, data: SampleData, work: SampleWork, forward: ForwardPass
) -> Iterator[Step]:
    run = resolved.run
    size, is_stated = n(data.input_size), getattr(run, work.size_field) is not None
    scaling = "convolutions and linear layers grow with the pixels, and attention with their square"
    if work.is_audio:
        origin = TYPED if is_stated else assumed("full windows; shorter clips cost more for each hour")
        length = f"{size} s"
        if data.windows > 1:
            length += f", cut into {n(data.windows)} samples of up to {n(work.size)} s"
        elif data.input_size < work.size:
            length += f", padded to {n(work.size)} s"
        yield Key.CLIP.step(length, source=origin)
        scaling = (
            f"the encoder always runs on {n(work.size)} s; assumed: a token every {SECONDS_PER_TOKEN:g} s"
        )
    else:
        origin = TYPED if is_stated else assumed("the model's own")
        yield Key.RESOLUTION.step(f"{size} × {size} pixels", source=origin)
    yield Key.FORWARD.step(
        f"{n(forward.total_flops)} FLOPs, with {n(forward.activations)} activations",
        "convolutions and linear layers + attention",
        f"{n(forward.flops)} + {n(forward.attention_flops)}",
        scaling,
    )
    if not run.flops_per_sample:
        passes = f"{resolved.pass_flops()[0] / 2:g}"
        yield Key.SAMPLE_FLOPS.step(
            f"{n(resolved.required_flops_per_item())} FLOPs",
            f"{passes} × layers + 3 × attention",
            f"{passes} × {n(forward.flops)} + 3 × {n(forward.attention_flops)}",
            "the backward pass costs twice the forward pass, or once for frozen weights",
        )
