"""Practice: can I do this at a whiteboard?"""

from costcore.base import display
from costcore.base.working import Step
from flopsheet.practice.questions import TOLERANCE
from pages.views.practice import drills, marks
from pages.widgets import layout
from pages.widgets.layout import Figure

layout.title("Can I do this at a whiteboard?")
score = marks.score()
right, answered = (sum(column) for column in zip(*score.values(), strict=True))
weakest = min(
    (topic for topic, (hits, tries) in score.items() if hits < tries),
    key=lambda topic: score[topic][0] / score[topic][1],
    default=None,
)
tolerance = display.percent(TOLERANCE - 1)
layout.answer(
    f"You have {right} of {answered} right so far{f'; {weakest} needs the most work' if weakest else ''}."
    if answered
    else f"Guess first, then see the working. An estimate within {tolerance} counts as right."
)
layout.figures(
    Figure("Answered", display.plural(answered, "question")),
    Figure("Right", display.percent(right / answered) if answered else "none yet"),
    Figure("Topics tried", f"{sum(tries > 0 for _, tries in score.values())} of {len(score)}"),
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
layout.working(
    [
        Step(
            "A right answer",
            f"within {tolerance} of the worked one",
            source="the worked one comes from the same code as the other pages",
        ),
        Step(
            "Your score",
            f"{right} of {answered}",
            source="first answers only; it lasts until you close or reload this tab, and links never hold it",
        ),
    ]
)
