"""The two kinds of question, and how an answer is marked."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from costcore.base import display, units
from costcore.base.errors import InputError, quoted
from costcore.base.working import Step

T = TypeVar("T")

# A whiteboard estimate may be off by this factor either way.
TOLERANCE = 1.15
_SLIP_TOLERANCE = 1.1
_UNIT_WORDS = re.compile(
    r"(?i)^(about|roughly|around|[~≈=])\s*|"
    r"\s*((?<![a-z])(gpu[ -]?(hours?|hrs?|h)|gpus?|flops?|tokens|runs|requests|parameters|params|times)|[x×])\.?$"
)


class Unit(NamedTuple):
    name: str
    kind: units.Kind
    show: Callable[[float], str]
    bare: float = 1.0  # what a number with no unit is multiplied by
    words: str = "$^"  # this unit's own spellings, as a pattern


FLOPS = Unit("FLOPs", "count", display.flops)
DOLLARS = Unit("dollars", "usd", display.usd)
DAYS = Unit("days", "hours", display.duration, 24)
HOURS = Unit("hours", "hours", display.duration)
GPU_HOURS = Unit("GPU-hours", "count", display.gpu_hours, words="hours?|hrs?|h")
PERCENT = Unit("percent", "fraction", display.percent)
GIGABYTES = Unit("GB", "count", lambda value: f"{display.count(value)} GB", words="gb|gigabytes?")
KILOGRAMS = Unit("kg", "count", lambda value: f"{display.count(value)} kg", words=r"kg( ?co[2₂]e?)?")


def counted(name: str) -> Unit:
    return Unit(name, "count", lambda value: f"{display.count(value)} {name}")


class Mark(NamedTuple):
    correct: bool
    feedback: str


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

    @property
    def solution(self) -> str:
        return self.unit.show(self.answer)

    def read(self, typed: str) -> float:
        text = re.sub(
            rf"(?i)(?<=[\d ])({self.unit.words})$", "", _UNIT_WORDS.sub("", typed.strip()[:100])
        ).strip()
        try:
            value = units.parse(text, self.unit.kind)
        except InputError:
            raise InputError(
                f"{quoted(typed)} is not understood. Answer in {self.unit.name}, with a number like 460, 22k or 6e21."
            ) from None
        if self.unit is PERCENT and "%" not in text:
            # 0.4 and 40 both mean 40%: take whichever is nearer.
            return min((value, value / 100), key=lambda each: abs(each - self.answer))
        return value * (self.unit.bare if text[-1].isdigit() else 1)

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
