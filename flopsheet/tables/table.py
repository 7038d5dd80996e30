"""The one table reader: CSV in any dialect, or xlsx, to columns of text that remember their lines."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.tables import dates, numbers
from flopsheet.tables.conventions import Conventions, Unreadable
from flopsheet.tables.delimited import HEAD_ROWS, Progress, Row, csv_rows, sniff_separator
from flopsheet.tables.text import decode
from flopsheet.tables.workbook import is_workbook, workbook_rows

MAX_TABLE_BYTES = 500_000_000
MAX_ROWS = 3_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000

# Few enough that the rows die young, before the garbage collector has to walk them again and again.
_CHUNK_ROWS = 2000
_TOTAL = r"(?i)((grand|sub)[ -]?)?(totals?|sum|summe|gesamt)\s*:?"


def column_key(name: str) -> str:
    """`GPU hours`, `gpu_hours` and `GPUHours ` name one column."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _first(bad: "pd.Series[bool]") -> int:
    return int(bad.index[bad][0])


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame  # trimmed text cells, indexed by line number
    conventions: Conventions
    separator: str = ","
    row_noun: str = "line"

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, *names: str) -> str | None:
        """The first of these that is a column, whatever its case, spacing or unit in brackets."""
        return next((self._by_key[key] for key in map(column_key, names) if key in self._by_key), None)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        bare = {column_key(re.sub(r"[(\[].*[)\]]$", "", name)): name for name in reversed(self.columns)}
        return bare | {column_key(name): name for name in reversed(self.columns)}

    def need(self, *names: str) -> str:
        if names[0] in self.columns:
            return names[0]
        if column := self.find(*names):
            return column
        raise InputError(
            f"{self.name} has no column {quoted(names[0])}. It has {display.listing(self.columns, 20)}."
        )

    def where(self, keep: "pd.Series[bool]") -> "Table":
        return self if keep.all() else replace(self, frame=self.frame[keep])

    def without_totals(self) -> "Table":
        """A total row says so, and holds no other words."""
        frame = self.frame
        labelled = pd.concat([frame[name].str.fullmatch(_TOTAL) for name in self.columns], axis=1).any(axis=1)
        words = frame[labelled].map(lambda cell: bool(cell) and not numbers.looks_numeric(cell)).sum(axis=1)
        return self.where(pd.Series(~frame.index.isin(words.index[words == 1]), index=frame.index))

    def text(self, column: str | None, blank: str = "") -> "pd.Series[str]":
        if column is None:
            return pd.Series(blank, index=self.frame.index, dtype="str")
        cells = self.frame[column]
        if not cells.str.isascii().all():
            cells = cells.str.normalize("NFC")
        return cells.mask(cells.isin(("", "NULL")), blank)

    def decimals(self, column: str) -> "pd.Series[str]":
        """Numbers as plain decimal text, for exact money. A blank stays blank."""
        try:
            return numbers.plain_decimals(self.frame[column], lambda: self._decimal_mark)
        except Unreadable as problem:
            raise self.error(_first(problem.bad), column, problem.reason, problem.field) from None

    def numbers(self, column: str) -> "pd.Series[float]":
        """A blank is NaN, never zero."""
        text = self.decimals(column)
        values = text.mask(text == "").astype("float64[pyarrow]").astype("float64")
        self.refuse(values.abs() > 1e100, column, "is too large to be a real figure")
        return values

    def dates(self, column: str) -> "pd.Series[pd.Timestamp]":
        try:
            return dates.parse(self.frame[column], lambda: self._date_order)
        except Unreadable as problem:
            raise self.error(_first(problem.bad), column, problem.reason, problem.field) from None

    def parsed(self, column: str, parse: Callable[[str], Any]) -> "pd.Series[Any]":
        """Each distinct cell through `parse`, whose ValueError gives the reason for a refusal."""
        codes, distinct = pd.factorize(self.frame[column])
        values = []
        for code, cell in enumerate(distinct.tolist()):
            try:
                values.append(parse(cell))
            except ValueError as error:
                raise self.error(int(self.frame.index[codes == code][0]), column, str(error)) from None
        return pd.Series(values).take(codes).set_axis(self.frame.index)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """For a column that does not settle it alone: the user's word, the other columns, the separator."""
        if self.conventions.decimal:
            return self.conventions.decimal
        seen = {
            numbers.decimal_mark(cells)
            for _, cells in self.frame.head(2000).items()
            if numbers.mostly_numeric(cells)
        }
        seen.discard(None)
        return seen.pop() if len(seen) == 1 else "point" if self.separator == "," else None

    @cached_property
    def _date_order(self) -> str | None:
        seen = {dates.order_of(cells) for _, cells in self.frame.items()} - {None}
        return self.conventions.date_order or (seen.pop() if len(seen) == 1 else None)

    def error(self, line: int, column: str, reason: str, field: str | None = None) -> InputError:
        cell = str(self.frame.at[line, column])
        return InputError(
            f"{self.name}, {self.row_noun} {line}, column {quoted(column)}: "
            f"{quoted(cell) if cell else 'a blank'} {reason}.",
            field,
        )

    def refuse(self, bad: "pd.Series[bool]", column: str, reason: str) -> None:
        if bad.any():
            raise self.error(_first(bad), column, reason)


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
    if isinstance(content, bytes) and is_workbook(content, name):
        rows, separator = (
            workbook_rows(content, name, {column_key(each) for each in expected}, column_key),
            ",",
        )
    else:
        text = decode(content, name, MAX_TABLE_BYTES)
        check_line_count(text, name, max_rows)
        separator = sniff_separator(text)
        rows = csv_rows(text, name, separator, progress)
    return build_table(rows, name, conventions, separator, expected, max_rows)


def check_line_count(text: str, name: str, max_rows: int) -> None:
    """Refuse at once what cannot be within the limit, even with blank or broken lines."""
    if text.count("\n") > 2 * max_rows + HEAD_ROWS:
        raise _too_many_rows(name, max_rows)


def _too_many_rows(name: str, max_rows: int) -> InputError:
    return InputError(f"{name} has more than {max_rows:,} rows, the limit. Split it.")


def build_table(
    rows: Iterator[Row],
    name: str,
    conventions: Conventions | None = None,
    separator: str = ",",
    expected: Collection[str] = (),
    max_rows: int = MAX_ROWS,
) -> Table:
    """Find the header, and gather the rows below it. Readers of other layouts enter here."""
    filled = ((line, cells) for line, cells in rows if any(map(str.strip, cells)))
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError(f"{name} has no rows.")
    start = _header_index([cells for _, cells in head], {column_key(each) for each in expected})
    header = head[start][1]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, the limit.")
    max_rows = min(max_rows, MAX_CELLS // len(header))
    body = _regular(chain(head[start + 1 :], filled), head[start], name)
    lines: list[int] = []
    chunks: list[list[pa.Array]] = []
    while chunk := list(islice(body, _CHUNK_ROWS)):
        lines += (line for line, _ in chunk)
        if len(lines) > max_rows:
            raise _too_many_rows(name, max_rows)
        chunks.append(
            [
                pa.array(column, pa.large_string())
                for column in zip(*(cells for _, cells in chunk), strict=True)
            ]
        )
    if not lines:
        raise InputError(f"{name} has a header and no rows.")
    columns = {}
    for place, title in enumerate(_unique(header)):
        cells = pd.Series(pa.chunked_array([chunk[place] for chunk in chunks]), dtype="str").str.strip()
        for each in chunks:
            each[place] = None
        if header[place].strip() or (cells != "").any():
            columns[title] = cells
    frame = pd.DataFrame(columns, copy=False).set_axis(pd.Index(lines, dtype="int64"))
    return Table(name, frame, conventions or Conventions(), separator)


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


def _regular(rows: Iterator[Row], header_row: Row, name: str) -> Iterator[Row]:
    """Rows as wide as the header, without repeated headers or a note set off below the table."""
    previous, header = header_row
    width, in_footer = len(header), False
    for line, cells in rows:
        set_off, previous = line > previous + 1 or in_footer, line
        if len(cells) != width or set_off:
            lone = width > 2 and not any(cell.strip() for cell in cells[1:])
            in_footer = lone and (set_off or cells[0].startswith("#"))
            if in_footer:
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
