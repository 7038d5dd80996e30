"""Reads any table of spend, through a column mapping that is guessed and that the user can change."""

import math

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.files.headings import parse_heading
from flopsheet.files.numbers import mostly_numeric
from flopsheet.files.questions import Question
from flopsheet.files.table import Table, column_key
from flopsheet.files.totals import split_totals
from flopsheet.ledger.entries import RecordType
from flopsheet.ledger.readers import column_checks, costs, focus, keys, known_exports, roles, row_values, tags
from flopsheet.ledger.readers.roles import Columns
from flopsheet.ledger.readers.usage import Usage, add_decimals

# Rows that an invoice adds at its end, and that need no date.
_ADJUSTMENT = r"(?i)(sales )?(tax|vat|gst|mwst|tva|discount|rounding)\b.*"
# The text of each note, and the rows that it applies to.
_RowNotes = dict[str, "pd.Series[bool]"]


def read(table: Table, chosen: Columns) -> Usage:
    """Return the table's spend. `chosen` holds the columns that the user chose, by role."""
    export, guess = known_exports.identify(table), roles.guess(table, chosen)
    column_checks.check(table, guess, chosen)
    columns, record_type = guess.columns, export.record_type
    cost_columns, amount_column = roles.split(table, "cost", columns["cost"]), _amount_column(table, columns)

    is_remark, is_step = _find_remarks(table, columns["date"], amount_column), _find_job_steps(table, columns)
    totals = split_totals(
        table.where(~is_remark & ~is_step),
        amount_column,
        columns["date"],
        exported=record_type is not RecordType.TABLE,
    )
    table = totals.table
    rows = row_values.read(table, columns)
    row_notes: _RowNotes = {}
    if columns["cost"]:
        rows["cost"], row_notes = _net_costs(table, export, columns["cost"], rows["cost"], "cost" in chosen)

    is_empty = (rows["cost"] == "") & rows["gpu_hours"].isna() & rows["seconds"].isna()
    if cost_columns or record_type is not RecordType.BILL:
        is_missing = is_empty & ~_may_be_empty(table, rows["outcome"], record_type)
        table.reject_rows(is_missing, amount_column, "leaves this row with no cost and no hours")
    table, rows = table.where(~is_empty), rows[~is_empty]
    is_undated = _find_undated(table, rows, columns["date"], record_type)
    rows["start"] = rows["start"].mask(is_undated, rows["start"].max())

    period = None
    if export is known_exports.FOCUS:
        rows, period = focus.add_keys(table, rows), focus.period(table, rows["start"])
    else:
        rows = _add_keys(table, rows, columns, record_type)
    projects = _read_projects(table, columns["project"], "project" in chosen)
    is_cost_only = rows["gpu_hours"].isna() & (rows["cost"] != "")
    is_timed_by_dates = (rows["gpu_hours"] > 0) & (not (columns["duration"] or columns["gpu_hours"]))
    ends_at_midnight = is_timed_by_dates & rows["finish"].dt.normalize().equals(rows["finish"])
    row_notes |= {
        "No cost or hours, so not counted": is_empty,
        "No date, so put on the bill's last day": is_undated,
        "An end date with no time, so counted until that day begins": ends_at_midnight,
        "A cost but no GPU-hours, so only dollars are counted": is_cost_only,
        "The project comes from a tag": projects != rows["project"],
    }
    notes = [*table.notes, *totals.notes, *costs.describe(table, cost_columns, guess.money)]
    for text, is_affected in row_notes.items():
        lines = is_affected.index[is_affected]
        if len(lines):
            notes.append(f"{text}: {display.plural(len(lines), 'row')}, from {table.location(lines[0])}.")

    stated_total = None
    if totals.stated_total is not None and len(cost_columns) == 1:
        stated_total = (
            totals.stated_total * roles.cost_sign(table, columns["cost"]) * costs.scale(table, amount_column)
        )
    empty_rows = "runs with no duration" if record_type is RecordType.RUNS else "rows with no cost"
    return Usage(
        table.name,
        export.format,
        record_type,
        rows.assign(
            project=projects,
            gpu_hours=rows["gpu_hours"].mask(is_cost_only, 0.0),
            unit_hours=rows["seconds"] / 3600,
            account=known_exports.read_accounts(table),
            request=tags.read_requests(table),
        ),
        keyed_by="date",
        ignored={
            "total rows": totals.removed_rows,
            "lines of titles and notes": len(table.surrounding_text) + int(is_remark.sum()),
            "job steps": int(is_step.sum()),
            empty_rows: int(is_empty.sum()),
        },
        notes=notes,
        columns=columns,
        header=table.columns,
        stated_total=stated_total,
        period=period,
    )


def _net_costs(
    table: Table, export: known_exports.KnownExport, column: str, cost: "pd.Series[str]", is_chosen: bool
) -> tuple["pd.Series[str]", _RowNotes]:
    """Return each row's cost after commitments and credits, with notes. A chosen column is not amortized."""
    notes = {}
    if export.amortize and not is_chosen:
        amortized, billed = export.amortize(table, column), table.decimals(column)
        is_amortized = (amortized != billed) & (billed != "")
        cost = cost.mask(is_amortized, amortized)
        note = (
            f"As billed, {quoted(column)} adds up to {table.numbers(column).sum():,.2f}. "
            "Commitments count when they are used or expire, not when they are bought"
        )
        notes[note] = is_amortized
    credits = costs.read_credits(table, column).mask(cost == "", "")
    notes["Credits are subtracted from the cost"] = credits != ""
    # A cloud's credits are signed, because it can take one back. In other files, they lower the cost.
    is_signed = export.record_type is RecordType.BILL or credits.str.startswith("-").any()
    return add_decimals(cost, credits, 1 if is_signed else -1), notes


def _find_undated(
    table: Table, rows: pd.DataFrame, date_column: str | None, record_type: RecordType
) -> "pd.Series[bool]":
    """Mark rows such as tax, which need no date. In a table with a date column, any other undated row is an error."""
    is_undated = rows["start"].isna() & rows["finish"].isna() & (date_column is not None)
    if date_column and is_undated.all():
        table.reject_rows(is_undated, date_column, "is not a date")
    if date_column and is_undated.any() and record_type is not RecordType.BILL:
        table.reject_rows(is_undated & ~table.rows_matching(_ADJUSTMENT), date_column, "is not a date")
    return is_undated


def _amount_column(table: Table, columns: Columns) -> str:
    """Return the column that a total row would sum: the cost, or else the hours."""
    cost_columns = roles.split(table, "cost", columns["cost"])
    for column in (
        *cost_columns,
        columns["gpu_hours"],
        columns["duration"],
        columns["date"] and columns["end"],
    ):
        if column:
            return column
    unused = [column for column in table.columns if column not in columns.values()]
    numeric = [column for column in unused if mostly_numeric(table.frame[column].head(200))]
    raise Question(
        f"{table.name} has no column that looks like a cost, GPU-hours or a duration. It has "
        f"{display.listing(table.columns, 20)}. Which is the cost?",
        "columns",
        numeric[:12],
        about="cost",
        example="Amount",
    )


def _find_remarks(table: Table, date_column: str | None, amount_column: str) -> "pd.Series[bool]":
    """Mark section headings and footnotes: rows whose only cell has words in place of a date."""
    is_remark = (table.frame[amount_column] == "") & (date_column is not None)
    if date_column and is_remark.any():
        is_remark &= table.frame[date_column].str.count(r"[^\W\d]") > 3
        is_remark &= (table.frame != "").sum(axis=1) == 1
        for line in is_remark.index[is_remark]:
            # `Planned`, or `All amounts in thousands`.
            words, currency, power = parse_heading(table.frame[date_column][line])
            if currency or power or words & roles.NOT_SPENT:
                reason = (
                    "may change the meaning of other rows. Move it above the header, or split the table there"
                )
                raise table.error(line, date_column, reason)
    return is_remark


def _find_job_steps(table: Table, columns: Columns) -> "pd.Series[bool]":
    """Mark steps in a table made from sacct output, where `7.batch` and `7.0` repeat the hours of job 7."""
    ids = table.text(columns["id"])
    has_steps = columns["id"] == table.find("JobID") and ids.str.fullmatch(r"[\d_+]+\.(batch|extern)").any()
    return ids.str.contains(".", regex=False) & bool(has_steps)


def _may_be_empty(table: Table, outcomes: "pd.Series[str]", record_type: RecordType) -> "pd.Series[bool]":
    """Mark the rows that need no cost or hours: forecasts and unfinished runs."""
    is_forecast = table.text(table.find("ForecastCost")) != ""
    if record_type is RecordType.RUNS:
        return is_forecast | (outcomes != "completed")
    return is_forecast | (outcomes == "running")


def _read_projects(table: Table, column: str | None, is_chosen: bool) -> "pd.Series[str]":
    """Return each row's project. A tag beats a column, unless that is named `project` or the user chose it."""
    named, tagged = table.text(column), tags.read_projects(table)
    if column and tags.is_tags_column(column) and (tagged != "").any():
        return tagged
    if is_chosen:
        return named
    if column_key(column or "") == "project":
        return named.mask(named == "", tagged)
    return tagged.mask(tagged == "", named)


def _add_keys(table: Table, rows: pd.DataFrame, columns: Columns, record_type: RecordType) -> pd.DataFrame:
    """Return the rows with their `key`, `line` and `progress`. Ledgers store these, so keep the formulas."""
    ids = table.text(columns["id"])
    key_parts = [ids, rows["start"]]
    # A row with an id and a status is a job, which keeps its key as its amounts grow.
    if not (columns["id"] and columns["outcome"]):
        amounts = pd.Series(math.nan, rows.index)
        if columns["cost"]:
            amounts = table.numbers(_amount_column(table, columns))
        key_parts += [amounts, rows["gpu_hours"], rows["seconds"], rows["currency"].replace("USD", "")]
        key_parts += [rows[role] for role in roles.LABELS]

    # A bill's ids change from one export to the next, and a run can be renamed.
    if record_type is RecordType.BILL:
        ids = table.text(None)
    names = rows["name"].mask((ids != "") & (record_type is RecordType.RUNS), "")
    details = known_exports.read_details(table)
    seconds = rows["seconds"].fillna(rows["gpu_hours"] * 3600).fillna(0)
    return rows.assign(
        key=keys.make_unique(keys.hash_rows("table", *key_parts)),
        line=keys.hash_rows(rows["start"], rows["project"], rows["user"], ids, names, *details),
        progress=keys.rank_progress(seconds, rows["outcome"] == "running"),
    )
