"""Which column of a table is its cost, its date and so on. A figure counts only if its whole heading is understood."""

from collections.abc import Mapping, Sequence

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.entries import Nature
from flopsheet.budget.readers import format_1
from flopsheet.budget.readers.sources import Source
from flopsheet.tables import currencies
from flopsheet.tables.headings import heading
from flopsheet.tables.numbers import mostly_numeric, rough_values
from flopsheet.tables.questions import Question
from flopsheet.tables.table import Table, column_key

Columns = dict[str, str | None]

_MORE_NAMES = {
    "date": "usage start date, UsageDateTime, invoice date, billing date, billing month, period, fecha",
    "cost": "subtotal, coût, montant, importe, costo",
    "price": "cost per gpu hour, rate per gpu hour",
    "project": "ResourceGroupName, resourceTags/user:project, projet, proyecto",
}
# Each role, and the column names that are guessed for it, the likeliest first.
ROLES = {
    role: f"{names}, {_MORE_NAMES.get(role, '')}".strip(", ").split(", ")
    for role, names in format_1.NAMES.items()
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HOURS = "h hr hrs hour hours"
_PLAIN = "total actual in of"
# The words that a figure's heading may hold. Any other, such as `estimated` or `per day`, may change its meaning.
_UNDERSTOOD = {
    "cost": _words(
        f"{_PLAIN} cost costs amount spend spent charge charges charged billed invoiced subtotal net gross final due "
        "incl excl including excluding vat gpu compute cloud us kosten betrag netto brutto coût montant importe costo"
    ),
    "price": _words(f"{_HOURS} price rate cost unit hourly per gpu in"),
    "gpu_hours": _words(f"{_PLAIN} {_HOURS} gpu gpuhours used billed"),
    "gpus": _words(f"{_PLAIN} gpu gpus count num n number used allocated per node"),
    "duration": _words(
        f"{_PLAIN} {_HOURS} duration runtime run elapsed wall walltime clock time used "
        "s sec secs second seconds min mins minute minutes day days ms milliseconds hh mm ss"
    ),
}
_MEANINGS = {
    "cost": "what each row cost",
    "price": "the price of one GPU for an hour",
    "gpu_hours": "the GPU-hours that each row used",
    "gpus": "all the GPUs that each row used",
    "duration": "how long each row ran",
}
_DEDUCTIONS = _words("credit credits discount discounts savings refund refunds rebate")
_MONEY = _DEDUCTIONS | _words(
    "cost costs amount spend spent charge charges charged billed invoiced subtotal fee fees tax vat debit price "
    "kosten betrag coût montant importe costo"
)
_NOT_MONEY = _words("center centre code id number no type category date quantity % percent hours")
# Money that is plainly no part of what was spent.
_ASIDE = _words(
    "budget budgeted estimate estimated est forecast planned projected expected list unit per rate price hourly "
    "average avg balance remaining cumulative running ytd limit previous"
)
_SAMPLE_ROWS = 2000
_NONE, _PLUS = "none", " + "


def guess(table: Table, source: Source | None = None) -> Columns:
    own = source.columns if source else {}
    # A tracker's other columns are a run's settings and metrics, whatever they are called.
    tracker = source is not None and source.nature is Nature.RUNS
    # Azure writes `Währung (Currency)`.
    translated = {column_key(name.partition(" (")[2]): name for name in table.columns if name.endswith(")")}
    columns = {
        role: table.find(*own.get(role, names[0]).split(", "), *names) for role, names in ROLES.items()
    }
    for role, names in ROLES.items():
        if columns[role] is None:
            found = [translated.get(column_key(name)) for name in names if role not in _UNDERSTOOD]
            if role in _UNDERSTOOD and role != "cost" and not tracker:
                found = [name for name in table.columns if _is_longer_name(name, role)]
            columns[role] = next((name for name in found if name and name not in columns.values()), None)
    if tracker and columns["price"] and not heading(columns["price"]).words & {"hour", "hourly"}:
        columns["price"] = None
    if columns["currency"] is None and not tracker:
        columns["currency"] = next(
            (
                name
                for name in table.columns
                if name not in columns.values() and _holds_currencies(table, name)
            ),
            None,
        )
    return columns


def _is_longer_name(column: str, role: str) -> bool:
    """`Total GPU hours`, or `GPUs per node`."""
    words = heading(column).words
    return words <= _UNDERSTOOD[role] and any(heading(name).words <= words for name in ROLES[role])


def _holds_currencies(table: Table, column: str) -> bool:
    cells = set(table.frame[column].head(_SAMPLE_ROWS)) - {""}
    if column_key(column) in ("unit", "units"):
        return bool(cells) and not any(heading(cell).words for cell in cells)
    return bool(cells) and cells <= set(currencies.CURRENCY_CODES.split("|"))


def corrected(table: Table, corrections: Mapping[str, str | None]) -> Columns:
    """The user's word on some roles, as the table's own column names."""
    chosen: Columns = {}
    for role, name in corrections.items():
        if role not in ROLES:
            raise InputError(
                f"{quoted(role)} is not a role for a column. Choose from {', '.join(ROLES)}.", "columns"
            )
        if not name or (name.lower() == _NONE and not table.find(name)):
            chosen[role] = None
        else:
            chosen[role] = _PLUS.join(map(table.need, parts(table, name) if role == "cost" else [name]))
    return chosen


def parts(table: Table, cost: str | None) -> list[str]:
    """The cost may be a sum of columns: `Compute + Storage`."""
    return (
        []
        if cost is None
        else [cost]
        if cost in table.columns
        else [part.strip() for part in cost.split("+")]
    )


def money_columns(table: Table, columns: Columns) -> list[str]:
    """Those that hold money and have no other role."""
    taken = {column for role, column in columns.items() if role != "cost"}

    def holds_money(column: str) -> bool:
        said, cells = heading(column), table.frame[column]
        by_name = said.currency or (said.words & _MONEY and not said.words & _NOT_MONEY)
        if not (by_name or said.words - {"grand"} == {"total"} or currencies.present(cells.head(20))):
            return False
        return mostly_numeric(cells[cells != ""].head(_SAMPLE_ROWS)) and bool(
            cells.str.contains("[1-9]").any()
        )

    return [
        name for name in table.columns if name not in taken and (name == columns["cost"] or holds_money(name))
    ]


def cost_column(table: Table, money: Sequence[str]) -> str | None:
    """The one that is the cost, or that sums the others. Between any other two, only the user can choose."""
    spent = [name for name in money if not heading(name).words & _ASIDE] or list(money)
    # The same amounts again, or in a second currency.
    spent.sort(key=lambda name: (not is_understood(name, "cost"), heading(name).currency not in ("$", "USD")))
    spent[1:] = [name for name in spent[1:] if not _repeats(table, name, spent[0])]
    if len(spent) <= 1:
        return next(iter(spent), None)
    if total := next((name for name in spent if _sums_the_others(table, name, spent)), None):
        return total
    spent.sort(key=table.columns.index)
    choices = {name: name for name in spent[:12]}
    if len(spent) <= 12 and not any("+" in name for name in spent):
        choices[_PLUS.join(spent)] = "their sum"
    listed = display.listing([quoted(name) for name in spent], 12)
    raise Question(
        f"{table.name} has money in {listed}. Which is the cost?", "columns", choices, about="cost"
    )


def _repeats(table: Table, column: str, first: str) -> bool:
    this, that = heading(column), heading(first)
    converted = (
        that.currency in ("$", "USD") and this.currency not in ("$", "USD") and this.words == that.words
    )
    values, firsts = (table.frame[name] for name in (column, first))
    return values.equals(firsts) or (converted and (values == "").equals(firsts == ""))


def _sums_the_others(table: Table, total: str, money: Sequence[str]) -> bool:
    if not heading(total).words & {"total", "subtotal", "net", "gross", "due"}:
        return False
    values = {name: rough_values(table.frame[name].head(_SAMPLE_ROWS)).fillna(0) for name in money}
    others = [name for name in money if name != total]
    terms = [name for name in others if "subtotal" not in heading(name).words]
    signed = {
        name: -values[name].abs() if heading(name).words & _DEDUCTIONS else values[name] for name in others
    }
    return any(
        (
            (pd.concat([signed[name] for name in names], axis=1).sum(axis=1) - values[total]).abs()
            <= 0.01 * len(names)
        ).all()
        for names in (others, terms)
        if names
    )


def is_understood(column: str, role: str) -> bool:
    said = heading(column)
    known = column_key(column) in map(column_key, ROLES[role]) or said.words <= _UNDERSTOOD[role]
    return known and "%" not in said.words and (not said.power or role != "duration")


def check_headings(table: Table, columns: Columns, settled: Sequence[str]) -> None:
    """Ask about each figure whose heading says more than is understood, unless its role is `settled`."""
    for role, vocabulary in _UNDERSTOOD.items():
        column = columns[role]
        if column and role not in settled and not is_understood(column, role):
            unknown = " ".join(sorted(heading(column).words - vocabulary, key=column.lower().find))
            raise Question(
                f"{table.name}, column {quoted(column)}: {quoted(unknown or column)} may change its meaning. "
                f"Is it {_MEANINGS[role]}?",
                "columns",
                {column: "yes, count it as it stands", _NONE: "no, leave it out"},
                about=role,
            )
