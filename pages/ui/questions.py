"""Show a file reader's questions on the page, and keep the answers for the rest of the visit."""

from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st

from flopsheet.files.export import escape_markdown
from flopsheet.files.questions import Question
from pages.ui import input_errors, inputs, session


@dataclass
class QuestionForm:
    """The questions about one file and their answers, by question key."""

    key: str
    replies: dict[str, str] = field(default_factory=dict)
    asked: dict[str, Question] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)  # the answers for the last similar file
    has_recalled: bool = False

    def add(self, question: Question) -> None:
        """Add a question to those that are shown."""
        self.asked[question.key] = question.with_traceback(None)

    def recall(self, question_key: str) -> bool:
        """Reuse the answer for the last similar file, once, and return whether there was one.

        Call this only for a question that is on the page, where the answer can be seen and changed.
        """
        if question_key not in self.earlier or question_key in self.replies:
            return False
        self.reply(question_key, self.earlier[question_key])
        self.has_recalled = True
        return True

    def reply(self, question_key: str, answer: str | None) -> None:
        """Record an answer, or remove it if it is empty."""
        self.replies.pop(question_key, None)
        self.earlier.pop(question_key, None)
        if answer:
            self.replies[question_key] = answer

    def draw(self, then: Callable[[], object] = lambda: None, instead: str = "") -> None:
        """Draw every question so far, so that any answer can be changed.

        Args:
            then: Called after each answer.
            instead: The file's name, on a page that shows its earlier results until everything is answered.
        """
        if instead and self.asked.keys() - self.replies.keys():
            st.info(
                escape_markdown(f"{instead} needs an answer. Until then, the page shows the previous data.")
            )
        for question in list(self.asked.values()):
            self._draw_question(question, then)
        if self.has_recalled:
            st.caption("Answers are filled in from the last similar file. Check them.")

    def _draw_question(self, question: Question, then: Callable[[], object]) -> None:
        key, current = f"{self.key}.{question.key}", self.replies.get(question.key)
        text, choices = escape_markdown(str(question)), list(question.choices)

        def on_answer(answer: str | None) -> None:
            """Record the answer, and read the file again."""
            self.reply(question.key, answer)
            then()

        with st.container(border=True, key=f"question-{key}"):
            if choices:
                index = choices.index(current) if current in choices else None
                bound = inputs.binding(key, current, on_answer)
                st.radio(
                    text, choices, index, lambda choice: escape_markdown(question.choices[choice]), **bound
                )
                input_errors.show(key)
            else:
                st.markdown(text)
                inputs.box(
                    "Your answer", key, current or "", on_answer, placeholder=question.example, width=260
                )


def question_form(key: str) -> QuestionForm:
    """Return this visit's questions about one source, such as an uploader and a file name."""
    return session.stored(f"{key}.questions", QuestionForm(key))
