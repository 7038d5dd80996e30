"""The user's answers about how a file is written, for when the file itself is ambiguous."""

from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity, Text

Rate = Annotated[float, Quantity("Rate", "US dollars for one unit of the currency.", "number", 1e-9, 1e6)]

# Labels for the choices whose names alone could mislead.
CHOICE_LABELS = {
    "point": "1,234.5, with a decimal point",
    "comma": "1.234,5, with a decimal comma",
    "leave-out": "leave such rows out",
    "count": "count such rows as spend",
}


class Conventions(Inputs):
    """How to read an ambiguous table. None means that the user has not answered."""

    decimal: Annotated[
        str | None, Choice("Decimal mark", "For ambiguous numbers such as 1,234.", ("point", "comma"))
    ] = None
    date_order: Annotated[
        str | None,
        Choice("Date order", "For ambiguous dates such as 03/04/2026.", ("day-first", "month-first")),
    ] = None
    duration_unit: Annotated[
        str | None,
        Choice(
            "Duration unit",
            "The unit of a duration such as 90, or of the first part of 2:30.",
            ("seconds", "minutes", "hours", "days", "milliseconds"),
        ),
    ] = None
    utc_offset: Annotated[
        str | None,
        Text("UTC offset", "For ambiguous time zones such as CST or IST. Write it like +05:30.", 6),
    ] = None
    currency: Annotated[
        str | None, Text("Currency", "The currency of amounts that show none, such as EUR.", 3)
    ] = None
    sheet: Annotated[
        str | None, Text("Sheet", "The workbook sheet to read, or 'all'. In a JSON file, the list to read.")
    ] = None
    total_rows: Annotated[
        str | None,
        Choice(
            "Total rows",
            "What to do with rows that may be totals, budgets or payments.",
            ("leave-out", "count"),
        ),
    ] = None
    stray_quotes: Annotated[
        str | None,
        Choice(
            "Stray quotes",
            "How to read a quote that is not closed on its line.",
            ("separate-rows", "one-cell"),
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
    """Conventions for tables of methods and curves, whose readers also convert currencies."""

    rates: dict[str, Rate] = Field(default_factory=dict)
    repeated_points: Annotated[
        str | None,
        Choice("Repeated points", "How to read a curve with several values at one step.", ("seeds", "last")),
    ] = None
