"""The rules specific to FOCUS, the billing format that the large clouds share."""

from contextlib import suppress

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.table import Table
from flopsheet.ledger.entries import covered_period
from flopsheet.ledger.readers import keys, known_exports

_GPU_HOURS = "GPU hours"
# With the time and the billed amount, these make a charge's stored key, so they must never change.
_KEY_COLUMNS = (
    "ProviderName",
    "SubAccountName",
    "ResourceId",
    "SkuId",
    "ChargeDescription",
    "ChargeCategory",
)


def add_gpu_hours(table: Table) -> Table:
    """Return a FOCUS table with a column of its quantities in GPU-hours, if it has any. Others are unchanged."""
    if known_exports.identify(table) is not known_exports.FOCUS or table.find(_GPU_HOURS):
        return table
    for kind in ("Consumed", "Pricing"):
        quantity = table.text(table.find(f"{kind}Quantity"))
        is_gpu_time = table.text(table.find(f"{kind}Unit")).str.fullmatch(r"(?i)gpu[- _]?(hours?|hrs?)")
        # A refund returns money, but the GPUs were still used.
        is_gpu_time &= ~quantity.str.startswith("-")
        if is_gpu_time.any():
            return table.with_column(_GPU_HOURS, quantity.where(is_gpu_time, ""))
    return table


def add_keys(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with a `key` and a `line` that do not depend on the user's column choices."""
    billed = table.find("BilledCost")
    amounts = table.numbers(billed) if billed else ""
    labels = (table.text(table.find(name)) for name in _KEY_COLUMNS)
    service = table.text(table.find("ServiceName", "ChargeDescription"))
    return rows.assign(
        key=keys.make_unique(keys.hash_rows("focus", rows["start"], amounts, *labels)),
        line=keys.hash_rows(rows["start"], service, *known_exports.read_details(table)),
    )


def period(table: Table, start: "pd.Series[pd.Timestamp]") -> tuple[int, int] | None:
    """Return the time that the bill covers, in seconds since 1970, ignoring corrections and late charges."""
    is_regular = start.notna() & (table.text(table.find("ChargeClass")).str.lower() != "correction")
    # No row takes its date from this column, so an unreadable one is not an error.
    with suppress(InputError):
        is_regular &= ~(start < table.dates(table.find("BillingPeriodStart")))
    if not is_regular.any():
        return None
    return covered_period(int(start[is_regular].min().timestamp()), int(start[is_regular].max().timestamp()))
