"""JSON and JSON Lines to columns of text. A nested field becomes a column such as `project.id`; a list stays JSON."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from costcore.base.documents import check_size
from costcore.base.errors import InputError, quoted
from flopsheet.files.limits import MAX_JSON_BYTES, check_shape
from flopsheet.files.questions import Question
from flopsheet.files.table import column_key

# Numbers stay as they are written, so that money is exact.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_NEXT_VALUE = re.compile(r"\S")
_CHUNK_RECORDS = 5000


def is_json(text: str) -> bool:
    return re.match(r'\s*(\[\s*[{\]]|\{\s*["}])', text) is not None


def parse_cell(cell: str) -> Any:
    """Return the list or object in a cell: JSON, or a Python literal as pandas saves one. Raises ValueError."""
    try:
        if re.match(r"[\[{(\s]+'", cell):
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(cell)
        return _DECODER.decode(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError("is not valid JSON") from None


def read_frame(
    text: str, name: str, chosen: str | None, expected: set[str], max_rows: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the records' cells, indexed by record number, and the fields that surround the records."""
    check_size(len(text), name, MAX_JSON_BYTES)
    try:
        values = _values(text)
        head = list(islice(values, 2))
        margins: list[str] = []
        if len(head) == 1 and isinstance(head[0], dict):
            head, margins = _unwrapped(head[0], name, chosen, expected)
        lists = (value if isinstance(value, list) else [value] for value in chain(head, values))
        return _frame(chain.from_iterable(lists), name, max_rows), margins
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{name}, {place}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to read.") from None


def _values(text: str) -> Iterator[Any]:
    """Yield the one value of a JSON file, or each of JSON Lines."""
    position = 0
    while start := _NEXT_VALUE.search(text, position):
        value, position = _DECODER.raw_decode(text, start.start())
        yield value


def _unwrapped(
    document: dict[str, Any], name: str, chosen: str | None, expected: set[str]
) -> tuple[list[Any], list[str]]:
    """Return the list in an object such as `{"currency": "EUR", "items": [...]}`, and its other fields.

    An object that names more of the expected columns than any of its lists is itself the one record.
    """

    def score(record: dict[str, Any]) -> int:
        return sum(column_key(key) in expected for key, _ in _fields(record))

    fields = dict(_fields(document))
    lists = {key: value for key, value in fields.items() if isinstance(value, list) and value}
    scores = {key: score(value[0]) for key, value in lists.items() if isinstance(value[0], dict)}
    if not scores or score(document) > max(2, *scores.values()):
        return [document], []
    likely = [key for key in scores if scores[key]] or list(scores)
    if chosen not in scores and len(likely) > 1:
        raise Question(
            f"{name} has {len(likely)} lists of records. Which is to be read?", "sheet", likely[:30]
        )
    key = chosen if chosen in scores else likely[0]
    margins = [f"{title} {_as_text(value)}" for title, value in fields.items() if isinstance(value, str)]
    return lists[key], margins


def _frame(records: Iterator[Any], name: str, max_rows: int) -> pd.DataFrame:
    frames, titles, count = [], set[str](), 0
    while chunk := list(islice(records, _CHUNK_RECORDS)):
        rows = []
        for record in chunk:
            count += 1
            if not isinstance(record, dict):
                raise InputError(f"{name}, record {count}: {quoted(_as_text(record))} is not an object.")
            rows.append({title: _as_text(value) for title, value in _fields(record)})
            titles.update(rows[-1])
        check_shape(count, len(titles), name, max_rows)
        frames.append(pd.DataFrame(rows, dtype="str"))
    if not titles:
        raise InputError(f"{name} has no rows.")
    frame = pd.concat(frames).astype("str").fillna("")
    return frame.set_axis(pd.Index(range(1, count + 1), dtype="int64"))


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        title = prefix + _as_text(key)
        if isinstance(value, dict):
            yield from _fields(value, f"{title}.")
        else:
            yield title, value


def _as_text(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    # JSON can spell half of a character, which no text encoding holds.
    return value.strip() if value.isascii() else value.strip().encode(errors="replace").decode()
