"""What a user can say about a file when the file itself is ambiguous."""

from typing import TYPE_CHECKING, Annotated

from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Quantity

if TYPE_CHECKING:
    import pandas as pd


class Conventions(Inputs):
    decimal: Annotated[
        str | None, Choice("Decimal mark", "Settles numbers such as 1,234.", ("point", "comma"))
    ] = None
    date_order: Annotated[
        str | None, Choice("Date order", "Settles dates such as 03/04/2026.", ("day-first", "month-first"))
    ] = None
    duration_unit: Annotated[
        str | None,
        Choice("Duration unit", "Settles durations that are bare numbers.", ("seconds", "minutes", "hours")),
    ] = None
    shards_per_gpu: Annotated[
        int | None,
        Quantity("Shards per GPU", "How many of Slurm's gres/shard make one GPU.", "whole", 1, 10**6),
    ] = None
    mps_per_gpu: Annotated[
        int | None, Quantity("MPS per GPU", "How much of Slurm's gres/mps makes one GPU.", "whole", 1, 10**6)
    ] = None


class Unreadable(Exception):
    """Bad cells in a column. The table adds the file, the line, the column and the cell's text."""

    def __init__(self, bad: "pd.Series[bool]", reason: str, field: str | None = None) -> None:
        self.bad, self.reason, self.field = bad, reason, field
