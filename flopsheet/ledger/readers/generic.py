"""Any table of spend, through a column mapping that is guessed and can be corrected."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files.headings import heading
from flopsheet.files.numbers import mostly_numeric
from flopsheet.files.questions import Question
from flopsheet.files.table import Table, column_key
from flopsheet.files.totals import split_totals
from flopsheet.ledger.entries import Nature
from flopsheet.ledger.readers import column_checks as doubts
from flopsheet.ledger.readers import costs as amounts
from flopsheet.ledger.readers import focus, format_1, roles, row_values, tags
from flopsheet.ledger.readers import known_exports as sources
from flopsheet.ledger.readers.roles import ROLES as ROLES
from flopsheet.ledger.readers.roles import Columns, guess
from flopsheet.ledger.readers.usage import FINISHED, Identity, MappingError, Usage, keys_for, line_of, records

KNOWN_NAMES = (*(name for names in ROLES.values() for name in names), *sources.KNOWN_NAMES)

_ADJUSTMENT = r"(?i)(sales )?(tax|vat|gst|mwst|tva|discount|rounding)\b.*"


class MappingQuestion(MappingError, Question):
    """A question about a table whose mapping can also be corrected."""

    def __init__(self, cause: Question, columns: Columns, header: list[str]) -> None:
        super().__init__(cause, columns, header)
        self.choices, self.about, self.example = cause.choices, cause.about, cause.example


def read(table: Table, corrections: Mapping[str, str | None]) -> Usage:
    source = sources.source_of(table)
    if source is sources.FOCUS:
        table = focus.with_gpu_hours(table)
    columns = guess(table, source)
    try:
        told = roles.corrected(table, corrections)
        guessed = {role: None if column in told.values() else column for role, column in columns.items()}
        money = roles.money_columns(table, guessed | told | {"cost": guessed["cost"]})
        columns = guessed | told
        # A bill's own columns are known, and a tracker's others are its metrics.
        settled = [*told, *(source.columns if columns["cost"] else ())]
        if source.nature is Nature.RUNS:
            money = [name for name in money if name == columns["cost"] or roles.is_cost_of_a_run(name)]
        if source.nature is Nature.BILL:
            # Google and AWS call a quantity the usage amount.
            money = [name for name in money if not heading(name).words >= {"usage", "amount"}]
        if "cost" not in settled:
            columns["cost"] = roles.cost_column(table, money)
        doubts.ask_about(table, columns, settled)
        return _usage(table, source, columns, told, money)
    except Question as question:
        raise MappingQuestion(question, columns, table.columns) from None
    except InputError as error:
        raise MappingError(error, columns, table.columns) from None


def _usage(
    whole: Table, source: sources.KnownExport, columns: Columns, told: Columns, money: list[str]
) -> Usage:
    costs, sign = roles.parts(whole, "cost", columns["cost"]), roles.sign(whole, "cost", columns["cost"])
    figure = _figure(whole, columns, costs)
    remarks, steps = _remarks(whole, columns, figure), _job_steps(whole, columns["id"])
    totals = split_totals(
        whole.where(~remarks & ~steps), figure, columns["date"], exported=source.nature is not Nature.TABLE
    )
    table = totals.table
    rows = row_values.read(table, columns, costs, sign)
    rows["cost"], adjustments = _net_cost(table, source, columns["cost"], rows["cost"], "cost" in told)
    unfinished = _unfinished(table, rows, source.nature, figure, bool(costs))
    table, rows = table.where(~unfinished), rows[~unfinished]
    undated = _undated_charges(table, rows, source.nature, columns["date"])
    rows["start"] = rows["start"].mask(undated, rows["start"].max())
    no_hours = rows["gpu_hours"].isna() & (rows["cost"] != "")
    by_dates = (rows["gpu_hours"] > 0) & (not (columns["duration"] or columns["gpu_hours"]))
    at_midnight = by_dates & (rows["finish"] == rows["finish"].dt.normalize()).all()
    remarkable = {
        "With no cost or hours, and so not counted": unfinished,
        "With no date, as tax is, and so put on the bill's last day": undated,
        "With an end date and no time, and so taken to end as that day begins": at_midnight,
        "With a cost and no GPU-hours, so adding dollars only": no_hours,
    }
    if adjustments:
        money = [name for name in money if "effective" not in name.lower()]
    notes = [*table.notes, *totals.notes, *amounts.notes_on(table, costs, money), *adjustments]
    notes += [f"{what}: {_places(table, marked)}." for what, marked in remarkable.items() if marked.any()]

    texts = {role: table.text(columns[role]) for role in ("project", "user", "name", "gpu")}
    is_focus = source is sources.FOCUS
    if is_focus:
        identity = focus.identity(table, rows["start"])
    else:
        identity = _identity(table, source.nature, columns, told, rows, texts)
    projects = _projects(table, columns["project"], "project" in told)
    if (is_tagged := projects != texts["project"]).any():
        notes.append(f"In the project that their tag names: {_places(table, is_tagged)}.")
    frame = records(
        table,
        identity.key,
        # A cost with no hours is complete as it is.
        gpu_hours=rows["gpu_hours"].mask(no_hours, 0.0),
        **{str(name): rows[name] for name in rows if name != "gpu_hours"},
        progress=identity.progress,
        unit_hours=rows["seconds"] / 3600,
        account=sources.account(table),
        line=identity.line,
        request=tags.requests_in(table),
        **texts | {"project": projects},
    )
    stated = totals.stated if len(costs) == 1 else None
    return Usage(
        table.name,
        source.format,
        frame,
        keyed_by="date",
        ignored={
            "total rows": totals.rows,
            "lines of titles and notes": len(table.margins) + int(remarks.sum()),
            "job steps": int(steps.sum()),
            "runs with no duration" if source.nature is Nature.RUNS else "rows with no cost": int(
                unfinished.sum()
            ),
        },
        notes=notes,
        columns=columns,
        header=list(dict.fromkeys([*table.columns, *filter(None, columns.values())])),
        nature=source.nature,
        stated_total=stated and stated * amounts.factor_of(table, figure, sign),
        period=focus.period(table, rows["start"]) if is_focus else None,
    )


def _places(table: Table, marked: "pd.Series[bool]") -> str:
    """Return how many rows are marked, and where the first one is unless all are."""
    count = display.plural(marked.sum(), "row")
    return count if marked.all() else f"{count}, from {table.place(marked.index[marked][0])}"


def _net_cost(
    table: Table, source: sources.KnownExport, column: str | None, cost: "pd.Series[str]", is_chosen: bool
) -> tuple["pd.Series[str]", list[str]]:
    """Return each row's cost after commitments and credits, and a note on each of those that changed it."""
    notes = []
    if source.amortized and column and not is_chosen:
        amortized, billed = source.amortized(table, column), table.decimals(column)
        if (is_amortized := (amortized != billed) & (billed != "")).any():
            cost = cost.mask(is_amortized, amortized)
            notes.append(
                f"A commitment counts as it is used or lapses, not as it is bought: {_places(table, is_amortized)}. "
                f"As billed, {quoted(column)} adds up to {table.numbers(column).sum():,.2f}."
            )
    if (credits := amounts.credits_in(table, column)) is not None:
        # A cloud's credits have signs, and it may take one back. Anyone else's lower the cost.
        credits = credits.mask(cost == "", "")
        is_signed = source.nature is Nature.BILL or credits.str.startswith("-").any()
        cost = amounts.added(cost, credits, 1 if is_signed else -1)
        if (is_credited := credits != "").any():
            notes.append(f"With credits, which are taken off the cost: {_places(table, is_credited)}.")
    return cost, notes


def _projects(table: Table, column: str | None, is_chosen: bool) -> "pd.Series[str]":
    """Return each row's project. Its tag comes before a column that is only guessed to name one."""
    if column and tags.holds_tags(column) and (tagged := tags.projects_in(table)).ne("").any():
        return tagged
    named = table.text(column)
    if is_chosen:
        return named
    tagged = tags.projects_in(table)
    first, second = (named, tagged) if column_key(column or "") == "project" else (tagged, named)
    return first.mask(first == "", second)


def _identity(
    table: Table,
    nature: Nature,
    columns: Columns,
    told: Columns,
    rows: pd.DataFrame,
    texts: Mapping[str, "pd.Series[str]"],
) -> Identity:
    """Return the keys and rank by which a later import recognizes each row."""
    # A bill's ids change from one export to the next, and a run can be renamed.
    ids = table.text(None if nature is Nature.BILL else columns["id"])
    name = texts["name"].mask((ids != "") & (nature is Nature.RUNS), "")
    line = line_of(rows["start"], texts["project"], texts["user"], ids, name, *sources.details(table))
    keys = None
    with suppress(InputError):
        keys = format_1.keys(table, told, columns["date"])
    seconds = rows["seconds"].fillna(rows["gpu_hours"] * 3600).fillna(0)
    progress = seconds.clip(upper=FINISHED - 1).astype("int64")
    return Identity(
        key=keys_for("table", line, rows["cost"], rows["gpu_hours"]) if keys is None else keys,
        line=line,
        progress=progress.where(rows["outcome"] == "running", progress + FINISHED),
    )


def _unfinished(
    table: Table, rows: pd.DataFrame, nature: Nature, figure: str, has_costs: bool
) -> "pd.Series[bool]":
    """Return the rows with nothing to count: a run that goes on, a forecast, or unpriced use of other things."""
    empty = (rows["cost"] == "") & rows["gpu_hours"].isna() & rows["seconds"].isna()
    to_come = rows["outcome"] != "completed" if nature is Nature.RUNS else rows["outcome"] == "running"
    to_come |= (table.text(table.find("ForecastCost")) != "") | (nature is Nature.BILL and not has_costs)
    table.refuse(empty & ~to_come, figure, "leaves this row with no cost and no hours")
    return empty


def _undated_charges(table: Table, rows: pd.DataFrame, nature: Nature, date: str | None) -> "pd.Series[bool]":
    """Tax and the like. In a table of dates, any other row needs one."""
    undated = rows["start"].isna() & rows["finish"].isna() & (date is not None)
    if date and undated.any():
        excused = undated if nature is Nature.BILL else table.labelled(_ADJUSTMENT)
        table.refuse(undated if undated.all() else undated & ~excused, date, "is not a date")
    return undated


def _remarks(table: Table, columns: Columns, figure: str) -> "pd.Series[bool]":
    """Section headings and footnotes: a few words, alone in a row where a date would be."""
    blank, date = table.frame[figure] == "", columns["date"]
    if not (date and blank.any()):
        return blank & False
    rows = table.frame[blank]
    alone = (rows[date].str.count(r"[^\W\d]") > 3) & ((rows != "").sum(axis=1) == 1)
    for line, remark in zip(rows.index[alone], rows[date][alone], strict=True):
        # `Planned`, or `All amounts in thousands`.
        if (said := heading(remark)).currency or said.power or said.words & roles.ASIDE:
            reason = (
                "may change the meaning of other rows. Move it above the header, or split the table there"
            )
            raise table.error(line, date, reason)
    return alone.reindex(blank.index, fill_value=False)


def _job_steps(table: Table, id_column: str | None) -> "pd.Series[bool]":
    """In a table made from sacct's, `7.batch` and `7.0` repeat the hours of job 7."""
    ids = table.text(id_column if id_column == table.find("JobID") else None)
    if not ids.str.fullmatch(r"[\d_+]+\.(batch|extern)").any():
        return ids.isna()
    return ids.str.contains(".", regex=False)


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
