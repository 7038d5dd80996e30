"""Split CSV text in any dialect into rows with line numbers."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain

from costcore.base.errors import InputError
from flopsheet.files.questions import Question

Row = tuple[int, list[str]]  # a line number and its cells
Progress = Callable[[float], None]  # called with the fraction of the file that has been read

HEAD_ROWS = 40  # how many rows are searched for the header and the dialect
_SAMPLE_CHARS = 20_000
# CleverCSV takes minutes over one very long word, so the sample keeps only the start of each cell.
_LONG_CELL = re.compile(r'([^,;\t|"\n]{40})[^,;\t|"\n]+')
_BLOCK_CHARS = 4_000_000
_END_MARK = "\0"


def sniff_separator(text: str) -> str:
    """Return the separator: the one in Excel's `sep=` line, or else the one that CleverCSV detects."""
    from clevercsv import Sniffer

    declared = re.match(r'(?i)\s*"?sep=([^"\n])"? *\n', text)
    if declared:
        return declared[1]
    sample = "\n".join(text[:_SAMPLE_CHARS].split("\n")[:HEAD_ROWS])
    dialect = Sniffer().sniff(_LONG_CELL.sub(r"\1", sample), delimiters=",;\t|")
    return (dialect and dialect.delimiter) or ","


def csv_rows(
    text: str, name: str, separator: str, progress: Progress | None, stray_quotes: str | None
) -> Iterator[Row]:
    """Yield the rows of CSV text. A quote that seems to swallow other rows raises a Question."""
    lines = _iter_lines(text, progress)
    if stray_quotes == "separate-rows":
        lines = (_drop_unclosed_quote(line, separator) for line in lines)
    # If the end mark arrives inside a cell, a quote was never closed.
    reader = csv.reader(chain(lines, [_END_MARK]), delimiter=separator, skipinitialspace=separator != " ")
    line, width = 1, 0
    try:
        for cells in reader:
            if cells == [_END_MARK]:
                return
            if reader.line_num > line:
                message = f"{name}, line {line}: a quote opens here and "
                choices = {"separate-rows": "each line is a row"}
                if cells[-1].endswith(_END_MARK):
                    raise Question(f"{message}is never closed.", "stray_quotes", choices)
                if stray_quotes is None and _spans_several_rows(cells, separator, width):
                    raise Question(
                        f"{message}closes on line {reader.line_num}, but the lines look like separate rows.",
                        "stray_quotes",
                        choices | {"one-cell": "it is one cell of several lines"},
                    )
            yield line, cells
            line, width = reader.line_num + 1, len(cells) or width
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}.") from None


def _iter_lines(text: str, progress: Progress | None) -> Iterator[str]:
    """Yield the lines, splitting a block at a time so that a large file is not in memory twice."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARS) + 1 or len(text)
        for line in text[start:end].removesuffix("\n").split("\n"):
            yield line + "\n"
        start = end
        if progress:
            progress(end / len(text))


def _spans_several_rows(cells: list[str], separator: str, width: int) -> bool:
    """Return whether more than one line of a multi-line row has enough separators to be a whole row."""
    lines = separator.join(cell if "\n" in cell else "" for cell in cells).split("\n")
    return width > 1 and sum(line.count(separator) >= width - 1 for line in lines) > 1


def _drop_unclosed_quote(line: str, separator: str) -> str:
    """Return the line without the opening quote that it never closes, if it has one."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if not cells or not cells[-1].endswith("\n"):
        return line
    *_, opening = re.finditer(rf'(?:^|{re.escape(separator)}) *"', line)
    return line[: opening.end() - 1] + line[opening.end() :]
