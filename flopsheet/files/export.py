"""Users' text, made safe to write out: it stays text in Markdown, in spreadsheets and on a terminal."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

# All but the line feed, and with those that reverse the direction of writing.
CONTROL_CODE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# In a file they are spelled like <U+001B>. A backslash and x would also match paths such as bin\x86.
_SPELLED_CODE = re.compile(r"<U\+((?:00[0-9]|20[26])[0-9A-F])>")
# In a cell, text that already looks like a spelled code has its bracket spelled too, so it is read back unchanged.
_SPELLED_IN_A_CELL = re.compile(rf"{CONTROL_CODE.pattern}|(?={_SPELLED_CODE.pattern})<")
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_MARKDOWN_PUNCTUATION = re.compile(r"([\\`*_{}\[\]<>#|~$&^]|^[-+=:])")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# Escapes do not stop links, emoji codes or arrows, which are found in the text afterwards. A code span does,
# and what is copied from one is what was written.
_LINK_OR_CODE = re.compile(r"(?i):(?=[/\w+-])(?!\d\d\b|\d[\d.]*(?:,|\s|$))|www\.|\w@|[-<>~][-=>]")
# A span cannot hold a backtick, a table's bar or a directive's bracket, and Streamlit rewrites `:material/` in one.
_WORD = re.compile(r"(?!(?<=:material)/)[^][\s`|]+?(?:(?<=:material)(?=/)|(?=[.,;]?(?:[][\s`|]|$)))")


def printable_line(text: str) -> str:
    """Return the text as one line, with its control codes spelled out."""
    return CONTROL_CODE.sub(_spell, " ".join(text.split()))


def _spell(character: re.Match[str]) -> str:
    return f"<U+{ord(character[0]):04X}>"


def markdown_text(text: str) -> str:
    """One line of literal text: no images, links, LaTeX, tables or directives."""
    line, parts, done = printable_line(text), [], 0
    for word in _WORD.finditer(line) if _LINK_OR_CODE.search(line) else ():
        if _LINK_OR_CODE.search(word[0]):
            parts += [_escaped(line[done : word.start()]), f"`{word[0]}`"]
            done = word.end()
    return _LIST_NUMBER.sub(r"\1\\\2", "".join([*parts, _escaped(line[done:])]))


def _escaped(text: str) -> str:
    return _MARKDOWN_PUNCTUATION.sub(r"\\\1", text)


def guard_cell(cell: object) -> object:
    """Return the cell with its control codes spelled out, and an apostrophe before text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    text = _SPELLED_IN_A_CELL.sub(_spell, cell)
    return f"'{text}" if _FORMULA_START.match(text) else text


def unguard_cell(cell: str) -> str:
    """Return the text that `guard_cell` was given."""
    text = cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell
    return _SPELLED_CODE.sub(lambda code: chr(int(code[1], 16)), text)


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
