"""Reads the project and the request id from the tags of a job or a charge."""

import re
from collections.abc import Callable
from functools import partial

import pandas as pd

from flopsheet.files.json_records import parse_cell
from flopsheet.files.table import Table
from flopsheet.ledger.entries import TAG

# A column that holds all of a row's tags: `Tags`, `resource_tags`, `project.labels`.
_TAGS_COLUMN = re.compile(r"(?i:(.*[\W_])?(resource|user)?(tag|label)s?)")
# A provider with several kinds of tag puts the kind first: `resourceTags/user:project`, `user_project`.
_PROJECT_KEY = re.compile(r"(?i:([\w.-]+/)?(user[:_])?project)")
_PROJECT_COLUMN = re.compile(rf"{_TAGS_COLUMN.pattern}[\W_]+{_PROJECT_KEY.pattern}")
# As a key or a column: `flopsheet`, `resourceTags/user:flopsheet`, `tags.flopsheet`, `Tag: flopsheet`.
_REQUEST_KEY = re.compile(rf"(?i)(.*[\W_])?{TAG}")
_REQUEST_IN_TEXT = re.compile(rf"""(?i)(?<![a-z0-9]){TAG}["']?\s*[:=]\s*["']?(?!null\b)([a-z0-9]{{1,40}})""")
_TEXT_COLUMNS = ("Comment", "JobName", "Name", "Notes", "Description")

# The function that extracts a tag from a cell, for each column that may have it, in order of preference.
_Parsers = dict[str, Callable[[str], str]]


def is_request_column(column: str) -> bool:
    """Return whether a column holds only the request tag."""
    return bool(_REQUEST_KEY.fullmatch(column.strip()))


def is_tags_column(column: str) -> bool:
    """Return whether a column holds all of each row's tags."""
    return bool(_TAGS_COLUMN.fullmatch(column))


def read_projects(table: Table) -> "pd.Series[str]":
    """Return each row's `project` tag, or a blank."""
    parsers: _Parsers = dict.fromkeys(_columns_like(table, _PROJECT_COLUMN), str)
    parsers |= dict.fromkeys(_columns_like(table, _TAGS_COLUMN), partial(_tag_value, _PROJECT_KEY))
    return _read_tag(table, parsers, "project")


def read_requests(table: Table) -> "pd.Series[str]":
    """Return each row's request id, or a blank."""
    comment, *names = map(table.find, _TEXT_COLUMNS)
    parsers: _Parsers = dict.fromkeys(filter(is_request_column, table.columns), parse_request_id)
    parsers |= dict.fromkeys(
        filter(None, [comment, *_columns_like(table, _TAGS_COLUMN), *names]), _find_request_id
    )
    return _read_tag(table, parsers, TAG)


def parse_request_id(value: str) -> str:
    """Return the id in the request tag's value, which may be `ab12` or `flopsheet:ab12`."""
    return _search_request_id(value) or _search_request_id(f"{TAG}:{value}")


def _find_request_id(cell: str) -> str:
    """Return the request id in a list of tags or in free text."""
    return parse_request_id(_tag_value(_REQUEST_KEY, cell)) or _search_request_id(cell)


def _search_request_id(text: str) -> str:
    return next(iter(_REQUEST_IN_TEXT.findall(text)), "").lower()


def _columns_like(table: Table, pattern: re.Pattern[str]) -> list[str]:
    """Return the matching columns, shortest first: a resource's own `labels` beat inherited `project.labels`."""
    return sorted(filter(pattern.fullmatch, table.columns), key=len)


def _read_tag(table: Table, parsers: _Parsers, tag: str) -> "pd.Series[str]":
    """Return each row's value for a tag, from the first column that has one."""
    result = table.text(None)
    for column, parse in parsers.items():
        cells = table.text(column)
        if not column.lower().endswith(tag):
            cells = cells[cells.str.contains(tag, case=False, regex=False)]
        values = cells.map({cell: parse(cell) for cell in cells.unique()}).astype("str")
        result = result.mask(result == "", values.reindex(result.index, fill_value=""))
    return result


def _tag_value(key: re.Pattern[str], cell: str) -> str:
    """Return the value of the tag with the shortest matching key, or a blank."""
    tags = {str(name).strip(): value for name, value in _parse_tags(cell) if value and isinstance(value, str)}
    name = min(filter(key.fullmatch, tags), key=len, default=None)
    if name is None or tags[name].strip(", ").startswith("NULL"):
        return ""
    return tags[name].strip().encode(errors="replace").decode()


def _parse_tags(cell: str) -> list[tuple[object, object]]:
    """Return the keys and values in a JSON object, in Google's list of objects, or in `a=b, c=d`."""
    try:
        # Azure leaves out the braces.
        tags = parse_cell(cell if cell.startswith(("{", "[")) else f"{{{cell}}}")
    except ValueError:
        return re.findall(r"(?:^|[{,;])([^{,;=]+)=([^,;}]*)", cell)
    if isinstance(tags, dict):
        values = list(tags.values())
        if len(values) != 1 or not isinstance(values[0], list):
            return list(tags.items())
        # BigQuery's console wraps the list in an object: {"labels": [...]}.
        tags = values[0]
    pairs = []
    for tag in tags:
        if isinstance(tag, dict):
            pairs.append((tag.get("key", tag.get("Key")), tag.get("value", tag.get("Value"))))
        elif isinstance(tag, list | tuple) and len(tag) == 2:
            pairs.append((tag[0], tag[1]))
    return pairs
