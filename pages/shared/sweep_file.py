"""The Sweep page's upload and paste boxes, which fill in the sweep from a launch file."""

from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import streamlit as st

from costcore.base import display
from flopsheet.files.questions import Question
from flopsheet.state.sweep_files import with_sweep_file
from flopsheet.sweeps import MAX_SWEEP_BYTES, read_sweeps
from flopsheet.sweeps.parsed_sweep import ParsedSweep
from pages.ui import session, uploads
from pages.ui.inputs import button
from pages.ui.questions import QuestionForm, question_form

# The session key for the name and hours of a sweep that was read from a file, until its hours are changed.
UNCHECKED = "sweep.unchecked"
TITLE = "Read a W&B, Hydra or sbatch file"
_LAST_FILE = "sweep_file.last"


@dataclass
class _SweepFile:
    """The last file that was read, and the questions about it."""

    name: str
    sweeps: list[ParsedSweep]
    questions: QuestionForm
    is_applied: bool = False  # true once every question has been answered


def draw() -> None:
    """Show the upload and paste boxes, and any questions about the last file."""
    left, right = st.columns(2)
    with left:
        uploads.upload(
            "A W&B sweep, a Hydra config or script, or an sbatch script",
            "sweep_file",
            MAX_SWEEP_BYTES,
            read_file,
        )
        st.checkbox("Keep the open sweep, and add this one", key="sweep_file.beside")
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
            lambda: read_file(st.session_state["sweep_text.text"], "The pasted text"),
        )
    file: _SweepFile | None = st.session_state.get(_LAST_FILE)
    app_state = session.app_state()
    if file and (not file.is_applied or app_state.sweeps[app_state.open_sweep].source == file.questions.key):
        file.questions.draw(partial(_apply_file, file), instead=file.name)


def source_key(content: bytes | str) -> str:
    """Return an id for a file's content. Replies are stored under it, so they apply only to the same text."""
    return f"sweep_{sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:12]}"


def read_file(content: bytes | str, name: str) -> bool:
    """Put a file's sweeps in the app state. Return False if a question must be answered first."""
    st.session_state.pop(_LAST_FILE, None)
    file = _SweepFile(name, read_sweeps(content, name), question_form(source_key(content)))
    st.session_state[_LAST_FILE] = file
    _apply_file(file)
    return file.is_applied


def _apply_file(file: _SweepFile) -> None:
    source = file.questions.key
    # Changing a reply corrects the file's sweeps, and must not add them again.
    beside = st.session_state.get("sweep_file.beside", False) and not file.is_applied
    try:
        app_state = with_sweep_file(session.app_state(), file.sweeps, file.questions.replies, source, beside)
    except Question as question:
        file.questions.add(question)
        return
    counts = [display.plural(sweep.kept_runs, "run") for sweep in app_state.sweeps if sweep.source == source]
    with session.undoable(f"Read {display.listing(counts)}."):
        session.use(app_state)
    file.is_applied = True
    if not (file.sweeps[0].ceiling_gpu_hours or "gpu_hours" in file.questions.replies):
        first = app_state.sweeps[app_state.open_sweep]
        st.session_state[UNCHECKED] = (first.name, first.own_hours)
