"""The keys by which a format 1 ledger knows a table's rows. They follow its reading, faults and all."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from flopsheet.files.currencies import CURRENCY_CODES, CURRENCY_SIGNS
from flopsheet.files.durations import elapsed_seconds, is_spelled_out, seconds_in
from flopsheet.files.table import Table, column_key
from flopsheet.files.workbook import FROM_FORMAT
from flopsheet.ledger.readers.usage import keys_for

# Never change these: add to `roles.ROLES` instead.
NAMES = {
    "date": "date, day, usage date, start, start time, start date, started, created, usage start time, "
    "lineItem/UsageStartDate, timestamp, month, datum",
    "end": "end, end time, end date, ended, finished at",
    "cost": "cost, total cost, amount, spend, charge, billed, total, usd, dollars, CostInBillingCurrency, "
    "lineItem/UnblendedCost, PreTaxCost, kosten, betrag",
    "currency": "currency, billing currency, billing currency code, lineItem/CurrencyCode",
    "gpu_hours": "gpu hours, gpu hrs, gpu h, gpu hour",
    "duration": "duration, runtime, elapsed, wall time, wall hours, hours, duration s, duration seconds, "
    "runtime s, seconds, minutes, duration min, duration hours",
    "gpus": "gpus, gpu count, num gpus, n gpus, number of gpus, gpu num",
    "price": "usd per gpu hour, price per gpu hour, price per hour, rate, hourly rate, unit price",
    "project": "project, project name, project id, account, team, group, cost center, resource group, projekt",
    "user": "user, user name, owner, researcher, person, who",
    "name": "name, job name, run name, description, job, run, experiment, service, item, note",
    "outcome": "outcome, state, status, result",
    "gpu": "gpu, gpu type, gpu model, accelerator, hardware",
    "id": "id, job id, run id, invoice, invoice id, identity/LineItemId",
}
_COST = re.compile(rf"(total)?(cost|amount|spend)(in)?({CURRENCY_CODES.lower()})")
_MARKS = {**CURRENCY_SIGNS, "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "R$": "BRL"}
_MARK = rf"((?:CA|AU|[ACR])?\$|[{''.join(CURRENCY_SIGNS)}]|{CURRENCY_CODES})"


def keys(table: Table, corrections: Mapping[str, str | None], date: str | None) -> "pd.Series[int] | None":
    """None, or an InputError, for a table that format 1 could not read."""
    columns = {role: table.find(*names.split(", ")) for role, names in NAMES.items()}
    if not set(corrections.values()) <= {*table.columns, None}:
        return None
    # It saw a merged cell in its first row only, and could not read a table whose dates were merged.
    for merged, lines in table.merged.items():
        if merged != columns["date"]:
            table = table.with_column(merged, table.frame[merged].mask(table.frame.index.isin(lines), ""))
    columns["cost"] = columns["cost"] or next(
        (name for name in table.columns if _COST.fullmatch(column_key(name))), None
    )
    for role, chosen in corrections.items():
        columns = {other: None if column == chosen else column for other, column in columns.items()} | {
            role: chosen
        }
    if not (
        columns["cost"] or columns["gpu_hours"] or columns["duration"] or (columns["date"] and columns["end"])
    ):
        return None
    # Where it saw no dates, the user named the column. Without it, equal rows of two months would be one.
    if not (columns["date"] or columns["end"]):
        columns["date"] = date
    start, finish = table.dates(columns["date"]), table.dates(columns["end"])
    identity = ("table", table.text(columns["id"]), start)
    if columns["id"] and columns["outcome"]:
        return keys_for(*identity)

    def numbers(role: str) -> "pd.Series[float]":
        if column := columns[role]:
            return table.numbers(column).where(~table.frame[column].str.fullmatch(r"[ -/:-~€£¥–—]*"))
        return pd.Series(math.nan, index=table.frame.index)

    seconds = (finish - start).dt.total_seconds()
    if column := columns["duration"]:
        spelled = is_spelled_out(table.frame[column])
        seconds = (
            table.parsed(column, elapsed_seconds).astype(float) if spelled else seconds_in(table, column)
        )
    currency = table.text(columns["currency"]).str.upper()
    for column in filter(None, (columns["cost"], columns["price"])):
        currency = currency.mask(currency == "", _currencies(table.frame[column], column))
    return keys_for(
        *identity,
        numbers("cost"),
        numbers("gpu_hours").fillna(seconds * numbers("gpus") / 3600),
        seconds,
        currency.replace("USD", ""),
        *(table.text(columns[role]) for role in ("project", "user", "name", "gpu")),
    )


def _currencies(cells: "pd.Series[str]", header: str) -> "pd.Series[str]":
    named = re.search(rf"(?<![A-Z]){_MARK}(?![A-Z])", header.upper())
    found = pd.Series(named[1] if named else "", index=cells.index, dtype="str")
    if (marked := ~cells.str.fullmatch(r"[-+0-9.,eE]*")).any():
        found[marked] = (
            cells[marked]
            .str.replace(f"{FROM_FORMAT}[A-Z]+$", "", regex=True)
            .str.upper()
            .str.extract(_MARK)[0]
            .fillna(found[marked])
        )
    return found.replace(_MARKS)
