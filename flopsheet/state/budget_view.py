"""What the Budget page is looking at."""

from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from flopsheet.ledger.entries import PROJECT


class BudgetView(Inputs):
    """What is left out, or is not in the visitor's ledger, falls back to the page's own choice."""

    month: str | None = Field(default=None, pattern=r"^\d{4}-\d\d$")
    project: Annotated[str | None, PROJECT] = None
    allocation: str | None = Field(default=None, max_length=300)  # its key
    example: bool | None = None
