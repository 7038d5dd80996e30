"""Editing or uploading the table of methods."""

from costcore import InputError
from costcore.base import display
from flopsheet.compare.column_units import PERCENT
from flopsheet.compare.missing import with_edited_table, with_methods
from flopsheet.compare.readers.methods import MAX_METHODS_BYTES, read_study
from flopsheet.compare.study import Study
from flopsheet.files.conventions import Conventions
from pages.compare.study import claimed, current, settle_invented
from pages.ui import backend, layout, session, uploads
from pages.ui.editor import Column, Rows, quantity_column, table_editor, text_column
from pages.ui.inputs import several

_MOST_EDITED = 2000


def ask_for_file(study: Study) -> None:
    source = f" from {study.source}" if study.source else ""
    layout.answer(
        f"This link had no room for the {display.plural(study.missing_methods, 'method')}{source}. "
        "Upload the file again: what you typed is kept."
    )
    if study.limits:
        layout.caption(f"Limits: {'; '.join(map(str, study.limits))}.")
    _upload()


def _upload() -> None:
    uploads.table_upload(
        "A CSV or xlsx table, a W&B runs table or an MLflow export",
        "methods_file",
        min(MAX_METHODS_BYTES, backend.upload_limit()),
        _load,
    )


def draw() -> None:
    _upload()
    study = current()
    if len(study.methods) <= _MOST_EDITED:
        columns = {
            "name": text_column("Method"),
            **{f"c{place}": _column(study, name) for place, name in enumerate(study.columns)},
        }
        table_editor("methods", _rows, _set_rows, columns, alt="The methods and their figures")
    else:
        layout.caption(f"A table of more than {_MOST_EDITED:,} methods is edited in its file.")
    names = list(study.columns)
    several(
        "Columns: type a name to add one",
        "method_columns",
        names,
        names,
        _set_columns,
        accept_new_options=True,
    )
    settle_invented(
        "methods",
        study.invented_methods,
        lambda: session.change(study=current().without_invented_methods()),
        lambda: session.change(
            study=study.with_table(study.methods, study.columns, [*map(claimed, study.invented_methods)])
        ),
    )


def _column(study: Study, name: str) -> Column:
    unit = study.units.get(name)
    if unit == PERCENT:
        return quantity_column(name, "fraction")
    return quantity_column(study.heading(name))


def _rows() -> Rows:
    """Columns are keyed by place, since their names are the user's."""
    study = current()
    flags = study.invented_methods or (False,) * len(study.methods)
    return [
        {"name": name, "invented": invented, **{f"c{place}": value for place, value in enumerate(row)}}
        for name, invented, *row in zip(study.methods, flags, *study.columns.values(), strict=True)
    ]


def _set_rows(rows: Rows) -> None:
    study = current()
    names = [row["name"] or f"Method {number}" for number, row in enumerate(rows, start=1)]
    columns = {name: [row[f"c{place}"] for row in rows] for place, name in enumerate(study.columns)}
    edited = study.with_table(names, columns, [row.get("invented", False) for row in rows])
    session.change(study=with_edited_table(study, edited))


def _set_columns(names: list[str]) -> None:
    study = current()
    blank = (None,) * len(study.methods)
    columns = {name: study.columns.get(name, blank) for name in names}
    session.change(study=study.with_table(study.methods, columns, study.invented_methods))


def _load(content: bytes, name: str, conventions: Conventions) -> None:
    read = read_study(content, name, conventions)
    if len(read.columns) < 2:
        raise InputError(
            " ".join([f"{name} has one column of numbers, and a comparison needs two.", *read.notes])
        )
    session.change(study=with_methods(current(), read))
    session.notify(f"Read {display.plural(len(read.methods), 'method')}.")
