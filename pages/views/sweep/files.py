"""Filling the sweep from the file that is about to be launched."""

from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import streamlit as st

from costcore.base import display
from flopsheet.sweeps import MAX_SWEEP_BYTES, read_sweeps
from flopsheet.sweeps.found import FoundSweep, as_sweeps
from flopsheet.tables.questions import Question
from pages.views.sweep.editor import UNCHECKED
from pages.widgets import state, uploads
from pages.widgets.inputs import button
from pages.widgets.questions import Interview, interview

_LAST = "sweep_file.last"


@dataclass
class _Reading:
    name: str
    found: list[FoundSweep]
    interview: Interview
    used_as: str | None = None  # the name of the sweep that it became, once nothing was left to ask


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
    sheet = state.sheet()
    if reading and reading.used_as in (None, sheet.sweeps[sheet.open_sweep].name):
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
    """A run keeps the open sweep's hours and price, unless the file or a reply gives its hours."""
    sheet = state.sheet()
    place, current = sheet.open_sweep, sheet.sweeps[sheet.open_sweep]
    try:
        read = as_sweeps(reading.found, price=current.price, **reading.interview.replies)
    except Question as question:
        reading.interview.add(question)
        return
    sweeps = [
        each
        if each.gpu_hours
        else each.edit(gpu_hours=current.gpu_hours, data_multiplier=current.data_multiplier)
        for each in read
    ]
    # A changed reply corrects the sweep that it made, and adds no other.
    beside = st.session_state.get("sweep_file.beside") and reading.used_as is None
    start = place + 1 if beside else place
    counts = display.listing([display.plural(each.kept_runs, "run") for each in sweeps])
    with state.undoable(f"Read {counts}."):
        state.change(
            sweeps=[*sheet.sweeps[:start], *sweeps, *sheet.sweeps[place + 1 :]],
            open_sweep=start,
            halving=reading.found[0].halving or sheet.halving,
        )
    reading.used_as = sweeps[0].name
    if not read[0].gpu_hours:
        st.session_state[UNCHECKED] = (sweeps[0].name, sweeps[0].gpu_hours)
