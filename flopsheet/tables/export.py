"""Users' text, made safe to write out: it stays text in Markdown and in spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_MARKDOWN_PUNCTUATION = re.compile(r"([\\`*_{}\[\]<>#|~$&^]|^[-+=:])")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# Escapes do not stop links, emoji codes or arrows, which are found in the text afterwards. A code span does,
# and what is copied from one is what was written.
_LINK_OR_CODE = re.compile(r"(?i):(?=[/\w+-])(?!\d\d\b|\d[\d.]*(?:,|\s|$))|www\.|\w@|[-<>~][-=>]")
# A span cannot hold a backtick, a table's bar or a directive's bracket, and Streamlit rewrites `:material/` in one.
_WORD = re.compile(r"(?!(?<=:material)/)[^][\s`|]+?(?:(?<=:material)(?=/)|(?=[.,;]?(?:[][\s`|]|$)))")


def markdown_text(text: str) -> str:
    """One line of literal text: no images, links, LaTeX, tables or directives."""
    line, parts, done = " ".join(text.split()), [], 0
    for word in _WORD.finditer(line) if _LINK_OR_CODE.search(line) else ():
        if _LINK_OR_CODE.search(word[0]):
            parts += [_escaped(line[done : word.start()]), f"`{word[0]}`"]
            done = word.end()
    return _LIST_NUMBER.sub(r"\1\\\2", "".join([*parts, _escaped(line[done:])]))


def _escaped(text: str) -> str:
    return _MARKDOWN_PUNCTUATION.sub(r"\\\1", text)


def guard_cell(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula; a leading apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def unguard_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterable[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for group in ([header], rows):
        for row in group:
            writer.writerow(map(guard_cell, row))
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()


def csv_of_columns(columns: Mapping[str, Iterable[object]]) -> str:
    return "".join(csv_lines(list(columns), zip(*columns.values(), strict=True)))
