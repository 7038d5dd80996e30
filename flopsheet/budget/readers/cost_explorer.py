"""Cloud bills: FOCUS and AWS Cost Explorer. They give dollars, and no GPU-hours."""

import json
import re
from contextlib import suppress
from decimal import Decimal

import pandas as pd

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.budget.entries import Nature, period_of
from flopsheet.budget.readers import amounts, sources, tags
from flopsheet.budget.readers.found import Usage, keys_for, line_of, records
from flopsheet.tables.headings import currencies_in, heading
from flopsheet.tables.table import Table
from flopsheet.tables.totals import left_out, split_totals

KNOWN_NAMES = (
    "BilledCost",
    "ChargePeriodStart",
    "BillingCurrency",
    "Total costs($)",
    "Service",
    "Usage type",
)

_REST = "Not itemised"
_NO_HOURS = "A bill has no GPU-hours, so these rows add dollars only."
# A provider with several kinds of tag puts the kind first: `resourceTags/user:project`, `user_project`.
_PROJECT_TAG = re.compile(r"(?i)([\w.-]+/)?(user[:_])?project")
# With the time and the amount, these tell one FOCUS charge from another.
_FOCUS_IDENTITY = (
    "ProviderName",
    "SubAccountName",
    "ResourceId",
    "SkuId",
    "ChargeDescription",
    "ChargeCategory",
)


def read_focus(table: Table) -> Usage | None:
    cost = table.find("BilledCost")
    if cost is None or not (when := table.find("ChargePeriodStart", "BillingPeriodStart")):
        return None
    table, total_rows, stated, _ = split_totals(table, cost, when, exported=True)
    billed, start, account = (
        table.decimals(cost),
        table.dates(when),
        table.text(table.find("SubAccountName")),
    )
    table.refuse(billed == "", cost, "is not an amount")
    table.refuse(start.isna(), when, "is not a date")
    tagged = table.parsed(column, _project_tag).astype("str") if (column := table.find("Tags")) else account
    name = table.text(table.find("ServiceName", "ChargeDescription"))
    frame = records(
        table,
        keys_for(
            "focus", start, table.numbers(cost), *(table.text(table.find(name)) for name in _FOCUS_IDENTITY)
        ),
        start=start,
        project=tagged.mask(tagged == "", account),
        name=name,
        account=sources.account(table),
        line=line_of(start, name, *sources.details(table)),
        gpu_hours=0.0,
        cost=billed,
        request=tags.requests_in(table),
        currency=amounts.currency_of(table, [cost], table.find("BillingCurrency")),
    )
    notes = [
        f"Amounts are dated by {when}. The project is the 'project' tag, or else the sub-account.",
        *amounts.notes_on(table, [cost], [name for name in table.columns if name.lower().endswith("cost")]),
        *table.notes,
        _NO_HOURS,
    ]
    return Usage(
        table.name,
        "FOCUS billing",
        frame,
        ignored={"total rows": total_rows},
        notes=notes,
        nature=Nature.BILL,
        stated_total=stated,
        period=_days_billed(table, start),
    )


def _days_billed(table: Table, start: "pd.Series[pd.Timestamp]") -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """A correction, or a late charge on the next invoice, does not show that the file covers its day."""
    own = table.text(table.find("ChargeClass")).str.lower() != "correction"
    if opening := table.find("BillingPeriodStart"):
        # Nothing is dated by this column, so it is not worth a refusal.
        with suppress(InputError):
            own &= ~(start < table.dates(opening))
    if not own.any():
        return None
    first, end = period_of(int(start[own].min().timestamp()), int(start[own].max().timestamp()))
    return pd.Timestamp(first, unit="s"), pd.Timestamp(end, unit="s")


def _project_tag(cell: str) -> str:
    try:
        pairs = json.loads(cell)
    except (ValueError, RecursionError):
        return ""
    keys = [key for key in pairs if _PROJECT_TAG.fullmatch(key.strip())] if isinstance(pairs, dict) else []
    value = next((pairs[key] for key in sorted(keys, key=len) if isinstance(pairs[key], str)), "")
    return "" if value.strip(", ").startswith("NULL") else value.strip().encode(errors="replace").decode()


def _unit(column: str) -> str:
    return column.rpartition("(")[2]


def read_cost_explorer(table: Table) -> Usage | None:
    """Wide form: a row for each day or month, a column for each service, and totals along both."""
    measures = [name for name in table.columns if re.search(r"\([^()]+\)$", name)]
    total = next((name for name in measures if re.match(r"(?i)total[ _]?costs?[ _]*\(", name)), None)
    if total is None:
        return None
    # Beside the costs, it may give usage: `p5.48xlarge(Hrs)`.
    costs = [name for name in measures if name != total and _unit(name) == _unit(total)]
    usage = [name for name in measures if name not in (total, *costs)]
    others = [name for name in table.columns if name not in measures]
    grouping = next(
        (name for name in others if table.frame[name].str.contains(r"(?i)\btotal\W*$").any()), None
    )
    if (
        not heading(_unit(total)).currency
        or heading(total).power
        or (grouping is None and len(others) != 1)
        or table.find("date")
    ):
        return None
    grouping = grouping or others[0]
    is_total = table.frame[grouping].str.contains(r"(?i)\btotal\b")
    stated, table = table.decimals(total)[is_total], table.where(~is_total)
    # A forecast, or a row of the accounts' numbers, has figures and no total.
    no_total = (table.frame[total] == "") & (table.frame[costs] != "").any(axis=1)
    reason = "has figures and no total, as a forecast has"
    no_total &= ~table.frame[grouping].str.contains(r"\d") | left_out(
        table, no_total & table.frame[grouping].str.contains(r"\d"), grouping, reason
    )
    table = table.where(~no_total)
    # Stars mark a period that is still being billed.
    day = table.with_column(grouping, table.frame[grouping].str.rstrip("* ")).dates(grouping)
    table.refuse(day.isna(), grouping, "is not a date")
    notes = [*table.notes, _NO_HOURS]
    rest = table.numbers(total) - sum(table.numbers(column).fillna(0) for column in costs)
    # Each column may be rounded by half a cent.
    if costs and (is_short := rest.abs() > 0.005 * (len(costs) + 1)).any():
        costs.append(f"{_REST}({_unit(total)}")
        table = table.with_column(costs[-1], rest.where(is_short, 0).map("{:.2f}".format))
        notes.append(f"Its columns do not add up to its total column. The difference is {quoted(_REST)}.")
    parts = []
    for column in costs or [total]:
        amount, charged = table.decimals(column), table.numbers(column).fillna(0)
        part = {"start": day, "name": column.rpartition("(")[0].strip(), "cost": amount, "size": charged}
        parts.append(
            pd.DataFrame({**part, "currency": currencies_in(table.frame[column], _unit(column))})[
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
    )
    return Usage(
        table.name,
        "AWS Cost Explorer",
        frame,
        keyed_by="project",
        ignored={"total rows": int(is_total.sum()), "rows with no total": int(no_total.sum())},
        notes=notes,
        nature=Nature.BILL,
        stated_total=Decimal(stated.iloc[0]) if len(stated) == 1 and stated.iloc[0] else None,
        period=(
            day.min(),
            day.max() + (pd.offsets.MonthBegin() if day.dt.is_month_start.all() else pd.offsets.Day()),
        ),
    )
