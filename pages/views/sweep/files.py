"""Filling the sweep from the file that is about to be launched."""

import streamlit as st

from costcore.base import display
from flopsheet.sweeps import MAX_SWEEP_BYTES, read_sweeps
from flopsheet.sweeps.found import FoundSweep
from flopsheet.tables.export import markdown_text
from pages.views.sweep.editor import UNCHECKED
from pages.widgets import state, uploads
from pages.widgets.inputs import box, button

_WAITING = "sweep_file.waiting"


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
    if waiting := st.session_state.get(_WAITING):
        st.info(
            markdown_text(next(each.question for each in waiting if each.question)), icon=":material/help:"
        )
        box(
            "How many runs will you launch in all?",
            "sweep_runs",
            "",
            lambda runs: _use(waiting[:1], runs=runs),
            width=300,
        )


def _read(content: bytes | str, name: str) -> None:
    st.session_state.pop(_WAITING, None)
    found = read_sweeps(content, name)
    if any(each.question for each in found):
        st.session_state[_WAITING] = found
    else:
        _use(found)


def _use(found: list[FoundSweep], **given: str) -> None:
    """A run keeps the open sweep's hours and price, unless the file sets a ceiling on its hours."""
    sheet = state.sheet()
    place, current = sheet.open_sweep, sheet.sweeps[sheet.open_sweep]
    sweeps = [each.as_sweep(price=current.price, **given) for each in found]
    sweeps = [
        each
        if each.gpu_hours
        else each.edit(gpu_hours=current.gpu_hours, data_multiplier=current.data_multiplier)
        for each in sweeps
    ]
    start = place + 1 if st.session_state.get("sweep_file.beside") else place
    halving = found[0].halving or sheet.halving
    counts = display.listing([display.plural(each.kept_runs, "run") for each in sweeps])
    with state.undoable(f"Read {counts}."):
        state.change(
            sweeps=[*sheet.sweeps[:start], *sweeps, *sheet.sweeps[place + 1 :]],
            open_sweep=start,
            halving=halving,
        )
    st.session_state.pop(_WAITING, None)
    if not found[0].ceiling_gpu_hours:
        st.session_state[UNCHECKED] = (sweeps[0].name, sweeps[0].gpu_hours)
