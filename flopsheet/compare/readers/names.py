"""Gives each row of a table of methods a name that distinguishes it from the others."""

import re

import pandas as pd

from flopsheet.compare.column_names import is_hyperparameter, split_words
from flopsheet.compare.readers.columns import holds_names
from flopsheet.files.table import Table, column_key

_NAME = r"\b(method|model|name|system|variant)\b(?!.*\b(family|type|group|class)\b)"
# These differ from row to row, but do not say what a row is.
_REMARK = r"\b(notes?|comments?|remarks?|description|url|link|status|state)\b"
# `trial` is not a seed: a tuner numbers each configuration that it tries.
_SEED = r"(config|params?|random|run|data)?(seed|fold|repeat|repetition|replicate|rep)(id|no)?"


def seed_columns(table: Table) -> list[str]:
    """Return the columns that number the repeats of one configuration, such as `seed` or `fold`."""
    return [column for column in table.columns if re.fullmatch(_SEED, column_key(column))]


def find_name_column(table: Table, axes: list[str]) -> str | None:
    """Return the text column that best names the methods, or None if there is no text column."""
    # An MLflow export starts with times and ids.
    mlflow_name = table.find("Run ID") and table.find("Name", "Run Name", "tags.mlflow.runName")
    if mlflow_name:
        return mlflow_name
    seeds = seed_columns(table)
    candidates = [
        column for column in table.columns if column not in axes + seeds and holds_names(table, column)
    ]
    if not candidates or table.frame[candidates[0]].is_unique:
        return next(iter(candidates), None)
    return min(
        candidates,
        key=lambda column: (
            _matches(_REMARK, column),
            not _matches(_NAME, column),
            table.frame.duplicated([column, *seeds]).any(),
        ),
    )


def method_names(table: Table, original: Table, name_column: str | None, axes: list[str]) -> list[str]:
    """Return each row's name. A name that repeats within a seed is followed by the settings that differ.

    `original` is the table before its numbers were cleaned, so that a name says 7B and not 7000000000.
    """
    rows = zip(table.text(name_column).to_numpy().tolist(), table.frame.index.tolist(), strict=True)
    names = pd.Series([name or table.location(line) for name, line in rows], table.frame.index, dtype="str")
    seeds = seed_columns(table)
    if names.is_unique:
        return names.str.slice(0, 300).tolist()
    for column in table.columns:
        is_text = holds_names(table, column) and not _matches(_REMARK, column)
        if column in (name_column, *axes, *seeds) or not (is_text or is_hyperparameter(column)):
            continue
        is_repeated = table.frame[seeds].assign(**{"": names}).duplicated().groupby(names).transform("any")
        cells = original.text(column, "missing")
        differs = cells.groupby(names).transform("nunique") > 1
        separator = ", " if is_text else f", {column} "
        names = names.mask(is_repeated & differs, names + separator + cells)
    return names.str.slice(0, 300).tolist()


def with_line_numbers(table: Table, names: "pd.Index[str]") -> list[str]:
    """Return the names, with its line in the file after each one that repeats."""
    rows = zip(names, names.duplicated(keep=False), table.frame.index, strict=True)
    return [f"{name[:250]} ({table.location(line)})" if repeats else name for name, repeats, line in rows]


def _matches(pattern: str, column: str) -> bool:
    return bool(re.search(pattern, " ".join(split_words(column))))
