"""The two types of question, numeric and multiple choice, and how an answer is graded."""

import math
import re
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple, TypeVar

from costcore.base import display
from costcore.base.calculation import Step
from flopsheet.practice.answer_units import PERCENT, Unit
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE

T = TypeVar("T")

# An estimate may be off by this factor in either direction.
_TOLERANCE = 1.15
TOLERANCE_TEXT = display.percent(_TOLERANCE - 1)
# A wrong answer must be this close to a common mistake for that mistake to be named.
_MISTAKE_TOLERANCE = 1.1


class Grade(NamedTuple):
    """Whether an answer is right, and what to tell the visitor."""

    correct: bool
    feedback: str


class PageLink(NamedTuple):
    """A page of the dashboard, with a question's numbers filled in."""

    name: str
    changes: Mapping[str, Any]  # to the default app state
    view: str | None = None

    @property
    def address(self) -> str:
        """The address, relative to the dashboard's root."""
        path = self.name.lower().replace(" ", "-").removeprefix("estimate")  # Estimate is the root page.
        return links.to_address(path, DEFAULT_STATE.edit(**self.changes), self.view)


class Drill(NamedTuple):
    """A question with a numeric answer."""

    topic: str
    text: str
    answer: float
    unit: Unit
    steps: Sequence[Step]
    page: PageLink
    mistakes: Mapping[str, float] = {}  # each common mistake, and the factor by which it changes the answer

    @property
    def solution(self) -> str:
        """The answer with its unit."""
        return self.unit.show(self.answer)

    def parse(self, typed: str) -> float:
        """Return the value of a typed answer. For a percentage, 0.4 and 40 can both mean 40%."""
        value = self.unit.parse(typed)
        if self.unit is PERCENT and not re.search("(?i)%|cent|pct", typed):
            return min(value, value / 100, key=lambda reading: abs(reading - self.answer))
        return value

    def grade(self, typed: str) -> Grade:
        """Grade a typed answer, and name the likely mistake in a wrong one."""
        ratio = self.parse(typed) / self.answer
        feedback = f"The answer is {self.solution}."
        if not 1e-30 < ratio < 1e30:
            return Grade(False, feedback)

        def off_by(factor: float) -> float:
            """Return how many times larger or smaller the typed value is than the answer times this factor."""
            return max(ratio / factor, factor / ratio)

        if off_by(1) <= _TOLERANCE:
            return Grade(True, f"Right. The exact answer is {self.solution}.")
        feedback += f" Yours is {display.times(ratio)} that."
        mistake = min(self.mistakes, key=lambda name: off_by(self.mistakes[name]), default=None)
        if mistake and off_by(self.mistakes[mistake]) <= _MISTAKE_TOLERANCE:
            feedback += f" It looks as if you {mistake}."
        elif off_by(10 ** round(math.log10(ratio))) <= _TOLERANCE:
            feedback += " The digits are right, so check the powers of ten."
        return Grade(False, feedback)


class MultipleChoice(NamedTuple):
    """A question with one right option."""

    topic: str
    text: str
    options: Sequence[str]
    solution: str
    explanation: str

    def grade(self, chosen: str) -> Grade:
        """Grade the chosen option."""
        if chosen == self.solution:
            return Grade(True, f"Right. {self.explanation}")
        return Grade(False, f"The answer is: {self.solution}. {self.explanation}")


Question = Drill | MultipleChoice


class StableRandom:
    """Random choices that use only `random()`, whose sequence is the same in every Python version.

    A shared link must keep its questions, so never change what a released drill draws, or in what order.
    """

    def __init__(self, seed: str) -> None:
        self._random = Random(seed).random

    def pick(self, *options: T) -> T:
        """Return one of the options."""
        return options[int(len(options) * self._random())]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """Return the items in a random order."""
        return sorted(items, key=lambda _: self._random())
