"""A reader's questions, answered in place. Each source keeps its replies for the visit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from flopsheet.files.export import markdown_text
from flopsheet.files.questions import Question
from pages.ui import inputs, session


@dataclass
class Interview:
    """What was asked about one source, and what was answered."""

    key: str
    replies: dict[str, str] = field(default_factory=dict)
    asked: dict[str, Question] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)  # the replies for the source's last file
    has_recalled: bool = False

    def add(self, question: Question) -> None:
        self.asked[question.key] = question.with_traceback(None)

    def recall(self, question: str) -> bool:
        """Answers as last time, once: only what is on the page to be changed is ever answered so."""
        if question not in self.earlier or question in self.replies:
            return False
        self.replies[question], self.has_recalled = self.earlier.pop(question), True
        return True

    def reply(self, question: str, reply: str | None) -> None:
        self.replies.pop(question, None)
        self.earlier.pop(question, None)
        if reply:
            self.replies[question] = reply

    def draw(self, then: Callable[[], object] = lambda: None, instead: str = "") -> None:
        """Every question so far, so that an answer can be changed. `then` follows each reply.

        `instead` names the file, on a page that goes on showing something else until all is answered.
        """
        if instead and self.asked.keys() - self.replies.keys():
            st.info(markdown_text(f"{instead} needs an answer. Until then, the figures are from before."))
        for question in list(self.asked.values()):
            key, reply = f"{self.key}.{question.key}", self.replies.get(question.key)
            take = partial(self._take, question.key, then)
            with st.container(border=True, key=f"question-{key}"):
                if question.choices:
                    _choose(question, key, reply, take)
                else:
                    st.markdown(markdown_text(str(question)))
                    inputs.box("Your answer", key, reply or "", take, placeholder=question.example, width=260)
        if self.has_recalled:
            st.caption("Answers are filled in from the last file that looked like this one. Check them.")

    def _take(self, question: str, then: Callable[[], object], reply: str | None) -> None:
        self.reply(question, reply)
        then()


def _choose(question: Question, key: str, reply: str | None, take: Callable[[str | None], None]) -> None:
    choices = list(question.choices)
    st.radio(
        markdown_text(str(question)),
        choices,
        choices.index(reply) if reply in choices else None,
        lambda choice: markdown_text(question.choices[choice]),
        **inputs.binding(key, reply, take),
    )
    session.show_problem(key)


def interview(key: str) -> Interview:
    """`key` names the source, such as an uploader and a file's name."""
    kept: Interview = st.session_state.setdefault(f"{key}.interview", Interview(key))
    return kept
