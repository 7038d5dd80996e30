"""Puts an uploaded or pasted training log in the app state."""

import io

import streamlit as st

from flopsheet.files.questions import Question
from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.reader import read_log
from pages.ui import session

IS_UNREADABLE = "track.is_unreadable"  # the session key of whether the last log was in an unknown format


def load_log(content: bytes, name: str) -> None:
    """Make this log the one that Track follows."""
    try:
        log = read_log(io.BytesIO(content), name)
    except Question:
        st.session_state[IS_UNREADABLE] = True
        raise
    st.session_state[IS_UNREADABLE] = False
    session.change(track=(session.app_state().track or TrackInputs()).with_log(log))
