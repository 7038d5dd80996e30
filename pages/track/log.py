"""Taking a log in. The page reads only what the browser sends, and never a path on the server."""

import io

import streamlit as st

from costcore import InputError
from flopsheet.tracking.reader import UnknownFormatError, read_log
from flopsheet.tracking.tracked import Tracked
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import binding, button

_PASTED = "track.pasted"
_LONGEST_PASTE = 2_000_000


def draw() -> None:
    uploads.upload("Drop in a training log", "log", backend.upload_limit(), _take)
    layout.expander("Or paste it", _pasting, icon=":material/content_paste:")


def _pasting() -> None:
    text = st.session_state.get(_PASTED, "")
    keep = binding("track.paste", text, lambda typed: st.session_state.update({_PASTED: typed}))
    st.text_area("The log, or its first and last lines", text, 180, _LONGEST_PASTE, **keep)
    button("Read it", "track.read", _read_pasted, replaces="Read the pasted log.", type="primary")


def _read_pasted() -> None:
    _take(st.session_state.get(_PASTED, "").encode(errors="replace"), "The pasted text")


def _take(content: bytes, name: str) -> None:
    try:
        reading = read_log(io.BytesIO(content), name)
    except UnknownFormatError as error:
        st.session_state["track.by_hand"] = True
        raise InputError(str(error)) from None
    st.session_state.pop("track.by_hand", None)
    session.change(track=(session.app_state().track or Tracked()).with_log(reading))
