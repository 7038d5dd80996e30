"""The tab that compares the team's estimates with its bills, and takes a table of earlier runs."""

from costcore.base import display
from flopsheet.calibration.history import with_uploaded_runs
from flopsheet.calibration.history_table import MAX_HISTORY_BYTES, read_history
from flopsheet.calibration.scores import describe_scores, stored_scores
from flopsheet.files.conventions import Conventions
from flopsheet.requests.bills import RequestBill, load_bills, summarize_bills
from pages.accuracy.charts import build_bills_chart
from pages.accuracy.tabs import ERROR_COLUMN
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import button


def show_tab() -> None:
    """Show the closed requests, then the upload and the runs that it gave."""
    with layout.show_errors_in_place():
        _show_bills(load_bills(backend.ledger()))
    layout.text(
        "Your finished runs correct later estimates, and similar runs count most. "
        f"This was tested on published runs. {describe_scores(stored_scores())['helped']}"
    )
    uploads.table_upload(
        "Add earlier runs, with columns params_total, tokens, gpu, gpu_count and gpu_hours",
        "history",
        MAX_HISTORY_BYTES,
        _load_table,
    )
    _show_uploaded_runs()


def _show_bills(bills: list[RequestBill]) -> None:
    layout.text(summarize_bills(bills))
    billed = [bill for bill in bills if bill.spent_usd > 0 and bill.likely_usd]
    if billed:
        layout.chart(build_bills_chart(billed))
    if bills:
        rows = [
            {
                "Request": f"{bill.purpose} ({bill.request})",
                "Estimate": display.usd(bill.likely_usd),
                "Bill": display.usd_exact(bill.spent_usd),
                "Error": 100 * bill.error if bill.is_finished and bill.spent_usd > 0 else None,
                "Effect on later estimates": bill.correction_sentence,
            }
            for bill in bills
        ]
        layout.table(rows, column_config={"Error": ERROR_COLUMN})


def _load_table(content: bytes, name: str, conventions: Conventions) -> None:
    runs, notes = read_history(content, name, conventions)
    session.change(run=with_uploaded_runs(session.app_state().run, runs))
    session.notify(" ".join([f"Your estimates now learn from {name}.", *notes]))


def _show_uploaded_runs() -> None:
    rows = [
        {
            "Uploaded run": past.label,
            "Parameters": display.count(past.params),
            "GPU": past.gpu,
            "Actual GPU-hours": display.count(past.gpu_hours),
            "Estimated": display.count(past.estimated_gpu_hours),
            "Error": 100 * (1 / past.miss - 1),
        }
        for past in session.app_state().run.past_runs or ()
        if not past.request
    ]
    if not rows:
        return
    layout.table(rows, column_config={"Error": ERROR_COLUMN})
    button(
        "Remove these runs",
        "history.clear",
        lambda: session.change(run=with_uploaded_runs(session.app_state().run, [])),
        undo_message="Removed the uploaded runs.",
        type="tertiary",
    )
