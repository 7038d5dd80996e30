"""The Contract and report tab: the conditions of the comparison, the report, and saved studies."""

import streamlit as st

from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from flopsheet.compare.missing import with_saved_study
from flopsheet.compare.parts import Contract
from flopsheet.compare.report import contract_gaps, contract_table, study_report
from flopsheet.compare.study import Study
from flopsheet.files.text import read_document
from pages.compare.study import STUDY_FORM, current_study, form_for
from pages.ui import layout, session, uploads


def show_contract() -> None:
    """Show the study's claim, its downloads and its contract."""
    study = current_study()
    report, gaps = study_report(study), contract_gaps(study)
    layout.answer(report.lead)
    if study.missing_methods or study.missing_curves:
        layout.warnings(["The report omits data that did not fit in this link. Upload its file again."])
    if gaps:
        layout.warnings([f"The contract does not state: {display.listing(gaps, 10)}."])
    with st.container(horizontal=True):
        layout.report_downloads("Report", lambda: report)
        layout.download(
            "Save the study", study.without_examples.to_json, "study.json", mime="application/json"
        )
    layout.expander("Fill in the contract", _show_terms, icon=":material/edit:")
    layout.expander(
        "Open a saved study",
        lambda: uploads.upload("Study file", "study_file", MAX_DOCUMENT_BYTES, _open_study),
    )
    header, *terms = contract_table(study)
    layout.text_table(header, terms)


def _open_study(content: bytes, name: str) -> None:
    session.change(study=with_saved_study(current_study(), read_document(Study, content, name)))


def _show_terms() -> None:
    STUDY_FORM.text("title")
    columns = st.columns(2)
    for index, term in enumerate(Contract.model_fields):
        with columns[index // 5]:
            form_for("contract").text(term, help=None, placeholder=Contract.declared(term).help)
