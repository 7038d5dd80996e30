"""The rows of a table of spend that are not spend: totals, subtotals, budgets and balances.

A label alone does not make a total, nor does a sum alone: a project may be called `sum`.
"""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files import numbers
from flopsheet.files.table import LIKE_A_TOTAL, TOTAL_LABEL, Table
from flopsheet.files.workbook import SHEET_ROWS

# What an invoice or a budget adds below its total.
_SETTLEMENT = r"(?i)((amount|balance|total|budget) )?(due|paid|left|remaining|outstanding|balance|budget):?"
_NOT_SPEND = (
    r"(?i)budget(ed)?|forecast(ed)?|planned|projected|payments?( received)?|deposit|(\w+ )?top[ -]?up"
    r"|(opening|closing|previous) balance|remaining"
)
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
    if exported:
        return _without_sums(table, figure, date, exported)
    aside = _not_spend(table, figure, date)
    rest, _, stated, notes = _without_sums(table.where(~aside), figure, date, exported)
    kept = table.frame.index.to_series().isin(rest.frame.index)
    # Groups have a total each, so only the rows below a table's one total are in doubt.
    closing = ~kept & ~aside
    if closing.sum() == 1 and kept.iloc[: closing.argmax()].any():
        below = kept & closing.cummax() & (_undated(table, date) | (not date))
        aside |= left_out(table, below, figure, "is below the table's total, and is no part of it")
    if aside.any():
        places = display.listing([table.place(line) for line in aside.index[aside]], 5)
        notes.append(f"Not spend, and so not counted: {places}.")
    rest = table.where(kept & ~aside)
    _check_counted_once(rest, figure, stated)
    return Totals(rest, len(table.frame) - len(rest.frame), stated, notes)


def _not_spend(table: Table, figure: str, date: str | None) -> "pd.Series[bool]":
    """Balances below a total; and budgets, plans and payments, if the user says so."""
    undated = _undated(table, date) | (not date)
    # A dated row of a project called `forecast` is spend, unless its type or status says otherwise.
    kind = table.text(table.find("type", "kind", "status", "category", "scenario", "transaction type"))
    doubtful = kind.str.fullmatch(_NOT_SPEND)
    settling = undated.copy()
    if undated.any():
        one_label = (table.frame[_text_columns(table, figure)] != "").sum(axis=1) == 1
        settling &= one_label & table.labelled(_SETTLEMENT) & table.labelled(TOTAL_LABEL).cummax()
        doubtful |= undated & table.labelled(_NOT_SPEND)
    reason = "is in a row that reads like a budget, a plan or a payment, and may not be spend"
    return settling | left_out(table, doubtful & ~settling, figure, reason)


def _undated(table: Table, date: str | None) -> "pd.Series[bool]":
    """The rows that lack a date in a table of dates. `Q1 2026` and `Total for March 2026` are labels."""
    if date is None:
        return pd.Series(False, index=table.frame.index)
    return table.frame[date].str.fullmatch(rf"{LIKE_A_TOTAL}|\D*|([QH]\d|FY).{{0,6}}")


def _text_columns(table: Table, but: str | None) -> list[str]:
    # Names come first, and a tracker's export can have thousands of columns.
    first = [name for name in table.columns[:30] if name != but]
    return [name for name in first if not numbers.mostly_numeric(table.frame[name].head(200))]


def left_out(table: Table, doubtful: "pd.Series[bool]", figure: str, reason: str) -> "pd.Series[bool]":
    """Those of the doubtful rows that the user leaves out. One with no figure is not worth a question."""
    doubtful = doubtful & table.frame[figure].str.contains("[1-9]")
    if table.conventions.total_rows is None:
        table.refuse(doubtful, figure, reason, "total_rows")
    return doubtful & (table.conventions.total_rows == "leave-out")


def _check_counted_once(table: Table, figure: str, stated: Decimal | None) -> None:
    """A pivot table gives each group's subtotal under the group's own name, with nothing to mark it."""
    if stated and len(table.frame) > 2:
        times = round(numbers.rough_values(table.frame[figure]).sum() / float(stated), 4)
        if times in (2, 3):
            raise InputError(
                f"{table.name}: its rows add up to {times:g} times its total, so some are subtotals with no label. "
                "Save it without them."
            )


def _without_sums(table: Table, figure: str, date: str | None, exported: bool) -> Totals:
    signs, cells = _signs(table, date, exported), table.frame[figure]
    if signs.empty:
        return Totals(table, 0, None, [])
    written = table.with_column(figure, cells.where(numbers.are_numeric(cells), ""))
    apart = signs.index[signs["certain"] | signs["plain"] | (signs["worded"] & signs["sparse"])]
    sums = _Sums(written.numbers(figure), cells.index.isin(apart))
    found, stated, notes = [], "", []
    rows = cells.index.get_indexer(signs.index).tolist()
    for row, (line, *row_signs) in zip(rows, signs.itertuples(), strict=True):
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
            notes.append(f"Named like a total, and counted, as it sums nothing: {table.place(line)}.")
    rest = table.where(~cells.index.to_series().isin(found))
    return Totals(rest, len(found), Decimal(stated) if stated else None, notes[:3])


def _signs(table: Table, date: str | None, exported: bool) -> pd.DataFrame:
    """The fields of _Signs, for the rows that are worth adding up."""
    bare = _undated(table, date)
    if date and exported:
        table, bare = table.where(bare), bare[bare]
    frame, texts = table.frame, _text_columns(table, date)
    blanks = frame[texts] == ""
    nameless = blanks.all(axis=1)
    if date:
        # A dated row with no names is ordinary in a table that often leaves them out.
        sparse = bare | (nameless & ~nameless.shift(fill_value=True))
    else:
        bare = nameless & (not nameless.all())
        sparse = bare | (blanks & ~blanks.shift(fill_value=True)).any(axis=1)
    worded = table.labelled(LIKE_A_TOTAL)
    # A total in any language is likely to come last, under a name that no other row has.
    last = pd.Series(np.arange(len(frame)) == len(frame) - 1, index=frame.index)
    last &= any((frame[name].isin(frame[name].tail(1))).sum() == 1 for name in texts)
    rows = table.where(worded | sparse | last)
    certain = rows.labelled(r"(?i)(grand|sub)[ -]?totals?:?")
    if not date:
        certain |= rows.labelled(r"(?i)average:?") | (last[certain.index] & rows.labelled(r"(?i)total:?"))
    for name in texts:
        groups = rows.frame[name].str.replace(r"(?i) (sub-?)?total:?$", "", regex=True)
        if (named := groups != rows.frame[name]).any():
            certain |= named & groups.isin(frame[name].unique())
    signs = (worded, rows.labelled(TOTAL_LABEL), certain, sparse, bare)
    return pd.DataFrame(dict(zip(_Signs._fields, signs, strict=True)), index=certain.index)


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
