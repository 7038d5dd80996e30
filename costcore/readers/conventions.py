"""What a user can say about a file when the file itself is ambiguous."""

from typing import Annotated

from costcore.documents import Inputs
from costcore.inputs import Choice


class Conventions(Inputs):
    decimal: Annotated[
        str | None, Choice("Decimal mark", "Settles numbers such as 1,234.", ("point", "comma"))
    ] = None
    date_order: Annotated[
        str | None, Choice("Date order", "Settles dates such as 03/04/2026.", ("day-first", "month-first"))
    ] = None


class Unreadable(Exception):
    """A bad cell. The table adds the file, the column and the cell's text."""

    def __init__(self, line: int | str, reason: str, field: str | None = None) -> None:
        self.line, self.reason, self.field = int(line), reason, field
