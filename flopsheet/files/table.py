"""A table of text cells that parses its columns on demand, and reports a bad cell by line and column."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice
from flopsheet.files import dates, numbers
from flopsheet.files.conventions import CHOICE_LABELS, Conventions
from flopsheet.files.questions import Question

SHEET_ROWS = 2**21  # more rows than a sheet can have
UNCOMPUTED = "#UNCOMPUTED"  # stands for a formula that has no saved value


def column_key(name: str) -> str:
    """Return a column name without case, spaces or punctuation, so that `GPU hours` equals `gpu_hours`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Table:
    """The cells of one file, with what is needed to parse them and to point at a bad one."""

    name: str
    frame: pd.DataFrame  # trimmed text cells, indexed by line number
    conventions: Conventions
    separator: str = ","
    row_noun: str = "line"
    surrounding_text: Sequence[str] = ()  # the titles above the header, and the notes below the rows
    notes: Sequence[str] = ()  # for the user, such as which sheets were read
    sheets: Sequence[str] = ()  # those that were read; each one's lines start at a multiple of SHEET_ROWS

    @property
    def columns(self) -> list[str]:
        """The column names, in the file's order."""
        return list(self.frame.columns)

    def find(self, *names: str) -> str | None:
        """Return the column for the first of these names that matches one, ignoring case, spacing and `(units)`."""
        return next(filter(None, map(self._columns_by_key.get, map(column_key, names))), None)

    def require(self, *names: str) -> str:
        """Return the column that `find` gives, or raise an InputError that lists the columns."""
        if names[0] in self.columns:
            return names[0]
        column = self.find(*names)
        if column is None:
            listed = display.listing(self.columns, 20)
            raise InputError(f"{self.name} has no column {quoted(names[0])}. It has {listed}.")
        return column

    def where(self, keep: "pd.Series[bool]") -> "Table":
        """Return the table with only these rows."""
        if keep.all():
            return self
        # Arrow would copy every column, even to select no rows.
        return replace(self, frame=self.frame[keep] if keep.any() else self.frame.iloc[:0])

    def with_column(self, column: str, cells: "pd.Series[str]") -> "Table":
        """Return the table with this column added or replaced."""
        frame = self.frame.copy(deep=False)
        frame[column] = cells
        return replace(self, frame=frame)

    def rows_matching(self, pattern: str) -> "pd.Series[bool]":
        """Return which rows have a cell that fully matches the pattern, in the first 100 columns."""
        # Labels come first, and a tracker's export can have thousands of metrics after them.
        frame = self.frame.iloc[:, :100]
        cells = pd.concat([frame[name] for name in frame], ignore_index=True)
        matches = cells.str.fullmatch(pattern).to_numpy(bool).reshape(frame.shape[::-1])
        return pd.Series(matches.any(axis=0), index=frame.index)

    def text(self, column: str | None, blank: str = "") -> "pd.Series[str]":
        """Return a column as normalized text. Empty cells, and every row if `column` is None, become `blank`."""
        if column is None:
            return pd.Series(blank, index=self.frame.index, dtype="str")
        cells = self.frame[column]
        if not cells.str.isascii().all():
            cells = cells.str.normalize("NFC")
        return cells.mask(cells.isin(("", "NULL")), blank)

    def decimals(self, column: str) -> "pd.Series[str]":
        """Return a column of numbers as plain decimal text, for exact money. Blanks stay blank."""
        return self._parse_once(numbers.parse_decimals, column, self._default_decimal_mark)

    def numbers(self, column: str) -> "pd.Series[float]":
        """Return a column as floats, with NaN for blanks."""
        text = self.decimals(column)
        values = text.mask(text == "").astype("float64[pyarrow]").astype("float64")
        self.reject_rows(values.abs() > 1e100, column, "is too large")
        return values

    def dates(self, column: str | None) -> "pd.Series[pd.Timestamp]":
        """Return a column as timestamps. Blanks, and every row if `column` is None, become NaT."""
        if column is None:
            return pd.Series(pd.NaT, index=self.frame.index, dtype="datetime64[s]")
        return self._parse_once(
            dates.parse_dates, column, self._default_date_order, self.conventions.utc_offset
        )

    def parse_cells(self, column: str, parse: Callable[[str], Any]) -> "pd.Series[Any]":
        """Return a column with `parse` applied once to each distinct cell. Its ValueError says why a cell is bad."""
        codes, distinct = pd.factorize(self.frame[column])
        values = []
        for cell in distinct.tolist():
            try:
                values.append(parse(cell))
            except ValueError as error:
                self.reject_rows(self.frame[column] == cell, column, str(error))
        return pd.Series(values).take(codes).set_axis(self.frame.index)

    def _default_decimal_mark(self) -> str | None:
        """Return the user's decimal mark, or else the one that the rest of the file uses."""
        if self.conventions.decimal:
            return self.conventions.decimal
        columns = (cells for _, cells in self.frame.head(2000).items() if numbers.mostly_numeric(cells))
        marks = set(map(numbers.detect_decimal_mark, columns)) - {None}
        if len(marks) == 1:
            return marks.pop()
        return "point" if self.separator == "," else None

    def _default_date_order(self) -> str | None:
        """Return the user's date order, or else the one that the other columns use."""
        orders = {dates.detect_date_order(cells) for _, cells in self.frame.items()} - {None}
        if self.conventions.date_order or len(orders) != 1:
            return self.conventions.date_order
        return orders.pop()

    def location(self, line: int) -> str:
        """Return a row's location for a message, such as `line 3` or `sheet 'March', line 3`."""
        if len(self.sheets) > 1:
            return f"sheet {quoted(self.sheets[line // SHEET_ROWS])}, line {line % SHEET_ROWS}"
        return f"{self.row_noun} {line}"

    def error(
        self, line: int, column: str, reason: str, field: str | None = None, choices: Sequence[str] = ()
    ) -> InputError:
        """Return the error for one cell. It is a Question if `field` names the convention that would answer it."""
        cell = str(self.frame.at[line, column])
        problem = f"{quoted(cell) if cell else 'a blank'} {reason}"
        if cell == UNCOMPUTED:
            problem = "a formula has no saved value. Open the workbook in a spreadsheet, and save it"
        message = f"{self.name}, {self.location(line)}, column {quoted(column)}: {problem}."
        if field is None or field not in Conventions.model_fields:
            return InputError(message, field)
        declared = Conventions.declared(field)
        if isinstance(declared, Choice):
            choices = choices or declared.options
        if not choices:
            message += f" {declared.label}: {declared.help}"
        return Question(message, field, {choice: CHOICE_LABELS.get(choice, choice) for choice in choices})

    def reject_rows(
        self,
        bad: "pd.Series[bool]",
        column: str,
        reason: str,
        field: str | None = None,
        choices: Sequence[str] = (),
    ) -> None:
        """Raise `error` for the first row that is marked as bad, if there is one."""
        if bad.any():
            raise self.error(int(bad.index[bad][0]), column, reason, field, choices)

    @cached_property
    def _columns_by_key(self) -> dict[str, str]:
        without_units = {
            column_key(re.sub(r"[(\[].*[)\]]$", "", name)): name for name in reversed(self.columns)
        }
        return without_units | {column_key(name): name for name in reversed(self.columns)}

    @cached_property
    def _parsed_columns(self) -> dict[object, "pd.Series[Any]"]:
        return {}

    def _parse_once(
        self, parse: Callable[..., "pd.Series[Any]"], column: str, *options: object
    ) -> "pd.Series[Any]":
        """Return `parse(cells, reject, *options)`, cached, since readers ask for one column several times."""
        if (parse, column) not in self._parsed_columns:
            cells = self.frame[column]
            self._parsed_columns[parse, column] = parse(
                cells, lambda bad, *why: self.reject_rows(bad, column, *why), *options
            )
        return self._parsed_columns[parse, column].copy(deep=False)
