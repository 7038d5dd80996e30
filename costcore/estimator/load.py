"""What a run must compute: its model, its data and the FLOPs of each token or sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from costcore.base import display
from costcore.base.origin import TYPED, Origin, assumed
from costcore.base.working import Working
from costcore.estimator.scenario import Scenario
from costcore.estimator.shape import Shape, shape_of
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers, flops

_FROZEN = (flops.FLOPS_PER_FROZEN_WEIGHT, "frozen weights need no gradient, so 4N")
# For each method: the FLOPs that a weight costs for each token, and why.
_PER_WEIGHT = {"full": (flops.FLOPS_PER_WEIGHT, "2N forward, 4N backward"), "lora": _FROZEN, "qlora": _FROZEN}
_BATCH_RULE = assumed("0.5M × (D / 10B)^0.47, kept within 0.5M to 16M and within D")
_BATCH_OF_STEPS = assumed("the usual batch for the tokens, when they were first given as steps")


@dataclass(frozen=True)
class Given:
    """A run's fields, some of which a grid has replaced by arrays."""

    run: Scenario
    varied: Mapping[str, Numbers]

    def __getitem__(self, field: str) -> Any:
        value = self.varied.get(field, getattr(self.run, field))
        return float(value) if isinstance(value, int) else value


@dataclass(frozen=True)
class Load:
    per_weight: float
    shape: Shape | None
    items: Numbers | None  # tokens, or samples
    seq_len: Numbers
    batch_tokens: Numbers | None
    batch_origin: Origin | None
    textbook_flops_per_item: Numbers | None
    flops_per_item: Numbers | None  # with attention


def load_of(given: Given, work: Working) -> Load:
    run, shape = given.run, _model(given, work)
    seq_len = given.varied.get("seq_len", float(run.context))
    items, batch, batch_origin = given["samples"], None, None
    if run.samples:
        work.note(lambda: Key.SAMPLES.step(f"{n(given['samples'])} samples", source=TYPED))
    elif run.total_tokens:
        work.note(
            lambda: Key.SEQUENCE.step(f"{n(seq_len)} tokens", source=TYPED if run.seq_len else assumed())
        )
        stated_batch = run.batch_sequences * seq_len if run.batch_sequences else given["batch_tokens"]
        items = _tokens(given, stated_batch, work)
        batch, batch_origin = _batch(run, stated_batch, seq_len, items, work)

    per_weight, why = _PER_WEIGHT[run.method]
    textbook = full = given["flops_per_sample"]
    if run.flops_per_sample:
        _note_compute(textbook, items, "FLOPs per sample", (textbook,), "", work)
    elif shape:
        textbook = flops.training_flops(shape.active, 1.0, per_weight)
        full = flops_per_item(run, shape, seq_len, per_weight)
        _note_compute(textbook, items, f"{per_weight:g} × N", (per_weight, shape.active), why, work)
    return Load(per_weight, shape, items, seq_len, batch, batch_origin, textbook, full)


def flops_per_item(run: Scenario, shape: Shape, seq_len: Numbers, per_weight: float) -> Numbers:
    """A token also attends to its context; a sample has none."""
    if run.samples:
        return flops.training_flops(shape.active, 1.0, per_weight)
    return flops.flops_per_token(shape.in_products, shape.attended(seq_len), 1.0, per_weight)


def _model(given: Given, work: Working) -> Shape | None:
    run = given.run
    active = given["params"] * run.active_share if run.active_share else given["active_params"]
    found = shape_of(run.model, given["params"], active)
    if found is None:
        return None
    shape = found.scaled(given.varied["size_factor"]) if "size_factor" in given.varied else found
    size_source: Origin | str = TYPED
    shape_source: Origin | str = assumed("N = 12 × layers × width², and width = 128 × layers")
    if run.model:
        size_source, shape_source = f"counted from the config of {run.model.name}", "its config"

    def size() -> str:
        return (
            n(shape.total) if shape.active == shape.total else f"{n(shape.active)} active of {n(shape.total)}"
        )

    def sides() -> str:
        width = display.number(float(shape.hidden), 5 if run.model else 3)
        return f"{display.number(float(shape.layers))} layers, {width} wide"

    work.note(lambda: Key.SIZE.step(f"{size()} parameters", source=size_source))
    if not run.samples:
        work.note(lambda: Key.SHAPE.step(sides(), source=shape_source))
    return shape


def _tokens(given: Given, stated_batch: Numbers, work: Working) -> Numbers:
    run = given.run
    factors: tuple[Numbers, ...] = ()
    if run.steps:
        tokens, formula, factors = stated_batch * run.steps, "batch × steps", (stated_batch, run.steps)
    elif run.dataset_tokens:
        factors = (run.dataset_tokens, run.passes or 1.0)
        tokens, formula = factors[0] * factors[1], "dataset × passes"
    else:
        tokens, formula = given["tokens"], ""
    source = "" if formula else TYPED
    work.note(lambda: Key.TOKENS.step(f"{n(tokens)} tokens", formula, " × ".join(map(n, factors)), source))
    return tokens


def _batch(
    run: Scenario, stated: Numbers | None, seq_len: Numbers, tokens: Numbers, work: Working
) -> tuple[Numbers, Origin]:
    if stated is None:
        batch, origin = flops.typical_batch_tokens(tokens), _BATCH_RULE
    else:
        batch, origin = stated, _BATCH_OF_STEPS if run.batch_is_assumed else TYPED
    formula = "sequence length × sequences" if run.batch_sequences else ""
    factors = (seq_len, run.batch_sequences) if run.batch_sequences else ()

    def size() -> str:
        # The rule is good for three digits at most.
        return display.count(float(batch)) if stated is None else n(batch)

    work.note(lambda: Key.BATCH.step(f"{size()} tokens a step", formula, " × ".join(map(n, factors)), origin))
    return batch, origin


def _note_compute(
    per_item: Numbers,
    items: Numbers | None,
    formula: str,
    factors: tuple[Numbers, ...],
    why: str,
    work: Working,
) -> None:
    if items is not None:
        work.note(
            lambda: Key.COMPUTE.step(
                f"{n(per_item * items)} FLOPs", f"{formula} × D", " × ".join(map(n, (*factors, items))), why
            )
        )
