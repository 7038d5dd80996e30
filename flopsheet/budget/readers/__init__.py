"""Records of real spend, recognised by content. `read_usage` reads; `settle` fills in the user's answers."""

from collections.abc import Mapping, Sequence

from flopsheet.budget.readers import billing, mapped, own_export, sacct
from flopsheet.budget.readers.found import Usage
from flopsheet.slurm import layouts
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.delimited import Progress
from flopsheet.tables.table import MAX_TABLE_BYTES, Table, read_table
from flopsheet.tables.text import decode
from flopsheet.tables.workbook import is_workbook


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


def table_of(
    content: bytes | str,
    name: str,
    conventions: Conventions | None,
    expected: Sequence[str],
    progress: Progress | None = None,
) -> Table:
    """Any table, sacct's own layouts included."""
    if isinstance(content, str) or not is_workbook(content, name):
        content = decode(content, name, MAX_TABLE_BYTES)
        if (table := layouts.read(content, name, conventions, progress)) is not None:
            return table
    return read_table(content, name, conventions, expected=(*expected, *layouts.FIELDS), progress=progress)
