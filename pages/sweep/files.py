"""Filling the sweep from the file that is about to be launched."""

from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import streamlit as st

from costcore.base import display
from flopsheet.files.questions import Question
from flopsheet.state.sweep_files import with_sweep_file
from flopsheet.sweeps import MAX_SWEEP_BYTES, read_sweeps
from flopsheet.sweeps.found import FoundSweep
from pages.sweep.editor import UNCHECKED
from pages.ui import session, uploads
from pages.ui.inputs import button
from pages.ui.questions import Interview, interview

_LAST = "sweep_file.last"


@dataclass
class _Reading:
    name: str
    found: list[FoundSweep]
    interview: Interview
    is_used: bool = False  # True once nothing was left to ask


def draw() -> None:
    left, right = st.columns(2)
    with left:
        uploads.upload(
            "A W&B sweep, a Hydra config or script, or an sbatch script", "sweep_file", MAX_SWEEP_BYTES, _read
        )
        st.checkbox("Add it beside the open sweep, not in its place", key="sweep_file.beside")
    with right:
        st.text_area(
            "Or paste it",
            key="sweep_text.text",
            max_chars=MAX_SWEEP_BYTES,
            persist_state="session",
            placeholder="python train.py -m lr=1e-4,3e-4 seed=1,2,3",
        )
        button(
            "Read it",
            "sweep_text.read",
            lambda: _read(st.session_state["sweep_text.text"], "The pasted text"),
        )
    reading: _Reading | None = st.session_state.get(_LAST)
    app_state = session.app_state()
    if reading and (
        not reading.is_used or app_state.sweeps[app_state.open_sweep].source == reading.interview.key
    ):
        reading.interview.draw(partial(_use, reading), instead=reading.name)


def source_key(content: bytes | str) -> str:
    """By content, since a count holds only for the very text that it was given for."""
    return f"sweep_{sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:12]}"


def _read(content: bytes | str, name: str) -> None:
    st.session_state.pop(_LAST, None)
    reading = _Reading(name, read_sweeps(content, name), interview(source_key(content)))
    st.session_state[_LAST] = reading
    _use(reading)


def _use(reading: _Reading) -> None:
    source = reading.interview.key
    # A changed reply corrects the sweeps that it made, and adds no others.
    beside = st.session_state.get("sweep_file.beside", False) and not reading.is_used
    try:
        app_state = with_sweep_file(
            session.app_state(), reading.found, reading.interview.replies, source, beside
        )
    except Question as question:
        reading.interview.add(question)
        return
    counts = [display.plural(sweep.kept_runs, "run") for sweep in app_state.sweeps if sweep.source == source]
    with session.undoable(f"Read {display.listing(counts)}."):
        session.use(app_state)
    reading.is_used = True
    if not (reading.found[0].ceiling_gpu_hours or "gpu_hours" in reading.interview.replies):
        first = app_state.sweeps[app_state.open_sweep]
        st.session_state[UNCHECKED] = (first.name, first.gpu_hours)
