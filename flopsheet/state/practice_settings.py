"""The open lesson and question set. A link stores these settings, and never the answers."""

from typing import Annotated, Any, Self

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity, Text

# Links store these names, so their spelling is fixed. `topic_label` gives the name to show.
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
# A link stores the edition of its set, so adding drills never changes a shared set.
LATEST_EDITION = 2


def topic_label(topic: str) -> str:
    """Return the name to show for a stored topic."""
    return topic.replace("Utilisation", "Utilization")


class QuestionSet(Inputs):
    """The settings that determine a set of questions."""

    seed: Annotated[
        int, Quantity("Set number", "The same number gives the same questions.", "whole", 0, 1e9)
    ] = 1
    questions: Annotated[
        int, Quantity("Questions", "The number of questions in the set.", "whole", 1, 40)
    ] = 6
    topics: tuple[Annotated[str, Choice("Topic", "", TOPICS)], ...] = Field(
        default=(), max_length=len(TOPICS)
    )
    edition: int = Field(default=1, ge=1, le=LATEST_EDITION)


class Practice(QuestionSet):
    """The Practice page's settings."""

    lesson: Annotated[str, Text("Lesson", "", 40)] = "6nd"
    first: QuestionSet | None = None  # the original set, such as one that was shared with a class

    def redraw(self, **changes: Any) -> Self:
        """Return the settings for a new set, from the latest edition. A new seed saves the original set."""
        first = self.first
        if "seed" in changes and not first:
            first = QuestionSet(**self.model_dump(include=set(QuestionSet.model_fields)))
        return self.edit(edition=LATEST_EDITION, first=first, **changes)

    def restore_first(self) -> Self:
        """Return the settings with the original question set."""
        return self.edit(**dict(self.first or {}), first=None)
