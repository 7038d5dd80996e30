"""Which lesson or set is open. A link carries these, and never the answers."""

from typing import Annotated, Any, Self

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity, Text

FIRST_TOPICS = (
    "FLOPs",
    "Time and cost",
    "Utilisation",
    "Memory",
    "Scaling",
    "Sweeps",
    "Capacity",
    "Comparing",
)
TOPICS = (*FIRST_TOPICS, "Fine-tuning", "RL")
# A link names the edition that its set was drawn from, so new drills change no class's questions.
LATEST_EDITION = 2


class DrawnSet(Inputs):
    """All that settles a set's questions."""

    seed: Annotated[
        int, Quantity("Set number", "A link gives everyone the same questions.", "whole", 0, 1e9)
    ] = 1
    questions: Annotated[int, Quantity("Questions", "How many the set has.", "whole", 1, 40)] = 6
    topics: tuple[Annotated[str, Choice("Topic", "", TOPICS)], ...] = Field(
        default=(), max_length=len(TOPICS)
    )
    edition: int = Field(default=1, ge=1, le=LATEST_EDITION)


class Practice(DrawnSet):
    lesson: Annotated[str, Text("Lesson", "", 40)] = "6nd"
    first: DrawnSet | None = None  # as it was before another was drawn: a class's set, say

    def another(self, **changes: Any) -> Self:
        """Other numbers remember the set that they leave. Choosing topics or a length does not leave it."""
        drawn = DrawnSet(**self.model_dump(include=set(DrawnSet.model_fields)))
        return self.edit(
            edition=LATEST_EDITION, first=self.first or (drawn if "seed" in changes else None), **changes
        )

    def back(self) -> Self:
        return self.edit(**dict(self.first or {}), first=None)
