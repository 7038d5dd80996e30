"""The project and the request that a job or a charge is tagged with."""

import re
from collections.abc import Callable

import pandas as pd

from flopsheet.files.json_records import parse_cell
from flopsheet.files.table import Table
from flopsheet.ledger.entries import TAG

# A column that holds all of a row's tags: `Tags`, `resource_tags`, `project.labels`.
_TAGS_COLUMN = re.compile(r"(.*[\W_])?(resource|user)?(tag|label)s?", re.IGNORECASE)
# A provider with several kinds of tag puts the kind first: `resourceTags/user:project`, `user_project`.
_PROJECT_KEY = re.compile(r"([\w.-]+/)?(user[:_])?project", re.IGNORECASE)
_PROJECT_COLUMN = re.compile(rf"{_TAGS_COLUMN.pattern}[\W_]+{_PROJECT_KEY.pattern}", re.IGNORECASE)
# As a key or a column: `flopsheet`, `resourceTags/user:flopsheet`, `tags.flopsheet`, `Tag: flopsheet`.
_REQUEST_KEY = re.compile(rf"(?i)(.*[\W_])?{TAG}")
_TEXT_COLUMNS = ("Comment", "JobName", "Name", "Notes", "Description")
_REQUEST_IN_TEXT = re.compile(rf"""(?i)(?<![a-z0-9]){TAG}["']?\s*[:=]\s*["']?(?!null\b)([a-z0-9]{{1,40}})""")


def is_own_column(name: str) -> bool:
    return bool(_REQUEST_KEY.fullmatch(name.strip()))


def holds_tags(column: str) -> bool:
    return bool(_TAGS_COLUMN.fullmatch(column))


def projects_in(table: Table) -> "pd.Series[str]":
    """Return each row's `project` tag, or a blank."""
    readers: dict[str, Callable[[str], str]] = dict.fromkeys(
        sorted(filter(_PROJECT_COLUMN.fullmatch, table.columns), key=len), str
    )
    readers |= dict.fromkeys(_tags_columns(table), lambda cell: _value_of(_PROJECT_KEY, cell))
    return _first_found(table, readers, "project")


def requests_in(table: Table) -> "pd.Series[str]":
    """Return each row's request id, or a blank."""
    comment, *others = map(table.find, _TEXT_COLUMNS)
    readers: dict[str, Callable[[str], str]] = dict.fromkeys(filter(is_own_column, table.columns), id_in)
    readers |= dict.fromkeys(filter(None, [comment, *_tags_columns(table), *others]), _request_in)
    return _first_found(table, readers, TAG)


def id_in(value: str) -> str:
    """Return the id in the value of the tag itself, which people also write in full."""
    found = _REQUEST_IN_TEXT.search(value) or _REQUEST_IN_TEXT.search(f"{TAG}:{value}")
    return found[1].lower() if found else ""


def _request_in(cell: str) -> str:
    found = _REQUEST_IN_TEXT.search(cell)
    return id_in(_value_of(_REQUEST_KEY, cell) or (found[1] if found else ""))


def _tags_columns(table: Table) -> list[str]:
    """Return the columns of tags, with a resource's own `labels` before inherited `project.labels`."""
    return sorted(filter(holds_tags, table.columns), key=len)


def _first_found(table: Table, readers: dict[str, Callable[[str], str]], key: str) -> "pd.Series[str]":
    """Return what the first column that has the tag says, for each row."""
    found = table.text(None)
    for column, read in readers.items():
        cells = table.text(column)
        if not column.lower().endswith(key):
            cells = cells[cells.str.contains(key, case=False, regex=False)]
        if len(cells):
            values = cells.map({cell: read(cell) for cell in cells.unique()})
            found = found.mask(found == "", values.reindex(found.index, fill_value=""))
    return found.astype("str")


def _value_of(key: re.Pattern[str], cell: str) -> str:
    """Return the value of the tag with the shortest matching key, or a blank."""
    tags = {name.strip(): value for name, value in _pairs(cell) if isinstance(name, str)}
    values = (tags[name] for name in sorted(filter(key.fullmatch, tags), key=len))
    value = next((value for value in values if value and isinstance(value, str)), "")
    return "" if value.strip(", ").startswith("NULL") else value.strip().encode(errors="replace").decode()


def _pairs(cell: str) -> list[tuple[object, object]]:
    """Return the keys and values of an object, of a list of them as Google writes it, or of `a=b, c=d`."""
    try:
        # Azure leaves out the braces.
        tags = parse_cell(cell if cell.startswith(("{", "[")) else f"{{{cell}}}")
    except ValueError:
        return re.findall(r"(?:^|[{,;])([^{,;=]+)=([^,;}]*)", cell)
    if isinstance(tags, dict):
        # BigQuery's console wraps a list in an object: {"labels": [...]}.
        lists = [value for value in tags.values() if isinstance(value, list)]
        if len(tags) != 1 or not lists:
            return list(tags.items())
        tags = lists[0]
    pairs = []
    for tag in tags:
        if isinstance(tag, dict):
            pairs.append((tag.get("key", tag.get("Key")), tag.get("value", tag.get("Value"))))
        elif isinstance(tag, list | tuple) and len(tag) == 2:
            pairs.append((tag[0], tag[1]))
    return pairs
