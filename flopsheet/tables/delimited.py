"""Separated text, in any dialect, to rows that remember their lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

from costcore.base.errors import InputError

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


def csv_rows(text: str, name: str, separator: str, progress: Progress | None) -> Iterator[Row]:
    lines = (line + "\n" for line in lines_of(text, progress))
    # The sentinel shows a quote that is never closed, which would swallow the rest of the file.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=separator != " ")
    line = 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith("\0"):
                if cells != ["\0"]:
                    raise csv.Error("a quote opens here and is never closed")
                return
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}.") from None
