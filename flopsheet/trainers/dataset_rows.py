"""Count the rows of a dataset file and sample them, in one pass and in constant memory."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from costcore.base.errors import InputError
from flopsheet.files.archives import is_compressed
from flopsheet.files.text import is_parquet

SAMPLE_ROWS = 4_000
SAMPLE_BYTES = 32_000_000  # A file of very long documents gets a smaller sample.
_BLOCK_BYTES = 1 << 18
_CSV_BLOCK_BYTES = 1 << 21  # A row must fit in one block.
_BATCH_ROWS = 500
# The fractional parts of its multiples are spread evenly and have no period, so sorted rows do not bias the sample.
_GOLDEN_RATIO = (1 + 5**0.5) / 2

# Each batch has its rows' numbers, and the rows as a list or an Arrow batch.
_Batches = Iterator[tuple[Sequence[int], Any]]


def sample_rows(
    file: BinaryIO, name: str, progress: Callable[[float], None] | None
) -> tuple[int, dict[str, Any]]:
    """Return the number of rows, and a sample of them in file order, keyed by a place such as "line 7".

    A row of JSONL is returned as bytes, because only the rows that stay in the sample are worth parsing.
    """
    size = file.seek(0, io.SEEK_END)
    unit, batches = _open_batches(file, name)
    share = min(1, SAMPLE_BYTES / size)
    count, done = 0, 0.0
    sample: list[tuple[float, int, Any]] = []
    for numbers, rows in batches:
        ranks = np.arange(count, count + len(rows)) * _GOLDEN_RATIO
        ranks -= np.floor(ranks)
        count += len(rows)
        share = min(share, SAMPLE_ROWS / max(count, 1))
        chosen = np.flatnonzero(ranks < share)
        if isinstance(rows, list):
            picked = [rows[index] for index in chosen]
        else:
            picked = rows.take(chosen).to_pylist()
        sample += [(ranks[index], numbers[index], row) for index, row in zip(chosen, picked, strict=True)]
        if len(sample) > 2 * SAMPLE_ROWS:
            sample = [entry for entry in sample if entry[0] < share]
        if progress and file.tell() / size > done + 0.01:
            done = file.tell() / size
            progress(done)
    if not count:
        raise InputError(f"{name} has no examples.")
    return count, {f"{unit} {number}": row for rank, number, row in sample if rank < share}


def _open_batches(file: BinaryIO, name: str) -> tuple[str, _Batches]:
    """Return what the file's rows are called, and its batches. The first bytes tell the format."""
    file.seek(0)
    head = file.read(_BLOCK_BYTES)
    file.seek(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not head:
        raise InputError(f"{name} is empty.")
    if is_parquet(head):
        return "row", _table_batches(file, name, None)
    if is_compressed(head):
        raise InputError(f"{name} is an archive or a workbook. Unpack it, or save it as CSV.")
    if b"\0" in head[:100]:
        raise InputError(f"{name} is not JSONL, JSON, CSV or Parquet. If it is text, save it as UTF-8.")
    if re.match(rb"\[|\{\s*\n", head):
        return "example", _json_batches(file, name, "item" if head.startswith(b"[") else "")
    if head.startswith(b"{"):
        return "line", _line_batches(file)
    return "row", _table_batches(file, name, head.splitlines()[0].decode(errors="replace"))


def _line_batches(file: BinaryIO) -> _Batches:
    """Yield the lines that are not blank."""
    first = 1
    while lines := file.readlines(_BLOCK_BYTES):
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if any(map(bytes.isspace, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if not line.isspace()]
            lines = [line for line in lines if not line.isspace()]
        yield numbers, lines


def _json_batches(file: BinaryIO, name: str, prefix: str) -> _Batches:
    """Yield the items of an array, or with no prefix, objects that each span several lines."""
    import ijson

    items = ijson.items(file, prefix, multiple_values=True, use_float=True)
    first = 1
    while True:
        rows: list[Any] = []
        try:
            rows.extend(islice(items, _BATCH_ROWS))
        except (ijson.JSONError, UnicodeError):
            raise InputError(f"{name}, example {first + len(rows)}: not valid JSON.") from None
        if not rows:
            return
        yield range(first, first + len(rows)), rows
        first += len(rows)


def _table_batches(file: BinaryIO, name: str, header: str | None) -> _Batches:
    """Yield the rows of CSV with this header line, or of Parquet if there is none."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

    try:
        if header is None:
            first = 1
            table = parquet.ParquetFile(file, buffer_size=_BLOCK_BYTES, pre_buffer=False)
            batches = table.iter_batches(_BATCH_ROWS, use_threads=False)
        else:
            first = 2
            separator = max(",;\t|", key=header.count)
            columns = next(csv.reader([header], delimiter=separator))
            batches = arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(block_size=_CSV_BLOCK_BYTES, use_threads=False),
                arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
            )
        for batch in batches:
            yield range(first, first + len(batch)), batch
            first += len(batch)
    except (pa.ArrowException, OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{name} cannot be read as JSONL, JSON, CSV or Parquet: {error!s:.150}") from None
