"""The one table reader: CSV in any dialect, or xlsx, to columns of text that remember their lines."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain, islice
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice
from flopsheet.tables import currencies, dates, numbers
from flopsheet.tables.conventions import MEANINGS, Conventions, Unreadable
from flopsheet.tables.delimited import HEAD_ROWS, Progress, Row, csv_rows, sniff_separator
from flopsheet.tables.markup import Merges
from flopsheet.tables.questions import Question
from flopsheet.tables.text import decode
from flopsheet.tables.workbook import SHEET_ROWS, UNCOMPUTED, Workbook, is_workbook

MAX_TABLE_BYTES = 500_000_000
MAX_ROWS = 3_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
TOTAL_LABEL = r"(?i)((grand|sub|filtered)[ -]?)?(totals?|sum|summe|gesamt)\s*:?"
_TOTAL_WORD = (
    r"(sub-?)?totals?|sum|overall|average|mean|all|ytd"
    r"|summ?a|\w*summe|gesamt\w*|totale|totaal|totalt|итого|合計|合计"
)
# `speech Total`, `Total for March`, `All projects`
LIKE_A_TOTAL = rf"(?i)({_TOTAL_WORD})([ :(].*)?|.+ ({_TOTAL_WORD}):?"

# Few enough that the rows die young, before the garbage collector has to walk them again and again.
_CHUNK_ROWS = 2000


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
    margins: Sequence[str] = ()  # the titles above the header, and the notes below the rows
    notes: Sequence[str] = ()  # which sheets were read
    sheets: Sequence[str] = ()  # if there are several, each one's lines start at a multiple of SHEET_ROWS
    merged: Mapping[str, "pd.Index[int]"] = field(default_factory=dict)  # the lines filled from a merged cell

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
        if keep.all():
            return self
        # Arrow copies every column to take no rows from it.
        return replace(self, frame=self.frame[keep] if keep.any() else self.frame.iloc[:0])

    def with_column(self, column: str, cells: "pd.Series[str]") -> "Table":
        frame = self.frame.copy(deep=False)
        frame[column] = cells
        return replace(self, frame=frame)

    def labelled(self, pattern: str) -> "pd.Series[bool]":
        """The rows in which some cell is such a label. Labels come before a tracker's thousands of metrics."""
        frame = self.frame.iloc[:, :100]
        cells = pd.concat([frame[name] for name in frame], ignore_index=True)
        matches = cells.str.fullmatch(pattern).to_numpy(bool).reshape(frame.shape[::-1])
        return pd.Series(matches.any(axis=0), index=frame.index)

    def without_totals(self) -> "Table":
        """For a table that is not summed. A total row says so, holds no other words, and mostly adds up."""
        frame, labelled = self.frame, self.labelled(LIKE_A_TOTAL)
        if not labelled.any():
            return self
        values = frame.apply(numbers.rough_values)
        own, above = values[labelled], values.mask(labelled, axis=0).fillna(0).cumsum()[labelled]
        sums = (above, above.diff(), values[~labelled].sum(), values[~labelled].mean())
        adds_up = reduce(or_, ((own - each).abs() <= 0.005 * own.abs() for each in sums)).sum(axis=1)
        words = ((frame[labelled] != "") & own.isna()).sum(axis=1)
        # One figure that agrees by chance does not make `all layers` a total.
        enough = (adds_up == own.count(axis=1)) & (adds_up > 1) & ((~labelled).sum() > 1)
        enough |= self.where(labelled).labelled(TOTAL_LABEL) & (2 * adds_up >= own.count(axis=1))
        return self.where(~((words == 1) & enough).reindex(frame.index, fill_value=False))

    def text(self, column: str | None, blank: str = "") -> "pd.Series[str]":
        if column is None:
            return pd.Series(blank, index=self.frame.index, dtype="str")
        cells = self.frame[column]
        if not cells.str.isascii().all():
            cells = cells.str.normalize("NFC")
        return cells.mask(cells.isin(("", "NULL")), blank)

    def decimals(self, column: str) -> "pd.Series[str]":
        """Numbers as plain decimal text, for exact money. A blank stays blank."""
        return self._read(
            "decimals", column, lambda cells: numbers.plain_decimals(cells, lambda: self._decimal_mark)
        )

    def numbers(self, column: str) -> "pd.Series[float]":
        """A blank is NaN, never zero."""
        text = self.decimals(column)
        values = text.mask(text == "").astype("float64[pyarrow]").astype("float64")
        self.refuse(values.abs() > 1e100, column, "is too large to be a real figure")
        return values

    def dates(self, column: str) -> "pd.Series[pd.Timestamp]":
        offset = self.conventions.utc_offset
        return self._read("dates", column, lambda cells: dates.parse(cells, lambda: self._date_order, offset))

    def _read(
        self, kind: str, column: str, read: Callable[["pd.Series[str]"], "pd.Series[Any]"]
    ) -> "pd.Series[Any]":
        try:
            if (kind, column) not in self._already_read:
                self._already_read[kind, column] = read(self.frame[column])
        except Unreadable as problem:
            raise self.error(_first(problem.bad), column, problem.reason, problem.field) from None
        return self._already_read[kind, column].copy(deep=False)

    @cached_property
    def _already_read(self) -> dict[tuple[str, str], "pd.Series[Any]"]:
        return {}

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

    def place(self, line: int) -> str:
        if self.sheets:
            return f"sheet {quoted(self.sheets[line // SHEET_ROWS])}, line {line % SHEET_ROWS}"
        return f"{self.row_noun} {line}"

    def error(
        self, line: int, column: str, reason: str, field: str | None = None, choices: Sequence[str] = ()
    ) -> InputError:
        """A question, if `field` is a convention that would settle it."""
        cell = str(self.frame.at[line, column])
        shown = quoted(cell) if cell else "a blank"
        if cell == UNCOMPUTED:
            shown, reason = "a formula", "has no saved value. Open the workbook in a spreadsheet, and save it"
        message = f"{self.name}, {self.place(line)}, column {quoted(column)}: {shown} {reason}."
        if field is None or field not in Conventions.model_fields:
            return InputError(message, field)
        declared = Conventions.declared(field)
        choices = choices or (declared.options if isinstance(declared, Choice) else ())
        meanings = {choice: MEANINGS.get(choice, choice) for choice in choices}
        return Question(message if choices else f"{message} {declared.help}", field, meanings)

    def refuse(
        self,
        bad: "pd.Series[bool]",
        column: str,
        reason: str,
        field: str | None = None,
        choices: Sequence[str] = (),
    ) -> None:
        if bad.any():
            raise self.error(_first(bad), column, reason, field, choices)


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
    if isinstance(content, bytes) and is_workbook(content, name):
        return _read_workbook(Workbook(content, name), conventions, expected, max_rows)
    text = decode(content, name, MAX_TABLE_BYTES)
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
        raise _too_many_rows(book.name, max_rows)
    for title, each in zip(titles, tables, strict=True):
        if set(each.columns) != set(table.columns):
            differ = f"sheets {quoted(titles[0])} and {quoted(title)} have different columns"
            raise Question(f"{book.name}: {differ}, so they are read one at a time.", "sheet", titles)
    frames = [each.frame.set_axis(each.frame.index + place * SHEET_ROWS) for place, each in enumerate(tables)]
    return replace(table, frame=pd.concat(frames), sheets=titles)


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
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, the limit.")
    max_rows = min(max_rows, MAX_CELLS // len(header))
    margins = [" ".join(filter(None, cells)) for _, cells in head[:start]]
    body = _regular(chain(head[start + 1 :], filled), head[start], name, margins)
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
