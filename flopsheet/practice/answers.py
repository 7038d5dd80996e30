"""A visitor's first answers, as texts that their browser can keep."""

import hashlib
from typing import NamedTuple

from flopsheet.practice.questions import Question

_LONGEST = 400


class Attempt(NamedTuple):
    topic: str
    correct: bool
    given: str

    def __str__(self) -> str:
        return f"{self.topic}|{int(self.correct)}|{self.given[:_LONGEST]}"

    @classmethod
    def read(cls, text: str) -> "Attempt":
        topic, _, rest = text.partition("|")
        correct, _, given = rest.partition("|")
        return cls(topic, correct == "1", given)


def id_of(question: Question, place: str) -> str:
    return hashlib.sha256(f"{place}: {question.text}".encode()).hexdigest()[:12]
