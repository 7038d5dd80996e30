"""Which column of a table is its cost, its date and so on. A figure counts only if its whole heading is understood."""

from collections.abc import Mapping, Sequence

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files import currencies
from flopsheet.files.headings import heading
from flopsheet.files.numbers import mostly_numeric, rough_values
from flopsheet.files.questions import Question
from flopsheet.files.table import Table, column_key
from flopsheet.ledger.entries import Nature
from flopsheet.ledger.readers import format_1
from flopsheet.ledger.readers.known_exports import KnownExport

Columns = dict[str, str | None]

_MORE_NAMES = {
    "date": "usage start date, UsageDateTime, invoice date, billing date, billing month, invoice month, period, "
    "monat, fecha",
    "cost": "subtotal, coût, montant, importe, importo, costo, coste, custo, bedrag",
    "currency": "währung, devise, moneda, valuta",
    "gpu_hours": "gpu time, gpu minutes, gpu seconds, gpu days, gpu stunden",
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
_TIME = f"{_HOURS} time s sec secs second seconds min mins minute minutes day days ms milliseconds hh mm ss"
_PLAIN = "total sum actual in of"
_COST = (
    "cost costs amount spend spent charge charges charged billed invoiced subtotal "
    "kosten betrag netto brutto coût montant importe importo costo coste custo bedrag"
)
# The words that a figure's heading may hold. Any other, such as `estimated` or `per day`, may change its meaning.
UNDERSTOOD = {
    "cost": _words(
        f"{_PLAIN} {_COST} net gross final due incl excl including excluding vat gpu compute cloud us"
    ),
    "price": _words(f"{_HOURS} price rate cost unit hourly per gpu in"),
    "gpu_hours": _words(f"{_PLAIN} {_TIME} gpu gpuhours used billed"),
    "gpus": _words(f"{_PLAIN} gpu gpus count num n number used allocated per node"),
    "duration": _words(f"{_PLAIN} {_TIME} duration runtime run elapsed wall walltime clock used"),
}
DEDUCTIONS = _words("credit credits discount discounts savings refund refunds rebate")
_MONEY = DEDUCTIONS | _words(f"{_COST} fee fees tax vat mwst ust tva iva btw debit price")
_NOT_MONEY = _words(
    "center centre code id number no type category date quantity % percent hours time gb tokens"
)
# Money that is plainly no part of what was spent.
ASIDE = _words(
    "budget budgeted estimate estimated est forecast planned projected expected list unit per rate price hourly "
    "average avg balance remaining cumulative running ytd limit previous"
)
_NOT_THE_DAY = _words("due paid expires expiry deadline updated modified exported")
_VAGUE = _words("total sum amount charge net final gpu compute")
_SAMPLE_ROWS = 2000
NONE = "none"
# `cost=Compute + Storage`, `gpus=GPUs * Nodes` and `price=Rate / GPUs`. `cost=-Amount` turns the sign.
_JOINED_BY = {"cost": "+", "gpus": "*", "price": "/"}


def guess(table: Table, source: KnownExport | None = None) -> Columns:
    own = source.columns if source else {}
    # A tracker's other columns are a run's settings and metrics, whatever they are called.
    tracker = source is not None and source.nature is Nature.RUNS
    columns = {role: _filled(table, own.get(role, "")) or table.find(*names) for role, names in ROLES.items()}
    for role in ("gpu_hours", "gpus", "duration", "gpu", "name"):
        # `$/GPU-hour` and `GPU ($)` are money.
        if heading(columns[role] or "").currency:
            columns[role] = None
    for role in ROLES:
        if columns[role] is None and not tracker:
            free = (name for name in table.columns if name not in columns.values())
            columns[role] = next((name for name in free if _has_role(table, name, role)), None)
    if tracker and not heading(columns["price"] or "").words & {"hour", "hourly"}:
        columns["price"] = None
    if tracker and column_key(columns["cost"] or "") in _VAGUE:
        columns["cost"] = None
    return columns


def is_cost_of_a_run(column: str) -> bool:
    """Among a tracker's settings and metrics, `total` or `amount` may be anything."""
    return is_understood(column, "cost") and (
        column_key(column) not in _VAGUE or bool(heading(column).currency)
    )


def _filled(table: Table, names: str) -> str | None:
    """The first of these columns that is not blank throughout."""
    found = (table.find(name) for name in names.split(", ") if name)
    return next(
        (column for column in found if column and (~table.frame[column].isin(("", "NULL"))).any()), None
    )


def _has_role(table: Table, column: str, role: str) -> bool:
    """For a column that has none of the role's usual names. The cost is chosen later, among all the money."""
    said = heading(column)
    if role == "price" and said.currency and "per" in said.words and said.words & _words(_HOURS):
        return said.words <= UNDERSTOOD[role]
    if role in UNDERSTOOD:
        # `Total GPU hours`, or `GPUs per node`.
        fits = role != "cost" and said.words <= UNDERSTOOD[role] and (role == "price" or not said.currency)
        return fits and any(heading(name).words <= said.words for name in ROLES[role])
    # Azure writes `Währung (Currency)`.
    translated = column_key(column.partition(" (")[2]) in map(column_key, ROLES[role])
    if role == "date" and not translated and not said.words & _NOT_THE_DAY:
        return bool(table.frame[column].head(_SAMPLE_ROWS).str.match(r"\d{4}-\d\d-\d\d").all())
    return translated or (role == "currency" and _holds_currencies(table, column))


def _holds_currencies(table: Table, column: str) -> bool:
    cells = set(table.frame[column].head(_SAMPLE_ROWS)) - {""}
    if column_key(column) in ("unit", "units"):
        return bool(cells) and not any(heading(cell).words for cell in cells)
    marks = {*currencies.CURRENCY_CODES.split("|"), *currencies.CURRENCY_SIGNS}
    return bool(cells) and {cell.upper() for cell in cells} <= marks


def corrected(table: Table, corrections: Mapping[str, str | None]) -> Columns:
    """The user's word on some roles, as the table's own column names."""
    chosen: Columns = {}
    for role, name in corrections.items():
        if role not in ROLES:
            raise InputError(
                f"{quoted(role)} is not a role for a column. Choose from {', '.join(ROLES)}.", "columns"
            )
        if not name or (name.lower() == NONE and not table.find(name)):
            chosen[role] = None
        else:
            joined = f" {_JOINED_BY.get(role)} ".join(map(table.need, parts(table, role, name)))
            chosen[role] = sign(table, role, name) + joined
    return chosen


def sign(table: Table, role: str, chosen: str | None) -> str:
    """A minus where the user says that the table writes charges as negative, as a bank does."""
    return "-" if role == "cost" and chosen and chosen[0] == "-" and chosen not in table.columns else ""


def parts(table: Table, role: str, chosen: str | None) -> list[str]:
    """The columns that make up a role: see _JOINED_BY."""
    if chosen is None:
        return []
    chosen = chosen.removeprefix(sign(table, role, chosen))
    if chosen in table.columns or role not in _JOINED_BY or (role == "price" and " / " not in chosen):
        return [chosen]
    return [part.strip() for part in chosen.rsplit(_JOINED_BY[role], -1 if role == "cost" else 1)]


def money_columns(table: Table, columns: Columns) -> list[str]:
    """Those that hold money and have no other role."""
    taken = {column for role, column in columns.items() if role != "cost"}
    with_signs = {name for name in table.columns[:200] if currencies.present(table.frame[name].head(20))}

    def holds_money(column: str) -> bool:
        said = heading(column)
        by_name = (
            said.currency
            or column_key(column) in _MONEY
            or (said.words & _MONEY and not said.words & _NOT_MONEY)
        )
        if not (by_name or said.words - {"grand"} == {"total"} or column in with_signs):
            return False
        cells = table.frame[column]
        return mostly_numeric(cells[cells != ""].head(_SAMPLE_ROWS)) and bool(
            cells.str.contains("[1-9]").any()
        )

    return [
        name for name in table.columns if name not in taken and (name == columns["cost"] or holds_money(name))
    ]


def cost_column(table: Table, money: Sequence[str]) -> str | None:
    """The one that is the cost, or that sums the others. Between any other two, only the user can choose."""
    spent = [name for name in money if not heading(name).words & ASIDE] or list(money)
    # The same amounts again, or in a second currency.
    spent.sort(key=lambda name: (not is_understood(name, "cost"), heading(name).currency not in ("$", "USD")))
    spent[1:] = [name for name in spent[1:] if not _repeats(table, name, spent[0])]
    if len(spent) <= 1:
        return next(iter(spent), None)
    if total := next((name for name in spent if _sums_the_others(table, name, spent)), None):
        return total
    spent.sort(key=table.columns.index)
    choices = {name: name for name in spent[:12]}
    if len(spent) <= 12 and not any("+" in name or "total" in heading(name).words for name in spent):
        choices[" + ".join(spent)] = "their sum"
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
        name: -values[name].abs() if heading(name).words & DEDUCTIONS else values[name] for name in others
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
    known = column_key(column) in map(column_key, ROLES[role]) or said.words <= UNDERSTOOD[role]
    return known and "%" not in said.words and (not said.power or role != "duration")


def nodes_column(table: Table) -> str | None:
    return table.find("nodes", "node count", "num nodes", "nnodes", "number of nodes")
