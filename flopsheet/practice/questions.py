"""The two kinds of question, and how an answer is marked."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple, TypeVar

from costcore.base import display, units
from costcore.base.calculation import Step
from costcore.base.errors import InputError, quoted
from flopsheet.state import links
from flopsheet.state.examples import OPENING

T = TypeVar("T")

# A whiteboard estimate may be off by this factor either way.
TOLERANCE = 1.15
_SLIP_TOLERANCE = 1.1
_UNIT_WORDS = re.compile(
    r"(?i)^(about|roughly|around|approx\w*\.?|[~≈]|[a-z]?\s*=)\s*|"
    r"\s*((?<![a-z])(gpu[ -]?(hours?|hrs?|h)|gpus?|flops?|tokens|runs|requests|parameters|params|times)|[x×])$"
)
_FOR_EACH = re.compile(
    r"(?i)\s*(/|\bper\b|\ban?\b|\beach\b|\bon each\b)\s*(used )?(gpu[ /-]?)?(hour|hr|h|gpu)?$"
)
_FRACTION = re.compile(r"(\d+\.?\d*) ?/ ?(\d+\.?\d*)")
_CARD = re.compile(r"(?i)(?<=[\dk] )[ahb][12]00(?=s\b|[ -]h|$)")
_IN_PERCENT = re.compile(r"(?i)\s*(per ?cent|pct)$")


class Unit(NamedTuple):
    name: str
    kind: units.Kind
    show: Callable[[float], str]
    bare: float = 1.0  # what a number with no unit is multiplied by
    words: str = "$^"  # this unit's own spellings, as a pattern
    others: Sequence[tuple[str, float]] = ()  # the spellings of larger and smaller ones, each with its size


def _of_time(name: str, hours: float) -> Unit:
    """Shown in the unit that the question asks for, however short or long."""

    def show(value: float) -> str:
        text = display.count(value / hours)
        return f"{text} {name.removesuffix('s') if text == '1' else name}"

    return Unit(name, "hours", show, hours)


_CO2 = r"( ?(of )?co[2₂]e?)?"
_FLOP_PREFIXES = {"t|tera": 1e12, "p|peta": 1e15, "e|exa": 1e18, "z|zetta": 1e21, "y|yotta": 1e24}
FLOPS = Unit(
    "FLOPs",
    "count",
    display.flops,
    others=[(f"({each}) ?flops?", size) for each, size in _FLOP_PREFIXES.items()],
)
DOLLARS = Unit("dollars", "usd", display.usd)
DAYS = _of_time("days", 24)
HOURS = _of_time("hours", 1)
GPU_HOURS = Unit(
    "GPU-hours", "count", display.gpu_hours, words="hours?|hrs?|h", others=[("gpu[ -]?days?", 24)]
)
PERCENT = Unit("percent", "fraction", display.percent)
GIGABYTES = Unit(
    "GB",
    "count",
    lambda value: f"{display.count(value)} GB",
    words="gb?|gigs?|gigabytes?",
    others=[("gib", display.GIB / 1e9), ("tb?|terabytes?", 1e3), ("mb?|megabytes?", 1e-3), ("bytes", 1e-9)],
)
KILOGRAMS = Unit(
    "kg",
    "count",
    lambda value: f"{display.count(value)} kg",
    words=rf"(kgs?|kilos?|kilograms?){_CO2}",
    others=[(rf"(t|tons?|tonnes?){_CO2}", 1e3), (rf"(g|grams?){_CO2}", 1e-3)],
)


def _divided(fraction: re.Match[str]) -> str:
    return f"{float(fraction[1]) / float(fraction[2]):.12f}"


def counted(name: str) -> Unit:
    return Unit(name, "count", lambda value: f"{display.count(value)} {name}")


class Mark(NamedTuple):
    correct: bool
    feedback: str


class PageExample(NamedTuple):
    """A page of the dashboard, with a question's numbers filled in."""

    name: str
    changes: Mapping[str, Any]  # to the opening sheet
    view: str | None = None

    @property
    def address(self) -> str:
        """From the dashboard's root."""
        path = "" if self.name == "Estimate" else self.name.lower().replace(" ", "-")
        return links.to_address(path, OPENING.edit(**self.changes), self.view)


@dataclass(frozen=True)
class Drill:
    topic: str
    text: str
    answer: float
    unit: Unit
    steps: Sequence[Step]
    slips: dict[str, float] = field(
        default_factory=dict
    )  # each usual slip, and what it multiplies the answer by
    page: PageExample | None = None  # where the dashboard shows it

    @property
    def solution(self) -> str:
        return self.unit.show(self.answer)

    def read(self, typed: str) -> float:
        text, size = self._without_unit(typed.strip()[:100].removesuffix("."))
        try:
            value = units.parse(_FRACTION.sub(_divided, text), self.unit.kind)
        except (InputError, ZeroDivisionError):
            raise InputError(
                f"{quoted(typed)} is not understood. Answer in {self.unit.name}, with a number like 460, 22k or 6e21."
            ) from None
        if self.unit is PERCENT and "%" not in text:
            # 0.4 and 40 both mean 40%: take whichever is nearer.
            return min((value, value / 100), key=lambda each: abs(each - self.answer))
        return value * size * (self.unit.bare if text[-1].isdigit() else 1)

    def _without_unit(self, typed: str) -> tuple[str, float]:
        """The number, and the size of its unit against the one that was asked for."""
        text = _IN_PERCENT.sub("%", _FOR_EACH.sub("", _CARD.sub("GPU", typed)))
        for words, size in ((self.unit.words, 1.0), *self.unit.others):
            if found := re.fullmatch(rf"(?i)(.*[\d. ])({words})", text):
                return _UNIT_WORDS.sub("", re.sub("(?i)gpu $", "", found[1]).strip()), size
        return _UNIT_WORDS.sub("", text).strip(), 1.0

    def mark(self, typed: str) -> Mark:
        ratio = self.read(typed) / self.answer
        if not 1e-30 < ratio < 1e30:
            return Mark(False, f"The answer is {self.solution}.")

        def off_by(factor: float) -> float:
            return math.exp(abs(math.log(ratio / factor)))

        if off_by(1) <= TOLERANCE:
            return Mark(True, f"Right. Worked out, it is {self.solution}.")
        slip = min(self.slips, key=lambda name: off_by(self.slips[name]), default=None)
        power = round(math.log10(ratio))
        cause = f"Yours is {display.times(ratio)} that."
        if slip and off_by(self.slips[slip]) <= _SLIP_TOLERANCE:
            cause += f" It looks as if you {slip}."
        elif off_by(10.0**power) <= TOLERANCE:
            cause += " The digits are right, so check the powers of ten."
        return Mark(False, f"The answer is {self.solution}. {cause}")


@dataclass(frozen=True)
class Concept:
    topic: str
    text: str
    options: Sequence[str]
    solution: str
    why: str

    def mark(self, chosen: str) -> Mark:
        correct = chosen == self.solution
        return Mark(correct, f"{'Right.' if correct else f'The answer is: {self.solution}.'} {self.why}")


Question = Drill | Concept


class Dice:
    """Built on `random()` alone, whose sequence Python never changes, so a class link keeps its questions."""

    def __init__(self, seed: str) -> None:
        self._draw = Random(seed).random

    def pick(self, *options: T) -> T:
        return options[int(len(options) * self._draw())]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self._draw())
