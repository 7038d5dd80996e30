"""A scenario with every default filled in. Any number in it may be an array."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from costcore.base import display
from costcore.base.errors import InputError
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.architecture import Architecture
from costcore.catalog.fitted import Fitted, fitted
from costcore.catalog.prices import catalog_price
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.scenario import Scenario
from costcore.formulas import Numbers, flops, memory, speed

# Assumption for a model known by its size alone; it only affects the logits' memory.
TYPICAL_VOCAB = 32_000.0


@dataclass(frozen=True)
class Shape:
    total: Numbers
    active: Numbers
    in_products: Numbers
    attention_width: Numbers
    layers: Numbers
    hidden: Numbers
    vocab: float

    @classmethod
    def typical(cls, total: Numbers, active: Numbers) -> "Shape":
        layers, hidden = flops.typical_shape(active)
        return cls(total, active, active, layers * hidden, layers, hidden, TYPICAL_VOCAB)

    @classmethod
    def of(cls, model: Architecture) -> "Shape":
        sizes = (model.params_total, model.params_active, model.params_in_products, model.attention_width)
        return cls(*map(float, (*sizes, model.layers, model.hidden, model.vocab)))

    @property
    def idle_share(self) -> Numbers:
        return 1.0 - self.active / self.total

    def scaled(self, factor: Numbers) -> "Shape":
        """The same proportions with `factor` times the parameters."""
        side = np.cbrt(factor)
        weights = (self.total * factor, self.active * factor, self.in_products * factor)
        return Shape(
            *weights, self.attention_width * side**2, self.layers * side, self.hidden * side, self.vocab
        )


@dataclass(frozen=True)
class Job:
    run: Scenario
    card: Accelerator
    fit: Fitted
    precision: str
    per_weight: float
    shape: Shape | None
    items: Numbers | None  # tokens, or samples
    seq_len: Numbers
    batch_tokens: Numbers | None
    textbook_flops_per_item: Numbers | None
    flops_per_item: Numbers | None
    activation_bytes: Numbers | None
    min_gpus: Numbers | None
    gpus: Numbers
    pinned_gpus: Numbers
    mfu: Numbers | None
    pinned_gpu_hours: Numbers  # the textbook figure, at the pinned count
    interrupt_every: Numbers | None
    price: Numbers | None

    @property
    def peak_flops_per_s(self) -> float:
        return self.card.peak_flops_per_s(self.precision)

    def required_price(self) -> Numbers:
        if self.price is None:
            raise InputError(
                f"The catalog has no price for the {self.card.name}. Give its price per GPU-hour.", "price"
            )
        return self.price


def resolve(
    run: Scenario, *, card: Accelerator | None = None, fit: Fitted | None = None, **varied: Numbers
) -> Job:
    """Fill in the defaults. `varied` replaces fields by arrays; calibration passes `card` and `fit`."""

    def given(field: str) -> Any:
        value = varied.get(field, getattr(run, field))
        return float(value) if isinstance(value, int) else value

    card, fit = card or run.card, fit or fitted()
    precision = run.precision or card.precisions[0]
    peak = card.peak_flops_per_s(precision)
    per_weight = flops.FLOPS_PER_WEIGHT if run.method == "full" else flops.FLOPS_PER_FROZEN_WEIGHT
    shape = _shape(run.model, given("params"), given("active_params"), varied.get("size_factor"))
    seq_len = varied.get("seq_len", float(run.context))
    batch = run.batch_sequences * seq_len if run.batch_sequences else given("batch_tokens")
    tokens = batch * run.steps if run.steps else varied.get("tokens", run.total_tokens)
    items = given("samples") if tokens is None else tokens
    if tokens is not None and batch is None:
        batch = flops.typical_batch_tokens(tokens)

    textbook_per_item = per_item = given("flops_per_sample")
    if shape and per_item is None:
        textbook_per_item = per_item = flops.training_flops(shape.active, 1.0, per_weight)
        if run.samples is None:
            per_item = flops.flops_per_token(shape.in_products, shape.attention_width, seq_len, per_weight)

    activations = min_gpus = None
    if shape:
        context = seq_len if run.samples is None else 0.0
        activations = memory.activation_bytes(shape.layers, shape.hidden, shape.vocab, context)
        state = shape.total * sum(memory.STATE_BYTES[run.method])
        min_gpus = memory.fewest_gpus(state, activations, card.memory_bytes)
    gpus = given("gpus") if run.gpus else _fewest_nodes(min_gpus, card.node_size)
    if run.speedups:
        pinned: Numbers = 1.0
    elif run.stated_speed:
        pinned = given("measured_on") if run.measured_on else gpus
    else:
        pinned = float(card.node_size)

    if run.speed_is_measured:
        stated = given(str(run.stated_speed))
        hours = stated if run.gpu_hours else items / (stated * flops.SECONDS_PER_HOUR)
        known = per_item is not None and items is not None
        mfu = flops.mfu(items / (hours * flops.SECONDS_PER_HOUR), per_item, peak) if known else None
    else:
        mfu = given("sustained_tflops") * 1e12 / peak if run.sustained_tflops else given("mfu")
        if mfu is None:
            mfu = _default_mfu(run, card, fit, shape)
        hours = flops.gpu_hours(textbook_per_item * items, peak, mfu)
    _refuse_impossible_speed(run, card, mfu)

    listed = None if run.peak_tflops else catalog_price(card.id)
    return Job(
        run=run,
        card=card,
        fit=fit,
        precision=precision,
        per_weight=per_weight,
        shape=shape,
        items=items,
        seq_len=seq_len,
        batch_tokens=None if tokens is None else batch,
        textbook_flops_per_item=textbook_per_item,
        flops_per_item=per_item,
        activation_bytes=activations,
        min_gpus=min_gpus,
        gpus=gpus,
        pinned_gpus=pinned,
        mfu=mfu,
        pinned_gpu_hours=hours,
        interrupt_every=given("interrupt_every"),
        price=given("price") if run.price else listed.usd_per_gpu_hour if listed else None,
    )


def _shape(
    model: Architecture | None, params: Numbers | None, active: Numbers | None, factor: Numbers | None
) -> Shape | None:
    if model:
        shape = Shape.of(model)
    elif params is None:
        return None
    elif active is not None and np.any(active > params):
        raise InputError("Active parameters cannot exceed the model's parameters.", "active_params")
    else:
        shape = Shape.typical(params, params if active is None else active)
    return shape if factor is None else shape.scaled(factor)


def _fewest_nodes(min_gpus: Numbers | None, node_size: int) -> Numbers:
    """One node, or the fewest that fit. Where no count fits, more nodes would not help."""
    if min_gpus is None:
        return float(node_size)
    return np.where(min_gpus <= MAX_GPUS, np.ceil(min_gpus / node_size), 1.0) * node_size


def fp8_gain(card: Accelerator, fit: Fitted) -> float:
    """The fitted gain, on a card whose fp8 peak allows it."""
    return min(fit.fp8_gain, card.fp8_tflops / card.peak_tflops) if card.fp8_tflops else fit.fp8_gain


def _default_mfu(run: Scenario, card: Accelerator, fit: Fitted, shape: Shape | None) -> Numbers:
    gain = fp8_gain(card, fit) if run.precision == "fp8" else 1.0
    if run.method == "qlora":
        gain *= speed.QLORA_SPEED
    idle_share = shape.idle_share if shape and (run.model or run.active_params) else 0.0
    return fit.dense_mfu(card.family) * gain * speed.routing_speed(idle_share, fit.sparse_speed)


def _refuse_impossible_speed(run: Scenario, card: Accelerator, mfu: Numbers | None) -> None:
    # The margin lets a speed of exactly the peak through, despite float rounding.
    if mfu is None or not run.stated_speed or np.max(mfu) <= 1 + 1e-12:
        return
    cause = "Is it the whole cluster's rate? Give one GPU's."
    if run.gpu_hours:
        cause = "Are those wall hours? Multiply them by the GPU count."
    raise InputError(
        f"{run.declared(run.stated_speed).label}: this implies an MFU of {display.percent(float(np.max(mfu)))} "
        f"on the {card.name}, and 100% is the limit. {cause}",
        run.stated_speed,
    )
