"""Records of real spend, recognised by content. `read_usage` reads; `settle` fills in the user's answers."""

from collections.abc import Mapping

from flopsheet.budget.readers import billing, mapped, own_export, sacct
from flopsheet.budget.readers.found import Usage
from flopsheet.slurm.accounting import table_of
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.delimited import Progress


def read_usage(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    columns: Mapping[str, str | None] | None = None,
    progress: Progress | None = None,
) -> Usage:
    """`columns` corrects the guessed mapping of a table that is in no known format."""
    table = table_of(content, name, conventions, (*mapped.KNOWN_NAMES, *billing.KNOWN_NAMES), progress)
    del content
    for reader in (own_export.read, sacct.read, billing.read_focus, billing.read_cost_explorer):
        if not columns and (usage := reader(table)):
            return usage
    return mapped.read(table, columns or {})
