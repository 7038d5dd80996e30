"""The sheets of an xlsx workbook, as rows of text. Formulas give their last saved value and are never computed."""

import io
import locale
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.files import currencies
from flopsheet.files.delimited import HEAD_ROWS, Row
from flopsheet.files.sheet_xml import Markup, markup_of
from flopsheet.files.questions import Question

MAX_UNZIPPED_BYTES = 200_000_000
SHEET_ROWS = 2**21  # more than a sheet can have
FROM_FORMAT = "\u2009"  # a thin space, between a number and the currency that its format gave
UNCOMPUTED = "#UNCOMPUTED"  # in place of a formula that has no saved value

_SUMMARY = re.compile(r"(?i)\b(summary|totals?|overview|pivot)\b")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# What reading may cost: a fixed amount, and more for each byte of the file, far above what real ones need.
_TAGS, _TAGS_PER_BYTE = 60_000, 5
_CELLS, _CELLS_PER_BYTE = 2_000_000, 100


def is_workbook(content: bytes, name: str) -> bool:
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    return content.startswith(b"PK\x03\x04")


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        import openpyxl

        self.name, self._cells_left = name, _CELLS + _CELLS_PER_BYTE * len(content)
        with self._refusing_damage(), warnings.catch_warnings(action="ignore"):
            self._check_packing(content)
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
            self._sheets = {sheet.title: sheet for sheet in book.worksheets}
            self.markup = {title: _markup(sheet) for title, sheet in self._sheets.items()}
        self.heads = {title: list(islice(self.rows(title), HEAD_ROWS)) for title in self._sheets}

    def chosen(self, answer: str | None, expected: set[str], key: Callable[[str], str]) -> list[str]:
        """The sheets to read. Several tables may be months of one, or a budget beside its actuals: that is asked."""
        if named := [
            title for title in self.heads if " ".join(title.lower().split()) == (answer or "").lower()
        ]:
            return named[:1]
        likely = self._tables(expected, key)
        if answer is None and len(likely) == 1:
            return likely
        parts = [title for title in likely if not _SUMMARY.search(title)] or likely
        if (answer or "").lower() == "all":
            return parts
        unclear = f"has no sheet {quoted(answer)}" if answer else f"has tables on {len(likely)} sheets"
        together = "all of them together" if parts == likely else "all but the summary"
        choices = {"all": together} if len(parts) > 1 else {}
        raise Question(
            f"{self.name} {unclear}. Which is to be read?",
            "sheet",
            choices | {title: title for title in likely[:30]},
        )

    def notes(self, chosen: list[str]) -> list[str]:
        others = [
            quoted(title) + (" (hidden)" if self._is_hidden(title) else "")
            for title, head in self.heads.items()
            if head and title not in chosen
        ]
        read = display.listing([quoted(title) for title in chosen], 12)
        notes = [f"Sheets read: {read}. Not read: {display.listing(others, 12)}."] if others else []
        if hidden := sum(self.markup[title].hidden_rows for title in chosen):
            notes.append(f"Hidden in the workbook, and read like any other: {display.plural(hidden, 'row')}.")
        return notes

    def _tables(self, expected: set[str], key: Callable[[str], str]) -> list[str]:
        """The visible sheets that could be the one that is meant."""

        def is_promising(title: str) -> bool:
            """It has figures, and an expected column or a column of dates. A form's `Label:` is no column."""
            rows = [
                [cell for cell in cells[:200] if cell and cell[-1] != ":"] for _, cells in self.heads[title]
            ]
            wide = [cells for cells in rows if len(cells) > 1]
            body = [cell for cells in wide[1:] for cell in cells]
            named = any(key(cell.partition("(")[0]) in expected for cells in wide for cell in cells)
            dated = any(re.match(r"\d{4}-\d\d-", cell) for cell in body) and len(wide[-1]) > 2
            return any(re.search(r"\d", cell[:5]) for cell in body) and (named or dated or not expected)

        visible = [title for title, head in self.heads.items() if head and not self._is_hidden(title)]
        if not visible:
            raise InputError(f"{self.name} has no rows.")
        longer = [title for title in visible if len(self.heads[title]) > 1]
        return list(filter(is_promising, visible)) or longer or visible[:1]

    def _is_hidden(self, title: str) -> bool:
        return bool(self._sheets[title].sheet_state != "visible")

    def rows(self, title: str) -> Iterator[Row]:
        sheet: Any = self._sheets[title]
        with self._refusing_damage():
            # Some writers record a wrong size for the sheet.
            sheet.reset_dimensions()
            for line, cells in enumerate(islice(sheet.iter_rows(), SHEET_ROWS - 1), start=1):
                texts = ["" if cell.value is None else _text(cell) for cell in cells]
                for place in self.markup[title].uncomputed.get(line, ()):
                    texts[place] = UNCOMPUTED
                # One far cell pads its whole row, and one long text can be shared by every cell.
                self._cells_left -= 4 + len(texts) + sum(map(len, texts))
                if self._cells_left < 0:
                    raise self._too_large()
                if any(texts):
                    yield line, texts

    def _check_packing(self, content: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            # zipfile never yields more than a member's declared size.
            if sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"{self.name} unpacks to more than {MAX_UNZIPPED_BYTES / 1e6:g} MB, the limit. Save it as CSV."
                )
            tags_left = _TAGS + _TAGS_PER_BYTE * len(content)
            for member in members:
                part = archive.read(member)
                # Styles and names take far longer to load than cells do.
                is_index = member.filename.endswith(("styles.xml", "workbook.xml"))
                tags_left -= (5 if is_index else 1) * (part.count(b"<") + len(part) // 100)
                # Entities expand, and sheets that share one part each read all of it.
                repeats = b"<!ENTITY" in part or (is_index and part.count(b"sheetId") > len(members))
                if tags_left < 0 or repeats:
                    raise self._too_large()

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.name} unpacks to far more cells than a workbook of its size. Save it as CSV."
        )

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception:
            # openpyxl passes on whatever its zip and XML layers raise.
            raise InputError(
                f"{self.name} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
            ) from None


def _markup(sheet: Any) -> Markup:
    with sheet._get_source() as xml:
        return markup_of(xml.read())


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Beside text with decimal commas, 1.234 would pass for thousands.
        figure = re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", f"{value:.15g}")
        # `0.0"k"` shows 1.5 as 1.5k, which is not 1.5. After a comma, it shows 1500 so.
        scale = re.search(r'[0#] ?["\\] ?([kKM])\b', (cell.number_format or "")[:255])
        return _with_currency(cell.number_format or "").format(figure + (scale[1] if scale else ""))
    return str(value)


@lru_cache(256)
def _with_currency(number_format: str) -> str:
    """A currency lives in the cell's format, not in its value: `#,##0.00 [$EUR]`."""
    # Format 1's keys saw these signs, and no other mark.
    if sign := re.search("[€£¥₹₩]", number_format):
        return sign[0] + "{}"
    codes = currencies.mentioned(number_format[:255].replace("\\", "").replace("[$", "["))
    # Other countries' dollars are a $ and a Windows locale: `[$$-1009]` is Canada's.
    if dollar := re.search(r"\[\$\$-([0-9A-Fa-f]{3,4})\]", number_format):
        codes = currencies.of_country(locale.windows_locale.get(int(dollar[1], 16), "")[-2:]) - {"USD"}
    return "{}" + (FROM_FORMAT + min(codes) if codes else "")
