"""Writes a report as a LaTeX document that needs only the base packages. Users' text stays text."""

import re
import unicodedata
from collections.abc import Sequence

from flopsheet.files.export import escape_control_codes
from flopsheet.files.report import Report

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        # A row that starts with one of these would be read as an option of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "−": "$-$",
        "×": r"$\times$",
        "→": r"$\rightarrow$",
    }
)
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_NUMBER = re.compile(r"[$\d,.]*")
# pdfLaTeX stops at a character that it has no glyph for. This prints its code instead. Other engines skip it.
_FALLBACK = (
    r"\ifPDFTeX\ifcsname u8:\detokenize{{{0}}}\endcsname\else"
    r"\DeclareUnicodeCharacter{{{1:04X}}}{{(U+{1:04X})}}\fi\fi"
)
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{iftex, longtable}"""


def escape_latex(text: str) -> str:
    """Return the text as one line of literal LaTeX."""
    line = unicodedata.normalize("NFC", escape_control_codes(" ".join(text.split()))).translate(_ESCAPES)
    return _SUPERSCRIPT.sub(
        lambda power: f"$^{{{unicodedata.normalize('NFKC', power[0]).replace('−', '-')}}}$", line
    )


def to_latex(report: Report) -> str:
    """Return a whole document. What is between its begin and its end can be pasted into another."""
    blocks = [rf"\section*{{{escape_latex(report.title)}}}", escape_latex(report.lead)]
    for section in filter(None, report.sections):
        blocks.append(rf"\subsection*{{{escape_latex(section.heading)}}}")
        blocks += map(escape_latex, (*section.paragraphs, *section.bullets))
        if section.table:
            blocks.append(_table(section.table))
    body = "\n\n".join(blocks)
    fallbacks = [
        _FALLBACK.format(character, ord(character)) for character in sorted(set(body)) if ord(character) > 127
    ]
    return "\n".join([_PREAMBLE, *fallbacks, r"\begin{document}", "", body, "", r"\end{document}", ""])


def _column_type(cells: Sequence[str]) -> str:
    if all(map(_NUMBER.fullmatch, cells)):
        return "r"
    return r"p{0.18\linewidth}" if max(map(len, cells)) <= 40 else r"p{0.34\linewidth}"


def _table(table: Sequence[Sequence[str]]) -> str:
    """Return a table whose last row is its total. Numbers are aligned right, and text wraps."""
    columns = "".join(_column_type(cells) for _, *cells in zip(*table, strict=True))
    header, *rows, total = (" & ".join(map(escape_latex, row)) + r" \\" for row in table)
    lines = [header, r"\hline\endhead", *rows, r"\hline", total]
    return "\n".join([rf"\begin{{longtable}}{{{columns}}}", *lines, r"\end{longtable}"])
