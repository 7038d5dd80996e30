"""Escape users' text, so that it stays text in Markdown, in spreadsheets and on a terminal."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

# Control characters except the line feed, and the characters that reverse the writing direction.
_CONTROL_CODE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# They are escaped like <U+001B>, since the form \x1b would also match paths such as bin\x86.
_ESCAPED_CODE = re.compile(r"<U\+((?:00[0-9]|20[26])[0-9A-F])>")
# In a cell, text that looks like an escape has its bracket escaped too, so that it is read back unchanged.
_NEEDS_ESCAPE_IN_CELL = re.compile(rf"{_CONTROL_CODE.pattern}|(?={_ESCAPED_CODE.pattern})<")
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_{}\[\]<>#|~$&^]|^[-+=:]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# Streamlit finds links, emoji codes and arrows after it removes backslash escapes. Only a code span stops that.
_AUTO_FORMATTED = re.compile(r"(?i):(?=[/\w+-])(?!\d\d\b|\d[\d.]*(?:,|\s|$))|www\.|\w@|[-<>~][-=>]")
# A word that can go in a code span: no backtick, bar or bracket, and no `:material/`, which Streamlit rewrites.
_WORD = re.compile(r"(?!(?<=:material)/)[^][\s`|]+?(?:(?<=:material)(?=/)|(?=[.,;]?(?:[][\s`|]|$)))")


def escape_control_codes(text: str) -> str:
    """Return text that is safe to print on a terminal. Control codes other than line feeds become `<U+001B>`."""
    return _CONTROL_CODE.sub(_escape_character, text)


def escape_markdown(text: str) -> str:
    """Return the text as one line of literal Markdown, with no images, links, LaTeX, tables or directives."""
    line = escape_control_codes(" ".join(text.split()))
    parts, position = [], 0
    if _AUTO_FORMATTED.search(line):
        for word in _WORD.finditer(line):
            if _AUTO_FORMATTED.search(word[0]):
                parts += [_escape_punctuation(line[position : word.start()]), f"`{word[0]}`"]
                position = word.end()
    return _LIST_NUMBER.sub(r"\1\\\2", "".join(parts) + _escape_punctuation(line[position:]))


def escape_cell(cell: object) -> object:
    """Return a CSV cell with its control codes escaped, and an apostrophe before text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    text = _NEEDS_ESCAPE_IN_CELL.sub(_escape_character, cell)
    if _FORMULA_START.match(text):
        return f"'{text}"
    return text


def unescape_cell(cell: str) -> str:
    """Return the text that `escape_cell` was given."""
    if _FORMULA_START.match(cell):
        cell = cell.removeprefix("'")
    return _ESCAPED_CODE.sub(lambda code: chr(int(code[1], 16)), cell)


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterable[str]:
    """Yield the lines of a CSV file whose cells a spreadsheet will not run as formulas."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in chain([header], rows):
        writer.writerow(map(escape_cell, row))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def csv_of_columns(columns: Mapping[str, Iterable[object]]) -> str:
    """Return a CSV file with these named columns."""
    return "".join(csv_lines(list(columns), zip(*columns.values(), strict=True)))


def _escape_character(character: re.Match[str]) -> str:
    return f"<U+{ord(character[0]):04X}>"


def _escape_punctuation(text: str) -> str:
    return _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", text)
