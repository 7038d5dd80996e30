"""A visitor's score, from their first answer to each question."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from costcore.base.calculation import Step
from flopsheet.practice.questions import TOLERANCE_TEXT, Question
from flopsheet.state.practice_settings import topic_label

_MAX_ANSWER_CHARS = 400


def question_id(question: Question, place: str) -> str:
    """Return the key under which the answer to a question is stored. `place` names its lesson or set."""
    return hashlib.sha256(f"{place}: {question.text}".encode()).hexdigest()[:12]


def encode_answer(question: Question, typed: str) -> str:
    """Grade an answer, and return it as the browser stores it: "topic|1 or 0|typed text"."""
    return f"{question.topic}|{int(question.grade(typed).correct)}|{typed[:_MAX_ANSWER_CHARS]}"


def typed_text(encoded: str) -> str:
    """Return what was typed in an encoded answer."""
    return encoded.split("|", 2)[-1]


class Score:
    """The numbers of answers and of right answers, by topic."""

    def __init__(self, answers: Mapping[str, str]) -> None:
        """Count encoded answers, given by question id."""
        self.answered: Counter[str] = Counter()
        self.right: Counter[str] = Counter()
        for encoded in answers.values():
            topic, _, rest = encoded.partition("|")
            self.answered[topic] += 1
            self.right[topic] += rest.startswith("1")

    def share_right(self, topic: str) -> float:
        """Return the fraction of a topic's answers that were right, or 0 if it has none."""
        return self.right[topic] / max(self.answered[topic], 1)

    @property
    def sentence(self) -> str:
        """The score so far, and the weakest topic."""
        if not self.answered:
            return (
                f"Guess first, then see the calculation. An estimate within {TOLERANCE_TEXT} counts as right."
            )
        sentence = f"You have {self.right.total()} of {self.answered.total()} right so far."
        weakest = min(self.answered, key=self.share_right)
        if self.share_right(weakest) < 1:
            sentence += f" Your weakest topic is {topic_label(weakest)}."
        return sentence

    @property
    def calculation(self) -> list[Step]:
        """How the score is counted."""
        return [
            Step(
                "A right answer",
                f"within {TOLERANCE_TEXT} of the exact one",
                source="the exact answer comes from the same code as the other pages",
            ),
            Step(
                "Your score",
                f"{self.right.total()} of {self.answered.total()}",
                source="first answers only; it is stored in this browser tab, and never in a link",
            ),
        ]
