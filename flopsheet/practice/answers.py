"""A visitor's first answers, in a form that their browser can keep."""

import hashlib
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from flopsheet.practice.questions import Question

_MOST_KEPT = 5000


class Answer(NamedTuple):
    topic: str
    given: Annotated[str, Field(max_length=400)]
    correct: bool


Answers = dict[str, Answer]  # by `id_of`
_STORED: TypeAdapter[Answers] = TypeAdapter(Annotated[Answers, Field(max_length=_MOST_KEPT)])


def id_of(question: Question, place: str) -> str:
    return hashlib.sha256(f"{place}: {question.text}".encode()).hexdigest()[:12]


def packed(answers: Answers) -> str:
    return _STORED.dump_json(dict(list(answers.items())[-_MOST_KEPT:])).decode() if answers else ""


def unpacked(text: str) -> Answers:
    """What a browser has damaged is no score."""
    try:
        return _STORED.validate_json(text)
    except ValidationError:
        return {}
