"""The one table reader: CSV in any dialect, xlsx, Parquet or JSON, packed or not, to a Table."""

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
from flopsheet.files.limits import MAX_ROWS, MAX_TABLE_BYTES, check_shape, too_many_rows
from flopsheet.files.sheet_xml import Merges
from flopsheet.files.questions import Question
from flopsheet.files.table import Table, column_key
from flopsheet.files.text import decode, is_parquet
from flopsheet.files.workbook import SHEET_ROWS, Workbook, is_workbook

# Few enough that the rows die young, before the garbage collector has to walk them again and again.
_CHUNK_ROWS = 2000


def read_table(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    *,
    expected: Collection[str] = (),
    max_rows: int = MAX_ROWS,
    progress: Progress | None = None,
) -> Table:
    """`expected` column names help to find the header among titles and notes."""
    conventions = conventions or Conventions()
    if isinstance(content, bytes):
        content = unpack(content, name, MAX_TABLE_BYTES)
        if is_workbook(content, name):
            return _read_workbook(Workbook(content, name), conventions, expected, max_rows)
        if is_parquet(content):
            return Table(name, parquet.read_frame(content, name, max_rows), conventions, row_noun="row")
    text = decode(content, name, MAX_TABLE_BYTES)
    if json_records.is_json(text):
        keys = set(map(column_key, expected))
        frame, margins = json_records.read_frame(text, name, conventions.sheet, keys, max_rows)
        return Table(name, frame, conventions, row_noun="record", margins=margins)
    check_line_count(text, name, max_rows)
    separator = sniff_separator(text)
    rows = csv_rows(text, name, separator, progress, conventions.stray_quotes)
    return build_table(rows, name, conventions, separator, expected, max_rows)


def _read_workbook(
    book: Workbook, conventions: Conventions, expected: Collection[str], max_rows: int
) -> Table:
    titles = book.chosen(conventions.sheet, {column_key(each) for each in expected}, column_key)
    tables = [
        build_table(
            book.rows(title), book.name, conventions, ",", expected, max_rows, book.markup[title].merges
        )
        for title in titles
    ]
    margins = [*(line for each in tables for line in each.margins), *filter(currencies.mentioned, titles)]
    table = replace(tables[0], notes=book.notes(titles), margins=margins)
    if len(tables) == 1:
        return table
    if sum(len(each.frame) for each in tables) > max_rows:
        raise too_many_rows(book.name, max_rows)
    for title, each in zip(titles, tables, strict=True):
        if set(each.columns) != set(table.columns):
            differ = f"sheets {quoted(titles[0])} and {quoted(title)} have different columns"
            raise Question(f"{book.name}: {differ}, so they are read one at a time.", "sheet", titles)
    frames = [each.frame.set_axis(each.frame.index + place * SHEET_ROWS) for place, each in enumerate(tables)]
    return replace(table, frame=pd.concat(frames), sheets=titles)


def check_line_count(text: str, name: str, max_rows: int) -> None:
    """Refuse at once what cannot be within the limit, even with blank or broken lines."""
    if text.count("\n") > 2 * max_rows + HEAD_ROWS:
        raise too_many_rows(name, max_rows)


def build_table(
    rows: Iterator[Row],
    name: str,
    conventions: Conventions | None = None,
    separator: str = ",",
    expected: Collection[str] = (),
    max_rows: int = MAX_ROWS,
    merges: Merges | None = None,
) -> Table:
    """Find the header, and gather the rows below it. Readers of other layouts enter here."""
    filled = ((line, cells) for line, cells in rows if any(map(str.strip, cells)))
    # Markdown rules off its header with dashes.
    head = [row for row in islice(filled, HEAD_ROWS) if not re.fullmatch(r"[ :]*--[-: ]*", "".join(row[1]))]
    if not head:
        raise InputError(f"{name} has no rows.")
    start = _header_index([cells for _, cells in head], {column_key(each) for each in expected})
    header = head[start][1]
    check_shape(0, len(header), name)
    margins = [" ".join(filter(None, cells)) for _, cells in head[:start]]
    body = _regular(chain(head[start + 1 :], filled), head[start], name, margins)
    lines: list[int] = []
    chunks: list[list[pa.Array]] = []
    while chunk := list(islice(body, _CHUNK_ROWS)):
        lines += (line for line, _ in chunk)
        check_shape(len(lines), len(header), name, max_rows)
        chunks.append(
            [
                pa.array(column, pa.large_string())
                for column in zip(*(cells for _, cells in chunk), strict=True)
            ]
        )
    if not lines:
        raise InputError(f"{name} has a header and no rows.")
    columns, merged, index = {}, {}, pd.Index(lines, dtype="int64")
    for place, title in enumerate(_unique(header)):
        cells = pd.Series(pa.chunked_array([chunk[place] for chunk in chunks]), dtype="str").str.strip()
        for each in chunks:
            each[place] = None
        if merges and place in merges:
            written, cells = cells, _filled_down(cells, lines, merges[place])
            merged[title] = index[cells != written]
        if header[place].strip() or (cells != "").any():
            columns[title] = cells
    frame = pd.DataFrame(columns, copy=False).set_axis(index)
    return Table(name, frame, conventions or Conventions(), separator, margins=margins, merged=merged)


def _filled_down(
    cells: "pd.Series[str]", lines: list[int], merges: list[tuple[int, int]]
) -> "pd.Series[str]":
    """A name or a date that is merged over several rows is true of each. A figure is counted once."""
    source = np.arange(len(cells))
    is_figure = (numbers.are_numeric(cells) & (cells.str.count(r"\.") < 2)).to_numpy()
    for first, last in merges:
        top, end = bisect_left(lines, first), bisect_right(lines, last)
        if top < end and lines[top] == first and not is_figure[top]:
            source[top:end] = top
    return cells.take(source).set_axis(cells.index)


def _header_index(head: list[list[str]], expected: set[str]) -> int:
    """The row that names the most expected columns, or else the first wide row of words."""
    named = [sum(column_key(cell) in expected for cell in cells) for cells in head]
    if max(named) >= 2:
        return named.index(max(named))
    widths = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    # The greatest width that repeats, so that one overlong row is reported and not taken for the header.
    usual = max(widths, key=lambda width: (width > 1, widths.count(width) > 1, width))
    for index, cells in enumerate(head):
        # A saved DataFrame has no name over its index.
        width = widths[index] if cells[0].strip() else widths[index] + 1
        if width >= usual:
            return index
    raise AssertionError("a row of the usual width qualifies")


def _regular(rows: Iterator[Row], header_row: Row, name: str, margins: list[str]) -> Iterator[Row]:
    """Rows as wide as the header, without repeated headers. A note set off below the table goes to `margins`."""
    previous, header = header_row
    width, in_footer = len(header), False
    for line, cells in rows:
        set_off, previous = line > previous + 1 or in_footer, line
        if len(cells) != width or set_off:
            lone = width > 2 and not any(cell.strip() for cell in cells[1:])
            in_footer = lone and (set_off or cells[0].startswith("#"))
            if in_footer:
                margins.append(cells[0])
                continue
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} cells under a header of {width}. "
                    "Put quotes around any cell that holds the separator."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:
            yield line, cells


def _unique(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, start=1):
        title = " ".join(unicodedata.normalize("NFC", cell).split()) or f"Column {place}"
        while title in names:
            title = f"{title} #{place}"
        names[title] = None
    return list(names)
