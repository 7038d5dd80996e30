"""Lessons, drill sets and the mock interview."""

import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

import streamlit as st

from costcore.base import display
from flopsheet.practice.lessons import lessons
from flopsheet.practice.questions import Question
from flopsheet.practice.sets import interview, printable, question_set
from flopsheet.state import links
from flopsheet.state.examples import OPENING
from flopsheet.state.practice_settings import TOPICS
from pages.practice.marks import ask, full_address, link_to
from pages.ui import layout, session
from pages.ui.inputs import Form, button, select, several

PRACTICE = Form("practice")


def lesson() -> None:
    every, chosen = lessons(), session.app_state().practice.lesson
    ids = list(every)
    chosen = chosen if chosen in every else ids[0]
    names = {id_: f"{number}. {every[id_].title}" for number, id_ in enumerate(ids, start=1)}
    select("Lesson", "lesson", names, chosen, PRACTICE.setter("lesson"), width=440)
    if ask(every[chosen].question, f"lesson.{chosen}"):
        with st.container(horizontal=True):
            link_to("Open this example", every[chosen].address)
            if following := ids[ids.index(chosen) + 1 :]:
                button(
                    "Next lesson",
                    "next_lesson",
                    lambda: PRACTICE.set(lesson=following[0]),
                    icon=":material/arrow_forward:",
                )


def drill_set() -> None:
    practice = session.app_state().practice
    questions = session.cached("questions", practice, lambda: question_set(practice))
    on = f", on {display.listing(practice.topics, len(TOPICS))}" if practice.topics else ""
    _actions("Drills", f"Flopsheet drills, set {practice.seed}{on}", questions)
    layout.expander("Choose the topics and the length", _settings)
    for number, question in enumerate(questions, start=1):
        ask(question, f"set.{practice.seed}.{number}", f"{number}. ")


def _settings() -> None:
    topics = list(session.app_state().practice.topics)
    several(
        "Topics",
        PRACTICE.key("topics"),
        TOPICS,
        topics,
        lambda new: _draw_another(topics=new),
        placeholder="All of them",
    )
    with st.container(horizontal=True):
        PRACTICE.text("questions", apply=lambda typed: _draw_another(questions=typed), width=185)
        PRACTICE.text("seed", apply=lambda typed: _draw_another(seed=typed), width=185)


def _draw_another(**changes: object) -> None:
    session.change(practice=session.app_state().practice.another(**changes))


def mock_interview() -> None:
    seed = session.app_state().practice.seed
    questions = session.cached("interview", seed, lambda: interview(seed))
    _actions("Mock interview", f"Flopsheet mock interview {seed}", questions)
    right = 0
    for number, question in enumerate(questions, start=1):
        if (mark := ask(question, f"interview.{seed}.{number}", f"{number} of {len(questions)}. ")) is None:
            return
        right += mark.correct
    layout.text(
        f"That is the interview: {right} of {len(questions)} right. A real one ends with: what does 6ND "
        "leave out? Attention, communication, restarts and search."
    )


def _actions(view: str, title: str, questions: Sequence[Question]) -> None:
    practice = session.app_state().practice
    with st.container(horizontal=True):
        button(
            "New numbers",
            "new_set",
            lambda: _draw_another(seed=secrets.randbelow(100_000)),
            icon=":material/casino:",
        )
        if first := practice.first:
            button(
                f"Back to set {first.seed}",
                "first_set",
                lambda: session.change(practice=session.app_state().practice.back()),
                icon=":material/undo:",
            )
        with st.popover("Link for a class", icon=":material/link:"):
            layout.caption("Everyone who opens this gets these questions, and a score of their own.")
            if urlsplit(st.context.url or "").hostname in ("127.0.0.1", "localhost"):
                layout.warnings(
                    [
                        "This address works only on this machine. For a class, start Flopsheet with "
                        "--demo --host 0.0.0.0, and open it by the machine's name."
                    ]
                )
            st.code(
                full_address(
                    links.to_address("practice", OPENING.edit(practice=practice.edit(first=None)), view)
                ),
                None,
                wrap_lines=True,
                width=420,
            )
        layout.download(
            "Printable sheet and key",
            lambda: printable(title, questions).html(),
            "practice.html",
            mime="text/html",
        )
