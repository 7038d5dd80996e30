"""A scenario with every default filled in. Any number in it may be an array."""

from dataclasses import dataclass, field

import numpy as np

from costcore.base import display
from costcore.base.calculation import Calculation
from costcore.base.errors import InputError
from costcore.base.origin import TYPED, Origin, Source, assumed
from costcore.catalog.accelerators import Accelerator
from costcore.catalog.fitted import Fitted, fitted
from costcore.estimator.data import Data
from costcore.estimator.footprint import Footprint
from costcore.estimator.load import Given, load_of
from costcore.estimator.pace import Pace, pace_of
from costcore.estimator.pricing import interruptions_of, price_of
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.scenario import Scenario
from costcore.estimator.setting import Setting
from costcore.estimator.shape import Shape
from costcore.estimator.speed import speed_of
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers


@dataclass(frozen=True)
class ResolvedRun:
    """A scenario with every default filled in, and its speed and price resolved."""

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
    working: Calculation = field(default_factory=Calculation, compare=False, repr=False)
    data: Data | None = field(default=None, compare=False, repr=False)
    teacher: Shape | None = None
    footprint: Footprint | None = field(default=None, compare=False, repr=False)  # None with no size
    pace: Pace | None = field(default=None, compare=False, repr=False)  # None for pretraining
    correction: Numbers = 1.0  # on the time, from the team's own runs; it is already inside the MFU
    learned_share: Numbers = 0.0

    @property
    def peak_flops_per_s(self) -> float:
        """One GPU's dense 16-bit peak."""
        return self.card.peak_flops_per_s(self.precision)

    @property
    def share_of_peak(self) -> Numbers | None:
        """The speed as a fraction of the peak in the run's own precision. It cannot exceed 1."""
        return None if self.mfu is None else self.mfu / self.card.highest_mfu(self.precision)

    @property
    def fits(self) -> bool | None:
        """Whether the lower bound on memory fits, or None if the model's size is unknown. Not for grids."""
        return None if self.min_gpus is None else bool(self.gpus >= self.min_gpus)

    @property
    def needed_gpus(self) -> Numbers | None:
        """The fewest GPUs to plan on, or None if the model's size is unknown."""
        return self.footprint.needed_gpus if self.footprint else self.min_gpus

    @property
    def span(self) -> Numbers:
        """The number of tokens that attention covers."""
        return self.data.span if self.data else self.seq_len

    @property
    def expected_memory(self) -> dict[str, Numbers]:
        """The parts of each GPU's likely peak, in bytes."""
        return self.footprint.expected(self.gpus) if self.footprint else {}

    @property
    def memory_bytes(self) -> dict[str, float]:
        """The lower bound on one GPU's memory, by part. Not for grids."""
        return self.footprint.least(float(self.gpus)) if self.footprint else {}

    @property
    def total_memory_bytes(self) -> float:
        """The lower bound on one GPU's memory."""
        return sum(self.memory_bytes.values())

    def required_price(self) -> Numbers:
        """Return the price per GPU-hour, or raise an InputError if there is none."""
        if self.price is None:
            raise InputError(
                f"The catalog has no price for the {self.card.name}. Give its price per GPU-hour.", "price"
            )
        return self.price


def resolve(
    run: Scenario, *, card: Accelerator | None = None, fit: Fitted | None = None, **varied: Numbers
) -> ResolvedRun:
    """Return the run with its defaults filled in.

    `varied` replaces fields by arrays. Calibration passes its own `card` and `fit`.
    """
    given, work = Given(run, varied), Calculation(kept=not varied)
    card, fit = card or run.card, fit or fitted()
    precision = _precision(run, card, work)
    load = load_of(given, work)
    held = Footprint(given, load, load.shape, card.memory_bytes, fit.peak) if load.shape else None
    gpus, pace = _count(given, held, card.node_size, work), None
    if held and load.batch_tokens is not None and not run.kind.is_pretraining:
        pace = pace_of(held, card, fit, precision, held.recomputes(gpus))
    speed = speed_of(Setting(given, load, card, fit, precision, gpus, work, held, pace))
    interrupt_every, interrupt_origin = interruptions_of(given, gpus, card.node_size, work)
    price, price_origin = price_of(given, work)
    return ResolvedRun(
        **vars(load),
        run=run,
        card=card,
        fit=fit,
        precision=precision,
        activation_bytes=held.least_activations if held else None,
        min_gpus=held.min_gpus if held else None,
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
        footprint=held,
        pace=pace,
        correction=speed.correction,
        learned_share=speed.learned_share,
    )


def _precision(run: Scenario, card: Accelerator, work: Calculation) -> str:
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


def _count(given: Given, held: Footprint | None, node_size: int, work: Calculation) -> Numbers:
    gpus: Numbers | None = given["gpus"]
    origin = TYPED
    if gpus is None:
        # Where no count fits, more nodes would not help.
        needed = held.needed_gpus if held else 1.0
        nodes = np.where(needed <= MAX_GPUS, np.ceil(needed / node_size), 1.0)
        gpus, origin = nodes * node_size, assumed("one node, or the fewest nodes that fit")
    work.note(lambda: Key.GPUS.step(display.plural(float(gpus), "GPU"), source=origin))
    return gpus
