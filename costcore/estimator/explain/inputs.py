"""The steps that state a run's model, data, hardware, layout and memory."""

from collections.abc import Iterator

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import gib
from costcore.base.origin import TYPED, Origin, assumed
from costcore.catalog.architecture import Architecture
from costcore.estimator import describe
from costcore.estimator.bill import Bill
from costcore.estimator.data import CAP_OVER_MEAN
from costcore.estimator.explain.samples import sample_steps
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.sample_data import SampleData
from costcore.estimator.shape import Shape
from costcore.estimator.step import TrainingStep
from costcore.estimator.steps import Key, n
from costcore.estimator.work import ACTIVATIONS_PER_WIDTH
from costcore.formulas import memory


def input_steps(bill: Bill) -> Iterator[Step]:
    """Yield the steps that come before the speed, and those about memory."""
    resolved = bill.resolved
    if resolved.shape:
        yield from _model(resolved, resolved.shape)
    if isinstance(resolved.data, SampleData):
        yield from sample_steps(resolved, resolved.data)
    elif resolved.batch_tokens is not None:
        yield from _data(resolved)
    if resolved.flops is not None:
        yield _compute(resolved)
    yield from _hardware(resolved)
    if bill.sized_step:
        yield from _layout_and_memory(bill.sized_step)


def _model(resolved: ResolvedRun, shape: Shape) -> Iterator[Step]:
    run = resolved.run
    size = n(shape.total) if shape.active == shape.total else f"{n(shape.active)} active of {n(shape.total)}"
    yield Key.SIZE.step(f"{size} parameters", source=_counted_or_typed(run.model))
    if not run.in_samples:
        width = display.number(float(shape.hidden), 5 if run.model else 3)
        source = "its config" if run.model else assumed("N = 12 × layers × width², and width = 128 × layers")
        yield Key.SHAPE.step(f"{display.number(float(shape.layers))} layers, {width} wide", source=source)
    if resolved.teacher:
        yield Key.TEACHER.step(
            f"{n(resolved.teacher.active)} active parameters", source=_counted_or_typed(run.teacher)
        )
    if run.method != "full":
        rank = run.origin_of("lora_rank") if run.lora_rank else assumed(f"rank {memory.ADAPTER_RANK:g}")
        share = display.percent(float(resolved.trained_share(shape)))
        yield Key.ADAPTERS.step(f"{share} of the weights, on every linear layer", source=rank)


def _counted_or_typed(model: object) -> Origin | str:
    return f"counted from the config of {model.name}" if isinstance(model, Architecture) else TYPED


def _data(resolved: ResolvedRun) -> Iterator[Step]:
    run, data = resolved.run, resolved.data
    batch, formula, values = n(data.batch), "", ""
    if run.kind.generates:
        origin = assumed(f"{CAP_OVER_MEAN:g} × the mean")
        if run.max_response_tokens or run.seq_len:
            origin = run.origin_of("max_response_tokens", "seq_len")
        yield Key.RESPONSE_CAP.step(f"{n(data.cap)} tokens", source=origin)
        formula = "prompts × samples × (prompt + response)"
        values = f"{n(data.prompts)} × {n(data.samples)} × ({n(data.prompt)} + {n(data.response)})"
    else:
        origin = run.origin_of("seq_len") if run.seq_len else assumed()
        yield Key.SEQUENCE.step(f"{n(data.context)} tokens", source=origin)
        if run.batch_sequences:
            formula, values = "sequence length × sequences", f"{n(data.row)} × {n(run.batch_sequences)}"
        elif not run.batch_tokens:
            batch = display.count(float(data.batch))  # A rule is good for three digits at most.
    yield Key.BATCH.step(f"{batch} tokens per step", formula, values, describe.batch_origin(resolved) or "")

    tokens = f"{n(data.tokens or 0)} tokens"
    if len(data.factors) == 1:
        yield Key.TOKENS.step(tokens, source=run.origin_of("tokens"))
    else:
        yield Key.TOKENS.step(tokens, " × ".join(data.factors), " × ".join(map(n, data.factors.values())))


def _compute(resolved: ResolvedRun) -> Step:
    run = resolved.run
    formula, values, why = "FLOPs per sample", n(resolved.textbook_flops_per_item or 0), ""
    if resolved.shape and not (run.flops_per_sample or run.kind.is_image_or_audio):
        per_weight = resolved.pass_flops()[0]
        formula, values = f"{per_weight:g} × N", f"{n(per_weight)} × {n(resolved.shape.active)}"
        if resolved.teacher:
            formula, values = f"({formula} + 2 × teacher)", f"({values} + 2 × {n(resolved.teacher.active)})"
        training = (
            "2N forward, 4N backward" if run.method == "full" else "frozen weights need no gradient, so 4N"
        )
        if run.ppo_epochs:
            training += f", in each of {display.plural(run.ppo_epochs, 'PPO epoch')}"
        why = "; ".join(filter(None, (training, run.kind.why)))
    flops, items = n(resolved.flops or 0), n(resolved.items or 0)
    return Key.COMPUTE.step(f"{flops} FLOPs", f"{formula} × D", f"{values} × {items}", why)


def _hardware(resolved: ResolvedRun) -> Iterator[Step]:
    run, card = resolved.run, resolved.card
    catalog = "catalog: dense, 16-bit" + ("" if card.sources_agree else "; its sources disagree")
    peak = f"{n(resolved.peak_flops_per_s)} FLOP/s per {card.name}"
    yield Key.PEAK.step(peak, source=TYPED if run.peak_tflops else catalog)
    yield Key.PRECISION.step(
        resolved.precision, source=run.origin_of("precision") if run.precision else assumed()
    )
    rule = assumed(
        f"one node, doubled until the model's state takes at most {resolved.state_share:.0%} of the memory"
    )
    if run.run_time:
        rule = assumed("the count that the run was timed on, or else one")
    elif run.sized_for_hours:
        rule = assumed(
            f"a power of two that fits, and takes about {display.duration(run.sized_for_hours)} or less"
        )
    yield Key.GPUS.step(
        display.plural(float(resolved.gpus), "GPU"), source=run.origin_of("gpus") if run.gpus else rule
    )
    if resolved.price_origin:
        yield Key.PRICE.step(
            f"${n(resolved.required_price())} per {card.billed_unit}", source=resolved.price_origin
        )
    if resolved.interrupt_origin:
        every = display.duration(float(resolved.interrupt_every or 0))
        yield Key.INTERRUPTIONS.step(f"one every {every}", source=resolved.interrupt_origin)


def _layout_and_memory(step: TrainingStep) -> Iterator[Step]:
    resolved, work, layout = step.resolved, step.work, step.layout
    yield Key.LAYOUT.step(describe.layout_name(work, layout), source=describe.layout_origin(resolved))

    per_trained = 2.0 + layout.optimizer_bytes
    where = "; gradients and optimizer are kept in CPU memory" if work.offloaded else ""
    yield Key.STATE.step(
        f"{gib(float(work.weight_bytes + per_trained * work.trained_params))} before it is split",
        "weights + (2 for a gradient + the optimizer's bytes) × trained parameters",
        f"{n(work.weight_bytes)} + {n(per_trained)} × {n(work.trained_params)} bytes",
        f"the parallel degrees split it, and ZeRO splits its stage's parts over all GPUs{where}",
    )
    parts, fit = {name: float(size) for name, size in step.memory_parts.items() if size}, step.fit.memory
    basis = (
        f"fitted to measured peaks: a token keeps {display.number(fit.activation_bytes)} bytes per layer and unit of "
        f"width without recomputation, and {display.number(fit.logit_bytes)} per logit"
    )
    if resolved.run.kind.is_image_or_audio:
        size = display.number(fit.activation_bytes / ACTIVATIONS_PER_WIDTH)
        basis = f"assumed: an activation keeps {size} bytes without recomputation, as in language models"
    yield Key.EXPECTED_MEMORY.step(
        f"{gib(sum(parts.values()))}, of the GPU's {gib(resolved.card.memory_bytes)}",
        " + ".join(parts),
        " + ".join(map(gib, parts.values())),
        basis,
    )
