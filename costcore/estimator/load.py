"""What a run must compute: its model, its data and the FLOPs of each token or sample."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from costcore.base import display
from costcore.base.calculation import Calculation, Step
from costcore.base.origin import TYPED, Origin, assumed
from costcore.catalog.architecture import Architecture
from costcore.estimator.data import CAP_OVER_MEAN, EXAMPLES_PER_STEP, Data
from costcore.estimator.scenario import Scenario
from costcore.estimator.shape import Shape, shape_of
from costcore.estimator.steps import Key, n
from costcore.estimator.workloads import ROLLOUT_INPUTS, Phase
from costcore.formulas import Numbers, flops

_FROZEN = (flops.FLOPS_PER_FROZEN_WEIGHT, "frozen weights need no gradient, so 4N")
# For each method: the FLOPs that a weight costs for each token, and why.
_PER_WEIGHT = {"full": (flops.FLOPS_PER_WEIGHT, "2N forward, 4N backward"), "lora": _FROZEN, "qlora": _FROZEN}
_BATCH_RULE = assumed("0.5M × (D / 10B)^0.47, kept within 0.5M to 16M and within D")
_BATCH_OF_EXAMPLES = assumed(f"{EXAMPLES_PER_STEP:g} examples")
_BATCH_OF_STEPS = assumed("a typical batch, chosen when tokens were converted to steps")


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
    """What a run must compute: its model, its data and the FLOPs per token or sample."""

    per_weight: float  # FLOPs for each token, over all the phases
    shape: Shape | None
    items: Numbers | None  # tokens, or samples
    seq_len: Numbers  # real tokens in one sequence of a batch
    batch_tokens: Numbers | None
    batch_origin: Origin | None
    textbook_flops_per_item: Numbers | None
    flops_per_item: Numbers | None  # with attention
    data: Data
    teacher: Shape | None


def load_of(given: Given, work: Calculation) -> Load:
    """Return the run's model, data and FLOPs, and record the steps in `work`."""
    run, shape, teacher = given.run, _model(given, work), _teacher(given, work)
    data = replace(run.data, stated=given.__getitem__)
    if given.varied:
        data.check()
    items, batch, batch_origin = given["samples"], None, None
    if run.samples:
        work.note(lambda: Key.SAMPLES.step(f"{n(given['samples'])} samples", source=TYPED))
    elif data.tokens is not None:
        items, batch = data.tokens, data.batch
        batch_origin = _note_rollout(run, data, work) if run.kind.generates else _note_batch(run, data, work)
        _note_tokens(data, work)

    per_weight = pass_flops(run)[0]
    textbook = full = given["flops_per_sample"]
    if run.flops_per_sample:
        _note_compute(textbook, items, "FLOPs per sample", n(run.flops_per_sample), "", work)
    elif shape:
        textbook = flops.training_flops(shape.active, 1.0, per_weight)
        if teacher:
            textbook = textbook + 2.0 * teacher.active
        full = flops_per_item(run, shape, data.span, teacher)
        _note_weights(run, shape, teacher, textbook, items, work)
    return Load(per_weight, shape, items, data.row, batch, batch_origin, textbook, full, data, teacher)


def pass_flops(run: Scenario, phases: Collection[Phase] = tuple(Phase)) -> tuple[float, float]:
    """Return the FLOPs per token in these phases: per weight, and per attended value."""
    forward = sum(run.kind.passes(phase) for phase in phases if phase in (Phase.GENERATE, Phase.SCORE))
    trained = run.kind.passes(Phase.TRAIN) if Phase.TRAIN in phases else 0
    return 2.0 * forward + _PER_WEIGHT[run.method][0] * trained, 4.0 * forward + 12.0 * trained


def forward_flops(shape: Shape, span: Numbers) -> Numbers:
    """Return the FLOPs of one token's forward pass, attention included."""
    return 2.0 * shape.in_products + 4.0 * shape.attended(span)


def flops_per_item(
    run: Scenario,
    shape: Shape,
    span: Numbers,
    teacher: Shape | None,
    phases: Collection[Phase] = tuple(Phase),
) -> Numbers:
    """Return the FLOPs per token, attention included, or per sample."""
    per_weight, per_value = pass_flops(run, phases)
    if run.samples:
        return flops.training_flops(shape.active, 1.0, per_weight)
    own = per_weight * shape.in_products + per_value * shape.attended(span)
    return own + forward_flops(teacher, span) if teacher and Phase.TEACHER in phases else own


def _teacher(given: Given, work: Calculation) -> Shape | None:
    if (teacher := given["teacher"]) is None:
        return None
    counted = isinstance(teacher, Architecture)
    shape = Shape.of(teacher) if counted else Shape.typical(teacher, teacher)
    source = f"counted from the config of {teacher.name}" if counted else TYPED
    work.note(lambda: Key.TEACHER.step(f"{n(shape.active)} active parameters", source=source))
    return shape


def _model(given: Given, work: Calculation) -> Shape | None:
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


def _note_tokens(data: Data, work: Calculation) -> None:
    def step() -> Step:
        result = f"{n(data.tokens or 0)} tokens"
        if len(data.factors) == 1:
            return Key.TOKENS.step(result, source=TYPED)
        return Key.TOKENS.step(result, " × ".join(data.factors), " × ".join(map(n, data.factors.values())))

    work.note(step)


def _note_rollout(run: Scenario, data: Data, work: Calculation) -> Origin:
    unstated = [field for field in ROLLOUT_INPUTS[:4] if getattr(run, field) is None]
    origin = assumed(display.listing([field.replace("_", " ") for field in unstated])) if unstated else TYPED
    cap_origin = TYPED if run.max_response_tokens or run.seq_len else assumed(f"{CAP_OVER_MEAN:g} × the mean")
    work.note(lambda: Key.RESPONSE_CAP.step(f"{n(data.cap)} tokens", source=cap_origin))
    work.note(
        lambda: Key.BATCH.step(
            f"{n(data.batch)} tokens per step",
            "prompts × samples × (prompt + response)",
            f"{n(data.prompts)} × {n(data.samples)} × ({n(data.prompt)} + {n(data.response)})",
            origin,
        )
    )
    return origin


def _note_batch(run: Scenario, data: Data, work: Calculation) -> Origin:
    work.note(
        lambda: Key.SEQUENCE.step(f"{n(data.context)} tokens", source=TYPED if run.seq_len else assumed())
    )
    if data.stated_batch is not None:
        origin = _BATCH_OF_STEPS if run.batch_is_assumed else TYPED
    else:
        origin = _BATCH_RULE if data.example is None or run.kind.is_pretraining else _BATCH_OF_EXAMPLES

    def step() -> Step:
        # A rule is good for three digits at most.
        size = display.count(float(data.batch)) if data.stated_batch is None else n(data.batch)
        if not run.batch_sequences:
            return Key.BATCH.step(f"{size} tokens per step", source=origin)
        values = f"{n(data.row)} × {n(run.batch_sequences)}"
        return Key.BATCH.step(f"{size} tokens per step", "sequence length × sequences", values, origin)

    work.note(step)
    return origin


def _note_weights(
    run: Scenario,
    shape: Shape,
    teacher: Shape | None,
    per_item: Numbers,
    items: Numbers | None,
    work: Calculation,
) -> None:
    if not work.kept:
        return
    per_weight = pass_flops(run)[0]
    formula, values = f"{per_weight:g} × N", f"{n(per_weight)} × {n(shape.active)}"
    if teacher:
        formula, values = f"({formula} + 2 × teacher)", f"({values} + 2 × {n(teacher.active)})"
    why = "; ".join(filter(None, (_PER_WEIGHT[run.method][1], run.kind.why)))
    _note_compute(per_item, items, formula, values, why, work)


def _note_compute(
    per_item: Numbers, items: Numbers | None, formula: str, values: str, why: str, work: Calculation
) -> None:
    if items is not None:
        work.note(
            lambda: Key.COMPUTE.step(
                f"{n(per_item * items)} FLOPs", f"{formula} × D", f"{values} × {n(items)}", why
            )
        )
