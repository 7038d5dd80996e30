"""Read any table: CSV in any dialect, xlsx, Parquet or JSON, compressed or not."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from costcore.base.errors import InputError, quoted
from flopsheet.files import currencies, json_records, numbers, parquet
from flopsheet.files.archives import unpack
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import HEAD_ROWS, Progress, Row, csv_rows, sniff_separator
from flopsheet.files.limits import MAX_ROWS, MAX_TABLE_BYTES, check_line_count, check_shape
from flopsheet.files.questions import Question
from flopsheet.files.sheet_xml import Merges
from flopsheet.files.table import SHEET_ROWS, Table, column_key
from flopsheet.files.text import decode, is_parquet
from flopsheet.files.workbook import Workbook, is_workbook

# Rows are converted to Arrow in small chunks, so that the garbage collector has few lists to scan.
_CHUNK_ROWS = 2000
_MARKDOWN_RULE = re.compile(r"[ :]*--[-: ]*")


def read_table(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    *,
    expected: Collection[str] = (),
    max_rows: int = MAX_ROWS,
    progress: Progress | None = None,
) -> Table:
    """Return the table in a file. The format is recognized by the content.

    Args:
        content: The file's bytes, or pasted text.
        name: The file's name, for messages.
        conventions: The user's answers so far.
        expected: Likely column names, which help to find the header, the sheet, or the list in a JSON file.
        max_rows: The most rows that the table may have.
        progress: Called with the fraction of a CSV file that has been read.
    """
    conventions = conventions or Conventions()
    expected_keys = set(map(column_key, expected))
    content = decode_if_text(content, name)
    if isinstance(content, bytes):
        if is_parquet(content):
            return Table(name, parquet.read_frame(content, name, max_rows), conventions, row_noun="row")
        return _read_workbook(Workbook(content, name), conventions, expected_keys, max_rows)
    if json_records.is_json(content):
        frame, surrounding_text = json_records.read_frame(
            content, name, conventions.sheet, expected_keys, max_rows
        )
        return Table(name, frame, conventions, row_noun="record", surrounding_text=surrounding_text)
    check_line_count(content, name, max_rows)
    separator = sniff_separator(content)
    rows = csv_rows(content, name, separator, progress, conventions.stray_quotes)
    return replace(_build_table(rows, name, conventions, expected_keys, max_rows, {}), separator=separator)


def decode_if_text(content: bytes | str, name: str) -> bytes | str:
    """Unpack a file, and return its text. A workbook or a Parquet file is returned as bytes."""
    if isinstance(content, bytes):
        content = unpack(content, name, MAX_TABLE_BYTES)
        if is_workbook(content, name) or is_parquet(content):
            return content
    return decode(content, name, MAX_TABLE_BYTES)


def _read_workbook(book: Workbook, conventions: Conventions, expected_keys: set[str], max_rows: int) -> Table:
    """Return the chosen sheets as one table."""
    titles = book.choose_sheets(conventions.sheet, expected_keys)
    frames: list[pd.DataFrame] = []
    surrounding_text: list[str] = []
    for title in titles:
        merges = book.details[title].merges
        sheet = _build_table(book.rows(title), book.name, conventions, expected_keys, max_rows, merges)
        if frames and set(sheet.columns) != set(frames[0].columns):
            problem = f"sheets {quoted(titles[0])} and {quoted(title)} have different columns"
            raise Question(f"{book.name}: {problem}, so they must be read one at a time.", "sheet", titles)
        frames.append(sheet.frame.set_axis(sheet.frame.index + len(frames) * SHEET_ROWS))
        surrounding_text += sheet.surrounding_text
    frame = pd.concat(frames)
    check_shape(*frame.shape, book.name, max_rows)
    surrounding_text += filter(currencies.find_currencies, titles)
    return Table(
        book.name,
        frame,
        conventions,
        surrounding_text=surrounding_text,
        notes=book.notes(titles),
        sheets=titles,
    )


def _build_table(
    rows: Iterator[Row],
    name: str,
    conventions: Conventions,
    expected_keys: set[str],
    max_rows: int,
    merges: Merges,
) -> Table:
    """Find the header, and collect the rows below it."""
    filled = ((line, cells) for line, cells in rows if any(map(str.strip, cells)))
    head = [
        (line, cells)
        for line, cells in islice(filled, HEAD_ROWS)
        if not _MARKDOWN_RULE.fullmatch("".join(cells))
    ]
    if not head:
        raise InputError(f"{name} has no rows.")
    start = _find_header([cells for _, cells in head], expected_keys)
    _, header = head[start]
    check_shape(0, len(header), name)
    surrounding_text = [" ".join(filter(None, cells)) for _, cells in head[:start]]
    body = _body_rows(chain(head[start + 1 :], filled), head[start], name, surrounding_text)
    lines: list[int] = []
    chunks_by_column: list[list[pa.Array]] = [[] for _ in header]
    while chunk := list(islice(body, _CHUNK_ROWS)):
        lines += (line for line, _ in chunk)
        check_shape(len(lines), len(header), name, max_rows)
        transposed = zip(*(cells for _, cells in chunk), strict=True)
        for chunks, column in zip(chunks_by_column, transposed, strict=True):
            chunks.append(pa.array(column, pa.large_string()))
    if not lines:
        raise InputError(f"{name} has a header and no rows.")
    columns = {}
    for index, title in enumerate(_unique_names(header)):
        # Popping frees each untrimmed column before the next one is copied.
        cells = pd.Series(pa.chunked_array(chunks_by_column.pop(0)), dtype="str").str.strip()
        if index in merges:
            cells = _fill_merged_cells(cells, lines, merges[index])
        if header[index].strip() or (cells != "").any():
            columns[title] = cells
    return Table(
        name,
        pd.DataFrame(columns, copy=False).set_axis(np.array(lines)),
        conventions,
        surrounding_text=surrounding_text,
    )


def _fill_merged_cells(
    cells: "pd.Series[str]", lines: list[int], merges: list[tuple[int, int]]
) -> "pd.Series[str]":
    """Copy a merged name or date to each of its rows. A merged number stays in its first row, to count once."""
    source_rows = np.arange(len(cells))
    is_number = (numbers.are_numeric(cells) & (cells.str.count(r"\.") < 2)).to_numpy()
    for first, last in merges:
        top, end = bisect_left(lines, first), bisect_right(lines, last)
        if top < end and lines[top] == first and not is_number[top]:
            source_rows[top:end] = top
    return cells.take(source_rows).set_axis(cells.index)


def _find_header(head: list[list[str]], expected_keys: set[str]) -> int:
    """Return the index of the row with the most expected column names, or else of the first full-width row."""
    matches = [sum(column_key(cell) in expected_keys for cell in cells) for cells in head]
    if max(matches) >= 2:
        return matches.index(max(matches))
    widths = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    # Prefer a width that repeats, so that one overlong row is reported and not taken for the header.
    full_width = max(widths, key=lambda width: (width > 1, widths.count(width) > 1, width))
    # A blank first cell counts, since a saved DataFrame has no name over its index.
    return next(
        index for index, cells in enumerate(head) if widths[index] + (not cells[0].strip()) >= full_width
    )


def _body_rows(rows: Iterator[Row], header_row: Row, name: str, surrounding_text: list[str]) -> Iterator[Row]:
    """Yield rows padded to the header's width, without repeated headers. Footnotes go to `surrounding_text`."""
    previous_line, header = header_row
    width, in_footer = len(header), False
    for line, cells in rows:
        is_detached = line > previous_line + 1 or in_footer
        previous_line = line
        if len(cells) != width or is_detached:
            has_one_cell = width > 2 and not any(map(str.strip, cells[1:]))
            in_footer = has_one_cell and (is_detached or cells[0].startswith("#"))
            if in_footer:
                surrounding_text.append(cells[0])
                continue
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} cells under a header of {width}. "
                    "Put quotes around any cell that contains the separator."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:
            yield line, cells


def _unique_names(header: list[str]) -> list[str]:
    """Return a distinct name for each column. Blank and repeated names get the column's number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        name = " ".join(unicodedata.normalize("NFC", cell).split()) or f"Column {number}"
        while name in names:
            name = f"{name} #{number}"
        names[name] = None
    return list(names)
