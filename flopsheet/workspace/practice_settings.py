"""Which lesson or set is open. A link carries these, and never the answers."""

from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity, Text

TOPICS = ("FLOPs", "Time and cost", "Utilisation", "Memory", "Scaling", "Sweeps", "Capacity", "Comparing")


class Practice(Inputs):
    lesson: Annotated[str, Text("Lesson", "", 40)] = "6nd"
    seed: Annotated[
        int, Quantity("Set number", "The same number gives everyone the same questions.", "whole", 0, 1e9)
    ] = 1
    questions: Annotated[int, Quantity("Questions", "How many the set has.", "whole", 1, 40)] = 6
    topics: tuple[Annotated[str, Choice("Topic", "", TOPICS)], ...] = Field(
        default=(), max_length=len(TOPICS)
    )
