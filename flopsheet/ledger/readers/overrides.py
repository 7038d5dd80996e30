"""Applies the user's column choices to an sacct or ledger export, on top of that format's own rules."""

from collections.abc import Mapping
from dataclasses import replace

from flopsheet.files.table import Table
from flopsheet.ledger.readers import costs as amounts
from flopsheet.ledger.readers import roles
from flopsheet.ledger.readers.usage import Usage, outcome_of

_LABELS = ("project", "user", "name", "gpu")
_TIMES = {"date": "start", "end": "finish"}
# Any other role replaces the format's own way of counting, so the file is then read as a plain table.
ROLES = {*_LABELS, *_TIMES, "outcome", "cost", "currency"}


def apply(usage: Usage, table: Table, corrections: Mapping[str, str | None]) -> Usage:
    """Return the usage with these roles taken from the chosen columns. Its rows must be the table's."""
    told = roles.corrected(table, corrections)
    table = table.where(table.frame.index.to_series().isin(usage.frame.index))
    frame = usage.frame.assign(
        **{role: table.text(told[role]) for role in _LABELS if role in told},
        **{name: table.dates(told[role]) for role, name in _TIMES.items() if role in told},
    )
    if "outcome" in told:
        frame["outcome"] = table.text(told["outcome"]).map(outcome_of).astype("str")
    if "cost" in told:
        costs = roles.parts(table, "cost", told["cost"])
        frame["cost"] = amounts.amounts(table, costs, roles.sign(table, "cost", told["cost"]))
        frame["currency"] = amounts.currency_of(table, costs, told.get("currency") or table.find("currency"))
    return replace(usage, frame=frame, columns=told, header=table.columns)
