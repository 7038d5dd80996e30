"""AWS Cost Explorer's CSV, which gives dollars and no GPU-hours."""

import re
from collections.abc import Mapping
from decimal import Decimal

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files.headings import currencies_in, heading
from flopsheet.files.table import Table
from flopsheet.files.totals import left_out
from flopsheet.ledger.entries import Nature
from flopsheet.ledger.readers import roles, tags
from flopsheet.ledger.readers.usage import Usage, keys_for, line_of, records

KNOWN_NAMES = ("Total costs($)", "Service", "Usage type")

_REST = "Not itemised"
_NO_HOURS = "A bill has no GPU-hours, so these rows add dollars only."


def _unit(column: str) -> str:
    return column.rpartition("(")[2]


def read(table: Table, corrections: Mapping[str, str | None]) -> Usage | None:
    """Return the charges, or None for another table.

    The file has a row for each day or month, a column for each service, and totals along both.
    A correction of the cost column selects the columns to count.
    """
    measures = [name for name in table.columns if re.search(r"\([^()]+\)$", name)]
    total = next((name for name in measures if re.match(r"(?i)total[ _]?costs?[ _]*\(", name)), None)
    if total is None or table.find("date") or not heading(_unit(total)).currency or heading(total).power:
        return None
    told = roles.corrected(table, corrections)
    # Beside the costs, it may give usage: `p5.48xlarge(Hrs)`.
    costs = [name for name in measures if name != total and _unit(name) == _unit(total)]
    usage = [name for name in measures if name not in (total, *costs)]
    others = [name for name in table.columns if name not in measures]
    labeled = (name for name in others if table.frame[name].str.contains(r"(?i)\btotal\W*$").any())
    grouping = told.get("date") or next(labeled, None)
    chosen = roles.parts(table, "cost", told.get("cost"))
    if (grouping is None and len(others) != 1) or roles.sign(table, "cost", told.get("cost")):
        return None
    grouping = grouping or others[0]
    is_total = table.frame[grouping].str.contains(r"(?i)\btotal\b")
    stated, table = table.decimals(total)[is_total], table.where(~is_total)
    # A forecast, or a row of the accounts' numbers, has figures and no total.
    no_total = (table.frame[total] == "") & (table.frame[costs] != "").any(axis=1)
    reason = "has figures and no total, as a forecast has"
    is_dated = table.frame[grouping].str.contains(r"\d")
    no_total &= ~is_dated | left_out(table, no_total & is_dated, grouping, reason)
    table = table.where(~no_total)
    # Stars mark a period that is still being billed.
    day = table.with_column(grouping, table.frame[grouping].str.rstrip("* ")).dates(grouping)
    table.refuse(day.isna(), grouping, "is not a date")
    notes = [*table.notes, _NO_HOURS]
    rest = table.numbers(total) - sum(table.numbers(column).fillna(0) for column in costs)
    # Each column may be rounded by half a cent.
    if costs and not chosen and (is_short := rest.abs() > 0.005 * (len(costs) + 1)).any():
        costs.append(f"{_REST}({_unit(total)}")
        table = table.with_column(costs[-1], rest.where(is_short, 0).map("{:.2f}".format))
        notes.append(f"Its columns do not add up to its total column. The difference is {quoted(_REST)}.")
    labels: dict[str, object] = {role: table.text(told[role]) for role in ("project", "user") if role in told}
    parts = []
    for column in chosen or costs or [total]:
        amount, charged = table.decimals(column), table.numbers(column).fillna(0)
        part = {"start": day, "name": column.rpartition("(")[0].strip(), "cost": amount, "size": charged}
        parts.append(
            pd.DataFrame({**part, **labels, "currency": currencies_in(table.frame[column], _unit(column))})[
                charged != 0
            ]
        )
    charges = pd.concat(parts, ignore_index=True)
    if charges.empty:
        raise InputError(f"{table.name} has no charges.")
    if usage:
        notes.append(f"Usage, not money, and so not counted: {display.listing(usage, 6)}.")
    frame = records(
        table,
        keys_for("cost explorer", charges["start"], charges["name"]),
        # A later export of a day that was still being billed shows more.
        progress=(charges["size"].abs().clip(upper=1e11) * 1e6).round().astype("int64"),
        gpu_hours=0.0,
        line=line_of(charges["start"], charges["name"]),
        # Grouped by our tag, it has a column for each of the tag's values.
        request=charges["name"].map(lambda name: "" if " " in name else tags.id_in(name))
        if tags.is_own_column(grouping)
        else "",
        **{name: charges[name] for name in ("start", "name", "cost", "currency")},
        **{role: charges[role] for role in labels},
    )
    return Usage(
        table.name,
        "AWS Cost Explorer",
        frame,
        keyed_by="project",
        columns=told or None,
        header=[*measures, *others],
        ignored={"total rows": int(is_total.sum()), "rows with no total": int(no_total.sum())},
        notes=notes,
        nature=Nature.BILL,
        stated_total=Decimal(stated.iloc[0]) if len(stated) == 1 and stated.iloc[0] else None,
        period=(
            day.min(),
            day.max() + (pd.offsets.MonthBegin() if day.dt.is_month_start.all() else pd.offsets.Day()),
        ),
    )
