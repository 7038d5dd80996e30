"""Replaced by `streamlit_internals`."""

from pages.ui.streamlit_internals import session_worker

uninterrupted = session_worker
