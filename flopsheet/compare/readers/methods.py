"""A table of methods: any CSV or xlsx, a W&B runs table or an MLflow export."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.compare import measures
from flopsheet.compare.meanings import is_chosen
from flopsheet.compare.readers.seeds import seed_columns
from flopsheet.compare.study import MAX_COLUMNS, MAX_METHODS, Study
from flopsheet.tables.conventions import Conventions, ResultConventions
from flopsheet.tables.durations import is_spelled_out, seconds_in
from flopsheet.tables.headings import currencies_in, heading
from flopsheet.tables.numbers import BLANKS, are_numeric, mostly_numeric
from flopsheet.tables.questions import Question
from flopsheet.tables.reading import read_table
from flopsheet.tables.table import Table

MAX_METHODS_BYTES = 100_000_000

_INFINITE = r"'?[-+]?(?i:inf|infinity|∞)"


class Methods(NamedTuple):
    names: list[str]
    columns: dict[str, list[float | None]]
    notes: list[str]


def read_methods(
    content: bytes | str, name: str, conventions: Conventions | None = None, wanted: Sequence[str] = ()
) -> Methods:
    """As released. `read_study` also keeps the columns' units."""
    study = read_study(content, name, conventions, wanted)
    columns = {column: list(values) for column, values in study.columns.items()}
    return Methods(list(study.methods), columns, list(study.notes))


def read_study(
    content: bytes | str, name: str, conventions: Conventions | None = None, wanted: Sequence[str] = ()
) -> Study:
    """The `wanted` columns, in which a bad cell is an error; or without any, all that are numeric."""
    whole = read_table(content, name, conventions, expected=wanted, max_rows=MAX_METHODS)
    table, notes = whole.without_totals(), list(whole.notes)
    if totals := len(whole.frame) - len(table.frame):
        notes.append(f"Left out: {display.plural(totals, 'total row')}.")
    chosen = {each: table.need(each) for each in wanted}
    named_by = _name_column(table, list(chosen.values()))
    for column in table.columns:
        if column != named_by and not _is_duration(table, column):
            table = _as_figures(table, column)
    columns: dict[str, pd.Series[float]] = {}
    units: dict[str, str] = {}
    numeric = (each for each in table.columns if each != named_by and _has_numbers(table, each))
    for title, column in (chosen or {each: each for each in numeric}).items():
        try:
            values, unit = _figures(table, column)
        except InputError as error:
            if wanted or error.field:
                raise
            notes.append(f"A column was left out. {error}")
            continue
        label = f"{title} (hours)" if _is_duration(table, column) and not wanted else title
        columns[label := " ".join(label.split())[:300]] = values
        units |= {label: unit} if unit else {}
    if len(columns) > MAX_COLUMNS or not columns:
        raise InputError(f"{name} needs 1 to {MAX_COLUMNS} columns of numbers; it has {len(columns):,}.")
    frame = pd.DataFrame(columns).set_axis(_names(table, named_by))
    if (seeds := seed_columns(table)) and _differ_only_in_seeds(table, frame.index, seeds):
        frame = frame.drop(columns=[seed for seed in seeds if seed not in chosen.values()], errors="ignore")
        frame, note = _mean_of_seeds(frame)
        notes.insert(0, note)
    return Study.build(
        methods=frame.index.tolist(),
        columns={
            label: frame[label].astype(object).where(frame[label].notna(), None).tolist() for label in frame
        },
        units={label: unit for label, unit in units.items() if label in frame},
        source=PurePath(name).name[:300],
        notes=[note[:1000] for note in notes[:5]],
    )


def _differ_only_in_seeds(table: Table, names: "pd.Index[str]", seeds: list[str]) -> bool:
    if not names.has_duplicates:
        return False
    settings = [column for column in table.columns if column not in seeds and is_chosen(column)]
    by_name = table.frame.groupby(names.to_numpy())
    repeats_a_seed = table.frame[seeds].assign(**{"": names.to_numpy()}).duplicated().any()
    return not repeats_a_seed and bool((by_name[settings].nunique() <= 1).all(axis=None))


def _mean_of_seeds(frame: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A figure that one seed lacks has no mean."""
    groups = frame.groupby(level=0, sort=False)
    widest = (groups.max() - groups.min()).max().dropna()
    spans = [f"{display.number(span)} in {column}" for column, span in widest.items() if span]
    apart = f" They differ by up to {display.listing(spans, 4)}." if spans else ""
    return groups.mean(skipna=False).map(
        measures.tidy
    ), f"Each figure is the mean of a method's seeds.{apart}"


def _figures(table: Table, column: str) -> tuple["pd.Series[float]", str | None]:
    """With the unit that its cells were written in."""
    cells = table.frame[column]
    if _is_duration(table, column):
        return seconds_in(table, column) / 3600, "hours"
    if _has_units(cells):
        return _in_one_unit(table, column)
    return _in_one_currency(table, column), measures.PERCENT if cells.str.endswith("%").any() else None


def _has_units(cells: "pd.Series[str]") -> bool:
    """`120 ms` or `1.5GB`. A currency is none, and nor is the odd word among bare numbers."""
    filled = (first := cells.head(5000))[~first.str.lower().isin(BLANKS)]
    return bool((_units_in(filled).notna() & ~are_numeric(filled)).mean() > 0.5)


def _units_in(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.astype(object).str.extract(measures.WITH_UNIT)[1].map(measures.spelled, na_action="ignore")


def _in_one_unit(table: Table, column: str) -> tuple["pd.Series[float]", str]:
    """The heading's unit, or else the one that most cells have."""
    cells = table.frame[column]
    given = _units_in(cells)
    table.refuse(
        given.isna() & ~cells.str.lower().isin(BLANKS), column, "has no unit, and others in its column have"
    )
    unit, headed = given.mode()[0], measures.unit_in_name(column)
    unit = headed if headed and measures.factor(unit, headed) else unit
    factors = given.map(lambda each: measures.factor(each, unit), na_action="ignore").astype(float)
    table.refuse(given.notna() & factors.isna(), column, f"cannot be turned into {unit}, as its column has")
    bare = cells.astype(object).str.replace(measures.WITH_UNIT, r"\1", regex=True).astype("str")
    values = table.with_column(column, bare).numbers(column)
    return (values * factors).map(measures.tidy), unit


def _as_figures(table: Table, column: str) -> Table:
    """As papers and trackers write them: `**91.2**`, `91.2 ± 0.3`, `$1.2k`, `7B` and `Infinity`."""
    cells = table.frame[column]
    if not cells.str.contains(rf"\*$|±|\+/-|\d[kKMBT]$|^{_INFINITE}$").any():
        return table
    # A run that diverged has no figure.
    cells = cells.mask(cells.str.fullmatch(_INFINITE), "")
    cells = cells.str.strip("*").str.replace(r" ?(±|\+/-) ?[\d.,]+", "", regex=True)
    for suffix, power in (("[kK]", 3), ("M", 6), ("B", 9), ("T", 12)):
        cells = cells.str.replace(rf"^(\W?[\d.]+){suffix}$", rf"\1e{power}", regex=True)
    return table.with_column(column, cells)


def _is_duration(table: Table, column: str) -> bool:
    """MLflow writes 3.5min or 1.2h."""
    cells = table.frame[column].head(5000)
    named = heading(column).words & {"duration", "time", "runtime", "elapsed"}
    is_moment = cells.str.contains(r"\d[-/.]\d+[-/.]\d|\d{4} ")
    # In hours, a latency would be all zeros.
    is_brief = cells.str.contains(r"\d ?[mµμu]s$").mean() > 0.5
    return bool(named) and is_spelled_out(cells) and not is_moment.any() and not is_brief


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
    return (values * currency.map(rates)).map(measures.tidy)


def _has_numbers(table: Table, column: str) -> bool:
    cells = table.frame[column].head(5000)
    return _is_duration(table, column) or mostly_numeric(cells) or _has_units(cells)


def _name_column(table: Table, axes: list[str]) -> str | None:
    """The first column of text. An MLflow export starts with times and ids, and has its names further on."""

    def is_text(column: str) -> bool:
        cells = table.frame[column].head(5000)
        return (
            column not in axes
            and bool(cells.ne("").any())
            and not (_is_duration(table, column) or mostly_numeric(cells))
            and not (_has_units(cells) and measures.is_known(_units_in(cells).mode()[0]))
            and not cells.str.match(r"\d{4}-\d\d-\d\d").all()
        )

    column = table.find("Run ID") and table.find("Name", "Run Name", "tags.mlflow.runName")
    return column or next(filter(is_text, table.columns), None)


def _names(table: Table, column: str | None) -> list[str]:
    names = table.text(column).str.slice(0, 300).to_numpy().tolist()
    return [name or table.place(line) for name, line in zip(names, table.frame.index.tolist(), strict=True)]
