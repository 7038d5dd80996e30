"""Guesses which column of a table has each role: the cost, the date, the project and so on."""

from collections.abc import Mapping
from typing import NamedTuple

from costcore.base.errors import InputError, quoted
from flopsheet.files import currencies
from flopsheet.files.headings import parse_heading
from flopsheet.files.numbers import mostly_numeric, to_numbers_or_nan
from flopsheet.files.table import Table, column_key
from flopsheet.ledger.entries import RecordType
from flopsheet.ledger.readers import known_exports

# The column for each role. For the roles in _OPERATORS, it may be an expression.
Columns = dict[str, str | None]

_USUAL_NAMES = {
    "date": "date, day, usage date, start, start time, start date, started, created, usage start time, "
    "lineItem/UsageStartDate, timestamp, month, datum, usage start date, UsageDateTime, invoice date, "
    "billing date, billing month, invoice month, period, monat, fecha",
    "end": "end, end time, end date, ended, finished at",
    "cost": "cost, total cost, amount, spend, charge, billed, total, usd, dollars, CostInBillingCurrency, "
    "lineItem/UnblendedCost, PreTaxCost, kosten, betrag, subtotal, coût, montant, importe, importo, costo, "
    "coste, custo, bedrag",
    "currency": "currency, billing currency, billing currency code, lineItem/CurrencyCode, währung, devise, "
    "moneda, valuta",
    "gpu_hours": "gpu hours, gpu hrs, gpu h, gpu hour, gpu time, gpu minutes, gpu seconds, gpu days, gpu stunden",
    "duration": "duration, runtime, elapsed, wall time, wall hours, hours, duration s, duration seconds, "
    "runtime s, seconds, minutes, duration min, duration hours",
    "gpus": "gpus, gpu count, num gpus, n gpus, number of gpus, gpu num",
    "price": "usd per gpu hour, price per gpu hour, price per hour, rate, hourly rate, unit price, "
    "cost per gpu hour, rate per gpu hour",
    "project": "project, project name, project id, account, team, group, cost center, resource group, projekt, "
    "ResourceGroupName, resourceTags/user:project, projet, proyecto",
    "user": "user, user name, owner, researcher, person, who",
    "name": "name, job name, run name, description, job, run, experiment, service, item, note",
    "outcome": "outcome, state, status, result",
    "gpu": "gpu, gpu type, gpu model, accelerator, hardware",
    "id": "id, job id, run id, invoice, invoice id, identity/LineItemId",
}
# Each role's usual column names, the likeliest first.
ROLES = {role: names.split(", ") for role, names in _USUAL_NAMES.items()}
KNOWN_NAMES = [name for names in ROLES.values() for name in names]
LABELS = ("project", "user", "name", "gpu")  # the roles that are plain text
NONE = "none"  # the answer that no column has a role
# `cost=Compute + Storage`, `gpus=GPUs * Nodes` and `price=Rate / GPUs`.
_OPERATORS = {"cost": "+", "gpus": "*", "price": "/"}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HOURS = "h hr hrs hour hours"
_TIME = f"{_HOURS} time s sec secs second seconds min mins minute minutes day days ms milliseconds hh mm ss"
_NEUTRAL = "total sum actual in of"
_COST = (
    "cost costs amount spend spent charge charges charged billed invoiced subtotal "
    "kosten betrag netto brutto coût montant importe importo costo coste custo bedrag"
)
# The words that a numeric column's heading may have. Any other, such as `estimated`, may change its meaning.
ALLOWED_WORDS = {
    "cost": _words(
        f"{_NEUTRAL} {_COST} net gross final due incl excl including excluding vat gpu compute cloud us"
    ),
    "price": _words(f"{_HOURS} price rate cost unit hourly per gpu in"),
    "gpu_hours": _words(f"{_NEUTRAL} {_TIME} gpu gpuhours used billed"),
    "gpus": _words(f"{_NEUTRAL} gpu gpus count num n number used allocated per node"),
    "duration": _words(f"{_NEUTRAL} {_TIME} duration runtime run elapsed wall walltime clock used"),
}
DEDUCTIONS = _words("credit credits discount discounts savings refund refunds rebate")
NOT_SPENT = _words(
    "budget budgeted estimate estimated est forecast planned projected expected list unit per rate price hourly "
    "average avg balance remaining cumulative running ytd limit previous"
)
_MONEY = DEDUCTIONS | _words(f"{_COST} fee fees tax vat mwst ust tva iva btw debit price")
_NOT_MONEY = _words(
    "center centre code id number no type category date quantity % percent hours time gb tokens"
)
_OTHER_DATES = _words("due paid expires expiry deadline updated modified exported")
# Among a tracker's settings and metrics, a column with one of these names may be anything.
_VAGUE = _words("total sum amount charge net final gpu compute")
SAMPLE_ROWS = 2000


class Guess(NamedTuple):
    """The column for each role, and what else in the table is money."""

    columns: Columns
    money: list[str]  # every column of money that has no other role
    cost_candidates: list[str]  # several if only the user can choose, and none if the cost is certain


def guess(table: Table, chosen: Columns) -> Guess:
    """Guess a column for each role that the user has not chosen."""
    export = known_exports.identify(table)
    columns = _match_names(table, export)
    for role, column in columns.items():
        if column in chosen.values():
            columns[role] = None
    columns |= chosen

    other_roles = {column for role, column in columns.items() if role != "cost"}
    money = [
        column
        for column in table.columns
        if column not in other_roles and (column == columns["cost"] or _is_money(table, column))
    ]
    if export.record_type is RecordType.RUNS:
        money = list(filter(_is_run_cost, money))
    if export.record_type is RecordType.BILL:
        # Google and AWS call a quantity the "usage amount".
        money = [column for column in money if not parse_heading(column).words >= {"usage", "amount"}]
    if "cost" in chosen or ("cost" in export.columns and columns["cost"]):
        return Guess(columns, money, [])
    candidates = _cost_candidates(table, money)
    columns["cost"] = candidates[0] if len(candidates) == 1 else None
    return Guess(columns, money, candidates)


def _match_names(table: Table, export: known_exports.KnownExport) -> Columns:
    """Return the column for each role, by the export's own names first and then by the usual ones."""
    columns: Columns = {}
    for role, names in ROLES.items():
        own = filter(None, map(table.find, export.columns.get(role, "").split(", ")))
        filled = (column for column in own if role in export.columns and (table.text(column) != "").any())
        columns[role] = next(filled, table.find(*names))
    for role in ("gpu_hours", "gpus", "duration", "gpu", "name"):
        # `$/GPU-hour` and `GPU ($)` are money.
        if parse_heading(columns[role] or "").currency:
            columns[role] = None
    if export.record_type is RecordType.RUNS:
        # A tracker's other columns are settings and metrics: `rate` may be a learning rate.
        if not parse_heading(columns["price"] or "").words & {"hour", "hourly"}:
            columns["price"] = None
        return columns
    for role in ROLES:
        unused = (column for column in table.columns if column not in columns.values())
        columns[role] = columns[role] or next((name for name in unused if _fits(table, name, role)), None)
    return columns


def _fits(table: Table, column: str, role: str) -> bool:
    """Return whether a column that has none of the role's usual names fits it anyway."""
    words, currency, _ = parse_heading(column)
    if role in ALLOWED_WORDS:
        # `Total GPU hours`, `GPUs per node` or `$/GPU-hour`. The cost is chosen later, among all the money.
        has_usual_name = any(parse_heading(name).words <= words for name in ROLES[role])
        if role == "price":
            is_hourly = bool(currency and "per" in words and words & _words(_HOURS))
            return words <= ALLOWED_WORDS[role] and (has_usual_name or is_hourly)
        return role != "cost" and words <= ALLOWED_WORDS[role] and has_usual_name and not currency
    # Azure writes `Währung (Currency)`.
    if _is_usual_name(column.partition(" (")[2], role):
        return True
    cells = table.frame[column].head(SAMPLE_ROWS)
    if role == "date" and not words & _OTHER_DATES:
        return bool(cells.str.match(r"\d{4}-\d\d-\d\d").all())
    return role == "currency" and _are_currencies(column, set(cells) - {""})


def _are_currencies(column: str, cells: set[str]) -> bool:
    if column_key(column) in ("unit", "units"):
        return bool(cells) and not any(parse_heading(cell).words for cell in cells)
    common = {*currencies.CURRENCY_CODES.split("|"), *currencies.CURRENCY_SIGNS}
    return bool(cells) and {cell.upper() for cell in cells} <= common


def _is_usual_name(column: str, role: str) -> bool:
    return column_key(column) in map(column_key, ROLES[role])


def is_understood(column: str, role: str) -> bool:
    """Return whether nothing in a numeric column's heading may change its meaning."""
    words, _, power = parse_heading(column)
    is_known = _is_usual_name(column, role) or words <= ALLOWED_WORDS[role]
    return is_known and "%" not in words and not (power and role == "duration")


def _is_money(table: Table, column: str) -> bool:
    """Return whether a column has amounts that are not all zero, by its heading or its currency signs."""
    words, currency, _ = parse_heading(column)
    is_named = (
        currency
        or column_key(column) in _MONEY
        or (words & _MONEY and not words & _NOT_MONEY)
        or words - {"grand"} == {"total"}
    )
    cells = table.frame[column]
    # A tracker's export can have thousands of columns.
    if not (is_named or (column in table.frame.columns[:200] and currencies.symbols_pattern(cells.head(20)))):
        return False
    return mostly_numeric(cells[cells != ""].head(SAMPLE_ROWS)) and bool(cells.str.contains("[1-9]").any())


def _is_run_cost(column: str) -> bool:
    is_vague = column_key(column) in _VAGUE and not parse_heading(column).currency
    return is_understood(column, "cost") and not is_vague


def _cost_candidates(table: Table, money: list[str]) -> list[str]:
    """Return the columns that may be the cost. Budgets, duplicates and the terms of a total are ruled out."""
    spent = [column for column in money if not parse_heading(column).words & NOT_SPENT] or money
    if len(spent) < 2:
        return spent
    best = max(spent, key=lambda column: (is_understood(column, "cost"), _is_dollars(column)))
    spent = [column for column in spent if column == best or not _duplicates(table, column, best)]
    totals = [column for column in spent if _sums_the_others(table, column, spent)]
    return totals[:1] or spent


def _is_dollars(column: str) -> bool:
    return parse_heading(column).currency in ("$", "USD")


def _duplicates(table: Table, column: str, original: str) -> bool:
    """Return whether a column has the same amounts as another, or those amounts in a second currency."""
    cells, originals = table.frame[column], table.frame[original]
    is_converted = (
        _is_dollars(original)
        and not _is_dollars(column)
        and parse_heading(column).words == parse_heading(original).words
    )
    return cells.equals(originals) or (is_converted and (cells == "").equals(originals == ""))


def _sums_the_others(table: Table, total: str, money: list[str]) -> bool:
    """Return whether a column is the sum of the other money, with or without its subtotals, to a cent each."""
    if not parse_heading(total).words & {"total", "subtotal", "net", "gross", "due"}:
        return False
    values = table.frame[money].head(SAMPLE_ROWS).apply(to_numbers_or_nan).fillna(0)
    totals = values.pop(total)
    for column in values.columns:
        if parse_heading(column).words & DEDUCTIONS:
            values[column] = -values[column].abs()
    return any(
        totals.sub(terms.sum(axis=1)).abs().max() <= 0.01 * len(terms.columns)
        for terms in (values, values.filter(regex="(?i)^(?!.*subtotal)"))
    )


def nodes_column(table: Table) -> str | None:
    """Return the column that counts each row's nodes, if there is one."""
    return table.find("nodes", "node count", "num nodes", "nnodes", "number of nodes")


def resolve(table: Table, choices: Mapping[str, str]) -> Columns:
    """Return the user's column choices, spelled as in the table's header."""
    chosen: Columns = {}
    for role, name in choices.items():
        if role not in ROLES:
            raise InputError(
                f"{quoted(role)} is not a column role. Choose from {', '.join(ROLES)}.", "columns"
            )
        if not name or (name.lower() == NONE and not table.find(name)):
            chosen[role] = None
            continue
        expression = f" {_OPERATORS.get(role)} ".join(map(table.require, split(table, role, name)))
        if role == "cost" and cost_sign(table, name) < 0:
            expression = f"-{expression}"
        chosen[role] = expression
    return chosen


def cost_sign(table: Table, expression: str | None) -> int:
    """Return -1 for `-Amount`, which means that charges are negative, as on a bank statement. Otherwise 1."""
    if expression and expression.startswith("-") and expression not in table.columns:
        return -1
    return 1


def split(table: Table, role: str, expression: str | None) -> list[str]:
    """Return the columns in a role's expression, such as both in `Compute + Storage`."""
    if expression is None:
        return []
    if role == "cost" and cost_sign(table, expression) < 0:
        expression = expression[1:]
    if expression in table.columns or role not in _OPERATORS or (role == "price" and " / " not in expression):
        return [expression]
    # A sum has any number of terms. A product or a quotient has two.
    max_splits = -1 if role == "cost" else 1
    return [column.strip() for column in expression.rsplit(_OPERATORS[role], max_splits)]
