"""File uploads. What a file contains goes into the app state, so it outlives the upload widget."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from flopsheet.files.conventions import ResultConventions
from flopsheet.files.questions import Question, replies_to_fields
from flopsheet.files.text import unpack_within
from pages.ui import events, input_errors, session
from pages.ui.questions import question_form


def upload(
    label: str, key: str, limit_bytes: int, read: Callable[[bytes, str], object], **options: Any
) -> None:
    """Draw an uploader that calls `read` with each file's decompressed bytes and its name.

    The change can be undone. A file stays attached only if it was rejected.
    """
    files_read = session.stored(f"{key}.count", 0)
    widget = f"{key}.{files_read}"

    def on_upload() -> None:
        """Read the file, and then change the widget's key to empty it."""
        file = st.session_state.get(widget)
        if file:
            with session.undoable(f"Loaded {file.name}."):
                read(unpack_within(file.getvalue(), file.name, limit_bytes), file.name)
            st.session_state[f"{key}.count"] = files_read + 1

    options |= {"max_upload_size": limit_bytes // 10**6, "on_change": events.callback(key, on_upload)}
    st.container(key=key).file_uploader(label, key=widget, **options)
    input_errors.show(key)


def table_upload(
    label: str,
    key: str,
    limit_bytes: int,
    read: Callable[[bytes, str, ResultConventions], object],
    **options: Any,
) -> None:
    """Draw an uploader with its reader's questions below it. The file is kept, so an answer can be changed."""

    def read_with_answers(content: bytes, name: str) -> None:
        """Read the file with the answers so far, and record any new question."""
        questions = question_form(f"{key}.{name}")
        st.session_state[f"{key}.file"] = (content, name)
        try:
            with session.undoable(f"Loaded {name}."):
                answers = replies_to_fields(questions.replies, ResultConventions.model_fields)
                read(content, name, ResultConventions.build(**answers))
        except Question as question:
            questions.add(question)
        finally:
            if not questions.asked:
                del st.session_state[f"{key}.file"]

    upload(label, key, limit_bytes, read_with_answers, **options)
    if f"{key}.file" in st.session_state:
        content, name = st.session_state[f"{key}.file"]
        question_form(f"{key}.{name}").draw(lambda: read_with_answers(content, name), instead=name)
