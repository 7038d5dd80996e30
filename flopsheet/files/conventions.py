"""What a user can say about a file when the file itself is ambiguous."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity, Text

if TYPE_CHECKING:
    import pandas as pd

Rate = Annotated[float, Quantity("Rate", "Dollars for one unit of the currency.", "number", 1e-9, 1e6)]

# For the answers whose names alone could mislead.
MEANINGS = {
    "point": "1,234.5, with a decimal point",
    "comma": "1.234,5, with a decimal comma",
    "leave-out": "leave such rows out",
    "count": "count such rows as spend",
}


class Conventions(Inputs):
    decimal: Annotated[
        str | None, Choice("Decimal mark", "Settles numbers such as 1,234.", ("point", "comma"))
    ] = None
    date_order: Annotated[
        str | None, Choice("Date order", "Settles dates such as 03/04/2026.", ("day-first", "month-first"))
    ] = None
    duration_unit: Annotated[
        str | None,
        Choice(
            "Duration unit",
            "Settles durations such as 90, and the first part of 2:30.",
            ("seconds", "minutes", "hours", "days", "milliseconds"),
        ),
    ] = None
    utc_offset: Annotated[
        str | None, Text("UTC offset", "Settles time zones such as CST or IST. Write it like +05:30.", 6)
    ] = None
    currency: Annotated[
        str | None, Text("Currency", "That of amounts which do not show theirs, such as EUR.", 3)
    ] = None
    sheet: Annotated[
        str | None, Text("Sheet", "The sheet of a workbook to read, or 'all'; or the list of a JSON file.")
    ] = None
    total_rows: Annotated[
        str | None,
        Choice("Total rows", "Settles rows that may be totals, budgets or payments.", ("leave-out", "count")),
    ] = None
    stray_quotes: Annotated[
        str | None,
        Choice(
            "Stray quotes", "Settles a quote that is not closed on its line.", ("separate-rows", "one-cell")
        ),
    ] = None
    shards_per_gpu: Annotated[
        int | None,
        Quantity("Shards per GPU", "How many of Slurm's gres/shard make one GPU.", "whole", 1, 10**6),
    ] = None
    mps_per_gpu: Annotated[
        int | None, Quantity("MPS per GPU", "How much of Slurm's gres/mps makes one GPU.", "whole", 1, 10**6)
    ] = None


class ResultConventions(Conventions):
    """For tables of methods and curves, whose readers convert currencies themselves."""

    rates: dict[str, Rate] = Field(default_factory=dict)
    repeated_points: Annotated[
        str | None,
        Choice("Repeated points", "Settles a curve with several values at one step.", ("seeds", "last")),
    ] = None


class Unreadable(Exception):
    """Bad cells in a column. The table adds the file, the line, the column and the cell's text."""

    def __init__(self, bad: "pd.Series[bool]", reason: str, field: str | None = None) -> None:
        self.bad, self.reason, self.field = bad, reason, field
