"""The resource contract, the report, and the study as a file."""

import streamlit as st

from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from flopsheet.compare.missing import with_saved_study
from flopsheet.compare.parts import Contract
from flopsheet.compare.report import contract_table, gaps, study_report
from flopsheet.compare.study import Study
from flopsheet.files.text import read_document
from pages.compare.study import current, form
from pages.ui import layout, session, uploads


def draw() -> None:
    study = current()
    report, missing = study_report(study), gaps(study)
    layout.answer(report.lead)
    if study.missing_methods or study.missing_curves:
        layout.warnings(["The report lacks the data that this link had no room for. Upload its file again."])
    if missing:
        layout.warnings([f"Gaps in the contract: {display.listing(missing, 10)}."])
    with st.container(horizontal=True):
        layout.report_downloads("Report", lambda: report)
        layout.download("Save the study", study.own.to_json, "study.json", mime="application/json")
    layout.expander("Fill in the contract", _terms, icon=":material/edit:")
    layout.expander(
        "Open a saved study",
        lambda: uploads.upload(
            "A study file",
            "study_file",
            MAX_DOCUMENT_BYTES,
            _open,
        ),
    )
    header, *terms = contract_table(study)
    layout.text_table(header, terms)


def _open(content: bytes, name: str) -> None:
    session.change(study=with_saved_study(current(), read_document(Study, content, name)))


def _terms() -> None:
    form().text("title")
    terms = list(Contract.model_fields)
    for column, half in zip(st.columns(2), (terms[:5], terms[5:]), strict=True):
        with column:
            for term in half:
                form("contract").text(term, help=None, placeholder=Contract.declared(term).help)
