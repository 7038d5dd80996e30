"""Naming the methods of a table so that its rows can be told apart."""

import re

import pandas as pd

from flopsheet.compare.column_names import is_chosen, words_in
from flopsheet.compare.readers.columns import holds_names
from flopsheet.compare.readers.seeds import seed_columns
from flopsheet.files.table import Table

_NAME = re.compile(r"\b(method|model|name|system|variant)\b(?!.*\b(family|type|group|class)\b)")
# These differ from row to row without saying what a row is.
_REMARK = re.compile(r"\b(notes?|comments?|remarks?|description|url|link|status|state)\b")


def name_column(table: Table, axes: list[str]) -> str | None:
    """Return the column of text that tells the rows apart, seeds aside. If none does, return the likeliest."""
    # An MLflow export starts with times and ids, and has its names further on.
    if table.find("Run ID") and (column := table.find("Name", "Run Name", "tags.mlflow.runName")):
        return column
    seeds = seed_columns(table)
    texts = [
        column for column in table.columns if column not in (*axes, *seeds) and holds_names(table, column)
    ]
    if not texts or table.frame[texts[0]].is_unique:
        return next(iter(texts), None)
    texts = [column for column in texts if not _is_remark(column)] or texts
    candidates = [column for column in texts if _NAME.search(words_in(column))] or texts
    distinct = (column for column in candidates if not table.frame.duplicated([column, *seeds]).any())
    return next(distinct, candidates[0])


def method_names(table: Table, column: str | None, axes: list[str]) -> list[str]:
    """Return each row's name. One that repeats, seeds aside, is followed by the settings in which its rows differ."""
    rows = zip(table.text(column).to_numpy().tolist(), table.frame.index.tolist(), strict=True)
    names = pd.Series([name or table.place(line) for name, line in rows], table.frame.index, dtype="str")
    seeds = seed_columns(table)
    for other in table.columns if names.duplicated().any() else ():
        is_text = holds_names(table, other) and not _is_remark(other)
        if other in (column, *axes, *seeds) or not (is_text or is_chosen(other)):
            continue
        repeated = table.frame[seeds].assign(**{"": names}).duplicated()
        cells = table.text(other, "missing")
        differs = repeated.groupby(names).transform("any") & (cells.groupby(names).transform("nunique") > 1)
        names = names.mask(differs, names + (", " if is_text else f", {other} ") + cells)
    return names.str.slice(0, 300).tolist()


def with_lines(table: Table, names: "pd.Index[str]") -> list[str]:
    """Return the rows' names, with its place in the file after each that still repeats."""
    rows = zip(names, names.duplicated(keep=False), table.frame.index, strict=True)
    return [f"{name[:250]} ({table.place(line)})" if repeats else name for name, repeats, line in rows]


def _is_remark(column: str) -> bool:
    return bool(_REMARK.search(words_in(column)))
