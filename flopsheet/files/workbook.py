"""Read the sheets of an xlsx workbook as rows of text. Formulas give their saved value and are never computed."""

import io
import locale
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files import currencies
from flopsheet.files.delimited import HEAD_ROWS, Row
from flopsheet.files.questions import Question
from flopsheet.files.sheet_xml import SheetDetails, read_sheet_details
from flopsheet.files.table import SHEET_ROWS, UNCOMPUTED, column_key

MAX_UNZIPPED_BYTES = 200_000_000

_SUMMARY_TITLE = re.compile(r"(?i)\b(summary|totals?|overview|pivot)\b")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# Limits on the work that a file may cause: a fixed amount, plus some for each byte. Real workbooks need far less.
_BASE_TAGS, _TAGS_PER_BYTE = 60_000, 5
_BASE_CELLS, _CELLS_PER_BYTE = 2_000_000, 100


def is_workbook(content: bytes, name: str) -> bool:
    """Return whether unpacked bytes are an xlsx file. An xls or encrypted file raises an InputError."""
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    return content.startswith(b"PK\x03\x04")


class Workbook:
    """An open xlsx file, whose sheets are read on demand within a limit on the total number of cells."""

    def __init__(self, content: bytes, name: str) -> None:
        import openpyxl

        self.name = name
        self._cells_left = _BASE_CELLS + _CELLS_PER_BYTE * len(content)
        self.details: dict[str, SheetDetails] = {}
        with self._reporting_damage(), warnings.catch_warnings(action="ignore"):
            self._check_unpacked_size(content)
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
            self._sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
            for title, sheet in self._sheets.items():
                with sheet._get_source() as xml:
                    self.details[title] = read_sheet_details(xml.read())
        self._first_rows = {title: list(islice(self.rows(title), HEAD_ROWS)) for title in self._sheets}
        self._hidden = {title for title, sheet in self._sheets.items() if sheet.sheet_state != "visible"}

    def choose_sheets(self, answer: str | None, expected_keys: set[str]) -> list[str]:
        """Return the titles of the sheets to read, given the user's answer: a title, "all", or None.

        Several tables raise a Question, since they may be months of one table or a budget beside its actuals.
        """
        wanted = (answer or "").lower()
        for title in self._sheets:
            if " ".join(title.lower().split()) == wanted:
                return [title]
        tables = self._find_tables(expected_keys)
        if answer is None and len(tables) == 1:
            return tables
        without_summary = [title for title in tables if not _SUMMARY_TITLE.search(title)] or tables
        if wanted == "all":
            return without_summary
        choices = {title: title for title in tables[:30]}
        if len(without_summary) > 1:
            choices = {"all": "all of them together, except any summary"} | choices
        problem = f"has no sheet {quoted(answer)}" if answer else f"has tables on {len(tables)} sheets"
        raise Question(f"{self.name} {problem}. Which one should be read?", "sheet", choices)

    def notes(self, titles: list[str]) -> list[str]:
        """Return notes for the user on the sheets that were not read, and on hidden rows that were."""
        notes = []
        skipped = [
            quoted(title) + (" (hidden)" if title in self._hidden else "")
            for title, rows in self._first_rows.items()
            if rows and title not in titles
        ]
        if skipped:
            read = display.listing([quoted(title) for title in titles], 12)
            notes.append(f"Sheets read: {read}. Not read: {display.listing(skipped, 12)}.")
        hidden_rows = sum(self.details[title].hidden_rows for title in titles)
        if hidden_rows:
            notes.append(
                f"Hidden in the workbook, and read like any other: {display.plural(hidden_rows, 'row')}."
            )
        return notes

    def rows(self, title: str) -> Iterator[Row]:
        """Yield a sheet's non-empty rows."""
        sheet = self._sheets[title]
        with self._reporting_damage():
            sheet.reset_dimensions()  # Some writers record a wrong size for the sheet.
            for line, cells in enumerate(islice(sheet.iter_rows(), SHEET_ROWS - 1), start=1):
                texts = ["" if cell.value is None else _cell_text(cell) for cell in cells]
                for index in self.details[title].uncomputed.get(line, ()):
                    texts[index] = UNCOMPUTED
                # One distant cell pads its whole row, and every cell can share one long text, so both count.
                self._cells_left -= 4 + len(texts) + sum(map(len, texts))
                if self._cells_left < 0:
                    raise self._too_many_cells()
                if any(texts):
                    yield line, texts

    def _find_tables(self, expected_keys: set[str]) -> list[str]:
        """Return the visible sheets that could hold the table."""
        visible = {
            title: rows for title, rows in self._first_rows.items() if rows and title not in self._hidden
        }
        if not visible:
            raise InputError(f"{self.name} has no rows.")
        tables = [title for title, rows in visible.items() if _looks_like_table(rows, expected_keys)]
        return tables or [title for title, rows in visible.items() if len(rows) > 1] or list(visible)[:1]

    def _check_unpacked_size(self, content: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            # zipfile never yields more than a member's declared size.
            if sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"{self.name} unpacks to more than {MAX_UNZIPPED_BYTES / 1e6:g} MB, the limit. Save it as CSV."
                )
            tags_left = _BASE_TAGS + _TAGS_PER_BYTE * len(content)
            for member in members:
                xml = archive.read(member)
                # Styles and names take about five times as long to load as cells.
                is_index = member.filename.endswith(("styles.xml", "workbook.xml"))
                tags_left -= (5 if is_index else 1) * (xml.count(b"<") + len(xml) // 100)
                # XML entities expand, and sheets that point to the same member each read all of it.
                can_multiply = b"<!ENTITY" in xml or (is_index and xml.count(b"sheetId") > len(members))
                if tags_left < 0 or can_multiply:
                    raise self._too_many_cells()

    def _too_many_cells(self) -> InputError:
        return InputError(
            f"{self.name} unpacks to far more cells than a workbook of its size. Save it as CSV."
        )

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception:
            # openpyxl passes on whatever its zip and XML layers raise.
            raise InputError(
                f"{self.name} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
            ) from None


def _looks_like_table(first_rows: list[Row], expected_keys: set[str]) -> bool:
    """Return whether a sheet has numbers, and either an expected column or dates. `Label:` cells are ignored."""
    filled = ([cell for cell in cells[:200] if cell and cell[-1] != ":"] for _, cells in first_rows)
    rows = [cells for cells in filled if len(cells) > 1]
    body = [cell for cells in rows[1:] for cell in cells]
    has_numbers = any(re.search(r"\d", cell[:5]) for cell in body)
    has_column = any(column_key(cell.partition("(")[0]) in expected_keys for cells in rows for cell in cells)
    has_dates = any(re.match(r"\d{4}-\d\d-", cell) for cell in body) and len(rows[-1]) > 2
    return has_numbers and (has_column or has_dates or not expected_keys)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if type(value) in (int, float):
        # 1.234 is written as 1.2340, so that it cannot be taken for thousands.
        number = re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", f"{value:.15g}")
        return number + _format_suffix((cell.number_format or "")[:255])
    return str(value)


@lru_cache(256)
def _format_suffix(number_format: str) -> str:
    """Return the scale and the currency that a number format shows, such as "k" or " EUR"."""
    # `0.0"k"` shows 1.5 as 1.5k. `0.0,"k"` shows 1500 that way, so its value needs no suffix.
    scale = "".join(re.findall(r'[0#] ?["\\] ?([kKM])\b', number_format)[:1])
    codes = currencies.find_currencies(number_format.replace("\\", "").replace("[$", "["))
    # Other countries' dollars are a $ with a Windows locale: `[$$-1009]` is Canada's.
    dollar = re.search(r"\[\$\$-([0-9A-Fa-f]{3,4})\]", number_format)
    if dollar:
        country = locale.windows_locale.get(int(dollar[1], 16), "")[-2:]
        codes = currencies.currencies_of_country(country) - {"USD"}
    return f"{scale} {min(codes, default='')}".rstrip()
