"""The user's column choices for an sacct or ledger export, applied on top of that format's own rules."""

from dataclasses import replace

from flopsheet.files.table import Table
from flopsheet.ledger.readers import costs, roles
from flopsheet.ledger.readers.usage import Usage, parse_outcome

_TIMES = {"date": "start", "end": "finish"}
# Choosing any other role replaces the format's way of counting, so the file is then read as a generic table.
ROLES = {*roles.LABELS, *_TIMES, "outcome", "cost", "currency"}


def apply(usage: Usage, table: Table, chosen: roles.Columns) -> Usage:
    """Return the usage with the chosen roles read from their columns in the table that it came from."""
    table = table.where(table.frame.index.to_series().isin(usage.frame.index))
    frame = usage.frame.copy()
    for role, column in chosen.items():
        if role in roles.LABELS:
            frame[role] = table.text(column)
        elif role in _TIMES:
            frame[_TIMES[role]] = table.dates(column)
        elif role == "outcome":
            frame[role] = table.text(column).map(parse_outcome)
        elif role == "cost":
            currency_column = chosen.get("currency") or table.find("currency")
            frame[role] = costs.read_costs(table, column)
            frame["currency"] = costs.read_row_currencies(
                table, roles.split(table, role, column), currency_column
            )
    return replace(usage, frame=frame, columns=chosen, header=table.columns)
