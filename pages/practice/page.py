"""Practice: can I do this at a whiteboard?"""

from costcore.base import display
from flopsheet.practice.score import Score
from flopsheet.state.practice_settings import TOPICS
from pages.practice import tabs
from pages.practice.question import stored_answers
from pages.ui import layout
from pages.ui.markup import Metric

layout.title("Can I do this at a whiteboard?")
score = Score(stored_answers())
answered = score.answered.total()
layout.answer(score.sentence)
layout.metrics(
    Metric("Answered", display.plural(answered, "question")),
    Metric("Right", display.percent(score.right.total() / answered) if answered else "none yet"),
    Metric("Topics tried", f"{len(score.answered)} of {len(TOPICS)}"),
)
layout.tabs(
    "practice",
    {
        "Lessons": tabs.show_lesson,
        "Drills": tabs.show_drills,
        "Mock interview": tabs.show_interview,
        "Score by topic": tabs.show_score,
    },
)
layout.show_calculation(score.calculation)
