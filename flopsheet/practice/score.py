"""How a visitor is doing, over all topics."""

from dataclasses import dataclass

from costcore.base import display
from costcore.base.calculation import Step
from flopsheet.practice.questions import TOLERANCE

_TOLERATED = display.percent(TOLERANCE - 1)


@dataclass(frozen=True)
class Score:
    by_topic: dict[str, tuple[int, int]]  # right and answered

    @property
    def right(self) -> int:
        return sum(right for right, _ in self.by_topic.values())

    @property
    def answered(self) -> int:
        return sum(answered for _, answered in self.by_topic.values())

    @property
    def share_right(self) -> float | None:
        return self.right / self.answered if self.answered else None

    @property
    def shares_right(self) -> dict[str, float]:
        """Of the topics that were tried."""
        return {topic: right / answered for topic, (right, answered) in self.by_topic.items() if answered}

    @property
    def sentence(self) -> str:
        if not self.answered:
            return f"Guess first, then see the working. An estimate within {_TOLERATED} counts as right."
        so_far = f"You have {self.right} of {self.answered} right so far"
        if self.right == self.answered:
            return f"{so_far}."
        weakest = min(self.shares_right, key=self.shares_right.__getitem__)
        return f"{so_far}; {weakest} needs the most work."

    @property
    def working(self) -> list[Step]:
        return [
            Step(
                "A right answer",
                f"within {_TOLERATED} of the worked one",
                source="the worked one comes from the same code as the other pages",
            ),
            Step(
                "Your score",
                f"{self.right} of {self.answered}",
                source="first answers only; this tab keeps it, across a reload too, and links never hold it",
            ),
        ]
