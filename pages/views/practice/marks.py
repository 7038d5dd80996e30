"""Asking one question, and keeping the visitor's marks."""

import streamlit as st

from costcore import InputError
from flopsheet.practice.questions import Concept, Mark, Question
from flopsheet.practice.sets import score_by_topic
from flopsheet.tables.export import markdown_text
from pages.charts.practice import score_bars
from pages.widgets import layout, state
from pages.widgets.inputs import button, submit


def _answers() -> dict[str, tuple[str, str, Mark]]:
    """By question id: its topic, what was answered, and the mark."""
    answers: dict[str, tuple[str, str, Mark]] = st.session_state.setdefault("answers", {})
    return answers


def score() -> dict[str, tuple[int, int]]:
    return score_by_topic((topic, mark.correct) for topic, _, mark in _answers().values())


def ask(question: Question, id_: str, lead: str = "") -> Mark | None:
    """Shows the question until it is answered, and then the mark and the solution."""
    key, id_ = f"question.{id_}", f"{id_}: {question.text}"

    def check() -> None:
        given = st.session_state[f"{key}.answer"]
        if not given:
            raise InputError("Make a guess first.")
        _answers().setdefault(id_, (question.topic, given, question.mark(given)))

    with st.container(border=True):
        if id_ not in _answers():
            st.markdown(f"**{markdown_text(lead + question.text)}**")
            with (
                st.form(key, border=False),
                st.container(horizontal=not isinstance(question, Concept), vertical_alignment="bottom"),
            ):
                if isinstance(question, Concept):
                    st.radio(
                        "Your guess",
                        question.options,
                        None,
                        markdown_text,
                        key=f"{key}.answer",
                        label_visibility="collapsed",
                    )
                else:
                    st.text_input(
                        f"Your estimate, in {question.unit.name}",
                        key=f"{key}.answer",
                        autocomplete="off",
                        width=260,
                    )
                submit("Check", f"{key}.check", check)
            state.show_problem(f"{key}.check")
            return None
        _, given, mark = _answers()[id_]
        st.markdown(f"**{markdown_text(lead + question.text)}**  \n:gray[You said: {markdown_text(given)}]")
        show, icon = (st.success, "check_circle") if mark.correct else (st.warning, "lightbulb")
        show(markdown_text(mark.feedback), icon=f":material/{icon}:")
        if not isinstance(question, Concept):
            layout.steps(question.steps, key)
    return mark


def draw() -> None:
    layout.chart(score_bars(score()))
    button(
        "Clear my score",
        "clear_score",
        _answers().clear,
        icon=":material/restart_alt:",
        disabled=not _answers(),
    )
