"""Find the rows of a table that are not data: totals, subtotals, budgets and balances.

A label alone does not make a row a total, since a project may be called `sum`. Neither does adding up, which
can be chance. A row is dropped when two kinds of evidence agree, and is asked about when there is only one.

`split_totals` is for spend. It has one column of amounts to go by, and asks, since a mistake changes a balance.
`drop_total_rows` is for other tables. It compares all their numeric columns, also with their means, and never asks.
"""

from decimal import Decimal
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.files import numbers
from flopsheet.files.table import SHEET_ROWS, Table

_TOTAL_LABEL = r"(?i)((grand|sub|filtered)[ -]?)?(totals?|sum|summe|gesamt)\s*:?"
_TOTAL_WORD = (
    r"(sub-?)?totals?|sum|overall|average|mean|all|ytd"
    r"|summ?a|\w*summe|gesamt\w*|totale|totaal|totalt|итого|合計|合计"
)
# `speech Total`, `Total for March`, `All projects`
_HAS_TOTAL_WORD = rf"(?i)({_TOTAL_WORD})([ :(].*)?|.+ ({_TOTAL_WORD}):?"
# The lines that an invoice or a budget has below its total.
_BALANCE_LABEL = (
    r"(?i)((amount|balance|total|budget) )?(due|paid|left|remaining|outstanding|balance|budget):?"
)
_NOT_SPEND_LABEL = (
    r"(?i)budget(ed)?|forecast(ed)?|planned|projected|payments?( received)?|deposit|(\w+ )?top[ -]?up"
    r"|(opening|closing|previous) balance|remaining"
)
_MAX_GROUPS_BACK = 200  # how many earlier subtotals a total may span, unless it spans its whole sheet


class Totals(NamedTuple):
    """A table of spend without its total rows, and what was removed."""

    table: Table
    removed_rows: int
    stated_total: Decimal | None  # the grand total, as written in the file
    notes: list[str]


def drop_total_rows(table: Table) -> Table:
    """Return a table that is not spend, such as methods or jobs, without its total and average rows.

    Such a row has a label, no other text, and numbers that are sums or means of the other rows.
    """
    has_label = table.rows_matching(_HAS_TOTAL_WORD)
    if not has_label.any():
        return table
    values = table.frame.apply(numbers.to_numbers_or_nan)
    candidates, others = values[has_label], values[~has_label]
    running_sums = values.mask(has_label, axis=0).fillna(0).cumsum()[has_label]
    aggregates = (running_sums, running_sums.diff(), others.sum(), others.mean())
    is_close = ((candidates - aggregate).abs() <= 0.005 * candidates.abs() for aggregate in aggregates)
    matching_cells = reduce(or_, is_close).sum(axis=1)
    numeric_cells = candidates.count(axis=1)
    # One number that matches by chance does not make `all layers` a total.
    adds_up = (matching_cells == numeric_cells) & (matching_cells > 1) & (len(others) > 1)
    adds_up |= table.where(has_label).rows_matching(_TOTAL_LABEL) & (2 * matching_cells >= numeric_cells)
    has_only_label = (table.frame[has_label] != "").sum(axis=1) == numeric_cells + 1
    return _drop_lines(table, candidates.index[adds_up & has_only_label])


def split_totals(table: Table, column: str, date: str | None = None, *, exported: bool = False) -> Totals:
    """Remove the rows of a table of spend that must not be added up. Raises a Question if one is unclear.

    Args:
        table: The table of spend.
        column: The column that will be summed.
        date: The column of dates, if there is one.
        exported: Whether a known program wrote the table. Then it has no budget rows, and no total has a date.
    """
    if exported:
        return _remove_sums(table, column, date, exported)
    is_not_spend = _find_budget_rows(table, column, date)
    totals = _remove_sums(table.where(~is_not_spend), column, date, exported)
    is_data = table.frame.index.to_series().isin(totals.table.frame.index)
    is_total = ~is_data & ~is_not_spend
    # With subtotals, more rows are expected below a total. Below a table's only total, they are suspect.
    if is_total.sum() == 1 and is_data.iloc[: is_total.argmax()].any():
        is_below = is_data & is_total.cummax() & _is_undated(table, date)
        is_not_spend |= ask_about_rows(
            table, is_below, column, "is below the table's total, and is not part of it"
        )
    if is_not_spend.any():
        locations = display.listing([table.location(line) for line in table.frame.index[is_not_spend]], 5)
        totals.notes.append(f"Not spend, and so not counted: {locations}.")
    spend = table.where(is_data & ~is_not_spend)
    _check_hidden_subtotals(spend, column, totals.stated_total)
    return totals._replace(table=spend, removed_rows=len(table.frame) - len(spend.frame))


def ask_about_rows(table: Table, unclear: "pd.Series[bool]", column: str, reason: str) -> "pd.Series[bool]":
    """Return which of the unclear rows the user leaves out, or raise the Question. Rows of zero are kept."""
    unclear = unclear & table.frame[column].str.contains("[1-9]")
    if table.conventions.total_rows is None:
        table.reject_rows(unclear, column, reason, "total_rows")
    return unclear & (table.conventions.total_rows == "leave-out")


def _drop_lines(table: Table, lines: "pd.Index[int] | list[int]") -> Table:
    return table.where(~table.frame.index.to_series().isin(lines))


def _is_undated(table: Table, date: str | None) -> "pd.Series[bool]":
    """Return which rows have no date. `Q1 2026` and `Total for March 2026` count as labels."""
    return table.text(date).str.fullmatch(rf"{_HAS_TOTAL_WORD}|\D*|([QH]\d|FY).{{0,6}}")


def _text_columns(table: Table, excluded: str | None) -> list[str]:
    # Names come first, and a tracker's export can have thousands of columns.
    first = [name for name in table.columns[:30] if name != excluded]
    return [name for name in first if not numbers.mostly_numeric(table.frame[name].head(200))]


def _find_budget_rows(table: Table, column: str, date: str | None) -> "pd.Series[bool]":
    """Return the balances below a total, and the budgets, plans and payments that the user leaves out."""
    # A dated row of a project called `forecast` is spend, unless its type or status says otherwise.
    row_type = table.text(table.find("type", "kind", "status", "category", "scenario", "transaction type"))
    is_unclear = row_type.str.fullmatch(_NOT_SPEND_LABEL)
    is_undated = _is_undated(table, date)
    is_balance = is_undated.copy()
    if is_undated.any():
        has_one_label = (table.frame[_text_columns(table, column)] != "").sum(axis=1) == 1
        is_balance &= (
            has_one_label & table.rows_matching(_BALANCE_LABEL) & table.rows_matching(_TOTAL_LABEL).cummax()
        )
        is_unclear |= is_undated & table.rows_matching(_NOT_SPEND_LABEL)
    reason = "is in a row that looks like a budget, a plan or a payment, and may not be spend"
    return is_balance | ask_about_rows(table, is_unclear & ~is_balance, column, reason)


def _check_hidden_subtotals(table: Table, column: str, stated: Decimal | None) -> None:
    """Reject a pivot table, in which a group's subtotal looks like any other row."""
    if stated and len(table.frame) > 2:
        ratio = round(numbers.to_numbers_or_nan(table.frame[column]).sum() / float(stated), 4)
        if ratio in (2, 3):
            raise InputError(
                f"{table.name}: its rows add up to {ratio:g} times its total, so some are unlabeled subtotals. "
                "Save it without them."
            )


def _remove_sums(table: Table, column: str, date: str | None, exported: bool) -> Totals:
    """Remove the totals and subtotals, going through the candidate rows from the top."""
    candidates, cells = _find_candidates(table, date, exported), table.frame[column]
    if candidates.empty:
        return Totals(table, 0, None, [])
    numeric = table.with_column(column, cells.where(numbers.are_numeric(cells), ""))
    is_labeled = (
        candidates.is_certain | candidates.is_named_total | (candidates.has_word & candidates.has_gap)
    )
    sums = _RunningSums(numeric.numbers(column), cells.index.isin(candidates.index[is_labeled]))
    total_lines, stated, notes = [], "", []
    for line, evidence in zip(candidates.index, candidates.itertuples(), strict=True):
        row = int(cells.index.searchsorted(line))
        rows_summed = sums.count_rows_summed(row)
        if sums.is_labeled[row]:
            is_clear = evidence.is_certain or (evidence.is_named_total and evidence.has_gap)
            is_total = is_clear or rows_summed > 0 or np.isnan(sums.values[row])
            is_unclear = bool(evidence.has_gap) or sums.is_large_enough(row)
        elif evidence.has_word or evidence.is_anonymous:
            is_total, is_unclear = rows_summed > 1, rows_summed == 1
        else:
            is_total, is_unclear = False, rows_summed > 2 or (rows_summed == 2 and bool(evidence.has_gap))
        if is_total or (is_unclear and _ask_if_total(table, line, column, rows_summed > 0)):
            total_lines.append(line)
            sums.mark_as_total(row)
            is_final_total = evidence.is_named_total and row == len(cells) - 1 and not rows_summed
            if rows_summed == sums.data_rows or is_final_total:
                stated = numeric.decimals(column)[line]
        elif evidence.is_named_total:
            notes.append(f"Named like a total, but counted, since it is not a sum: {table.location(line)}.")
    return Totals(
        _drop_lines(table, total_lines), len(total_lines), Decimal(stated) if stated else None, notes[:3]
    )


def _find_candidates(table: Table, date: str | None, exported: bool) -> pd.DataFrame:
    """Return the rows that may be totals, with the evidence apart from their amounts.

    Columns:
        has_word: A cell starts or ends with a word such as `total`.
        is_named_total: A cell is only that word.
        is_certain: The label cannot be a name: `Subtotal`, or `speech Total` among rows of `speech`.
        has_gap: The row lacks a name or date that the row above has.
        is_anonymous: The row lacks its date or, in a table without dates, all its names.
    """
    if date and exported:
        table = table.where(_is_undated(table, date))
    frame, text_columns = table.frame, _text_columns(table, date)
    is_blank = frame[text_columns] == ""
    is_nameless = is_blank.all(axis=1)
    if date:
        is_anonymous = _is_undated(table, date)
        has_gap = is_anonymous | (is_nameless & ~is_nameless.shift(fill_value=True))
    else:
        is_anonymous = is_nameless & (not is_nameless.all())
        has_gap = is_anonymous | (is_blank & ~is_blank.shift(fill_value=True)).any(axis=1)
    has_word = table.rows_matching(_HAS_TOTAL_WORD)
    # A total in any language is likely to come last, under a name that no other row has.
    is_last = pd.Series(np.arange(len(frame)) == len(frame) - 1, index=frame.index)
    is_last &= any(frame[name].isin(frame[name].tail(1)).sum() == 1 for name in text_columns)
    rows = table.where(has_word | has_gap | is_last)
    is_certain = rows.rows_matching(r"(?i)(grand|sub)[ -]?totals?:?")
    if not date:
        is_certain |= rows.rows_matching(r"(?i)average:?") | (
            is_last[rows.frame.index] & rows.rows_matching(r"(?i)total:?")
        )
    for name in text_columns:
        groups = rows.frame[name].str.replace(r"(?i) (sub-?)?total:?$", "", regex=True)
        has_suffix = groups != rows.frame[name]
        if has_suffix.any():
            is_certain |= has_suffix & groups.isin(frame[name].unique())
    evidence = {
        "has_word": has_word,
        "is_named_total": rows.rows_matching(_TOTAL_LABEL),
        "is_certain": is_certain,
        "has_gap": has_gap,
        "is_anonymous": is_anonymous,
    }
    return pd.DataFrame(evidence, index=rows.frame.index)


def _ask_if_total(table: Table, line: int, column: str, adds_up: bool) -> bool:
    """Return the user's answer about an unclear row, or raise the Question."""
    if table.conventions.total_rows:
        return table.conventions.total_rows == "leave-out"
    reason = "is in a row that looks like a total, but is not the sum of other rows"
    if adds_up:
        reason = "is the sum of other rows, so its row may be their total"
    raise table.error(line, column, reason, "total_rows")


class _RunningSums:
    """Running sums of a column, without the rows that are labeled as totals or were marked as totals so far.

    Rows are given by position. A "prefix" is the sum and the count of the data rows above some position.
    """

    def __init__(self, amounts: "pd.Series[float]", is_labeled: "np.typing.NDArray[np.bool_]") -> None:
        self.values, self.is_labeled = amounts.to_numpy(), is_labeled
        self._sums = np.append(0, np.cumsum(np.where(is_labeled, 0, np.nan_to_num(self.values))))
        self._counts = np.append(0, np.cumsum(~is_labeled))
        self._label_rows = np.append(np.flatnonzero(is_labeled), len(is_labeled))
        self._sheets = amounts.index.to_numpy() // SHEET_ROWS
        self._rounding = 0.005 * (amounts.dropna() % 1).any()  # half a cent, unless all amounts are whole
        self._marked_sum, self._marked_rows = 0.0, 0
        self._group_starts = [(0.0, 0)]  # the prefix at the top, and at each total

    @property
    def data_rows(self) -> int:
        """The number of rows that are not known to be totals."""
        return int(self._counts[-1]) - self._marked_rows

    def count_rows_summed(self, row: int) -> int:
        """Return how many rows this one is the sum of, or 0. They are above it or, if it is labeled, below it."""
        value, here = float(self.values[row]), self._prefix(row)
        sheet_start = self._prefix(np.searchsorted(self._sheets, self._sheets[row]))
        starts = (self._group_starts[0], sheet_start, *self._group_starts[-_MAX_GROUPS_BACK:])
        spans = [(start, here) for start in starts]
        if self.is_labeled[row]:
            next_label = self._label_rows[np.searchsorted(self._label_rows, row, "right")]
            spans += [(here, self._prefix(end)) for end in (next_label, len(self.values))]
        elif not value:
            return 0
        longest = 0
        for (start_sum, start_count), (end_sum, end_count) in spans:
            count = end_count - start_count
            tolerance = self._rounding * (1 + count**0.5) + 1e-9 * abs(value)
            if abs(end_sum - start_sum - value) <= tolerance:
                longest = max(longest, count)
        return longest

    def is_large_enough(self, row: int) -> bool:
        """Return whether the row is at least 90% of its group: the rows since the last total, or else those below."""
        (start_sum, start_count), (end_sum, end_count) = self._group_starts[-1], self._prefix(row)
        group_sum = end_sum - start_sum
        if end_count == start_count:
            group_sum = self._sums[-1] - self._sums[row]
        return bool(0 < 0.9 * group_sum <= self.values[row])

    def mark_as_total(self, row: int) -> None:
        """Start a new group at this row, and leave the row out of later sums."""
        self._group_starts.append(self._prefix(row))
        if not self.is_labeled[row]:
            self._marked_sum += float(np.nan_to_num(self.values[row]))
            self._marked_rows += 1

    def _prefix(self, row: int | np.intp) -> tuple[float, int]:
        return float(self._sums[row]) - self._marked_sum, int(self._counts[row]) - self._marked_rows
