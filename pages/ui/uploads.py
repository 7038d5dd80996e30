"""File uploads. What a file gave is kept in the sheet, so it outlives the uploader."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from flopsheet.files.conventions import Conventions, ResultConventions
from flopsheet.files.questions import Question, fields_from
from flopsheet.files.text import unpack_within
from pages.ui import actions, session
from pages.ui.questions import interview


def upload(
    label: str, key: str, limit_bytes: int, take: Callable[[bytes, str], object], **options: Any
) -> None:
    """Hands each new file's unpacked bytes and name to `take`. Only a file that was refused stays attached."""
    st.container(key=key).file_uploader(
        label,
        key=_uploader(key),
        max_upload_size=limit_bytes // 10**6,
        on_change=_handing_over(key, limit_bytes, take),
        **options,
    )
    session.show_problem(key)


def _uploader(key: str) -> str:
    return f"{key}.{st.session_state.get(f'{key}.taken', 0)}"


def _handing_over(key: str, limit_bytes: int, take: Callable[[bytes, str], object]) -> Callable[[], None]:
    def read() -> None:
        if file := st.session_state.get(_uploader(key)):
            with session.undoable(f"Loaded {file.name}."):
                take(unpack_within(file.getvalue(), file.name, limit_bytes), file.name)
            # A new uploader is an empty one, ready for the next file.
            st.session_state[f"{key}.taken"] = st.session_state.get(f"{key}.taken", 0) + 1

    return actions.later(key, read)


def table_upload(
    label: str, key: str, limit_bytes: int, take: Callable[[bytes, str, Conventions], object], **options: Any
) -> None:
    """An upload whose reader's questions are answered below it. The file is kept, so an answer can be changed."""

    def read(content: bytes, name: str) -> None:
        asked = interview(f"{key}.{name}")
        st.session_state[f"{key}.file"] = (content, name)
        try:
            with session.undoable(f"Loaded {name}."):
                take(
                    content,
                    name,
                    ResultConventions.build(**fields_from(asked.replies, ResultConventions.model_fields)),
                )
        except Question as question:
            asked.add(question)
        finally:
            if not asked.asked:
                del st.session_state[f"{key}.file"]

    upload(label, key, limit_bytes, read, **options)
    if file := st.session_state.get(f"{key}.file"):
        interview(f"{key}.{file[1]}").draw(lambda: read(*file), instead=file[1])
