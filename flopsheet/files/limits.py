"""Limits on the size of a table."""

from costcore.base.errors import InputError

MAX_TABLE_BYTES = 500_000_000
MAX_JSON_BYTES = 200_000_000
MAX_ROWS = 3_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000


def check_shape(rows: int, columns: int, name: str, max_rows: int = MAX_ROWS) -> None:
    """Raise an InputError for a table with too many rows, columns or cells."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, the limit.")
    max_rows = min(max_rows, MAX_CELLS // max(columns, 1))
    if rows > max_rows:
        raise InputError(f"{name} has more than {max_rows:,} rows, the limit. Split it.")


def check_line_count(text: str, name: str, max_rows: int = MAX_ROWS) -> None:
    """Reject text that is far over the row limit before parsing it. Titles and blank lines are allowed for."""
    check_shape(text.count("\n") // 2 - 20, 1, name, max_rows)
