"""What is particular to FOCUS, the billing format that the large clouds share."""

from contextlib import suppress

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.table import Table
from flopsheet.ledger.entries import period_of
from flopsheet.ledger.readers import known_exports as sources
from flopsheet.ledger.readers.usage import Identity, keys_for, line_of

_GPU_HOURS = "GPU hours"
# With the time and the billed amount, these make a charge's stored key. They must never change.
_KEY_COLUMNS = (
    "ProviderName",
    "SubAccountName",
    "ResourceId",
    "SkuId",
    "ChargeDescription",
    "ChargeCategory",
)


def with_gpu_hours(table: Table) -> Table:
    """Return the table with a column of the quantities whose unit is GPU-hours, if it has any."""
    for kind in ("Consumed", "Pricing"):
        quantity = table.text(table.find(f"{kind}Quantity"))
        is_gpu_time = table.text(table.find(f"{kind}Unit")).str.fullmatch(r"(?i)gpu[- _]?(hours?|hrs?)")
        # A refund takes back money, but the GPUs were still used.
        is_gpu_time &= ~quantity.str.startswith("-")
        if is_gpu_time.any() and not table.find(_GPU_HOURS):
            return table.with_column(_GPU_HOURS, quantity.where(is_gpu_time, ""))
    return table


def identity(table: Table, start: "pd.Series[pd.Timestamp]") -> Identity:
    """Return what identifies each charge, whichever columns give its cost, name and project."""
    billed = table.find("BilledCost")
    parts = (table.text(table.find(name)) for name in _KEY_COLUMNS)
    name = table.text(table.find("ServiceName", "ChargeDescription"))
    return Identity(
        key=keys_for("focus", start, table.numbers(billed) if billed else "", *parts),
        line=line_of(start, name, *sources.details(table)),
        progress=0,
    )


def period(table: Table, start: "pd.Series[pd.Timestamp]") -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """Return the time that the file covers. A correction, or a late charge on the next invoice, adds none."""
    own = start.notna() & (table.text(table.find("ChargeClass")).str.lower() != "correction")
    if opening := table.find("BillingPeriodStart"):
        # Nothing is dated by this column, so it is not worth a refusal.
        with suppress(InputError):
            own &= ~(start < table.dates(opening))
    if not own.any():
        return None
    first, end = period_of(int(start[own].min().timestamp()), int(start[own].max().timestamp()))
    return pd.Timestamp(first, unit="s"), pd.Timestamp(end, unit="s")
