"""Asking one question, and keeping the visitor's marks."""

from urllib.parse import urljoin

import streamlit as st

from costcore import InputError
from flopsheet.files.export import markdown_text
from flopsheet.practice.answers import Attempt, id_of
from flopsheet.practice.questions import Concept, Mark, Question
from flopsheet.practice.sets import score_by_topic
from pages.practice.charts import score_bars
from pages.ui import draft_storage, events, layout, session
from pages.ui.inputs import button


def _answers() -> dict[str, str]:
    return draft_storage.fields("answers")


def score() -> dict[str, tuple[int, int]]:
    return score_by_topic(Attempt.read(each)[:2] for each in _answers().values())


def link_to(label: str, address: str) -> None:
    """In a new tab, so that this one keeps its place."""
    st.link_button(label, full_address(address), icon=":material/open_in_new:")


def full_address(from_the_root: str) -> str:
    return urljoin(st.context.url or "/", f"./{from_the_root}")


def ask(question: Question, id_: str, lead: str = "") -> Mark | None:
    """Shows the question until it is answered, and then the mark and the solution."""
    key, id_ = f"question.{id_}", id_of(question, id_)

    def check() -> None:
        given = st.session_state[f"{key}.answer"]
        if not given:
            raise InputError("Make a guess first.")
        _answers().setdefault(id_, str(Attempt(question.topic, question.mark(given).correct, given)))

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
                st.form_submit_button("Check", **events.button_options(f"{key}.check", check, ""))
            session.show_problem(f"{key}.check")
            return None
        given = Attempt.read(_answers()[id_]).given
        mark = question.mark(given)
        st.markdown(f"**{markdown_text(lead + question.text)}**  \n:gray[You said: {markdown_text(given)}]")
        show, icon = (st.success, "check_circle") if mark.correct else (st.warning, "lightbulb")
        show(markdown_text(mark.feedback), icon=f":material/{icon}:")
        if not isinstance(question, Concept):
            layout.steps(question.steps, key)
            if question.page:
                link_to(f"See it on {question.page.name}", question.page.address)
    return mark


def draw() -> None:
    layout.chart(score_bars(score()))
    button(
        "Clear my score",
        "clear_score",
        _clear,
        icon=":material/restart_alt:",
        disabled=not _answers(),
    )


def _clear() -> None:
    before = dict(_answers())
    _answers().clear()

    def undo() -> None:
        _answers().update(before)
        session.accept_replacement()

    session.offer_undo("Your score is cleared.", undo)
