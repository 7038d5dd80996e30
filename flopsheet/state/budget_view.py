"""The selection on the Budget page, which links store."""

from typing import Annotated

from pydantic import Field

from costcore.base.documents import Inputs
from flopsheet.ledger.entries import PROJECT


class BudgetView(Inputs):
    """The month, project or allocation to show. The page picks a default for anything missing or unknown."""

    month: str | None = Field(default=None, pattern=r"^\d{4}-\d\d$")
    project: Annotated[str | None, PROJECT] = None
    allocation: str | None = Field(default=None, max_length=300)  # an `Allocation.key`
    example: bool | None = None
