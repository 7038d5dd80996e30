"""Records of real spend, recognised by content. `read_usage` reads; `settle` fills in the user's answers."""

from collections.abc import Mapping, Sequence

from costcore.readers.conventions import Conventions
from costcore.readers.delimited import Progress
from costcore.readers.table import MAX_TABLE_BYTES, Table, read_table
from costcore.readers.text import decode
from costcore.readers.usage import billing, mapped, own_export, sacct, sacct_layouts
from costcore.readers.usage.found import Usage
from costcore.readers.workbook import is_workbook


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
        if (table := sacct_layouts.read(content, name, conventions, progress)) is not None:
            return table
    return read_table(
        content, name, conventions, expected=(*expected, *sacct_layouts.FIELDS), progress=progress
    )
