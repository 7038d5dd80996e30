"""The Practice page's tabs: lessons, drills, the mock interview and the score."""

import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

import streamlit as st

from costcore.base import display
from flopsheet.practice.lessons import lessons
from flopsheet.practice.questions import PageLink, Question
from flopsheet.practice.score import Score
from flopsheet.practice.sets import interview, question_set, worksheet
from flopsheet.state.practice_settings import TOPICS, topic_label
from pages.practice.question import absolute_url, ask, link_button, stored_answers
from pages.ui import layout, session
from pages.ui.charts import BLUE, ChartAxis, ranked_bars
from pages.ui.inputs import Form, button, multiselect, select

PRACTICE = Form("practice")

_LOCAL_WARNING = (
    "This address works only on this machine. For a class, start Flopsheet with "
    "--demo --host 0.0.0.0, and open it by the machine's name."
)


def show_lesson() -> None:
    """Show the open lesson, and once it is answered its example and the next lesson."""
    ids, current = list(lessons()), session.app_state().practice.lesson
    if current not in ids:
        current = ids[0]
    names = {id_: f"{number}. {lessons()[id_].title}" for number, id_ in enumerate(ids, start=1)}
    select("Lesson", "lesson", names, current, PRACTICE.setter("lesson"), width=440)
    if ask(lessons()[current].question, f"lesson.{current}"):
        with st.container(horizontal=True):
            link_button("Open this example", lessons()[current].address)
            if current != ids[-1]:
                next_id = ids[ids.index(current) + 1]
                button(
                    "Next lesson",
                    "next_lesson",
                    lambda: PRACTICE.set(lesson=next_id),
                    icon=":material/arrow_forward:",
                )


def show_drills() -> None:
    """Show the current set of questions."""
    practice = session.app_state().practice
    questions = session.cached("questions", practice, lambda: question_set(practice))
    title = f"Flopsheet drills, set {practice.seed}"
    if practice.topics:
        title += f", on {topic_label(display.listing(practice.topics, len(TOPICS)))}"
    _show_toolbar("Drills", title, questions)
    layout.expander("Choose the topics and the length", _show_settings)
    for number, question in enumerate(questions, start=1):
        ask(question, f"set.{practice.seed}.{number}", f"{number}. ")


def show_interview() -> None:
    """Show the mock interview, up to the first unanswered question."""
    seed = session.app_state().practice.seed
    questions = session.cached("interview", seed, lambda: interview(seed))
    _show_toolbar("Mock interview", f"Flopsheet mock interview {seed}", questions)
    right = 0
    for number, question in enumerate(questions, start=1):
        grade = ask(question, f"interview.{seed}.{number}", f"{number} of {len(questions)}. ")
        if grade is None:
            return
        right += grade.correct
    layout.text(
        f"You got {right} of {len(questions)} right. A real interview often ends by asking what 6ND "
        "leaves out: attention, communication, restarts and hyperparameter search."
    )


def show_score() -> None:
    """Show the share of right answers in each topic."""
    score = Score(stored_answers())
    rows = [
        (
            f"{topic_label(topic)}, {score.right[topic]} of {score.answered[topic]}",
            score.share_right(topic),
            BLUE,
        )
        for topic in TOPICS
    ]
    axis = ChartAxis("Share of answers that were right", display.percent, 0, 1.15, ticks=(0, 0.5, 1))
    layout.chart(
        ranked_bars("score", "First answers to lessons, drills and interviews.", axis, rows, "share_right")
    )
    button(
        "Clear my score",
        "clear_score",
        _clear_score,
        icon=":material/restart_alt:",
        disabled=not score.answered,
    )


def _clear_score() -> None:
    before = dict(stored_answers())
    stored_answers().clear()

    def undo() -> None:
        """Put the answers back."""
        stored_answers().update(before)
        session.dismiss_undo()

    session.offer_undo("Your score was cleared.", undo)


def _redraw(**changes: object) -> None:
    session.change(practice=session.app_state().practice.redraw(**changes))


def _show_settings() -> None:
    chosen = list(session.app_state().practice.topics)
    options = {"placeholder": "All of them", "format_func": topic_label}
    multiselect("Topics", "practice.topics", TOPICS, chosen, lambda topics: _redraw(topics=topics), **options)
    with st.container(horizontal=True):
        PRACTICE.text("questions", apply=lambda typed: _redraw(questions=typed), width=185)
        PRACTICE.text("seed", apply=lambda typed: _redraw(seed=typed), width=185)


def _show_toolbar(view: str, title: str, questions: Sequence[Question]) -> None:
    practice = session.app_state().practice
    with st.container(horizontal=True):
        button(
            "New numbers",
            "new_set",
            lambda: _redraw(seed=secrets.randbelow(100_000)),
            icon=":material/casino:",
        )
        if practice.first:
            label = f"Back to set {practice.first.seed}"
            button(
                label,
                "first_set",
                lambda: session.change(practice=practice.restore_first()),
                icon=":material/undo:",
            )
        with st.popover("Link for a class", icon=":material/link:"):
            layout.caption("Everyone who opens this link gets these questions, and their own score.")
            if urlsplit(st.context.url or "").hostname in ("127.0.0.1", "localhost"):
                layout.warnings([_LOCAL_WARNING])
            link = PageLink("Practice", {"practice": practice.edit(first=None)}, view)
            st.code(absolute_url(link.address), None, wrap_lines=True, width=420)
        layout.download(
            "Printable sheet and key",
            lambda: worksheet(title, questions).html(),
            "practice.html",
            mime="text/html",
        )
