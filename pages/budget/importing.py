"""The Import tab: upload a file of spend, answer its questions, check the reconciliation, and save it."""

from concurrent.futures import wait
from datetime import timedelta
from functools import partial

import streamlit as st

from costcore.base import display
from flopsheet.files.questions import Question
from flopsheet.ledger.entries import Batch, seconds_to_day
from flopsheet.ledger.reconciliation import ImportResult
from flopsheet.slurm.layouts import SACCT_COMMAND
from pages.budget import backups
from pages.budget.pending import PendingImport
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import button, remembered_choice
from pages.ui.layout import Metric
from pages.ui.streamlit_internals import session_worker

_PENDING = "import.pending"
_CONFIRMED = "import.agreed"  # the preview that was on the page when Save was clicked
_RECENT_IMPORTS = 5


def show_import() -> None:
    """Show the uploader or the pending file, then earlier imports and backups."""
    file = st.session_state.get(_PENDING)
    if file:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.heading(file.name)
            button("Discard", "import.discard", _discard, type="tertiary", icon=":material/close:")
        with layout.show_errors_in_place():
            _show_preview(file, st.session_state.pop(_CONFIRMED, None))
    else:
        label = "Slurm sacct, a cloud bill, a W&B or MLflow export, or any table: CSV, xlsx, Parquet or JSON"
        uploads.upload(label, "usage_file", backend.upload_limit(), _on_upload)
        end_of_last_month = backend.ledger().today().replace(day=1) - timedelta(1)
        command = SACCT_COMMAND.format(start=end_of_last_month.replace(day=1), end="now")
        layout.caption(
            "On a Slurm cluster, this command exports last month and this one. Overlapping exports are safe."
        )
        st.code(f"{command} > sacct.txt", None, wrap_lines=True)
    _show_earlier_imports()
    layout.expander("Back up or restore the whole ledger", backups.show_backups, icon=":material/backup:")


def _on_upload(content: bytes, name: str) -> None:
    st.session_state[_PENDING] = PendingImport(content, name)


def _discard() -> None:
    st.session_state.pop(_PENDING, None)
    session.forget("usage", "columns", "batch", "reconciliation")


def _show_preview(file: PendingImport, confirmed: ImportResult | None) -> None:
    ledger, questions, row = backend.ledger(), file.questions, st.container(horizontal=True)
    try:
        batch = file.build_batch(row)
        inputs = (questions.key, dict(questions.replies), ledger.imports(), ledger.totals("outcome"))
        preview = session.cached("reconciliation", inputs, lambda: ledger.preview(batch))
    except Question as question:
        questions.add(question)
        return
    finally:
        with row:
            file.show_source()
        questions.draw()
    layout.text(batch.sentence)
    layout.metrics(
        Metric("Cost in the file", display.usd_exact(float(batch.cost_usd))),
        Metric("GPU-hours in the file", display.number(batch.gpu_hours, 6)),
        Metric(
            "New records",
            f"{preview.added:,}",
            f"{preview.updated:,} updated, {preview.skipped:,} already there",
        ),
        key="figures-import",
    )
    layout.text_table(("Reconciliation", "Details"), preview.reconciliation.lines)
    layout.warnings(batch.notes)
    # The click only records the preview. Saving here picks up text typed just before it, and can show progress.
    confirm = partial(st.session_state.__setitem__, _CONFIRMED, preview)
    button("Save to the ledger", "import.save", confirm, type="primary", icon=":material/check:")
    if confirmed:
        _save(batch, confirmed)
    layout.expander("First rows", lambda: layout.table(batch.first_rows(10)))


def _save(batch: Batch, confirmed: ImportResult) -> None:
    ledger, starts, fractions = backend.ledger(), batch.frame["start"], [0.0]

    def save() -> None:
        """Import the batch, and open the month of its middle row."""
        session.forget("reconciliation")
        result = ledger.import_batch(batch, fractions.append, confirmed)
        _discard()
        backend.announce_saved(result.sentence, seconds_to_day(int(starts.median())) if len(starts) else None)

    with session_worker() as worker, layout.progress_bar("Saving") as show:
        saving = worker.submit(save)
        while wait([saving], 0.2).not_done:
            show(fractions[-1])
    saving.result()
    st.rerun()


def _show_earlier_imports() -> None:
    labels = {
        past.id: f"#{past.id}, {past.imported_at}: {past.file}, {past.added:,} new and {past.updated:,} updated"
        for past in backend.ledger().imports()
    }
    for import_id in list(labels)[:_RECENT_IMPORTS]:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(labels.pop(import_id))
            _show_undo(import_id)
    if labels:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _show_undo(remembered_choice("Earlier imports", "imports", labels, max(labels), width=520))


def _show_undo(import_id: int) -> None:
    def undo() -> None:
        """Undo the import, and say what remains."""
        backend.announce_saved(backend.ledger().undo_import(import_id).sentence)

    button("Undo", f"undo.{import_id}", undo, type="tertiary", icon=":material/undo:")
