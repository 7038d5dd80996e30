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
from flopsheet.files.delimited import HEAD_ROWS
from flopsheet.files.text import is_parquet
from flopsheet.trainers.examples import KNOWN_COLUMNS

SAMPLE_ROWS = 4_000
SAMPLE_BYTES = 32_000_000  # A file of very long documents gets a smaller sample.
_BLOCK_BYTES = 1 << 18
_CSV_BLOCK_BYTES = 1 << 23
# Arrow parses a block in pieces of this size, and is about three times as fast after the first.
_MAX_CSV_ROW_BYTES = 1 << 20
_MAX_HEADER_BYTES = 100_000
_BATCH_ROWS = 500
# The fractional parts of its multiples are spread evenly and have no period, so sorted rows do not bias the sample.
_GOLDEN_RATIO = (1 + 5**0.5) / 2

# Each batch has its rows' numbers, and the rows as a list or an Arrow table.
_Batches = Iterator[tuple[Any, Any]]


def sample_rows(
    file: BinaryIO, name: str, progress: Callable[[float], object] | None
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
        chosen = np.flatnonzero(ranks < share).tolist()
        picked = _pick(rows, chosen, name)
        sample += [(ranks[index], numbers[index], row) for index, row in zip(chosen, picked, strict=True)]
        if len(sample) > 2 * SAMPLE_ROWS:
            sample = [entry for entry in sample if entry[0] < share]
        if progress and file.tell() / size > done + 0.01:
            done = file.tell() / size
            progress(done)
    if not count:
        raise InputError(f"{name} has no examples.")
    return count, {f"{unit} {number}": row for rank, number, row in sample if rank < share}


def _pick(rows: Any, indices: list[int], name: str) -> list[Any]:
    """Return the rows of a batch at these indices."""
    if isinstance(rows, list) or not indices:
        return [rows[index] for index in indices]
    try:
        return list(rows.take(indices).to_pylist())
    except (ValueError, OverflowError):
        raise InputError(f"{name} is damaged, or has text that is not UTF-8.") from None


def _open_batches(file: BinaryIO, name: str) -> tuple[str, _Batches]:
    """Return what the file's rows are called, and its batches. The first bytes tell the format."""
    file.seek(0)
    head = file.read(_BLOCK_BYTES)
    file.seek(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
    lines = head[:_MAX_HEADER_BYTES].removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    head = head.removeprefix(codecs.BOM_UTF8).lstrip(b" \r\n")
    if not head:
        raise InputError(f"{name} is empty.")
    if is_parquet(head):
        return "row", _parquet_batches(file, name)
    if is_compressed(head):
        raise InputError(f"{name} is an archive or a workbook. Unpack it, or save it as CSV.")
    if b"\0" in head[:8]:
        raise InputError(f"{name} is not JSONL, JSON, CSV or Parquet. If it is text, save it as UTF-8.")
    if re.match(rb"\[|\{\s*\n", head):
        return "example", _json_batches(file, name, "item" if head.startswith(b"[") else "")
    if head.startswith(b"{"):
        return "line", _line_batches(file)
    header = _find_header(lines)
    file.seek(sum(map(len, lines[: header + 1])), io.SEEK_CUR)
    return "row", _csv_batches(file, name, lines[header].rstrip(b"\r\n"))


def _find_header(lines: list[bytes]) -> int:
    """Return the index of the first line that names a known column, or else of the first that is not blank."""
    for index, line in enumerate(lines[:HEAD_ROWS]):
        cells = re.split("[,;\t|]", line.decode(errors="replace").lower())
        if KNOWN_COLUMNS.intersection(cell.strip('" \r\n') for cell in cells):
            return index
    return next((index for index, line in enumerate(lines) if line.strip()), 0)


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


def _csv_batches(file: BinaryIO, name: str, header: bytes) -> _Batches:
    """Yield the rows below this header line."""
    import pyarrow as pa
    from pyarrow import compute
    from pyarrow import csv as arrow_csv

    try:
        titles = header.decode()
    except UnicodeError:
        raise InputError(f"{name} has text that is not UTF-8.") from None
    separator = max(",;\t|", key=titles.count)
    columns = next(csv.reader([titles], delimiter=separator))
    first = 2
    # Arrow's own streaming reader reads ahead on a thread, which can abort the process after an error.
    for block in _blocks_of_rows(file):
        try:
            rows = arrow_csv.read_csv(
                pa.BufferReader(block),
                arrow_csv.ReadOptions(column_names=columns, block_size=_MAX_CSV_ROW_BYTES, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=_skip_if_blank
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
            )
        except pa.ArrowException as error:
            raise _csv_error(name, error, first - 1) from None
        # A spreadsheet saves an empty row as separators alone.
        is_filled = np.any([compute.binary_length(column).to_numpy() for column in rows.columns], axis=0)
        yield first + np.flatnonzero(is_filled), rows if is_filled.all() else rows.filter(is_filled)
        first += len(rows)


def _skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip(" ,;\t|") else "skip"


def _blocks_of_rows(file: Any) -> Iterator[memoryview]:
    """Yield blocks of CSV that end at a line break outside quotes. They share one buffer, which halves the time."""
    buffer = bytearray(_CSV_BLOCK_BYTES)
    while (size := file.readinto(buffer)) == len(buffer):
        last_line_end = end = buffer.rfind(b"\n") + 1 or size
        quotes = np.count_nonzero(np.frombuffer(buffer, np.uint8, end) == ord('"'))
        while quotes % 2:
            start = buffer.rfind(b"\n", 0, end - 1) + 1
            quotes -= buffer.count(b'"', start, end)
            end = start
        # A stray quote in the first line is never closed.
        end = end or last_line_end
        file.seek(end - size, io.SEEK_CUR)
        yield memoryview(buffer)[:end]
    if size:
        yield memoryview(buffer)[:size]


def _csv_error(name: str, error: Exception, rows_before: int) -> InputError:
    """Return Arrow's error, with its row counted from the start of the file."""
    if "straddl" in str(error):
        return InputError(
            f"{name} has a row of over 1 MB, or a quote that is never closed. Save it as JSONL."
        )
    reason = re.sub(r"Row #(\d+)", lambda row: f"row {int(row[1]) + rows_before}", str(error), count=1)
    return InputError(f"{name} is not JSONL, JSON or Parquet, and cannot be read as CSV: {reason:.150}")


def _parquet_batches(file: BinaryIO, name: str) -> _Batches:
    import pyarrow as pa
    from pyarrow import parquet

    first = 1
    try:
        table = parquet.ParquetFile(file, buffer_size=_BLOCK_BYTES, pre_buffer=False)
        for rows in table.iter_batches(_BATCH_ROWS, use_threads=False):
            yield range(first, first + len(rows)), rows
            first += len(rows)
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError(f"{name} is damaged or incomplete Parquet.") from None
