"""Any table of spend, through a column mapping that is guessed and can be corrected."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.entries import Nature
from flopsheet.budget.readers import sources
from flopsheet.budget.readers.found import (
    FINISHED,
    MappingError,
    Usage,
    keys_for,
    line_of,
    outcome_of,
    records,
)
from flopsheet.tables.durations import seconds_in
from flopsheet.tables.numbers import CURRENCY_CODES, currencies_in
from flopsheet.tables.table import Table, column_key

# Each role, and the column names that are guessed for it, the likeliest first.
_GUESSES = {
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
ROLES = {role: names.split(", ") for role, names in _GUESSES.items()}
KNOWN_NAMES = tuple(name for names in ROLES.values() for name in names)


def guess(table: Table) -> dict[str, str | None]:
    guessed = {role: table.find(*names) for role, names in ROLES.items()}
    in_a_currency = re.compile(rf"(total)?(cost|amount|spend)(in)?({CURRENCY_CODES.lower()})")
    guessed["cost"] = guessed["cost"] or next(
        (name for name in table.columns if in_a_currency.fullmatch(column_key(name))), None
    )
    return guessed


def read(table: Table, corrections: Mapping[str, str | None]) -> Usage:
    columns = guess(table)
    try:
        for role, name in corrections.items():
            if role not in ROLES:
                raise InputError(
                    f"{quoted(role)} is not a role for a column. Choose from {', '.join(ROLES)}.", "columns"
                )
            chosen = table.need(name) if name else None
            columns = {other: None if column == chosen else column for other, column in columns.items()} | {
                role: chosen
            }
        return _usage(table, columns)
    except InputError as error:
        raise MappingError(error, columns, table.columns) from None


def _usage(table: Table, columns: dict[str, str | None]) -> Usage:
    timed = columns["duration"] or (columns["date"] and columns["end"])
    figure = (
        columns["cost"] or columns["gpu_hours"] or columns["duration"] or (columns["end"] if timed else None)
    )
    if figure is None:
        raise InputError(
            f"{table.name} has no column that looks like a cost, GPU-hours or a duration. It has "
            f"{display.listing(table.columns, 20)}. Say which is which, such as cost=Amount.",
            "columns",
        )
    whole, table, source = table, table.without_totals(), sources.source_of(table)

    def numbers(role: str) -> "pd.Series[float]":
        column = columns[role]
        if column is None:
            return pd.Series(math.nan, index=table.frame.index)
        values = table.numbers(column)
        if role != "cost":
            table.refuse(values < 0, column, "cannot be negative")
        return values

    def dates(role: str) -> "pd.Series[pd.Timestamp]":
        column = columns[role]
        return (
            table.dates(column)
            if column
            else pd.Series(pd.NaT, index=table.frame.index, dtype="datetime64[s]")
        )

    start, finish, amount = dates("date"), dates("end"), numbers("cost")
    if columns["date"]:
        table.refuse(start.isna() & finish.isna(), columns["date"], "is not a date")
    if columns["end"]:
        table.refuse(finish < start, columns["end"], "is before the start")
    seconds = (
        seconds_in(table, columns["duration"]) if columns["duration"] else (finish - start).dt.total_seconds()
    )
    gpu_hours = numbers("gpu_hours").fillna(seconds * numbers("gpus") / 3600)
    table.refuse(
        amount.isna() & gpu_hours.isna() & seconds.isna(), figure, "leaves this row with no cost and no hours"
    )

    cost, currency = table.text(None), table.text(columns["currency"]).str.upper()
    for column in filter(None, (columns["cost"], columns["price"])):
        currency = currency.mask(currency == "", currencies_in(table.frame[column], column))
    if columns["cost"]:
        cost = table.decimals(columns["cost"])
    if (by_price := (gpu_hours * numbers("price"))[cost == ""].dropna()).size:
        cost = cost.mask(cost.index.isin(by_price.index), by_price.map("{:.14g}".format))

    texts = {role: table.text(columns[role]) for role in ("project", "user", "name", "gpu")}
    outcome = table.text(columns["outcome"]).map(outcome_of).astype("str")
    # A run with an id and a state is one run however far along it is; any other row is known by its content.
    figures: tuple[pd.Series[Any], ...] = (
        ()
        if columns["id"] and columns["outcome"]
        else (amount, gpu_hours, seconds, currency.replace("USD", ""), *texts.values())
    )
    progress = seconds.fillna(gpu_hours * 3600).fillna(0).clip(upper=FINISHED - 1).astype("int64")
    # A bill's ids change from one export to the next, and a run can be renamed.
    ids, payer = table.text(None if source.nature is Nature.BILL else columns["id"]), sources.account(table)
    name = texts["name"].mask((ids != "") & (source.nature is Nature.RUNS), "")
    frame = records(
        table,
        keys_for("table", table.text(columns["id"]), start, *figures),
        progress=progress.where(outcome == "running", progress + FINISHED),
        start=start,
        finish=finish,
        seconds=seconds,
        outcome=outcome,
        # A cost with no hours is complete as it is.
        gpu_hours=gpu_hours.mask(gpu_hours.isna() & (cost != ""), 0.0),
        unit_hours=seconds / 3600,
        cost=cost,
        currency=currency,
        account=payer,
        line=line_of(start, texts["project"], texts["user"], ids, name, payer, *sources.details(table)),
        **texts,
    )
    ignored = {"total rows": len(whole.frame) - len(frame)}
    no_hours = int((gpu_hours.isna() & (cost != "")).sum())
    notes = []
    if no_hours:
        notes.append(
            f"With a cost and no GPU-hours, so adding dollars only: {display.plural(no_hours, 'row')}."
        )
    return Usage(
        table.name,
        source.format,
        frame,
        keyed_by="date",
        ignored=ignored,
        notes=notes,
        columns=columns,
        header=table.columns,
        nature=source.nature,
        stated_total=sources.stated(whole, table, columns["cost"]),
    )
