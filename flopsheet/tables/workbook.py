"""Rows of an xlsx workbook, as text. Formulas give their last saved value and are never computed."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any

from costcore.base.errors import InputError

MAX_UNZIPPED_BYTES = 200_000_000
_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEETS_SEARCHED = 50
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes, name: str) -> bool:
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    return content.startswith(b"PK\x03\x04")


def workbook_rows(
    content: bytes, name: str, expected: set[str], key: Callable[[str], str]
) -> Iterator[tuple[int, list[str]]]:
    """The visible sheet that names the most expected columns, or else the first that holds a table."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # zipfile never yields more than a member's declared size.
            if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"{name} unpacks to more than {MAX_UNZIPPED_BYTES / 1e6:g} MB, the limit. Save it as CSV."
                )
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)

        def promise(sheet: Any) -> tuple[int, bool]:
            head = [cells for _, cells in islice(_rows(sheet), 40)]
            named = max((sum(key(cell) in expected for cell in cells) for cells in head), default=0)
            return named, sum(sum(map(bool, cells)) > 1 for cells in head) > 1

        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        yield from _rows(max(visible[:_MAX_SHEETS_SEARCHED], key=promise))
    except InputError:
        raise
    except Exception:
        # openpyxl passes on whatever its zip and XML layers raise.
        raise InputError(
            f"{name} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from None


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Some writers record a wrong size for the sheet.
    sheet.reset_dimensions()
    for line, cells in enumerate(islice(sheet.iter_rows(), _MAX_SHEET_ROWS), start=1):
        yield line, [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A currency lives in the cell's format, not in its value.
        sign = re.search("[€£¥₹₩]", cell.number_format or "")
        return f"{sign[0] if sign else ''}{value:.15g}"
    return "" if value is None else str(value)
