"""A scenario with every default filled in. Any number in it may be an array."""

from dataclasses import dataclass, field

import numpy as np

from costcore.base import display
from costcore.base.compatibility import keep_old_names
from costcore.base.errors import InputError
from costcore.base.origin import TYPED, Origin, Source, assumed
from costcore.base.working import Working
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted, fitted
from costcore.estimator.load import Given, Load, load_of
from costcore.estimator.pricing import interruptions_of, price_of
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.scenario import Scenario
from costcore.estimator.shape import Shape
from costcore.estimator.speed import Setting, speed_of
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers, memory

keep_old_names(__name__)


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
    flops_per_item: Numbers | None  # with attention
    activation_bytes: Numbers | None
    min_gpus: Numbers | None
    gpus: Numbers
    pinned_gpus: Numbers
    mfu: Numbers | None
    pinned_gpu_hours: Numbers  # the textbook figure, at the pinned count
    interrupt_every: Numbers | None  # None on demand
    price: Numbers | None
    checkpoint_every: Numbers | str | None = None
    carried_doubt: Numbers = 0.0
    speed_origin: Origin = TYPED
    batch_origin: Origin | None = None
    interrupt_origin: Origin | None = None
    price_origin: Origin | None = None
    working: Working = field(default_factory=Working, compare=False, repr=False)

    @property
    def peak_flops_per_s(self) -> float:
        return self.card.peak_flops_per_s(self.precision)

    @property
    def fits(self) -> bool | None:
        """For one run. None if the model's size is unknown."""
        return None if self.min_gpus is None else bool(self.gpus >= self.min_gpus)

    @property
    def memory_bytes(self) -> dict[str, float]:
        """For one run: what each GPU holds."""
        if self.shape is None or self.activation_bytes is None:
            return {}
        share = float(self.shape.total / self.gpus)
        state = {part: size * share for part, size in memory.STATE_BYTES[self.run.method]._asdict().items()}
        return {**state, "activations": float(self.activation_bytes)}

    @property
    def total_memory_bytes(self) -> float:
        return sum(self.memory_bytes.values())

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
    given, work = Given(run, varied), Working(kept=not varied)
    card, fit = card or run.card, fit or fitted()
    precision = _precision(run, card, work)
    load = load_of(given, work)
    activations, min_gpus = _memory(run, load, card, work)
    gpus = _count(given, min_gpus, card.node_size, work)
    speed = speed_of(Setting(given, load, card, fit, precision, gpus, work))
    interrupt_every, interrupt_origin = interruptions_of(given, gpus, card.node_size, work)
    price, price_origin = price_of(given, work)
    return Job(
        **vars(load),
        run=run,
        card=card,
        fit=fit,
        precision=precision,
        activation_bytes=activations,
        min_gpus=min_gpus,
        gpus=gpus,
        pinned_gpus=speed.pinned_gpus,
        mfu=speed.mfu,
        pinned_gpu_hours=speed.gpu_hours,
        speed_origin=speed.origin,
        carried_doubt=speed.carried_doubt,
        interrupt_every=interrupt_every,
        interrupt_origin=interrupt_origin,
        checkpoint_every=given["checkpoint_every"],
        price=price,
        price_origin=price_origin,
        working=work,
    )


def _precision(run: Scenario, card: Accelerator, work: Working) -> str:
    precision = run.precision or card.precisions[0]
    doubt = "" if card.sources_agree else "; its sources disagree"
    peak_source = TYPED if run.peak_tflops else f"catalog: dense, 16-bit{doubt}"
    work.note(
        lambda: Key.PEAK.step(
            f"{n(card.peak_flops_per_s(precision))} FLOP/s per {card.name}", source=peak_source
        )
    )
    origin = Origin(Source.TYPED, "your choice") if run.precision else assumed()
    work.note(lambda: Key.PRECISION.step(precision, source=origin))
    return precision


def _memory(
    run: Scenario, load: Load, card: Accelerator, work: Working
) -> tuple[Numbers, Numbers] | tuple[None, None]:
    """The bytes of one sequence's activations, and the fewest GPUs that hold the run."""
    if (shape := load.shape) is None:
        return None, None
    activations: Numbers = 0.0
    if not run.samples:
        activations = memory.activation_bytes(shape.layers, shape.hidden, shape.vocab, load.seq_len)
        work.note(
            lambda: Key.ACTIVATIONS.step(
                display.gib(float(activations)),
                "sequence × (width × (2 × layers + 34) + 2 × vocabulary) bytes",
                f"{n(load.seq_len)} × ({n(shape.hidden)} × (2 × {n(shape.layers)} + 34) + 2 × {n(shape.vocab)})",
                "Korthikanti et al., arXiv 2205.05198" + ("" if run.model else "; vocabulary assumed"),
            )
        )
    state = shape.total * sum(memory.STATE_BYTES[run.method])
    return activations, memory.fewest_gpus(state, activations, card.memory_bytes)


def _count(given: Given, min_gpus: Numbers | None, node_size: int, work: Working) -> Numbers:
    gpus: Numbers | None = given["gpus"]
    origin = TYPED
    if gpus is None:
        # Where no count fits, more nodes would not help.
        nodes = (
            1.0 if min_gpus is None else np.where(min_gpus <= MAX_GPUS, np.ceil(min_gpus / node_size), 1.0)
        )
        gpus, origin = nodes * node_size, assumed("one node, or the fewest nodes that fit")
    work.note(lambda: Key.GPUS.step(display.plural(float(gpus), "GPU"), source=origin))
    return gpus
