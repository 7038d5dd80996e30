"""The team's own estimates against its bills, and its table of earlier runs."""

import streamlit as st

from costcore.base import display
from flopsheet.calibration.history import with_table
from flopsheet.calibration.history_table import MAX_HISTORY_BYTES, read_history
from flopsheet.calibration.scores import Scores
from flopsheet.files.conventions import Conventions
from flopsheet.requests.bills import RequestBill, bills_in, summary
from pages.accuracy.charts import estimates_against_bills
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import button

_ERROR = st.column_config.NumberColumn(format="%+.0f%%")


def draw(scores: Scores) -> None:
    with layout.contained():
        _bills(bills_in(backend.ledger()))
    layout.text(
        f"Finished runs correct later estimates, each as far as it is alike. {scores.helped_sentence}"
    )
    uploads.table_upload(
        "Add earlier runs, with columns params_total, tokens, gpu, gpu_count and gpu_hours",
        "history",
        MAX_HISTORY_BYTES,
        _load,
    )
    _table()


def _bills(bills: list[RequestBill]) -> None:
    layout.text(summary(bills))
    if billed := [each for each in bills if each.spent_usd > 0]:
        layout.chart(estimates_against_bills(billed))
    if bills:
        rows = [
            {
                "Request": f"{each.purpose} ({each.request})",
                "Estimate": display.usd(each.likely_usd),
                "Bill": display.usd_exact(each.spent_usd),
                "Our error": 100 * each.error if each.is_whole and each.spent_usd > 0 else None,
                "Corrects later estimates": f"Yes: it took {display.times(each.past.miss)} the hours"
                if each.past
                else f"No: {each.why_not}",
            }
            for each in bills
        ]
        layout.table(rows, column_config={"Our error": _ERROR})


def _load(content: bytes, name: str, conventions: Conventions) -> None:
    runs, notes = read_history(content, name, conventions)
    session.change(run=with_table(session.app_state().run, runs))
    session.notify(" ".join([f"Your estimates now learn from {name}.", *notes]))


def _table() -> None:
    if not (runs := [each for each in session.app_state().run.past_runs or () if not each.request]):
        return
    rows = [
        {
            "Run from your table": each.label,
            "Parameters": display.count(each.params),
            "GPU": each.gpu,
            "Its GPU-hours": display.count(each.gpu_hours),
            "Estimated": display.count(each.estimated_gpu_hours),
            "Our error": 100 * (1 / each.miss - 1),
        }
        for each in runs
    ]
    layout.table(rows, column_config={"Our error": _ERROR})
    button(
        "Remove these runs",
        "history.clear",
        lambda: session.change(run=with_table(session.app_state().run, [])),
        replaces="Your table of runs is removed.",
        type="tertiary",
    )
