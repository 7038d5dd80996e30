"""Any table of spend, through a column mapping that is guessed and can be corrected."""

import math
from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.entries import Nature
from flopsheet.budget.readers import amounts, format_1, roles, sources
from flopsheet.budget.readers.found import (
    FINISHED,
    MappingError,
    Usage,
    keys_for,
    line_of,
    outcome_of,
    records,
)
from flopsheet.budget.readers.roles import ROLES as ROLES
from flopsheet.budget.readers.roles import Columns, guess
from flopsheet.tables.durations import seconds_in
from flopsheet.tables.headings import heading
from flopsheet.tables.numbers import mostly_numeric
from flopsheet.tables.questions import Question
from flopsheet.tables.table import Table
from flopsheet.tables.totals import split_totals

KNOWN_NAMES = (*(name for names in ROLES.values() for name in names), *sources.KNOWN_NAMES)


class MappingQuestion(MappingError, Question):
    """A question about a table whose mapping can also be corrected."""

    def __init__(self, cause: Question, columns: Columns, header: list[str]) -> None:
        super().__init__(cause, columns, header)
        self.choices, self.about, self.example = cause.choices, cause.about, cause.example


def read(table: Table, corrections: Mapping[str, str | None]) -> Usage:
    source = sources.source_of(table)
    columns = guess(table, source)
    try:
        told = roles.corrected(table, corrections)
        guessed = {role: None if column in told.values() else column for role, column in columns.items()}
        money = roles.money_columns(table, guessed | told | {"cost": guessed["cost"]})
        columns = guessed | told
        # A bill's own columns are known, and a tracker's others are its metrics.
        settled = [*told, *(source.columns if columns["cost"] else ())]
        if source.nature is Nature.RUNS:
            money = [name for name in money if name == columns["cost"] or roles.is_understood(name, "cost")]
        if "cost" not in settled:
            columns["cost"] = roles.cost_column(table, money)
        roles.check_headings(table, columns, settled)
        return _usage(table, source, columns, told, money)
    except Question as question:
        raise MappingQuestion(question, columns, table.columns) from None
    except InputError as error:
        raise MappingError(error, columns, table.columns) from None


def _usage(whole: Table, source: sources.Source, columns: Columns, told: Columns, money: list[str]) -> Usage:
    costs = roles.parts(whole, columns["cost"])
    figure = _figure(whole, columns, costs)
    totals = split_totals(whole, figure, columns["date"], exported=source.nature is not Nature.TABLE)
    table = totals.table
    rows = _figures(table, columns, costs, told)
    notes = [*table.notes, *totals.notes, *amounts.notes_on(table, costs, money)]

    # A tracker gives a run its duration when it ends.
    empty = (rows["cost"] == "") & rows["gpu_hours"].isna() & rows["seconds"].isna()
    unfinished = empty & (
        rows["outcome"] != "completed" if source.nature is Nature.RUNS else rows["outcome"] == "running"
    )
    rows["cost"] = rows["cost"].mask(empty & table.frame[figure].isin(("-", "–", "—")) & bool(costs), "0")
    table.refuse(
        empty & ~unfinished & (rows["cost"] == ""), figure, "leaves this row with no cost and no hours"
    )
    if unfinished.any():
        table, rows = table.where(~unfinished), rows[~unfinished]
        notes.append(
            f"Unfinished, with no duration, and so not counted: {display.plural(unfinished.sum(), 'run')}."
        )
    if columns["date"]:
        undated = rows["start"].isna() & rows["finish"].isna()
        if source.nature is Nature.BILL and undated.any() and not undated.all():
            rows["start"] = rows["start"].mask(undated, rows["start"].max())
            notes.append(
                f"With no date, as tax is, and so put on the bill's last day: {display.plural(undated.sum(), 'row')}."
            )
        else:
            table.refuse(undated, columns["date"], "is not a date")
    if (no_hours := rows["gpu_hours"].isna() & (rows["cost"] != "")).any():
        notes.append(
            f"With a cost and no GPU-hours, so adding dollars only: {display.plural(no_hours.sum(), 'row')}."
        )

    texts = {role: table.text(columns[role]) for role in ("project", "user", "name", "gpu")}
    # A bill's ids change from one export to the next, and a run can be renamed.
    ids, payer = table.text(None if source.nature is Nature.BILL else columns["id"]), sources.account(table)
    name = texts["name"].mask((ids != "") & (source.nature is Nature.RUNS), "")
    line = line_of(rows["start"], texts["project"], texts["user"], ids, name, payer, *sources.details(table))
    keys = None
    with suppress(InputError):
        keys = format_1.keys(table, told) if len(costs) < 2 else None
    progress = (
        rows["seconds"].fillna(rows["gpu_hours"] * 3600).fillna(0).clip(upper=FINISHED - 1).astype("int64")
    )
    frame = records(
        table,
        keys_for("table", line, rows["cost"], rows["gpu_hours"]) if keys is None else keys,
        # A cost with no hours is complete as it is.
        gpu_hours=rows["gpu_hours"].mask(no_hours, 0.0),
        **{str(name): rows[name] for name in rows if name != "gpu_hours"},
        progress=progress.where(rows["outcome"] == "running", progress + FINISHED),
        unit_hours=rows["seconds"] / 3600,
        account=payer,
        line=line,
        **texts,
    )
    stated = totals.stated if len(costs) == 1 else None
    return Usage(
        table.name,
        source.format,
        frame,
        keyed_by="date",
        ignored={
            "total rows": totals.rows,
            "lines of titles and notes": len(table.margins),
            "runs with no duration": int(unfinished.sum()),
        },
        notes=notes,
        columns=columns,
        header=list(dict.fromkeys([*table.columns, *filter(None, [columns["cost"]])])),
        nature=source.nature,
        stated_total=stated and stated.scaleb(amounts.power_of(table, figure)),
    )


def _figure(table: Table, columns: Columns, costs: list[str]) -> str:
    """The column that a total row would sum."""
    for column in (*costs, columns["gpu_hours"], columns["duration"], columns["date"] and columns["end"]):
        if column:
            return column
    numeric = [
        name
        for name in table.columns
        if name not in columns.values() and mostly_numeric(table.frame[name].head(200))
    ]
    raise Question(
        f"{table.name} has no column that looks like a cost, GPU-hours or a duration. It has "
        f"{display.listing(table.columns, 20)}. Which is the cost?",
        "columns",
        numeric[:12],
        about="cost",
        example="Amount",
    )


def _figures(table: Table, columns: Columns, costs: list[str], told: Columns) -> pd.DataFrame:
    """Each row's times, hours and cost, which are missing where the table does not give them."""

    def numbers(column: str | None) -> "pd.Series[float]":
        if column is None:
            return pd.Series(math.nan, index=table.frame.index)
        values = table.numbers(column)
        table.refuse(values < 0, column, "cannot be negative")
        return values * 10.0 ** heading(column).power

    never = pd.Series(pd.NaT, index=table.frame.index, dtype="datetime64[s]")
    start, finish = (table.dates(column) if column else never for column in (columns["date"], columns["end"]))
    if columns["end"]:
        table.refuse(finish < start, columns["end"], "is before the start")
    seconds = (finish - start).dt.total_seconds()
    if columns["duration"]:
        seconds = seconds_in(table, columns["duration"]).fillna(seconds)
    gpus = numbers(columns["gpus"])
    if (column := columns["gpus"]) and "node" in heading(column).words:
        if nodes := table.find("nodes", "node count", "num nodes", "nnodes", "number of nodes"):
            gpus *= numbers(nodes)
        elif "gpus" not in told:
            message = f"{table.name} has {quoted(column)}, and no count of nodes. Did each row use one node?"
            raise Question(message, "columns", {column: "yes", "none": "no, leave it out"}, about="gpus")
    gpu_hours = numbers(columns["gpu_hours"]).fillna(seconds * gpus / 3600)

    cost, currency = amounts.amounts(table, costs), amounts.currency_of(table, costs, columns["currency"])
    if column := columns["price"]:
        by_price = (gpu_hours * numbers(column))[cost == ""].dropna()
        cost = cost.mask(cost.index.isin(by_price.index), by_price.map("{:.14g}".format))
        currency = currency.mask(currency == "", amounts.currency_of(table, [column], columns["currency"]))
    state = columns["outcome"]
    outcome = table.parsed(state, outcome_of).astype("str") if state else table.text(None, "not stated")
    return pd.DataFrame(
        {
            "start": start,
            "finish": finish,
            "seconds": seconds,
            "gpu_hours": gpu_hours,
            "cost": cost,
            "currency": currency,
            "outcome": outcome,
        },
        copy=False,
    )
