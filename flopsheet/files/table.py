"""Columns of text that remember their lines, read as numbers or dates. A bad cell is refused by its place."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice
from flopsheet.files import dates, numbers
from flopsheet.files.conventions import MEANINGS, Conventions, Unreadable
from flopsheet.files.questions import Question
from flopsheet.files.workbook import SHEET_ROWS, UNCOMPUTED

TOTAL_LABEL = r"(?i)((grand|sub|filtered)[ -]?)?(totals?|sum|summe|gesamt)\s*:?"
_TOTAL_WORD = (
    r"(sub-?)?totals?|sum|overall|average|mean|all|ytd"
    r"|summ?a|\w*summe|gesamt\w*|totale|totaal|totalt|итого|合計|合计"
)
# `speech Total`, `Total for March`, `All projects`
LIKE_A_TOTAL = rf"(?i)({_TOTAL_WORD})([ :(].*)?|.+ ({_TOTAL_WORD}):?"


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

    def dates(self, column: str | None) -> "pd.Series[pd.Timestamp]":
        if column is None:
            return pd.Series(pd.NaT, index=self.frame.index, dtype="datetime64[s]")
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
