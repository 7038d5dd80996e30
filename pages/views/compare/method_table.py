"""Editing or uploading the table of methods."""

from costcore import InputError
from flopsheet.compare.readers.methods import MAX_METHODS_BYTES, read_methods
from flopsheet.compare.study import Goal, wanted_direction
from flopsheet.tables.conventions import Conventions
from pages.views.compare.study import current
from pages.widgets import books, layout, state, uploads
from pages.widgets.editor import Rows, quantity_column, table_editor, text_column
from pages.widgets.inputs import several

_MOST_EDITED = 2000


def draw() -> None:
    study = current()
    if len(study.methods) <= _MOST_EDITED:
        columns = {
            "name": text_column("Method"),
            **{f"c{place}": quantity_column(name) for place, name in enumerate(study.columns)},
        }
        table_editor("methods", _rows, _set_rows, columns, alt="The methods and their figures")
    else:
        layout.note(f"A table of more than {_MOST_EDITED:,} methods is edited in its file.")
    names = list(study.columns)
    several(
        "Columns: type a name to add one",
        "method_columns",
        names,
        names,
        _set_columns,
        accept_new_options=True,
    )
    uploads.table_upload(
        "A CSV or xlsx table, a W&B runs table or an MLflow export",
        "methods_file",
        min(MAX_METHODS_BYTES, books.upload_limit()),
        _load,
    )


def _rows() -> Rows:
    """Columns are keyed by place, since their names are the user's."""
    study = current()
    return [
        {"name": name, **{f"c{place}": value for place, value in enumerate(row)}}
        for name, *row in zip(study.methods, *study.columns.values(), strict=True)
    ]


def _set_rows(rows: Rows) -> None:
    study = current()
    names = [row["name"] or f"Method {number}" for number, row in enumerate(rows, start=1)]
    columns = {name: [row[f"c{place}"] for row in rows] for place, name in enumerate(study.columns)}
    state.change(study=study.with_table(names, columns))


def _set_columns(names: list[str]) -> None:
    study = current()
    blank = (None,) * len(study.methods)
    state.change(
        study=study.with_table(study.methods, {name: study.columns.get(name, blank) for name in names})
    )


def _load(content: bytes, name: str, conventions: Conventions) -> None:
    table = read_methods(content, name, conventions)
    if len(table.columns) < 2:
        raise InputError(f"{name} has one column of numbers, and a comparison needs two.")
    study = current().with_table(table.names, table.columns).edit(title=name[:120])
    if len(study.goals) < 2:
        study = study.edit(
            goals=[
                Goal(column=column, direction=wanted_direction(column)) for column in list(study.columns)[:2]
            ]
        )
    state.change(study=study)
    state.tell(
        " ".join([f"Read {len(table.names):,} methods. Check the axes and their directions.", *table.notes])
    )
