"""Separated text, in any dialect, to rows that remember their lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

from costcore.base.errors import InputError
from flopsheet.files.questions import Question

Row = tuple[int, list[str]]  # a line number and its cells
Progress = Callable[[float], None]

_SEPARATORS = (",", ";", "\t", "|")
HEAD_ROWS = 40


def lines_of(text: str, progress: Progress | None = None) -> Iterator[str]:
    """Lines without their ends, a block at a time, so that a large file is not held twice."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + 4_000_000)
        end = len(text) if end < 0 else end
        yield from text[start:end].split("\n")
        start = end + 1
        if progress:
            progress(min(start / len(text), 1.0))


def sniff_separator(text: str) -> str:
    """The separator that splits the most lines into the same number of cells."""
    head = [line for line in text[:200_000].split("\n")[:HEAD_ROWS] if line.strip()]
    if (
        head
        and (stated := re.fullmatch(r'"?sep=(.)"?', head[0].strip(" "), re.IGNORECASE))
        and stated[1] != '"'
    ):
        return stated[1]

    def evenness(separator: str) -> tuple[int, bool, int]:
        widths = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in head)
        lines, width = max(((lines, width) for width, lines in widths.items() if width), default=(0, 0))
        # On a tie the comma loses, since it also occurs inside numbers and lists.
        return lines, separator != ",", width

    best = max(_SEPARATORS, key=evenness)
    return best if evenness(best)[0] else ","


def csv_rows(
    text: str, name: str, separator: str, progress: Progress | None, stray_quotes: str | None = None
) -> Iterator[Row]:
    lines = (line + "\n" for line in lines_of(text, progress))
    if stray_quotes == "separate-rows":
        lines = (_closed(line, separator) for line in lines)
    # The sentinel shows a quote that is never closed, which would swallow the rest of the file.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=separator != " ")
    line, width = 1, 0
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if reader.line_num > line:
                if cells[-1].endswith("\0"):
                    raise _stray_quote(name, line, "is never closed", "separate-rows")
                if stray_quotes is None and _joins_rows(cells, separator, width):
                    runs_on = f"runs on to line {reader.line_num}, over what look like rows"
                    raise _stray_quote(name, line, runs_on, "separate-rows", "one-cell")
            yield line, cells
            line, width = reader.line_num + 1, len(cells) or width
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}.") from None


def _joins_rows(cells: list[str], separator: str, width: int) -> bool:
    """A cell with a line break splits one row's separators between its lines. Joined rows each have them all."""
    lines = separator.join(cell if "\n" in cell else "" for cell in cells).split("\n")
    return width > 1 and sum(line.count(separator) >= width - 1 for line in lines) > 1


def _closed(line: str, separator: str) -> str:
    """The line, with a quote that it leaves open turned into text."""
    if '"' not in line or not next(csv.reader([line], delimiter=separator, skipinitialspace=True))[
        -1
    ].endswith("\n"):
        return line
    opening = [*re.finditer(rf'(?:^|{re.escape(separator)}) *"', line)][-1].end()
    return line[: opening - 1] + line[opening:]


def _stray_quote(name: str, line: int, fault: str, *choices: str) -> Question:
    meanings = {"separate-rows": "each line is a row", "one-cell": "it is one cell of several lines"}
    message = f"{name}, line {line}: a quote opens here and {fault}."
    return Question(message, "stray_quotes", {choice: meanings[choice] for choice in choices})
