"""File uploads. What a file contains goes into the app state, so it outlives the upload widget."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from costcore.base import display
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.questions import Question, replies_to_fields
from flopsheet.files.text import unpack_within
from pages.ui import events, input_errors, session
from pages.ui.questions import question_form

FORWARDED = "uploads.forwarded"  # the session key of files that one page leaves for Estimate's box

ReadFiles = Callable[[list[tuple[str, bytes]]], object]  # takes the name and content of each file


def upload(
    label: str, key: str, limit_bytes: int, read: Callable[[bytes, str], object], **options: Any
) -> None:
    """Draw an uploader that calls `read` with each file's decompressed bytes and its name.

    The change can be undone. A file stays attached only if it was rejected.
    """
    _draw(label, key, limit_bytes, lambda files: read(files[0][1], files[0][0]), options)


def upload_several(label: str, key: str, limit_bytes: int, read: ReadFiles, **options: Any) -> None:
    """Draw an uploader that takes several files at once. None stays attached, since the next would join it."""
    _draw(label, key, limit_bytes, read, {"accept_multiple_files": True, **options})


def _draw(label: str, key: str, limit_bytes: int, read: ReadFiles, options: dict[str, Any]) -> None:
    files_read = session.stored(f"{key}.count", 0)
    widget = f"{key}.{files_read}"

    def on_upload() -> None:
        """Read the files, and change the widget's key to empty it."""
        files = st.session_state.get(widget)
        if not files:
            return
        if isinstance(files, list):
            st.session_state[f"{key}.count"] = files_read + 1
        else:
            files = [files]
        with session.undoable(f"Loaded {display.listing([file.name for file in files])}."):
            read([(file.name, unpack_within(file.getvalue(), file.name, limit_bytes)) for file in files])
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
