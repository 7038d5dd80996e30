"""The request that a job or a charge is tagged for: `flopsheet:ID`, or `flopsheet` = `ID`."""

import re

import pandas as pd

from flopsheet.budget.entries import TAG
from flopsheet.tables.table import Table

# `flopsheet`, `resourceTags/user:flopsheet`, `tags.flopsheet`, `Tag: flopsheet`
_OWN_COLUMN = re.compile(rf"(?i)(.*[\W_])?{TAG}")
_SHARED_COLUMNS = ("Comment", "Tags", "resource_tags", "labels", "JobName", "Name", "Notes", "Description")
# In plain text; as a JSON key, which a provider may prefix; and in Google's list of keys and values.
_IN_A_CELL = re.compile(
    rf"""(?i)(?<![a-z0-9]){TAG}["']?\s*(?:,\s*["']?value["']?\s*)?[:=]\s*["']?(?!null\b)([a-z0-9]{{1,40}})"""
)


def is_own_column(name: str) -> bool:
    return bool(_OWN_COLUMN.fullmatch(name.strip()))


def requests_in(table: Table) -> "pd.Series[str]":
    """Each row's request id, or nothing. The first column that has one decides."""
    found = table.text(None)
    own = [name for name in table.columns if is_own_column(name)]
    for column in dict.fromkeys([*own, *filter(None, map(table.find, _SHARED_COLUMNS))]):
        cells = table.frame[column]
        cells = (
            cells[cells != ""] if column in own else cells[cells.str.contains(TAG, case=False, regex=False)]
        )
        if len(cells):
            read = id_in if column in own else _tag_in
            ids = cells.map({cell: read(cell) for cell in cells.unique()})
            found = found.mask(found == "", ids.reindex(found.index, fill_value=""))
    return found.astype("str")


def id_in(value: str) -> str:
    """From the value of the tag itself, which people also write in full."""
    return _tag_in(value) or _tag_in(f"{TAG}:{value}")


def _tag_in(cell: str) -> str:
    found = _IN_A_CELL.search(cell)
    return found[1].lower() if found else ""
