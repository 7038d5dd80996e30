"""Practice: can I do this at a whiteboard?"""

from costcore.base import display
from flopsheet.practice.score import Score
from pages.practice import drills, marks
from pages.ui import layout
from pages.ui.layout import Figure

layout.title("Can I do this at a whiteboard?")
score = Score(marks.score())
layout.answer(score.sentence)
layout.figures(
    Figure("Answered", display.plural(score.answered, "question")),
    Figure("Right", "none yet" if score.share_right is None else display.percent(score.share_right)),
    Figure("Topics tried", f"{len(score.shares_right)} of {len(score.by_topic)}"),
)
layout.tabs(
    "practice",
    {
        "Lessons": drills.lesson,
        "Drills": drills.drill_set,
        "Mock interview": drills.mock_interview,
        "Score by topic": marks.draw,
    },
)
layout.show_calculation(score.working)
