"""Read JSON and JSON Lines as columns of text. A nested field becomes a column such as `project.id`."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from costcore.base.documents import check_size, reporting_bad_json
from costcore.base.errors import InputError, quoted
from flopsheet.files.limits import MAX_JSON_BYTES, check_shape
from flopsheet.files.questions import Question
from flopsheet.files.table import column_key

# Numbers stay as they are written, so that money is exact.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_NOT_SPACE = re.compile(r"\S")
_CHUNK_RECORDS = 5000


def is_json(text: str) -> bool:
    """Return whether the text starts like a JSON object, or a list of objects."""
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
    text: str, name: str, list_name: str | None, expected_keys: set[str], max_rows: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the records' cells, indexed by record number, and the text fields outside the records."""
    check_size(len(text), name, MAX_JSON_BYTES)
    with reporting_bad_json(name):
        values = _iter_values(text)
        head = list(islice(values, 2))
        surrounding_text: list[str] = []
        if len(head) == 1 and isinstance(head[0], dict):
            head, surrounding_text = _find_records(head[0], name, list_name, expected_keys)
        lists = (value if isinstance(value, list) else [value] for value in chain(head, values))
        return build_frame(chain.from_iterable(lists), name, max_rows), surrounding_text


def build_frame(records: Iterator[Any], name: str, max_rows: int) -> pd.DataFrame:
    """Return parsed JSON objects as columns of text, indexed from 1. A list stays JSON in its cell."""
    frames, columns, count = [], set[str](), 0
    while chunk := list(islice(records, _CHUNK_RECORDS)):
        rows = []
        for record in chunk:
            count += 1
            if not isinstance(record, dict):
                raise InputError(f"{name}, record {count}: {quoted(_to_text(record))} is not an object.")
            rows.append({column: _to_text(value) for column, value in _flatten(record)})
            columns.update(rows[-1])
        check_shape(count, len(columns), name, max_rows)
        frames.append(pd.DataFrame(rows, dtype="str"))
    if not columns:
        raise InputError(f"{name} has no rows.")
    return pd.concat(frames).astype("str").fillna("").set_axis(range(1, count + 1))


def _iter_values(text: str) -> Iterator[Any]:
    """Yield the one value of a JSON file, or each value of JSON Lines."""
    position = 0
    while start := _NOT_SPACE.search(text, position):
        value, position = _DECODER.raw_decode(text, start.start())
        yield value


def _find_records(
    document: dict[str, Any], name: str, list_name: str | None, expected_keys: set[str]
) -> tuple[list[Any], list[str]]:
    """Return the list in an object such as `{"currency": "EUR", "items": [...]}`, and its text fields.

    An object that has more of the expected columns than any of its lists is itself the only record.
    """

    def count_expected(record: dict[str, Any]) -> int:
        """Return how many of a record's fields are expected columns."""
        return sum(column_key(key) in expected_keys for key, _ in _flatten(record))

    fields = dict(_flatten(document))
    lists = {key: value for key, value in fields.items() if isinstance(value, list) and value}
    scores = {key: count_expected(value[0]) for key, value in lists.items() if isinstance(value[0], dict)}
    if not scores or count_expected(document) > max(2, *scores.values()):
        return [document], []
    if list_name not in scores:
        candidates = [key for key in scores if scores[key]] or list(scores)
        if len(candidates) > 1:
            message = f"{name} has {len(candidates)} lists of records. Which one should be read?"
            raise Question(message, "sheet", candidates[:30])
        list_name = candidates[0]
    surrounding_text = [f"{key} {_to_text(value)}" for key, value in fields.items() if isinstance(value, str)]
    return lists[list_name], surrounding_text


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        column = prefix + _to_text(key)
        if isinstance(value, dict):
            yield from _flatten(value, f"{column}.")
        else:
            yield column, value


def _to_text(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value)
    # JSON can hold a lone surrogate, which cannot be encoded.
    return value.strip().encode(errors="replace").decode()
