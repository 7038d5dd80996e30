"""Total and subtotal rows. A label alone does not make one, nor does a sum alone: a method may be called `sum`."""

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from flopsheet.tables import numbers
from flopsheet.tables.table import TOTAL_LABEL, Table
from flopsheet.tables.workbook import SHEET_ROWS

_WORD = (
    r"(sub-?)?totals?|sum|summ?a|\w*summe|gesamt\w*|totale|totaal|totalt|overall|average|all|итого|合計|合计"
)
# `speech Total`, `Total for March`, `All projects`
_LABEL = rf"(?i)({_WORD})([ :(].*)?|.+ ({_WORD}):?"
_MOST_LEVELS = 200


class Totals(NamedTuple):
    table: Table  # without them
    rows: int
    stated: Decimal | None  # the total of the whole table, as written
    notes: list[str]


class _Signs(NamedTuple):
    """What speaks for a row being a total, apart from its figure."""

    worded: bool  # a cell starts or ends with such a word
    plain: bool  # a cell is only that word
    certain: bool  # no name reads so: `Subtotal`, or `speech Total` among rows of speech
    sparse: bool  # it lacks something that other rows have
    bare: bool  # it lacks their date, or all their words


def split_totals(table: Table, figure: str, date: str | None = None, *, exported: bool = False) -> Totals:
    """`figure` is the column that would be summed. In a table `exported` by a program, no total has a date."""
    signs, cells = _signs(table.frame, date, exported), table.frame[figure]
    if signs.empty:
        return Totals(table, 0, None, [])
    written = table.with_column(figure, cells.where(numbers.are_numeric(cells), ""))
    apart = signs.index[signs["certain"] | signs["plain"] | (signs["worded"] & signs["sparse"])]
    sums = _Sums(written.numbers(figure), cells.index.isin(apart))
    found, stated, kept = [], "", []
    for row, (line, *row_signs) in zip(
        cells.index.get_indexer(signs.index).tolist(), signs.itertuples(), strict=True
    ):
        sign, covered = _Signs(*row_signs), sums.covered_by(row)
        if sums.apart[row]:
            sure = covered > 0 or sign.certain or (sign.plain and sign.sparse) or np.isnan(sums.values[row])
            doubt = sign.sparse or sums.could_be_total(row)
        elif sign.worded or sign.bare:
            sure, doubt = covered > 1, covered == 1
        else:
            sure, doubt = False, covered > (1 if sign.sparse else 2)
        if sure or (doubt and _is_said_to_be_total(table, line, figure, covered > 0)):
            found.append(line)
            sums.close(row)
            if covered == sums.rows_counted or (sign.plain and row == len(cells) - 1 and not covered):
                stated = written.decimals(figure)[line]
        elif sign.plain:
            kept.append(line)
    notes = [
        f"Named like a total, and counted, as it sums nothing: {table.place(line)}." for line in kept[:3]
    ]
    return Totals(
        replace(table, frame=table.frame.drop(found)), len(found), Decimal(stated) if stated else None, notes
    )


def _signs(frame: pd.DataFrame, date: str | None, exported: bool) -> pd.DataFrame:
    """The fields of _Signs, for the rows that are worth adding up."""
    if date:
        bare = ~frame[date].str.contains(r"\d") | frame[date].str.fullmatch(_LABEL)
        if exported:
            frame, bare = frame[bare], bare[bare]
    else:
        bare = pd.Series(False, index=frame.index)
    # Names come first, and a tracker's export can have thousands of columns.
    texts = [
        name
        for name in frame.columns[:30]
        if name != date and not numbers.mostly_numeric(frame[name].head(200))
    ]
    blanks = frame[texts] == ""
    # A dated row with no names is ordinary in a table that often leaves them out.
    nameless = blanks.all(axis=1) & ~blanks.all(axis=1).shift(fill_value=True)
    sparse = bare | nameless
    if not date:
        bare = blanks.all(axis=1) & (not blanks.to_numpy().all())
        sparse = bare | (blanks & ~blanks.shift(fill_value=True)).any(axis=1)
    worded = _in_any(frame, _LABEL)
    # A total in any language is likely to come last, under a name that no other row has.
    last = pd.Series(np.arange(len(frame)) == len(frame) - 1, index=frame.index)
    last &= any((frame[name].isin(frame[name].tail(1))).sum() == 1 for name in texts)
    rows = frame[worded | sparse | last]
    certain = _in_any(rows, r"(?i)(grand|sub)[ -]?totals?:?")
    if not date:
        certain |= _in_any(rows, r"(?i)average:?") | (last[rows.index] & _in_any(rows, r"(?i)total:?"))
    for name in texts:
        groups = rows[name].str.replace(r"(?i) (sub-?)?total:?$", "", regex=True)
        if (named := groups != rows[name]).any():
            certain |= named & groups.isin(frame[name].unique())
    signs = (worded, _in_any(rows, TOTAL_LABEL), certain, sparse, bare)
    return pd.DataFrame(dict(zip(_Signs._fields, signs, strict=True)), index=rows.index)


def _in_any(frame: pd.DataFrame, pattern: str) -> "pd.Series[bool]":
    matches = pd.concat([frame[name] for name in frame], ignore_index=True).str.fullmatch(pattern)
    return pd.Series(matches.to_numpy(bool).reshape(frame.shape[::-1]).any(axis=0), index=frame.index)


def _is_said_to_be_total(table: Table, line: int, figure: str, adds_up: bool) -> bool:
    if table.conventions.total_rows is None:
        reason = (
            "is the sum of other rows, and its row may be their total"
            if adds_up
            else "is in a row that reads like a total, and is not the sum of other rows"
        )
        raise table.error(line, figure, reason, "total_rows")
    return table.conventions.total_rows == "leave-out"


class _Sums:
    """Running sums of a column, read from the top, without the totals found so far."""

    def __init__(self, figures: "pd.Series[float]", apart: "np.typing.NDArray[np.bool_]") -> None:
        """The rows `apart` are labelled as totals, and are no part of any sum."""
        self.values, self.apart = figures.to_numpy(), apart
        self.above = np.concatenate([[0], np.cumsum(np.where(apart, 0, np.nan_to_num(self.values)))])
        self.rows_above = np.concatenate([[0], np.cumsum(~apart)])
        self.labels = np.append(np.flatnonzero(apart), len(apart))
        self.sheets = figures.index.to_numpy() // SHEET_ROWS
        self.rounding = 0.005 if (figures.dropna() % 1).any() else 0.0
        self.closed, self.rows_closed = 0.0, 0
        self.starts = [(0.0, 0)]  # the sum and the count of the rows above each place where a group may start

    @property
    def rows_counted(self) -> int:
        return int(self.rows_above[-1]) - self.rows_closed

    def _above(self, row: int) -> tuple[float, int]:
        return float(self.above[row]) - self.closed, int(self.rows_above[row]) - self.rows_closed

    def covered_by(self, row: int) -> int:
        """How many rows this one is the sum of: a group above it, or, if it is labelled, one below."""
        here, sheet = self._above(row), self._above(int(np.searchsorted(self.sheets, self.sheets[row])))
        spans = [(start, here) for start in (self.starts[0], sheet, *self.starts[-_MOST_LEVELS:])]
        if self.apart[row]:
            following = int(self.labels[np.searchsorted(self.labels, row, "right")])
            spans += [(here, self._above(end)) for end in (following, len(self.values))]
        value = float(self.values[row])
        return max(
            (
                last - first
                for (before, first), (after, last) in spans
                if abs(after - before - value)
                <= self.rounding * (1 + (last - first) ** 0.5) + 1e-9 * abs(value)
                and (value or self.apart[row])
            ),
            default=0,
        )

    def could_be_total(self, row: int) -> bool:
        """A total is not much less than the rows since the last one."""
        (before, first), (after, last) = self.starts[-1], self._above(row)
        least = after - before if last > first else self.above[-1] - self.above[row]
        return bool(0 < 0.9 * least <= self.values[row])

    def close(self, row: int) -> None:
        self.starts.append(self._above(row))
        if not self.apart[row]:
            self.closed += float(np.nan_to_num(self.values[row]))
            self.rows_closed += 1
