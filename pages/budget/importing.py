"""Importing a file of real spend: read, ask, reconcile, save."""

from concurrent.futures import wait
from datetime import timedelta
from functools import partial

import streamlit as st

from costcore.base import display
from flopsheet.files.export import markdown_text
from flopsheet.files.questions import Question
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Batch, day_of
from flopsheet.ledger.ledger import Import
from flopsheet.ledger.reconciliation import ImportResult
from flopsheet.slurm.layouts import COMMAND
from pages.budget import backups
from pages.budget.pending import Pending
from pages.ui import actions, backend, layout, session, uploads
from pages.ui.inputs import button, remembered_choice
from pages.ui.layout import Figure

_PENDING = "import.pending"
_AGREED = "import.agreed"  # the reconciliation that was on the page when Save was clicked
_LATEST_IMPORTS = 5


def _hold(content: bytes, name: str) -> None:
    st.session_state[_PENDING] = Pending.of(content, name)


def _discard() -> None:
    st.session_state.pop(_PENDING, None)
    session.forget("usage", "gaps", "batch", "reconciliation")


def draw() -> None:
    if file := st.session_state.get(_PENDING):
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.heading(file.name)
            button("Discard it", "import.discard", _discard, type="tertiary", icon=":material/close:")
        with layout.contained():
            _preview(file, st.session_state.pop(_AGREED, None))
    else:
        label = "Slurm sacct, a cloud bill, a W&B or MLflow export, or any table: CSV, xlsx, Parquet or JSON"
        uploads.upload(label, "usage_file", backend.upload_limit(), _hold)
        last = Month.of(backend.ledger().today().replace(day=1) - timedelta(1))
        layout.caption(
            "On a Slurm cluster, this exports last month and this one so far. Overlapping exports are safe."
        )
        st.code(f"{COMMAND.format(start=last.day(1), end='now')} > sacct.txt", None, wrap_lines=True)
    _earlier_imports()
    layout.expander("Back up or restore the whole ledger", backups.draw, icon=":material/backup:")


def _preview(file: Pending, agreed: ImportResult | None) -> None:
    ledger, asked, row = backend.ledger(), file.asked, st.container(horizontal=True)
    try:
        batch = file.batch(row)
        facts = (asked.key, dict(asked.replies), ledger.imports(), ledger.totals("outcome"))
        outcome = session.cached("reconciliation", facts, lambda: ledger.preview(batch))
    except Question as question:
        if question.choices or question.key not in file.boxes:
            asked.add(question)
        else:
            st.info(markdown_text(str(question)), icon=":material/help:")
        return
    finally:
        with row:
            file.draw_source()
        asked.draw()
    layout.text(batch.sentence)
    layout.figures(
        Figure("Cost in the file", display.usd_exact(float(batch.cost_usd))),
        Figure("GPU-hours in the file", display.number(batch.gpu_hours, 6)),
        Figure(
            "New records",
            f"{outcome.added:,}",
            f"{outcome.updated:,} updated, {outcome.skipped:,} already there",
        ),
        key="figures-import",
    )
    layout.text_table(("Before it is saved", "Reconciliation"), outcome.reconciliation.lines)
    layout.warnings(batch.notes)
    # Saved here and not in the click, so that it takes what was typed with it, and can show its progress.
    agree = partial(st.session_state.__setitem__, _AGREED, outcome)
    button("Save to the ledger", "import.save", agree, type="primary", icon=":material/check:")
    if agreed:
        _save(file, batch, agreed)
    layout.expander("Its first rows, as read", lambda: layout.table(batch.first_rows(10)))


def _save(file: Pending, batch: Batch, agreed: ImportResult) -> None:
    ledger, starts, shares = backend.ledger(), batch.frame["start"], [0.0]

    def save() -> None:
        session.forget("reconciliation")
        outcome = ledger.import_batch(batch, shares.append, agreed)
        _discard()
        backend.saved(outcome.sentence, day_of(int(starts.median())) if len(starts) else None)

    with actions.uninterrupted() as worker, file.progress("Saving") as advance:
        saving = worker.submit(save)
        while advance and wait([saving], 0.2).not_done:
            advance(shares[-1])
    saving.result()
    st.rerun()


def _earlier_imports() -> None:
    imports = backend.ledger().imports()
    for done in imports[:_LATEST_IMPORTS]:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(_described(done))
            _undo_button(done.id)
    if older := {done.id: _described(done) for done in imports[_LATEST_IMPORTS:]}:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _undo_button(remembered_choice("Earlier imports", "imports", older, max(older), width=520))


def _described(done: Import) -> str:
    return f"#{done.id}, {done.imported_at}: {done.file}, {done.added:,} new and {done.updated:,} updated"


def _undo_button(import_id: int) -> None:
    def undo() -> None:
        backend.saved(backend.ledger().undo_import(import_id).sentence)

    button("Undo", f"undo.{import_id}", undo, type="tertiary", icon=":material/undo:")
