"""Read what openpyxl's streaming mode drops from a sheet's XML: merged cells, hidden rows and formulas."""

import re
from collections import defaultdict
from typing import NamedTuple

Merges = dict[int, list[tuple[int, int]]]  # by column index, the first and last line of each merged cell

_MERGE = re.compile(rb'<(?:\w{1,9}:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_HIDDEN_ROW = re.compile(rb'<row (?=[^<>]*\bhidden="(?:1|true)")[^<>]*+(?<!/)>')
# A formula whose result is not text: its column, its line, and its saved value.
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^<>]*t="str")[^<>]*+><f[^<>]*+>(?:[^<]*+</f>)?(?:<v>([^<]*+)</v>)?'
)


class SheetDetails(NamedTuple):
    """The merged cells, hidden rows and formulas of one sheet."""

    merges: Merges
    hidden_rows: int
    uncomputed: dict[int, list[int]]  # by line, the column indexes of formulas that have no saved value


def read_sheet_details(xml: bytes) -> SheetDetails:
    """Return the details in a sheet's XML."""
    merges, uncomputed = defaultdict(list), defaultdict(list)
    for letters, first, last in _MERGE.findall(xml):
        merges[_column_index(letters)].append((int(first), int(last)))
    formulas = _FORMULA.findall(xml)
    # Some libraries save every formula as 0, for a spreadsheet to compute when it opens the file.
    all_zero = len(formulas) > 1 and all(value == b"0" for *_, value in formulas)
    for letters, line, value in formulas:
        if all_zero or not value:
            uncomputed[int(line)].append(_column_index(letters))
    return SheetDetails(merges, len(_HIDDEN_ROW.findall(xml)), uncomputed)


def _column_index(letters: bytes) -> int:
    from openpyxl.utils import column_index_from_string

    return column_index_from_string(letters.decode()) - 1
