"""One column of a table of methods, as papers and trackers write it."""

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.compare import column_units
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.durations import is_spelled_out, seconds_in
from flopsheet.files.headings import currencies_in, heading
from flopsheet.files.numbers import BLANKS, are_numeric, mostly_numeric
from flopsheet.files.questions import Question
from flopsheet.files.table import Table

_INFINITE = r"'?[-+]?(?i:inf|infinity|∞)"


def figures_in(table: Table, column: str) -> tuple["pd.Series[float]", str | None]:
    """With the unit that its cells were written in."""
    cells = table.frame[column]
    if is_duration(table, column):
        return seconds_in(table, column) / 3600, "hours"
    if _has_units(cells):
        return _in_one_unit(table, column)
    return _in_one_currency(table, column), column_units.PERCENT if cells.str.endswith("%").any() else None


def _has_units(cells: "pd.Series[str]") -> bool:
    """`120 ms` or `1.5GB`. A currency is none, and nor is the odd word among bare numbers."""
    if not (first := cells.head(5000)).str.contains(r"[^\d.,%eE+-]").any():
        return False
    filled = first[~first.str.lower().isin(BLANKS)]
    return bool((_units_in(filled).notna() & ~are_numeric(filled)).mean() > 0.5)


def _units_in(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.astype(object).str.extract(column_units.WITH_UNIT)[1].map(column_units.spelled, na_action="ignore")


def _in_one_unit(table: Table, column: str) -> tuple["pd.Series[float]", str]:
    """The heading's unit, or else the one that most cells have."""
    cells = table.frame[column]
    given = _units_in(cells)
    table.refuse(
        given.isna() & ~cells.str.lower().isin(BLANKS), column, "has no unit, and others in its column have"
    )
    unit, headed = given.mode()[0], column_units.unit_in_name(column)
    unit = headed if headed and column_units.factor(unit, headed) else unit
    factors = given.map(lambda each: column_units.factor(each, unit), na_action="ignore").astype(float)
    table.refuse(given.notna() & factors.isna(), column, f"cannot be turned into {unit}, as its column has")
    bare = cells.astype(object).str.replace(column_units.WITH_UNIT, r"\1", regex=True).astype("str")
    values = table.with_column(column, bare).numbers(column)
    return (values * factors).map(column_units.tidy), unit


def as_figures(table: Table, column: str) -> Table:
    """As papers and trackers write them: `**91.2**`, `91.2 ± 0.3`, `$1.2k`, `7B` and `Infinity`."""
    cells = table.frame[column]
    if not cells.str.contains(rf"\*$|±|\+/-|\d[kKMGBT](?: |$)|^{_INFINITE}$").any():
        return table
    # A run that diverged has no figure.
    cells = cells.mask(cells.str.fullmatch(_INFINITE), "")
    spread = r" ?(?:±|\+/-) ?[\d.,]+"
    cells = cells.str.strip("*").str.replace(rf"([^\d\s.]){spread}\D*$", r"\1", regex=True)
    cells = cells.str.replace(spread, "", regex=True)
    for suffix, power in (("[kK]", 3), ("M", 6), ("[BG]", 9), ("T", 12)):
        cells = cells.str.replace(rf"^(\W?[\d.]+){suffix}( \S+)?$", rf"\1e{power}\2", regex=True)
    return table.with_column(column, cells)


def is_duration(table: Table, column: str) -> bool:
    """MLflow writes 3.5min or 1.2h."""
    cells, words = table.frame[column].head(5000), heading(column).words
    if not words & {"duration", "time", "runtime", "elapsed"}:
        return False
    is_moment = cells.str.contains(r"\d[-/.]\d+[-/.]\d|\d{4} ")
    # In hours, a latency would be all zeros.
    is_brief = (
        words & {"inference", "latency", "response", "serving"}
        or cells.str.contains(r"\d ?[mµμu]s$").mean() > 0.5
    )
    return is_spelled_out(cells) and not is_moment.any() and not is_brief


def _in_one_currency(table: Table, column: str) -> "pd.Series[float]":
    """A column in one currency is compared as it is. One that mixes them is turned into dollars."""
    values = table.numbers(column)
    if (percent := table.frame[column].str.endswith("%")).any():
        table.refuse(~percent & (values.abs() > 1), column, "has no % sign, and others in its column have")
    currency = currencies_in(table.frame[column], column)[values.notna()]
    found = set(currency.unique()) - {""}
    if len(found) < 2:
        return values
    table.refuse(currency == "", column, "has no currency, in a column of several")
    told = table.conventions.rates if isinstance(table.conventions, ResultConventions) else {}
    rates = {code.upper(): rate for code, rate in told.items()} | {"USD": 1.0}
    if unknown := min(found - set(rates), default=None):
        mixed = f"{table.name}, column {quoted(column)} mixes {display.listing(sorted(found), 5)}"
        raise Question(
            f"{mixed}. How many dollars is one {unknown}?", "rates", about=unknown, example="DOLLARS"
        )
    # In floats, 200 × 1.1 is a little over 220, and would lose a tie.
    return (values * currency.map(rates)).map(column_units.tidy)


def has_numbers(table: Table, column: str) -> bool:
    cells = table.frame[column].head(5000)
    return is_duration(table, column) or mostly_numeric(cells) or _has_units(cells)


def holds_names(table: Table, column: str) -> bool:
    """`7B-chat` is a name, and `120 ms` is not."""
    cells = table.frame[column].head(5000)
    return (
        bool(cells.ne("").any())
        and not (is_duration(table, column) or mostly_numeric(cells))
        and not (_has_units(cells) and column_units.is_known(_units_in(cells).mode()[0]))
        and not cells.str.match(r"\d{4}-\d\d-\d\d").all()
    )
