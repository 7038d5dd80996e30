"""Ask one question, and store the visitor's first answer."""

from urllib.parse import urljoin

import streamlit as st

from costcore import InputError
from flopsheet.files.export import escape_markdown
from flopsheet.practice.questions import Drill, Grade, Question
from flopsheet.practice.score import encode_answer, question_id, typed_text
from pages.ui import draft_storage, events, input_errors, layout


def stored_answers() -> dict[str, str]:
    """Return the visitor's encoded answers by question id, to change in place."""
    return draft_storage.fields("answers")


def absolute_url(address: str) -> str:
    """Return the full URL for an address that is relative to the dashboard's root."""
    return urljoin(st.context.url or "/", f"./{address}")


def link_button(label: str, address: str) -> None:
    """Draw a button that opens a page of the dashboard in a new tab."""
    st.link_button(label, absolute_url(address), icon=":material/open_in_new:")


def ask(question: Question, place: str, prefix: str = "") -> Grade | None:
    """Show a question, and once it is answered its solution. Return the grade, if there is one.

    `place` identifies the question among all lessons and sets. The `prefix` goes before its text.
    """
    key, answer_id = f"question.{place}", question_id(question, place)
    heading = f"**{escape_markdown(prefix + question.text)}**"
    with st.container(border=True):
        if answer_id not in stored_answers():
            st.markdown(heading)
            _draw_form(question, key, answer_id)
            return None
        typed = typed_text(stored_answers()[answer_id])
        grade = question.grade(typed)
        st.markdown(f"{heading}  \n:gray[Your answer: {escape_markdown(typed)}]")
        if grade.correct:
            st.success(escape_markdown(grade.feedback), icon=":material/check_circle:")
        else:
            st.warning(escape_markdown(grade.feedback), icon=":material/lightbulb:")
        if isinstance(question, Drill):
            layout.steps(question.steps, key)
            link_button(f"See it on {question.page.name}", question.page.address)
    return grade


def _draw_form(question: Question, key: str, answer_id: str) -> None:
    answer_key, button_key = f"{key}.answer", f"{key}.check"

    def check() -> None:
        """Store the answer, unless the question already has one."""
        if not st.session_state[answer_key]:
            raise InputError("Make a guess first.")
        stored_answers().setdefault(answer_id, encode_answer(question, st.session_state[answer_key]))

    with (
        st.form(key, border=False),
        st.container(horizontal=isinstance(question, Drill), vertical_alignment="bottom"),
    ):
        if isinstance(question, Drill):
            st.text_input(
                f"Your estimate, in {question.unit.name}", key=answer_key, autocomplete="off", width=260
            )
        else:
            st.radio(
                "Your guess",
                question.options,
                None,
                escape_markdown,
                answer_key,
                label_visibility="collapsed",
            )
        st.form_submit_button("Check", **events.button_options(button_key, check, ""))
    input_errors.show(button_key)
