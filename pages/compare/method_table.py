"""Controls to edit or upload the table of methods."""

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.compare.column_units import PERCENT
from flopsheet.compare.missing import with_edited_table, with_methods
from flopsheet.compare.readers.methods import MAX_METHODS_BYTES, read_study
from flopsheet.compare.study import Study
from flopsheet.files.conventions import ResultConventions
from pages.compare.study import current_study, form_for, show_row_editor
from pages.ui import backend, layout, session, uploads
from pages.ui.editor import Rows, quantity_column, text_column
from pages.ui.inputs import multiselect

COST_PARTS = {
    "final": "Final run",
    "search": "Search",
    "failed": "Failed runs",
    "shared": "Shared or sunk cost",
}
_MAX_EDITABLE_ROWS = 2000


def ask_for_table(study: Study) -> None:
    """Ask the user to upload the table that did not fit in the link."""
    methods = f"{display.plural(study.missing_methods, 'method')} from {study.source or 'your table'}"
    layout.answer(f"This link had no room for the {methods}. Upload the file again; your settings are kept.")
    if study.limits:
        layout.caption(f"Limits: {'; '.join(map(str, study.limits))}.")
    _show_upload()


def show_method_table() -> None:
    """Show the upload, the editable table, and the choice of cost columns."""
    _show_upload()
    study = current_study()
    names = list(study.columns)
    if len(study.methods) <= _MAX_EDITABLE_ROWS:
        # Columns are keyed by position, because a user's column could be called "name".
        columns = {"name": text_column("Method")}
        for index, name in enumerate(names):
            is_percent = study.units.get(name) == PERCENT
            columns[f"c{index}"] = quantity_column(
                study.heading(name), "fraction" if is_percent else "number"
            )
        show_row_editor("methods", _read_rows, _write_rows, columns, alt="The methods and their values")
    else:
        layout.caption(f"To change a table of more than {_MAX_EDITABLE_ROWS:,} methods, edit its file.")
    multiselect(
        "Columns (type a name to add one)",
        "method_columns",
        names,
        names,
        _set_columns,
        accept_new_options=True,
    )

    layout.caption(
        "To count more than the final run, choose the column for each part of the cost. "
        "The parts that you count are added to the final run's column."
    )
    choices: dict[str | None, str] = {None: "None", **{name: name for name in names}}
    with st.container(horizontal=True):
        for part, label in COST_PARTS.items():
            form_for("accounting").select(part, label, choices, width=220)


def _read_rows() -> Rows:
    study = current_study()
    flags = study.invented_methods or (False,) * len(study.methods)
    return [
        {"name": name, "invented": flag, **{f"c{index}": value for index, value in enumerate(values)}}
        for name, flag, *values in zip(study.methods, flags, *study.columns.values(), strict=True)
    ]


def _write_rows(rows: Rows) -> None:
    study = current_study()
    methods = [row["name"] or f"Method {number}" for number, row in enumerate(rows, start=1)]
    columns = {name: [row[f"c{index}"] for row in rows] for index, name in enumerate(study.columns)}
    edited = study.with_table(methods, columns, [row.get("invented", False) for row in rows])
    session.change(study=with_edited_table(study, edited))


def _set_columns(names: list[str]) -> None:
    study = current_study()
    columns = {name: study.columns.get(name, [None] * len(study.methods)) for name in names}
    session.change(study=study.with_table(study.methods, columns, study.invented_methods))


def _show_upload() -> None:
    label = "A CSV or xlsx table, a W&B runs table or an MLflow export"
    uploads.table_upload(label, "methods_file", min(MAX_METHODS_BYTES, backend.upload_limit()), _load_table)


def _load_table(content: bytes, name: str, conventions: ResultConventions) -> None:
    uploaded = read_study(content, name, conventions)
    if len(uploaded.columns) < 2:
        problem = f"{name} has one column of numbers, and a comparison needs two."
        raise InputError(" ".join([problem, *uploaded.notes]))
    session.change(study=with_methods(current_study(), uploaded))
    session.notify(f"Read {display.plural(len(uploaded.methods), 'method')}.")
